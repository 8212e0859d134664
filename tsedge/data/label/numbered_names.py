"""Takes apart the names of files and folders that end in a number or a date, such as walk_03 or session (2)."""

import re
from collections.abc import Iterable

_DATE = r"20\d\d[-_]?[01]\d[-_]?[0-3]\d(?:[-_T .]\d+)*"  # with or without the time of day
_NUMBERED = re.compile(rf"(?P<word>.*?)(?P<mark>[ _.\-(]*)(?P<number>(?P<date>{_DATE})|\d+)(?P<close>\)?)")


def has_running_number(name: str) -> bool:
    return bool(_NUMBERED.fullmatch(name))


def is_dated(name: str) -> bool:
    numbered = _NUMBERED.fullmatch(name)
    return bool(numbered and numbered["date"])


def word_of(name: str) -> str:
    """A name less the number at its end."""
    numbered = _NUMBERED.fullmatch(name)
    return numbered["word"] if numbered else name


def number_as_field(name: str) -> str:
    """The number at the end of a name as a pattern would have it: _{n} for walk_03."""
    numbered = _NUMBERED.fullmatch(name)
    if not numbered:
        return ""
    return numbered["mark"] + re.sub(r"\d+", "{n}", numbered["number"]) + numbered["close"]


def by_word(names: Iterable[str]) -> dict[str, list[str]]:
    """The names that have each word before their number, or are that word alone."""
    grouped: dict[str, list[str]] = {}
    for name in sorted(names):
        grouped.setdefault(word_of(name), []).append(name)
    return grouped


def count_up(names: Iterable[str]) -> bool:
    """Whether the numbers of two of these names follow each other, as in walk_1 and walk_2."""
    numbers = set()
    for name in names:
        numbered = _NUMBERED.fullmatch(name)
        if numbered:
            numbers.add(int(re.sub(r"\D", "", numbered["number"])))
    return any(number + 1 in numbers for number in numbers)
