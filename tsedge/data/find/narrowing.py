"""Finds a --pattern to suggest, which takes only the files that have some word in their paths."""

import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from tsedge.data.find import patterns
from tsedge.errors import TsedgeError


def narrower_patterns(pattern: str, parts: Sequence[str], level: int, word: re.Match[str]) -> Iterator[str]:
    """Ways to write a word into a pattern. `parts` are those of a path that has the word at this level."""
    names = pattern.split("/")
    names = ["*"] * (len(parts) - level - len(names)) + names
    position = level - len(parts)  # from the end, since a pattern is matched against the end of a path
    for name in _narrower_names(names[position], word):
        narrower = list(names)
        narrower[position] = name
        yield "/".join(narrower)


def first_that_selects(
    candidates: Iterable[str], root: Path, files: Sequence[Path], wanted: Sequence[Path]
) -> str | None:
    """The first pattern that fits the wanted files, and none of the others."""
    for candidate in candidates:
        try:
            selected = patterns.match(candidate, root, files).files
        except TsedgeError:  # the word has replaced the only {label} or {group}
            continue
        if selected == list(wanted):
            return candidate
    return None


def _narrower_names(name_pattern: str, in_name: re.Match[str]) -> Iterator[str]:
    """The word in the place of each wildcard, or beside it with the separators that it has in its name."""
    word = in_name[0]
    left = in_name.string[: in_name.start()][-1:]
    right = in_name.string[in_name.end() :][:1]
    for found in reversed(list(patterns.WILDCARD.finditer(name_pattern))):
        wildcard = found[0]
        replacements = [
            word,
            wildcard + left + word,
            word + right + wildcard,
            wildcard + left + word + right + "*",
            wildcard + left + word + "*",
            wildcard + word + "*",
        ]
        for replacement in replacements:
            yield name_pattern[: found.start()] + replacement + name_pattern[found.end() :]
