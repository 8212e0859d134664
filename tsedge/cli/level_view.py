"""What `tsedge record` shows in a terminal: each sensor's rate, and the level of each of its channels."""

import time

import numpy as np

from tsedge.arrays import Array
from tsedge.cli import live_view
from tsedge.live.recorder.track import Track
from tsedge.signal.rate_report import shown_rate

_SECONDS_BETWEEN_DRAWS = 0.2
_SECONDS_BETWEEN_RATES = 1.0
_BAR_WIDTH = 30  # characters


class _Meter:
    """One sensor. A channel's bar shows where its latest values lie within all that it has had."""

    def __init__(self, track: Track, now: float) -> None:
        self.channels = track.saved.channels
        self._track = track
        self._rate: float | None = None
        self._counted_time = now
        self._counted_samples = track.saved.samples
        # Each has the lowest value of each channel, and then the highest.
        self._overall = np.full((2, len(track.saved.channels)), np.nan)
        self._latest = self._overall.copy()  # since the last draw
        self._is_drawn = False

    def add(self, values: Array, now: float) -> None:
        values = np.where(np.isfinite(values), values, np.nan)
        self._latest = _extremes(values if self._is_drawn else np.vstack([self._latest, values]))
        self._overall = _extremes(np.vstack([self._overall, self._latest]))
        self._is_drawn = False
        if now - self._counted_time >= _SECONDS_BETWEEN_RATES:
            self._rate = (self._track.saved.samples - self._counted_samples) / (now - self._counted_time)
            self._counted_time = now
            self._counted_samples = self._track.saved.samples

    def draw(self) -> list[str]:
        self._is_drawn = True
        title = f"{self._track.sensor or 'recording'}  {self._track.saved.samples:,} samples"
        if self._rate:
            title += f"  {shown_rate(self._rate)} Hz"
        width = max(map(len, self.channels))
        lines = [title]
        for name, latest, overall in zip(self.channels, self._latest.T, self._overall.T, strict=True):
            level = (
                "no values" if np.isnan(latest[0]) else f"{_bar(latest, overall)} {latest[0]:.4g} to {latest[1]:.4g}"
            )
            lines.append(f"  {name.ljust(width)} {level}")
        return lines


class LevelView:
    def __init__(self) -> None:
        self._draw_time = 0.0
        self._meters: dict[Track, _Meter] = {}

    def update(self, track: Track, values: Array) -> None:
        now = time.monotonic()
        if track not in self._meters or self._meters[track].channels != track.saved.channels:
            self._meters[track] = _Meter(track, now)
        self._meters[track].add(values, now)
        if now - self._draw_time >= _SECONDS_BETWEEN_DRAWS:
            self._draw_time = now
            live_view.redraw(self._lines())

    def leave(self) -> None:
        """Draw the view for the last time, and go on below it."""
        live_view.write(self._lines())

    def _lines(self) -> list[str]:
        return live_view.fitted([line for meter in self._meters.values() for line in meter.draw()])


def _extremes(values: Array) -> Array:
    """The lowest and the highest of each column, passing over NaN."""
    return np.array([np.fmin.reduce(values), np.fmax.reduce(values)], np.float64)


def _bar(latest: Array, overall: Array) -> str:
    span = overall[1] - overall[0]
    shares = (latest - overall[0]) / span if span else np.zeros(2)
    first, last = (round(share * (_BAR_WIDTH - 1)) for share in shares)
    return ("." * first + "#" * (last - first + 1)).ljust(_BAR_WIDTH, ".")
