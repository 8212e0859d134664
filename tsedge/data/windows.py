"""Windows are positions in a corpus, so overlap costs no copies."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from tsedge.arrays import Array
from tsedge.data.corpus import Corpus
from tsedge.data.lengths import Length as Length
from tsedge.data.lengths import Lengths
from tsedge.data.lengths import in_samples as in_samples
from tsedge.data.lengths import in_seconds as in_seconds

_LONGEST_CLIP = 256  # samples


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
        return np.ascontiguousarray(sliding_window_view(self.corpus.samples, self.length, axis=0)[self.starts])

    @cached_property
    def targets(self) -> Array:
        """Each window's class: the one that most of its samples have; on a tie, the first."""
        result = np.empty(len(self), np.int16)
        for at in range(0, len(self), 1 << 18):
            result[at : at + (1 << 18)] = majority(self.corpus, self.starts[at : at + (1 << 18)], self.length)
        return result

    def spread(self, most: int) -> Array:
        """The positions of up to `most` windows, spread evenly over each class, rare classes in full."""
        if len(self) <= most:
            return np.arange(len(self))
        chosen = []
        counts = self.class_counts()
        for done, target in enumerate(np.argsort(counts, kind="stable")):
            share = min(counts[target], -(-most // (len(counts) - done)))
            chosen.append(np.flatnonzero(self.targets == target)[np.arange(share) * counts[target] // max(share, 1)])
            most -= share
        return np.sort(np.concatenate(chosen))

    def class_counts(self) -> Array:
        counts: Array = np.zeros(len(self.corpus.labels), np.int64)
        for at in range(0, len(self), 1 << 20):  # bincount widens its input
            counts += np.bincount(self.targets[at : at + (1 << 20)], minlength=len(counts))
        return counts


def majority(corpus: Corpus, starts: Array, length: int) -> Array:
    first, last = (np.searchsorted(corpus.run_starts, at, "right") - 1 for at in (starts, starts + length - 1))
    targets: Array = corpus.run_targets[first]
    mixed = np.flatnonzero(first != last)
    if len(mixed):
        edges = np.r_[corpus.run_starts, len(corpus.samples)]
        most = np.zeros(len(mixed))
        for target in range(len(corpus.labels)):
            seen = np.r_[0, np.cumsum(np.diff(edges) * (corpus.run_targets == target))]
            share = np.rint(np.interp(starts[mixed] + length, edges, seen) - np.interp(starts[mixed], edges, seen))
            targets[mixed[share > most]] = target
            most = np.maximum(most, share)
    return targets


def count_windows(spans: Array, length: int, step: int) -> Array:
    counts: Array = np.maximum(0, (spans[:, 1] - spans[:, 0] - length) // step + 1)
    return counts


def cut(corpus: Corpus, length: int, step: int, spans: Array | None = None) -> Windows:
    """Every `step`-th window from the start of each span."""
    spans = corpus.spans if spans is None else spans
    counts = count_windows(spans, length, step)
    firsts, counts = spans[counts > 0, 0], counts[counts > 0]
    starts = np.full(counts.sum(), step, np.int64)
    starts[np.cumsum(counts) - counts] = firsts - np.r_[0, firsts + (counts - 1) * step][:-1]
    return Windows(corpus, np.cumsum(starts, out=starts), length)


def check_lengths(**lengths: Length | None) -> None:
    Lengths(**lengths).check()


def default_window(corpus: Corpus) -> int:
    """The length of short clips; else the power of two nearest to 2 s, within what every class allows."""
    lengths = np.diff(corpus.spans, axis=1)[:, 0]
    if clip := _clip_length(corpus, lengths):
        return clip
    rate = corpus.inputs.rate
    window = int(np.clip(2 ** round(np.log2(2 * rate)), 32, 1024)) if rate else 128
    runs = np.diff(np.r_[corpus.run_starts, len(corpus.samples)])
    longest = min(
        (runs[corpus.run_targets == target].max(initial=0) for target in range(len(corpus.labels))), default=window
    )
    while window > 8 and window > min(longest, lengths.max()):
        window //= 2
    return window


def _clip_length(corpus: Corpus, lengths: Array) -> int | None:
    """Where the data is short clips of one class each, a length that nearly all of them reach.

    A piece of less than half the usual length of its class does not count: a gap broke it off, or it was cut short.
    """
    if corpus.continuous:
        return None
    targets = majority(corpus, corpus.spans[:, 0], 1)
    usual = np.zeros_like(lengths)
    for target in np.unique(targets):
        usual[targets == target] = _usual_length(lengths[targets == target])
    counted = lengths[lengths >= usual / 2]
    if len(counted) < 2 * len(corpus.labels) or np.median(counted) > _LONGEST_CLIP:
        return None
    return int(min(np.percentile(counted, 5, method="lower"), usual.min()))


def _usual_length(lengths: Array) -> int:
    """The length of the piece that the median sample is in, so that many small pieces weigh little."""
    in_order = np.sort(lengths)
    return int(in_order[np.searchsorted(np.cumsum(in_order), in_order.sum() / 2)])
