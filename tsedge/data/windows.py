"""Windows are positions in a corpus, so overlap costs no copies."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from tsedge.arrays import Array
from tsedge.data.corpus import Corpus, span_lengths

# Windows that are handled at once, since numpy makes temporary arrays several times the size of the result.
_TARGET_BLOCK = 1 << 18
_COUNT_BLOCK = 1 << 20


@dataclass(frozen=True)
class Windows:
    corpus: Corpus
    starts: Array
    length: int

    def __len__(self) -> int:
        return len(self.starts)

    def __getitem__(self, chosen: Array | slice) -> "Windows":
        return Windows(self.corpus, self.starts[chosen], self.length)

    def values(self) -> Array:
        """A copy of shape (windows, channels, time)."""
        every_window = sliding_window_view(self.corpus.samples, self.length, axis=0)
        return np.ascontiguousarray(every_window[self.starts])

    @cached_property
    def targets(self) -> Array:
        """Each window's class: the one that most of its samples have; on a tie, the first. Without labels, 0."""
        targets = np.empty(len(self), np.int16)
        for first in range(0, len(self), _TARGET_BLOCK):
            block = slice(first, first + _TARGET_BLOCK)
            targets[block] = _majority_targets(self.corpus, self.starts[block], self.length)
        return targets

    def stratum_counts(self) -> Array:
        """The number of windows in each stratum of the corpus."""
        counts: Array = np.zeros(self.corpus.stratum_count, np.int64)
        for first in range(0, len(self), _COUNT_BLOCK):
            counts += np.bincount(self.targets[first : first + _COUNT_BLOCK], minlength=len(counts))
        return counts

    def class_counts(self) -> Array:
        """The number of windows with each label of the corpus; empty if it has none."""
        return self.stratum_counts()[: len(self.corpus.labels)]

    def spread(self, most: int) -> Array:
        """The positions of up to `most` windows, spread evenly over each stratum, rare strata in full."""
        if len(self) <= most:
            return np.arange(len(self))
        counts = self.stratum_counts()
        chosen = []
        room = most
        strata_left = len(counts)
        for stratum in np.argsort(counts, kind="stable"):  # the rarest first, so that others get what they leave
            taken = min(counts[stratum], math.ceil(room / strata_left))
            members = np.flatnonzero(self.targets == stratum)
            evenly_spaced = np.arange(taken) * len(members) // max(taken, 1)
            chosen.append(members[evenly_spaced])
            room -= taken
            strata_left -= 1
        return np.sort(np.concatenate(chosen))


def count_windows(spans: Array, length: int, step: int) -> Array:
    """How many windows each span gives."""
    counts: Array = np.maximum(0, (span_lengths(spans) - length) // step + 1)
    return counts


def cut(corpus: Corpus, length: int, step: int, spans: Array | None = None) -> Windows:
    """Every `step`-th window from the start of each span."""
    if spans is None:
        spans = corpus.spans
    counts = count_windows(spans, length, step)
    first_starts = spans[counts > 0, 0]
    counts = counts[counts > 0]
    last_starts = first_starts + (counts - 1) * step

    # The starts are the running sum of their distances, which needs no second array of their size.
    distances = np.full(counts.sum(), step, np.int64)
    first_windows = np.cumsum(counts) - counts
    distances[first_windows] = first_starts - np.r_[0, last_starts][:-1]
    return Windows(corpus, np.cumsum(distances, out=distances), length)


def _majority_targets(corpus: Corpus, starts: Array, length: int) -> Array:
    first_runs = corpus.run_at(starts)
    last_runs = corpus.run_at(starts + length - 1)
    targets: Array = corpus.run_targets[first_runs]
    mixed = np.flatnonzero(first_runs != last_runs)
    if not len(mixed):
        return targets

    most_samples = np.zeros(len(mixed))
    for target in range(len(corpus.labels)):
        samples = _samples_with_target(corpus, target, starts[mixed], length)
        targets[mixed[samples > most_samples]] = target
        most_samples = np.maximum(most_samples, samples)
    return targets


def _samples_with_target(corpus: Corpus, target: int, starts: Array, length: int) -> Array:
    """How many samples of each window have this target. Their running count is linear between the edges of runs."""
    edges = np.r_[corpus.run_starts, len(corpus.samples)]
    in_each_run = np.where(corpus.run_targets == target, np.diff(edges), 0)
    before_edges = np.r_[0, np.cumsum(in_each_run)]
    before_stops = np.interp(starts + length, edges, before_edges)
    before_starts = np.interp(starts, edges, before_edges)
    samples: Array = np.rint(before_stops - before_starts)
    return samples
