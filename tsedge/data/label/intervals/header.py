"""Finds the columns of a table of intervals by the words in its header."""

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass

from tsedge.data.label.intervals.interval import Unit
from tsedge.tables import cells, clock_names

# What each column may be called, with the likeliest word first.
_START_WORDS = ("start", "begin", "onset", "from", "tmin")
_END_WORDS = ("end", "stop", "offset", "to", "finish", "tmax")
_DURATION_WORDS = ("duration", "dur", "length")
_FILE_WORDS = ("file", "recording", "path", "fname", "wav", "audio", "clip")
_LABEL_WORDS = ("label", "class", "activity", "event", "annotation", "gesture", "action", "behavior", "behaviour")
_VAGUE_LABEL_WORDS = ("category", "type", "state", "tag", "description", "name", "text")

_BEFORE_WORD = r"(.*[\W_]|t|time)"  # as in t_start or audio_file
_AFTER_WORD = r"([\W_].*|time|timestamp|name|path|sample|index|idx|sec|ms)"  # as in start_s or filename
_TIME_WORD = re.compile("|".join(_START_WORDS + _DURATION_WORDS))
_SAMPLE_UNIT = re.compile(r"sample|index|idx|row")
_ROW_NUMBER = re.compile(r"|#|id|no|nr|index|unnamed: 0")


@dataclass(frozen=True)
class Header:
    """The positions of the columns, and their units."""

    start: int
    end: int  # or the duration
    label: int | None
    file: int | None
    unit: Unit
    duration_unit: Unit | None = None  # given if the column `end` holds durations
    unknown: tuple[str, ...] = ()  # the names of the columns that have no known meaning


def as_header(row: Sequence[str]) -> Header | None:
    """None unless these cells name a start, and an end or a duration."""
    names = list(map(cells.key, row))
    taken: set[int] = set()

    def take(words: Sequence[str]) -> int | None:
        position = _find_column(names, words, taken)
        if position is not None:
            taken.add(position)
        return position

    start = take(_START_WORDS)
    end = take(_END_WORDS)
    duration = take(_DURATION_WORDS)
    end_or_duration = duration if end is None else end
    if start is None or end_or_duration is None:
        return None
    file = take(_FILE_WORDS)
    label = take(_LABEL_WORDS)
    if label is None:
        label = take(_VAGUE_LABEL_WORDS)
    others = [position for position in range(len(row)) if position not in taken]
    return Header(
        start=start,
        end=end_or_duration,
        label=label,
        file=file,
        unit=_unit(names[start]),
        duration_unit=_unit(names[end_or_duration]) if end is None else None,
        unknown=tuple(row[position] for position in others if not _ROW_NUMBER.fullmatch(names[position])),
    )


def _find_column(names: Sequence[str], words: Sequence[str], taken: Collection[int]) -> int | None:
    for expression in _spellings(words):
        for position, name in enumerate(names):
            if position not in taken and re.fullmatch(expression, name):
                return position
    return None


def _spellings(words: Sequence[str]) -> Iterator[str]:
    """From the surest: a word alone, at the start of a name, and further on in it."""
    yield from words
    yield from (word + _AFTER_WORD for word in words)
    yield from (f"{_BEFORE_WORD}{word}{_AFTER_WORD}?" for word in words)


def _unit(name: str) -> Unit:
    text = _TIME_WORD.sub("", name, count=1)
    return Unit(seconds=clock_names.stated_scale(text), is_samples=bool(_SAMPLE_UNIT.search(text)))
