"""The .ts format: a header of @ lines, then one case a line, with a colon after each channel."""

import re

import numpy as np

from tsedge.arrays import Array
from tsedge.data.recordings import Recording, Request, Runs, label_key, open_text
from tsedge.errors import TsedgeError, quoted
from tsedge_plugins.readers.finish import cut_short, with_note
from tsedge_plugins.readers.series import parse_values, with_channels

_STAMPED = re.compile(r"\([^()]*,([^(),]*)\)")


def read(request: Request) -> list[Recording]:
    path = request.path
    with open_text(path) as file:
        lines = ((number, line) for number, line in enumerate(file, 1) if line.strip() and line.lstrip()[0] not in "#%")
        header: dict[str, list[str]] = {}
        for number, line in lines:
            tag, *words = line.split()
            if not tag.startswith("@"):
                raise TsedgeError(f"{path}, line {number}: expected a header line that starts with @, up to @data")
            if tag.lower() == "@data":
                break
            header[tag.lower()] = words
        if _is_on(header, "@targetlabel"):
            raise TsedgeError(f"{path} has a regression target (@targetLabel true), and tsedge only classifies")
        recordings: list[Recording] = []
        for number, line in lines:
            try:
                recordings.append(
                    _case(
                        line,
                        header,
                        recordings[0].values.shape[1] if recordings else None,
                        f"{path}:{number}",
                        f"{path}, line {number}",
                    )
                )
            except TsedgeError:
                if line.endswith("\n") or not recordings:
                    raise
                recordings = with_note(recordings, cut_short(request, number))
    if not recordings:
        raise TsedgeError(f"{path} is empty: it has no cases after @data")
    return with_channels(recordings, request)


def _is_on(header: dict[str, list[str]], tag: str) -> bool:
    return [word.lower() for word in header.get(tag, [])[:1]] == ["true"]


def _case(line: str, header: dict[str, list[str]], channels: int | None, name: str, where: str) -> Recording:
    text, labels = line.strip(), None
    if _is_on(header, "@classlabel"):
        text, _, label = (part.strip() for part in text.rpartition(":"))
        declared = header["@classlabel"][1:]
        listed = not declared or label_key(label).lower() in (label_key(word).lower() for word in declared)
        if not text or not (listed or f" {label} " in f" {' '.join(declared)} "):
            raise TsedgeError(f"{where}: ends in {quoted(label[-40:])}, which is not among the labels of @classLabel")
        labels = Runs.constant(label)
    if _is_on(header, "@timestamps"):
        text = _STAMPED.sub(r"\1", text)  # a case is classified by its values in order
    series: list[Array] = [parse_values(part.split(","), where) for part in text.split(":")]
    stated = (header.get("@dimensions") or header.get("@dimension") or [str(channels or len(series))])[0]
    if str(len(series)) != stated:
        raise TsedgeError(f"{where}: has {len(series)} channels where the file has {stated}")
    lengths = sorted({len(channel) for channel in series})
    length = header.get("@serieslength", [""])[0]
    if _is_on(header, "@equallength") and length.isdecimal() and lengths != [int(length)]:
        raise TsedgeError(f"{where}: has {lengths[0]} values where @seriesLength is {length}")
    values = np.full((lengths[-1], len(series)), np.nan, np.float32)
    for position, channel in enumerate(series):
        values[: len(channel), position] = channel
    return Recording(name, values, labels=labels, whole=True)
