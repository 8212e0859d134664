"""The units that are held out whole: groups, else recordings, else stretches of time.

Spans are split before windows are cut, so that no sample is on both sides. What a split balances are the strata of
the corpus, which are its labels: the classes, or whatever else a task puts in their place.
"""

from dataclasses import dataclass
from itertools import pairwise
from typing import Literal

import numpy as np

from tsedge.arrays import Array
from tsedge.data.corpus import Corpus, span_lengths
from tsedge.data.split.copies import originals
from tsedge.data.windows import Windows, cut

HOLDOUT_PARTS = 4  # one part in this many is held out

# Where labels change within a recording, it is cut into more pieces than parts, so that rare strata reach every part.
_PIECES_PER_PART = 5
_MIN_WINDOWS_PER_PIECE = 4  # the length of such a piece, since a window is lost at each end

_MIN_SHARED_STRATA = 2  # that can be held out by group; a score on one class alone would say nothing
_COUNTED_STEPS_PER_WINDOW = 4
_MOST_COUNTED_WINDOWS = 1 << 20

UnitKind = Literal["group", "series", "recording", "time", "recording and time"]


@dataclass(frozen=True)
class Units:
    """The pieces of a corpus that are held out whole. A unit has one span or several."""

    by: UnitKind
    spans: Array  # (n, 2) in the order of the corpus
    of_span: Array  # the unit of each span, from 0
    counts: Array  # (units, strata) windows

    def of(self, windows: Windows) -> Array:
        """The unit that holds each window's middle."""
        return _unit_of_windows(windows, self.spans, self.of_span)

    def spans_of(self, chosen: Array) -> Array:
        """The spans of the units that are marked in `chosen`."""
        spans: Array = self.spans[chosen[self.of_span]]
        return spans

    @property
    def cuts_recordings(self) -> bool:
        """Whether one recording may be on both sides of a split."""
        return self.by in ("time", "recording and time")

    @property
    def stratum_totals(self) -> Array:
        """The windows of each stratum."""
        totals: Array = self.counts.sum(axis=0)
        return totals

    @property
    def has_whole_stratum(self) -> Array:
        """(units, strata): whether the unit has all the windows of the stratum."""
        has_all: Array = (self.counts > 0) & (self.counts == self.stratum_totals)
        return has_all

    @property
    def free(self) -> Array:
        """Which units can be held out without taking a whole stratum from training."""
        return np.asarray(~self.has_whole_stratum.any(axis=1))

    @property
    def free_count(self) -> int:
        return int(np.count_nonzero(self.free))

    @property
    def free_per_stratum(self) -> Array:
        """For each stratum, the number of free units that have it."""
        numbers: Array = np.count_nonzero(self.counts[self.free], axis=0)
        return numbers

    @property
    def free_stratum_count(self) -> int:
        """The number of strata of which some windows can be held out."""
        return int(np.count_nonzero(self.free_per_stratum))


def find_units(corpus: Corpus, window: int, parts: int = HOLDOUT_PARTS) -> Units:
    """The coarsest units with which the strata can be on both sides of a split into `parts`."""
    spans = corpus.spans[span_lengths(corpus.spans) >= window]
    recording_of_span = corpus.recording_at(spans[:, 0])

    groups = [origin.group for origin in corpus.origins]
    if None not in groups:
        group_of_span = np.array(groups)[recording_of_span]
        by_group = _make_units("group", corpus, window, spans, keys=group_of_span)
        if by_group.free_stratum_count >= min(_MIN_SHARED_STRATA, corpus.stratum_count):
            return by_group

    if corpus.whole:
        # Copies of a series make one unit.
        original_of_span = recording_of_span[originals(corpus, spans, window)]
        return _make_units("series", corpus, window, spans, keys=original_of_span)

    by_recording = _make_units("recording", corpus, window, spans, keys=recording_of_span)
    if by_recording.free.all():
        return by_recording
    return _split_in_time(corpus, by_recording, window, parts)


def counted_windows(corpus: Corpus, window: int, spans: Array) -> Windows:
    """Windows close enough together to show which strata the spans have, and in what shares."""
    densest = max(1, window // _COUNTED_STEPS_PER_WINDOW)
    affordable = samples_in(corpus.spans) // _MOST_COUNTED_WINDOWS
    return cut(corpus, window, max(densest, affordable), spans)


def samples_in(spans: Array) -> int:
    return int(span_lengths(spans).sum())


def _split_in_time(corpus: Corpus, by_recording: Units, window: int, parts: int) -> Units:
    """Cut each recording that alone holds a stratum into pieces, and leave the others whole."""
    stays_whole = by_recording.free[by_recording.of_span]
    whole_spans = by_recording.spans[stays_whole]
    whole_keys = by_recording.of_span[stays_whole]

    wanted_pieces = _PIECES_PER_PART * parts if corpus.continuous else parts
    pieces: list[tuple[int, int]] = []
    for start, stop in by_recording.spans[~stays_whole].tolist():
        length = stop - start
        one_for_each_part = min(parts, length // window)
        long_pieces = min(wanted_pieces, length // (_MIN_WINDOWS_PER_PIECE * window))
        pieces += _even_pieces(start, stop, count=max(one_for_each_part, long_pieces))
    first_unused_key = len(by_recording.counts)
    piece_keys = first_unused_key + np.arange(len(pieces))

    spans = np.concatenate([whole_spans, pieces])
    keys = np.concatenate([whole_keys, piece_keys])
    order = np.argsort(spans[:, 0])
    by: UnitKind = "recording and time" if len(whole_spans) else "time"
    return _make_units(by, corpus, window, spans[order], keys=keys[order])


def _even_pieces(start: int, stop: int, count: int) -> list[tuple[int, int]]:
    edges = [start + (stop - start) * number // count for number in range(count + 1)]
    return list(pairwise(edges))


def _make_units(by: UnitKind, corpus: Corpus, window: int, spans: Array, keys: Array) -> Units:
    """Spans with the same key make one unit."""
    distinct_keys, unit_of_span = np.unique(keys, return_inverse=True)
    windows = counted_windows(corpus, window, spans)
    counts = np.zeros((len(distinct_keys), corpus.stratum_count))
    np.add.at(counts, (_unit_of_windows(windows, spans, unit_of_span), windows.targets), 1)
    return Units(by, spans, unit_of_span, counts)


def _unit_of_windows(windows: Windows, spans: Array, unit_of_span: Array) -> Array:
    middles = windows.starts + windows.length // 2
    span_of_window = np.searchsorted(spans[:, 0], middles, "right") - 1
    units: Array = unit_of_span[span_of_window]
    return units
