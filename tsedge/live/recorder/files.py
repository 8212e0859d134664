"""The files of a recording. Each write leaves a file that reads, so even a kill keeps what came."""

import csv
import io
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np

from tsedge.arrays import Array
from tsedge.live import wav_header
from tsedge.storage.files import append, replace_files

# Takes a suffix and the first content, and returns the path of a new file.
Create = Callable[[str, bytes], Path]

_MAX_WAV_BYTES = 2**30  # well under the sizes that stand for an open end
_TIME_DECIMALS = 9  # of seconds


class CsvFile:
    """`scale` is the seconds in a tick. Without it, ticks are written as they are if `timed`, and else not at all."""

    is_full = False

    def __init__(self, create: Create, channels: Sequence[str], scale: float | None, timed: bool) -> None:
        self.path: Path | None = None  # until the first samples
        self._create = create
        self._channels = channels
        self._scale = scale
        self._timed = timed

    def write(self, values: Array, ticks: Array) -> None:
        if self.path is None:
            self.path = self._create(".csv", self._header() + self._lines(values, ticks))
        else:
            append(self.path, self._lines(values, ticks))

    def rewrite(self, values: Array, ticks: Array, scale: float) -> None:
        """Replace all samples so far with the same ones, with their times in seconds."""
        assert self.path is not None
        self._scale = scale
        replace_files({self.path: self._header() + self._lines(values, ticks)})

    def _header(self) -> bytes:
        names = list(self._channels)
        if self._scale or self._timed:
            names.insert(0, "time_s" if self._scale else "time")
        line = io.StringIO()
        csv.writer(line, lineterminator="\n").writerow(names)
        return line.getvalue().encode(errors="replace")

    def _lines(self, values: Array, ticks: Array) -> bytes:
        rows = values.astype(str).tolist()  # the fewest digits that give the same float32
        if self._scale or self._timed:
            times = np.round(ticks * self._scale, _TIME_DECIMALS) if self._scale else ticks
            rows = [[repr(time), *row] for time, row in zip(times.tolist(), rows, strict=True)]
        return "".join(",".join(row) + "\n" for row in rows).encode()


class WavFile:
    """Of float32, which holds the samples exactly as a stream would get them."""

    def __init__(self, create: Create, channels: int, rate: int) -> None:
        self.path: Path | None = None  # until the first samples
        self._create = create
        self._channels = channels
        self._rate = rate
        self._data_bytes = 0

    @property
    def is_full(self) -> bool:
        return self._data_bytes >= _MAX_WAV_BYTES

    def write(self, values: Array, _ticks: Array) -> None:
        data = values.astype("<f4").tobytes()
        self._data_bytes += len(data)
        header = wav_header.for_floats(self._channels, self._rate, self._data_bytes)
        if self.path is None:
            self.path = self._create(".wav", header + data)
            return
        with self.path.open("r+b") as file:  # the samples go first, so the header never states more than there is
            file.seek(0, io.SEEK_END)
            file.write(data)
            file.seek(0)
            file.write(header)
