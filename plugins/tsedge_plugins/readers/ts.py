"""The .ts format: a header of @ lines, then one case a line, with a colon after each channel."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TextIO

import numpy as np

from tsedge.arrays import Array
from tsedge.data.recordings import Recording, Request, Runs, label_key, open_text
from tsedge.data.tables import choose_channels, note_cut_line
from tsedge.errors import TsedgeError, quoted
from tsedge.tables.cells import to_values

_COMMENT_MARKS = ("#", "%")
_STAMPED_VALUE = re.compile(r"\([^()]*,(?P<value>[^(),]*)\)")  # as in (2024-03-01 10:00:00,0.5)
_SHOWN_CHARACTERS = 40  # of a line's end in a message


@dataclass(frozen=True)
class _Header:
    labels: Sequence[str] | None  # the words after @classLabel true; None where the cases have no labels
    has_timestamps: bool
    channels: str | None  # their number, as it is written
    length: int | None  # of every series, where they are said to be equally long


def read(request: Request) -> list[Recording]:
    path = request.path
    recordings: list[Recording] = []
    with open_text(path) as file:
        lines = _filled_lines(file)
        header = _read_header(lines, path)
        for number, line in lines:
            try:
                recordings.append(_read_case(line.strip(), header, name=f"{path}:{number}"))
            except ValueError as error:
                is_cut = not line.endswith("\n")
                if not is_cut or not recordings:
                    raise TsedgeError(f"{path}, line {number}: {error}") from None
                recordings = note_cut_line(request, recordings, number)
            if header.channels is None:
                header = replace(header, channels=str(recordings[0].values.shape[1]))
    if not recordings:
        raise TsedgeError(f"{path} is empty: it has no cases after @data")
    return choose_channels(request, recordings)


def _filled_lines(file: TextIO) -> Iterator[tuple[int, str]]:
    """The lines that are neither empty nor comments, with their numbers."""
    for number, line in enumerate(file, 1):
        if line.strip() and not line.lstrip().startswith(_COMMENT_MARKS):
            yield number, line


def _read_header(lines: Iterator[tuple[int, str]], path: Path) -> _Header:
    """Take the lines up to @data."""
    tags: dict[str, list[str]] = {}
    for number, line in lines:
        tag, *words = line.split()
        if not tag.startswith("@"):
            raise TsedgeError(f"{path}, line {number}: expected a header line that starts with @, up to @data")
        if tag.lower() == "@data":
            break
        tags[tag.lower()] = words

    def first_word(tag: str) -> str:
        return tags[tag][0] if tags.get(tag) else ""

    def is_on(tag: str) -> bool:
        return first_word(tag).lower() == "true"

    if is_on("@targetlabel"):
        raise TsedgeError(f"{path} has a regression target (@targetLabel true), and tsedge only classifies")
    length = first_word("@serieslength")
    return _Header(
        labels=tags["@classlabel"][1:] if is_on("@classlabel") else None,
        has_timestamps=is_on("@timestamps"),
        channels=first_word("@dimensions") or first_word("@dimension") or None,
        length=int(length) if is_on("@equallength") and length.isdecimal() else None,
    )


def _read_case(text: str, header: _Header, name: str) -> Recording:
    labels = None
    if header.labels is not None:
        text, _, label = text.rpartition(":")
        label = label.strip()
        if not text.strip() or not _is_declared(label, header.labels):
            ending = quoted(label[-_SHOWN_CHARACTERS:])
            raise ValueError(f"ends in {ending}, which is not among the labels of @classLabel")
        labels = Runs.constant(label)
    else:
        text = text.removesuffix(":")  # aeon writes the colon before the label even where there is none
    if header.has_timestamps:
        text = _STAMPED_VALUE.sub(r"\g<value>", text)  # a case is classified by its values in order
    channels = [to_values(channel.split(",")) for channel in text.split(":")]
    _check_shape(channels, header)
    return Recording(name, _side_by_side(channels), labels=labels, whole=True)


def _is_declared(label: str, declared: Sequence[str]) -> bool:
    if not declared or label_key(label).lower() in (label_key(word).lower() for word in declared):
        return True
    return f" {label} " in f" {' '.join(declared)} "  # a label with spaces in it is declared as several words


def _check_shape(channels: Sequence[Array], header: _Header) -> None:
    if header.channels is not None and str(len(channels)) != header.channels:
        raise ValueError(f"has {len(channels)} channels where the file has {header.channels}")
    for channel in channels:
        if header.length is not None and len(channel) != header.length:
            raise ValueError(f"has {len(channel)} values where @seriesLength is {header.length}")


def _side_by_side(channels: Sequence[Array]) -> Array:
    """(samples, channels), with NaN after the end of a shorter channel."""
    values = np.full((max(map(len, channels)), len(channels)), np.nan, np.float32)
    for position, channel in enumerate(channels):
        values[: len(channel), position] = channel
    return values
