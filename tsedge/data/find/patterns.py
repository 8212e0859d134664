"""Matches paths against --pattern, as in '{label}_{trial}/sub_{group}.csv'."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from tsedge.errors import TsedgeError, quoted

_FIELD = re.compile(r"\{(\w*)\}")
_TOKEN = re.compile(r"\{\w*\}|[^\W_]+|.")  # a field, a word, or any other character

# What each part of a pattern becomes in a regular expression. None of them passes a slash.
_ANYTHING = "[^/]*"
_SHORTEST_NAME = "([^/]+?)"
_LONGEST_NAME = "([^/]+)"
_LONGEST_NAME_BEFORE_DIGITS = r"([^/]*[^/\d]|[^/]+)"
_ANY_PUNCTUATION_OR_NONE = r"[\W_]?"


@dataclass(frozen=True)
class Match:
    files: list[Path]  # that fit
    labels: dict[Path, str]  # empty without {label}
    groups: dict[Path, str]  # empty without {group}


def match(pattern: str, root: Path, files: Sequence[Path]) -> Match:
    """The files whose paths end as the pattern says, and their fields."""
    pieces = _FIELD.split(unicodedata.normalize("NFC", pattern))
    texts = pieces[::2]  # before, between and after the fields
    fields = pieces[1::2]
    if fields and "label" not in fields and "group" not in fields:
        raise TsedgeError(f"--pattern {quoted(pattern)} has neither {{label}} nor {{group}}")
    matcher = _end_of_path(_expression(texts, fields))

    # The names of the root and above count only if nothing fits below it, or a stray file would be labelled by them.
    below_root = {file: file.relative_to(root) for file in files if file != root}
    values = _field_values(matcher, fields, below_root)
    if not values:
        values = _field_values(matcher, fields, {file: file.absolute() for file in files})
    return Match(
        files=list(values),
        labels={file: its["label"] for file, its in values.items() if "label" in its},
        groups={file: its["group"] for file, its in values.items() if "group" in its},
    )


def near_misses(pattern: str, root: Path, unfit: Sequence[Path]) -> list[Path]:
    """The files that have all the words of a pattern, and lack only its punctuation or a field."""
    expression = ""
    for token in _TOKEN.findall(unicodedata.normalize("NFC", pattern)):
        if token == "/" or token.isalnum():
            expression += re.escape(token)
        elif token.startswith(("{", "*")):
            expression += _ANYTHING
        else:
            expression += _ANY_PUNCTUATION_OR_NONE
    matcher = _end_of_path(expression)
    return [file for file in unfit if matcher.search(_as_text(file.relative_to(root)))]


def _expression(texts: Sequence[str], fields: Sequence[str]) -> str:
    expression = _literal(texts[0])
    for number, field in enumerate(fields, 1):
        text_after = texts[number]
        touches_next_field = not text_after and number < len(fields)
        if field != "label":
            expression += _SHORTEST_NAME
        elif touches_next_field:
            expression += _LONGEST_NAME_BEFORE_DIGITS  # {label}{n} leaves all of the number in walk12 to {n}
        else:
            expression += _LONGEST_NAME  # {label}_{trial} finds the label walk_up in walk_up_3
        expression += _literal(text_after)
    return expression


def _literal(text: str) -> str:
    return re.escape(text).replace(r"\*", _ANYTHING)


def _end_of_path(expression: str) -> re.Pattern[str]:
    return re.compile(rf"(?:^|/){expression}$", re.I)


def _field_values(
    matcher: re.Pattern[str], fields: Sequence[str], path_of: dict[Path, Path]
) -> dict[Path, dict[str, str]]:
    """The value of each field, for the files whose path in `path_of` fits."""
    values = {}
    for file, path in path_of.items():
        found = matcher.search(_as_text(path))
        if found:
            values[file] = dict(zip(fields, found.groups(), strict=True))
    return values


def _as_text(path: Path) -> str:
    return unicodedata.normalize("NFC", path.as_posix())
