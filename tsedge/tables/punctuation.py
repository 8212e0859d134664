"""The punctuation that firmware puts around every line, as in `<1,2,3>` or `1,2,3;`."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from tsedge.tables.dialect import is_blank

OPENERS = "([<>$*!@&"
CLOSERS = ")]>;,|$*!#&"

_OPENING_BRACKETS = {")": "(", "]": "["}
_LAST_LINES = 20  # these show the punctuation, since they lie below any titles
_FIRST_LINES = 4  # a header among these shows a delimiter, even if the rows have only one value


@dataclass(frozen=True)
class Punctuation:
    start: str = ""
    end: str = ""

    def __bool__(self) -> bool:
        return bool(self.start or self.end)

    def remove(self, line: str) -> str:
        if not self:
            return line
        return line.strip(" ").removeprefix(self.start).removesuffix(self.end)

    def remove_from_all(self, lines: Sequence[str]) -> Sequence[str]:
        if not self:
            return lines
        start = self.start
        end = self.end
        return [line.strip(" ").removeprefix(start).removesuffix(end) for line in lines]


NO_PUNCTUATION = Punctuation()


def guess_punctuation(lines: Sequence[str]) -> Punctuation:
    """The punctuation that most lines start or end with, and that has no other job in them."""
    later_half = lines[len(lines) // 2 :]
    rows = [line.strip(" ") for line in later_half[-_LAST_LINES:] if not is_blank(line)]
    if not rows:
        return NO_PUNCTUATION
    found = Punctuation(
        start=_majority([row.removesuffix(row.lstrip(OPENERS)) for row in rows]),
        end=_majority([row.removeprefix(row.rstrip(CLOSERS)) for row in rows]),
    )
    top = [line for line in lines[:_FIRST_LINES] if not is_blank(line)]
    if found.end and _end_has_another_job(found, top, rows):
        return Punctuation(start=found.start)
    return found


def _majority(marks: Sequence[str]) -> str:
    mark, count = Counter(marks).most_common(1)[0]
    return mark if count > len(marks) / 2 else ""


def _end_has_another_job(found: Punctuation, top: Sequence[str], rows: Sequence[str]) -> bool:
    """A delimiter at the end is an empty cell, and a bracket that is opened on the way belongs to the last cell."""
    last_mark = found.end[-1]
    within_top = "".join(found.remove_from_all(top))
    within_rows = "".join(found.remove_from_all(rows))
    if last_mark in within_top or last_mark in within_rows:
        return True
    return last_mark in _OPENING_BRACKETS and _OPENING_BRACKETS[last_mark] in within_rows
