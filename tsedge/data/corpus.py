"""Recordings at one rate, with holes filled and gaps marked, laid end to end in one array."""

from dataclasses import dataclass

import numpy as np

from tsedge.arrays import Array
from tsedge.data.recordings import Times
from tsedge.read_options import Inputs
from tsedge.signal.time_units import Guess

NO_LABEL = -1


@dataclass(frozen=True)
class Origin:
    """What remains of a recording besides its samples."""

    name: str
    group: str | None
    start: int  # in the corpus
    rate: float | None  # before resampling
    times: Times | None  # kept only in a corpus without labels, to date its predictions


@dataclass(frozen=True)
class Corpus:
    """A span is a start and a stop among the samples, and a run is a stretch of samples with one label.

    In a corpus without labels, all samples are one run with the target 0.
    """

    samples: Array  # (total, channels) float32, all finite
    spans: Array  # (n, 2) the unbroken, labelled stretches that windows may be cut from
    breaks: Array  # the first samples of recordings, and those after gaps
    run_starts: Array
    run_targets: Array  # for each run, the position of its label in `labels`, or NO_LABEL
    labels: tuple[str, ...]
    inputs: Inputs
    origins: tuple[Origin, ...]
    whole: bool  # every span is one series
    counts: Array | None  # each sample's number in its own recording, from 1; kept only in a corpus without labels
    gaps: int
    filled: int  # missing samples
    repeats: int = 0  # rows that came twice, and count once
    guessed_unit: Guess | None = None  # of the timestamps, where the rate rests on a guess

    @property
    def stratum_count(self) -> int:
        """The strata are what splits and samples of windows balance: the labels, or without any, all data as one."""
        return max(1, len(self.labels))

    @property
    def continuous(self) -> bool:
        """Whether labels change within spans, so that there are events to find."""
        first_runs = self.run_at(self.spans[:, 0])
        last_runs = self.run_at(self.spans[:, 1] - 1)
        return bool((first_runs != last_runs).any())

    def recording_at(self, positions: Array) -> Array:
        """For each of these samples, the position of its recording in `origins`."""
        return np.searchsorted([origin.start for origin in self.origins], positions, "right") - 1

    def recordings_in_use(self) -> Array:
        """The positions in `origins` of the recordings that have a span."""
        return np.unique(self.recording_at(self.spans[:, 0]))

    def run_at(self, positions: Array) -> Array:
        return np.searchsorted(self.run_starts, positions, "right") - 1

    def target_at(self, positions: Array) -> Array:
        targets: Array = self.run_targets[self.run_at(positions)]
        return targets

    def in_spans(self, positions: Array) -> Array:
        """For each of these samples, whether it lies in a span."""
        edges_passed = np.searchsorted(self.spans.ravel(), positions, "right")
        is_within: Array = edges_passed % 2 == 1
        return is_within

    def pieces(self) -> tuple[Array, Array]:
        """The spans, cut wherever the label changes, and the target of each piece."""
        edges = np.unique(np.r_[self.spans.ravel(), self.run_starts])
        pieces = np.stack([edges[:-1], edges[1:]], axis=1)
        pieces = pieces[self.in_spans(pieces[:, 0])]
        return pieces, self.target_at(pieces[:, 0])


def span_lengths(spans: Array) -> Array:
    lengths: Array = spans[:, 1] - spans[:, 0]
    return lengths
