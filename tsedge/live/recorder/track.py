"""One sensor's samples on their way into files. A gap ends a file, so that training never joins what lies around it.

A tick is a sample's timestamp in the source's own unit or, without timestamps, its number in the file.
"""

import logging
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

import numpy as np

from tsedge.arrays import Array
from tsedge.live.feed import Batch
from tsedge.live.recorder.arrivals import Arrival, GapWatch, RateMeter
from tsedge.live.recorder.files import CsvFile, WavFile
from tsedge.live.recorder.places import Places
from tsedge.read_options import ReadOptions, is_numbered
from tsedge.signal import clock
from tsedge.signal.time_units import SECONDS, TimeColumn, known_scale
from tsedge.storage.files import flush_to_disk
from tsedge.tables.layout import Layout

log = logging.getLogger(__name__)

_UNUSED_SUFFIX = ".unused"  # which no reader takes


@dataclass
class Saved:
    """The files that have one set of channels."""

    channels: tuple[str, ...]
    header_width: int | None = None  # the columns that the source has named, if any
    samples: int = 0
    paths: list[Path] = field(default_factory=list)
    lacks_rate: bool = False  # whether some file has neither timestamps nor a rate


class Track:
    def __init__(self, sensor: str | None, places: Places, reading: ReadOptions, is_binary: bool) -> None:
        self.sensor = sensor  # None for a source's only sensor
        self.saved = Saved(channels=())  # with the latest channels or, after `finish`, with those that are kept
        self._all_saved: list[Saved] = []
        self._create = partial(places.create, sensor)
        self._reading = reading
        self._is_binary = is_binary
        self._gaps = GapWatch()

        self._layout: Layout | None = None
        self._scale: float | None = None  # seconds in a tick
        self._has_clock = False  # whether the ticks are times, and do not just count the samples

        self._file: CsvFile | WavFile | None = None
        self._samples_in_file = 0
        self._meter: RateMeter | None = None  # while the scale is being measured

    def add(self, batch: Batch, arrival: Arrival) -> None:
        count = len(batch.values)
        if batch.layout is not self._layout:
            self.end_file()
            self._take_layout(batch)
        follows_gap = batch.ticks is None and self._gaps.is_gap_before(count, arrival.time, self._scale)
        if follows_gap or batch.anew or (self._file and self._file.is_full):
            self.end_file()
        if self._file is None:
            self._file = self._new_file(batch)

        ticks = self._samples_in_file + np.arange(count) if batch.ticks is None else batch.ticks
        self._file.write(batch.values, ticks)
        if self._file.path and not self._samples_in_file:
            self.saved.paths.append(self._file.path)
        self._samples_in_file += count
        self.saved.samples += count
        if self._meter:
            self._meter.add(batch.values, ticks, arrival)
            if self._meter.has_enough:
                self._apply_measured_rate()

    def end_file(self) -> None:
        if self._file and self._file.path:
            self._apply_measured_rate()
            flush_to_disk(self._file.path)
            if not self._scale and not self._has_clock:
                self.saved.lacks_rate = True
        self._file = None
        self._meter = None
        self._samples_in_file = 0

    def finish(self) -> None:
        """Keep the channels that most samples have. A device's log can pass for a table, and would stop training."""
        self.end_file()
        self.saved = max(self._all_saved, key=lambda saved: saved.samples, default=self.saved)
        for other in self._all_saved:
            if other is not self.saved:
                for path in other.paths:
                    log.warning("%s has other columns than most samples, so training passes over it", set_aside(path))

    def _saved_for(self, layout: Layout) -> Saved:
        """Columns without names continue earlier ones of the same number, since a header comes only once."""
        names = [layout.names[position] for position in layout.columns.channels]
        # A header that starts with `#1` would be a comment.
        channels = tuple(f"channel_{name[1:]}" if is_numbered(name) else name for name in names)
        for saved in self._all_saved:
            has_lost_header = not layout.has_names and saved.header_width == len(layout.names)
            if saved.channels == channels or (has_lost_header and len(saved.channels) == len(channels)):
                return saved
        self._all_saved.append(Saved(channels, header_width=len(layout.names) if layout.has_names else None))
        return self._all_saved[-1]

    def _take_layout(self, batch: Batch) -> None:
        self._layout = batch.layout
        self.saved = self._saved_for(batch.layout)
        if batch.ticks is None:
            self._scale = 1 / batch.rate if batch.rate else None
            self._has_clock = False
        else:
            self._take_time_column(batch.layout, batch.ticks)

    def _take_time_column(self, layout: Layout, ticks: Array) -> None:
        """A unit that nothing bears out is left for training to guess, which says so."""
        columns = layout.columns
        assert columns.time is not None
        column = TimeColumn(layout.names[columns.time], scale=columns.time_scale, form=columns.time_format)
        found = clock.measure(ticks)
        if found:
            self._scale = known_scale(column, ticks, found.period, self._reading, expected=None)
        else:
            self._scale = column.scale or SECONDS.get(self._reading.time_unit or "")
        is_counter = found is not None and found.period == 1
        self._has_clock = not is_counter

    def _new_file(self, batch: Batch) -> CsvFile | WavFile:
        if self._is_binary and batch.rate and batch.rate == round(batch.rate):  # a WAV header holds whole rates only
            return WavFile(self._create, len(self.saved.channels), round(batch.rate))
        if not self._scale and not self._has_clock:
            self._meter = RateMeter()
        return CsvFile(self._create, self.saved.channels, self._scale, timed=batch.ticks is not None)

    def _apply_measured_rate(self) -> None:
        meter = self._meter
        self._meter = None
        scale = meter.scale() if meter and meter.values else None
        if meter and scale and isinstance(self._file, CsvFile):
            self._file.rewrite(np.concatenate(meter.values), np.concatenate(meter.ticks), scale)
            self._scale = scale
            log.info("%s: the samples arrive at %.5g Hz, which gives them their times", self._file.path, 1 / scale)


def set_aside(path: Path) -> Path:
    """Rename a file so that training passes over it. Returns the new path."""
    return path.rename(path.with_name(path.name + _UNUSED_SUFFIX))
