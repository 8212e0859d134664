"""Puts the samples of recordings on the axis of their intervals.

Unless the header states their unit, intervals are in that of the time column; without one, in seconds if there is a
rate, else in samples from 0.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from tsedge.arrays import Array
from tsedge.data.label.intervals.interval import Interval, Unit
from tsedge.data.recordings import Recording, Times
from tsedge.errors import TsedgeError
from tsedge.signal import dates
from tsedge.signal.time_units import SECONDS
from tsedge.tables import cells

HEADERS_WITH_UNITS = "start_s and end_s, start_ms and end_ms, or start_sample and end_sample"
IF_DRAWN_OVER_ROWS = "If the regions were drawn over the numbers of the rows, give --time none"

_DECIMALS = 9  # kept of a converted time, so that rounding errors move no sample over the edge of an interval
_UNIT_RATIO = 1000  # between a unit of time and the next

# The coverage of a recording is where its last interval ends, in lengths of the recording.
_LOW_COVERAGE = 0.1  # at or below this, the intervals may be in a larger unit
_PARTIAL_COVERAGE = 0.9  # below this, they do not end with the recording
_MOST_COVERAGE = 2.0  # above this, they are in a smaller unit
_NEARLY_ALL_ROWS = 0.98  # a last end above this share of the number of rows looks like that number


@dataclass(frozen=True)
class Annotated:
    """A recording and its intervals."""

    recording: Recording
    intervals: list[Interval]
    bounds: Array  # (intervals, 2) start and end, as numbers

    @property
    def last_end(self) -> float:
        """An interval may be left open with an end of inf, which does not count."""
        return float(self.bounds[np.isfinite(self.bounds)].max(initial=0))

    @property
    def date_form(self) -> str | None:
        """That of the time column, if the intervals are dates too."""
        return _date_form(self.recording, self.intervals)


def annotate(recording: Recording, intervals: list[Interval]) -> Annotated:
    date_form = _date_form(recording, intervals)
    bounds = np.array([_parse_bounds(interval, date_form) for interval in intervals])
    return Annotated(recording, intervals, bounds)


def axes_of(annotated: Sequence[Annotated], rate: float | None, time_unit: str | None) -> list[Array]:
    """For each recording, the place of every sample in the unit of the intervals.

    `rate` is that of recordings without a time column, and `time_unit` that of time columns which state none.
    """
    unit = annotated[0].intervals[0].unit
    if unit.is_samples:
        return [np.arange(len(one.recording.values)) for one in annotated]
    if unit.is_as_plotted and not any(one.recording.times for one in annotated):
        return [np.arange(len(one.recording.values)) for one in annotated]
    if annotated[0].date_form:
        return [_ticks(one.recording, rate) for one in annotated]
    if unit.seconds:
        in_seconds = [_seconds(one, unit.seconds, rate, time_unit) for one in annotated]
        return [np.round(seconds / unit.seconds, _DECIMALS) for seconds in in_seconds]
    axes = [_ticks(one.recording, rate) for one in annotated]
    _check_assumed_unit(annotated, axes, rate)
    return axes


def _date_form(recording: Recording, intervals: Sequence[Interval]) -> str | None:
    unit = intervals[0].unit
    if recording.times is None or unit.is_samples or unit.from_first_sample:
        return None
    return recording.times.form


def _parse_bounds(interval: Interval, date_form: str | None) -> list[float]:
    texts = [interval.start] if interval.duration_unit else [interval.start, interval.end]
    try:
        if date_form:
            own_form = dates.date_format(texts, date_form)
            bounds = [dates.seconds(text, own_form) for text in texts]
        else:
            bounds = [cells.number(text, interval.decimal) for text in texts]
        if interval.duration_unit:
            unit = Unit(seconds=1.0) if date_form else interval.unit
            duration = cells.number(interval.end, interval.decimal) * _ratio(interval.duration_unit, unit)
            bounds.append(round(bounds[0] + duration, _DECIMALS))
    except ValueError as error:
        raise TsedgeError(f"{interval.where}: {error}") from None
    return bounds


def _ratio(of_duration: Unit, of_start: Unit) -> float:
    """A duration without a unit is in that of the start."""
    if of_duration.seconds and of_start.seconds:
        return of_duration.seconds / of_start.seconds
    if of_duration.is_stated and of_duration != of_start:
        raise ValueError(
            "the start and the duration may be in different units; name the columns by their unit, "
            "as in start_s and duration_ms, or start_sample and duration_sample"
        )
    return 1.0


def _ticks(recording: Recording, rate: float | None) -> Array:
    """The time column; without one, seconds; without a rate either, samples."""
    if recording.times:
        return recording.times.ticks
    return np.arange(len(recording.values)) / (recording.rate or rate or 1)


def _seconds(annotated: Annotated, seconds_per_unit: float, rate: float | None, time_unit: str | None) -> Array:
    """The time of each sample in seconds. `seconds_per_unit` is that of the intervals."""
    recording = annotated.recording
    if recording.times is None:
        if rate is None and recording.rate is None:
            raise TsedgeError(
                f"{annotated.intervals[0].where}: is in a unit of time, and {recording.name} has no time column; "
                "give its --rate"
            )
        return _ticks(recording, rate)

    ticks = recording.times.ticks
    if annotated.intervals[0].unit.from_first_sample:
        ticks = ticks - np.nanmin(ticks)
    if recording.times.scale:
        return ticks * recording.times.scale
    if time_unit:
        return ticks * SECONDS[time_unit]
    # Units lie far apart, so that of the column is the smallest in which it reaches the intervals.
    last_end = annotated.last_end * seconds_per_unit
    reaching = [scale for scale in SECONDS.values() if _MOST_COVERAGE * ticks.max() * scale >= last_end]
    return ticks * min(reaching, default=seconds_per_unit)


def _check_assumed_unit(annotated: Sequence[Annotated], axes: Sequence[Array], rate: float | None) -> None:
    """Stop where the intervals do not fit the recordings. The recording that they cover most decides."""
    coverages = list(map(_coverage, annotated, axes))
    position = int(np.argmax(coverages))
    most_covered = annotated[position]
    axis = axes[position]
    coverage = coverages[position]
    times = most_covered.recording.times
    rate = most_covered.recording.rate or rate
    all_whole = all(np.all(one.bounds == np.round(one.bounds)) for one in annotated)

    remedy = f"Name the table's columns by their unit: {HEADERS_WITH_UNITS}"
    if times:
        assumed = "the unit of its time column"
        too_short = coverage >= 0 and _fits_a_larger_unit(times, most_covered.last_end, coverage, all_whole)
    elif rate:
        assumed = "seconds"
        too_short = False
    else:
        assumed = "samples"
        too_short = coverage <= _LOW_COVERAGE or not all_whole
        remedy = "If they are seconds, give the --rate; else name the table's columns start_sample and end_sample"

    # An interval that even starts after the recording gets a message of its own, for holding no sample.
    all_start_in_time = most_covered.bounds[:, 0].max() <= axis.max()
    too_long = coverage > _MOST_COVERAGE and all_start_in_time
    if too_short or too_long:
        if most_covered.intervals[0].unit.is_as_plotted:
            remedy = IF_DRAWN_OVER_ROWS
        raise TsedgeError(
            f"{most_covered.intervals[-1].where}: the intervals end at {most_covered.last_end:g}, and "
            f"{most_covered.recording.name} at {axis.max():g}, so they seem not to be in {assumed}. {remedy}"
        )


def _coverage(annotated: Annotated, axis: Array) -> float:
    length = np.ptp(axis) or 1
    return float((annotated.last_end - axis.min()) / length)


def _fits_a_larger_unit(times: Times, last_end: float, coverage: float, all_whole: bool) -> bool:
    """Whether the intervals are likelier to be in seconds or in samples than in the unit of the time column."""
    row_count = len(times.ticks)
    step = np.ptp(times.ticks) / max(1, row_count - 1)
    fits_next_unit = coverage <= _MOST_COVERAGE / _UNIT_RATIO
    if fits_next_unit and not _is_in_seconds(times, step):
        return True

    share_of_rows = last_end / row_count
    may_be_samples = all_whole and step > 1 and share_of_rows <= 1
    ends_at_last_row = share_of_rows > _NEARLY_ALL_ROWS and coverage < _PARTIAL_COVERAGE
    return bool(may_be_samples and (coverage <= _LOW_COVERAGE or ends_at_last_row))


def _is_in_seconds(times: Times, step: float) -> bool:
    """Whether a time column states seconds or a larger unit, or else steps by fractions."""
    if times.scale:
        return times.scale >= 1
    return bool(step < 1 and np.any(times.ticks % 1))
