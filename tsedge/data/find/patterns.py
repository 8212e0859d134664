"""Matches paths against --pattern, as in '{label}_{trial}/sub_{group}.csv'.

A name may have more separators than its pattern. Fields then stop at the first that fits, and the surplus goes to the
end of the name. It goes to the label where the pattern says {label+}, or ends in a field that cannot use it.
"""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from tsedge.errors import TsedgeError, quoted
from tsedge.read_options import LABEL, LONG_LABEL

WILDCARD = re.compile(r"(\{\w*\}|\{label\+\}|\*)")  # a field or a star

_TOKEN = re.compile(rf"{WILDCARD.pattern}|[^\W_]+|.")  # a wildcard, a word, or any other character
_NUMBER = re.compile(r"[^\W\d_]*\d+")  # 3, or take3

# What each part of a pattern becomes in a regular expression. None of them passes a slash.
_ANYTHING = "[^/]*"
_AS_LITTLE_AS_FITS = "[^/]*?"
_SHORTEST_NAME = "([^/]+?)"
_LONGEST_NAME = "([^/]+)"
_LONGEST_NAME_BEFORE_DIGITS = r"([^/]*[^/\d]|[^/]+)"
_ANY_PUNCTUATION_OR_NONE = r"[\W_]?"


@dataclass(frozen=True)
class Match:
    files: list[Path]  # that fit
    labels: dict[Path, str]  # empty without {label}
    groups: dict[Path, str]  # empty without {group}


class _Pattern:
    """Reads the fields out of paths."""

    def __init__(self, text: str) -> None:
        self._always_long = LONG_LABEL in text
        text = unicodedata.normalize("NFC", text).replace(LONG_LABEL, LABEL)
        self.fields = [wildcard[1:-1] for wildcard in WILDCARD.findall(text) if wildcard != "*"]
        self._short = _matcher(text, long_label=False)
        self._long = _matcher(text, long_label=True)

        # The last field of the name that holds the label, unless a star follows the label there.
        self._closing_field: int | None = None
        before, label, after = text.partition(LABEL)
        rest_of_name = after.partition("/")[0].removesuffix(".*")
        if WILDCARD.search(rest_of_name) and "*" not in rest_of_name:
            up_to_there = WILDCARD.findall(before + label + rest_of_name)
            self._closing_field = len(up_to_there) - up_to_there.count("*") - 1

    def read(self, path: Path) -> dict[str, str] | None:
        """The value of each field, or None if the path does not fit."""
        text = _as_text(path)
        found = self._long.search(text)
        if found and not self._label_takes_surplus(found.groups()):
            found = self._short.search(text)
        return dict(zip(self.fields, found.groups(), strict=True)) if found else None

    def _label_takes_surplus(self, long_values: Sequence[str]) -> bool:
        """In walk_fast_1 and walk_fast_ann, "fast" is no part of the number or the group."""
        if self._always_long:
            return True
        if self._closing_field is None:
            return False
        is_group = self.fields[self._closing_field] == "group"
        return is_group or bool(_NUMBER.fullmatch(long_values[self._closing_field]))


def match(pattern: str, root: Path, files: Sequence[Path]) -> Match:
    """The files whose paths end as the pattern says, and their fields."""
    parsed = _Pattern(pattern)
    if parsed.fields and "label" not in parsed.fields and "group" not in parsed.fields:
        raise TsedgeError(f"--pattern {quoted(pattern)} has neither {{label}} nor {{group}}")

    # The names of the root and above count only if nothing fits below it, or a stray file would be labelled by them.
    values = _field_values(parsed, {file: file.relative_to(root) for file in files if file != root})
    if not values:
        values = _field_values(parsed, {file: file.absolute() for file in files})
    return Match(
        files=list(values),
        labels={file: its["label"] for file, its in values.items() if "label" in its},
        groups={file: its["group"] for file, its in values.items() if "group" in its},
    )


def near_misses(pattern: str, root: Path, unfit: Sequence[Path]) -> list[Path]:
    """The files that have all the words of a pattern, and lack only its punctuation or a field."""
    expression = ""
    for found in _TOKEN.finditer(unicodedata.normalize("NFC", pattern)):
        token = found[0]
        if token == "/" or token.isalnum():
            expression += re.escape(token)
        elif token.startswith(("{", "*")):
            expression += _ANYTHING
        else:
            expression += _ANY_PUNCTUATION_OR_NONE
    matcher = _end_of_path(expression)
    return [file for file in unfit if matcher.search(_as_text(file.relative_to(root)))]


def _matcher(pattern: str, long_label: bool) -> re.Pattern[str]:
    return _end_of_path("/".join(_name_expression(name, long_label) for name in pattern.split("/")))


def _name_expression(name: str, long_label: bool) -> str:
    """For the pattern of one folder's or file's name."""
    pieces = [piece for piece in WILDCARD.split(name) if piece]
    expression = ""
    for position, piece in enumerate(pieces):
        later = pieces[position + 1 :]
        if piece == LABEL:
            expression += _label_expression(later[0] if later else "", long_label)
        elif piece == "*":
            expression += _AS_LITTLE_AS_FITS if "*" in later and not long_label else _ANYTHING
        elif WILDCARD.fullmatch(piece):
            expression += _SHORTEST_NAME
        else:
            expression += re.escape(piece)
    return expression


def _label_expression(next_piece: str, long_label: bool) -> str:
    if next_piece == "*":  # there is no separator to stop at
        return _LONGEST_NAME
    if WILDCARD.fullmatch(next_piece):
        return _LONGEST_NAME_BEFORE_DIGITS  # {label}{n} leaves all of the number in walk12 to {n}
    return _LONGEST_NAME if long_label else _SHORTEST_NAME


def _end_of_path(expression: str) -> re.Pattern[str]:
    return re.compile(rf"(?:^|/){expression}$", re.I)


def _field_values(pattern: _Pattern, path_of: dict[Path, Path]) -> dict[Path, dict[str, str]]:
    """The value of each field, for the files whose path in `path_of` fits."""
    values = {file: pattern.read(path) for file, path in path_of.items()}
    return {file: its for file, its in values.items() if its is not None}


def _as_text(path: Path) -> str:
    return unicodedata.normalize("NFC", path.as_posix())
