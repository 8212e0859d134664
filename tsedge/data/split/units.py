"""The units that are held out whole: groups, else recordings, else stretches of time.

Spans are split before windows are cut, so that no sample is on both sides.
"""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from tsedge.arrays import Array
from tsedge.data.condition.copies import originals
from tsedge.data.corpus import Corpus
from tsedge.data.windows import Windows, cut

HOLDOUT = 4  # one part in this many is held out

# Where labels change within a recording, it is cut into more pieces than parts, so that rare classes reach every part.
PIECES_PER_PART = 5
WINDOWS_PER_PIECE = 4  # the least length of such a piece, since a window is lost at each end

MOST_COUNTED_WINDOWS = 1 << 20


@dataclass(frozen=True)
class Units:
    """The pieces of a corpus that are held out whole."""

    by: str  # "group", "series", "recording", "time", or "recording and time"
    spans: Array
    of_span: Array  # the unit of each span, from 0
    counts: Array  # (units, classes) windows

    def of(self, windows: Windows) -> Array:
        """The unit that holds each window's middle."""
        middles = windows.starts + windows.length // 2
        units: Array = self.of_span[np.searchsorted(self.spans[:, 0], middles, "right") - 1]
        return units

    @property
    def sole_classes(self) -> Array:
        """(units, classes): whether the unit has all the windows of the class."""
        sole: Array = (self.counts > 0) & (self.counts == self.counts.sum(axis=0))
        return sole

    @property
    def free(self) -> Array:
        """Which units can be held out without taking a whole class from training."""
        return np.asarray(~self.sole_classes.any(axis=1))

    @property
    def free_count(self) -> int:
        return int(np.count_nonzero(self.free))

    @property
    def per_class(self) -> Array:
        """For each class, the number of free units that have it."""
        numbers: Array = np.count_nonzero(self.counts[self.free], axis=0)
        return numbers


def find_units(corpus: Corpus, window: int, parts: int = HOLDOUT) -> Units:
    """The coarsest units with which classes can be on both sides of a split into `parts`."""
    spans = corpus.spans[corpus.spans[:, 1] - corpus.spans[:, 0] >= window]
    recordings = corpus.recording_at(spans[:, 0])

    groups = [origin.group for origin in corpus.origins]
    if None not in groups:
        by_group = _units("group", corpus, window, spans, np.array(groups)[recordings])
        if np.count_nonzero(by_group.per_class) >= 2:
            return by_group

    if corpus.whole:
        # Copies of a series make one unit.
        return _units("series", corpus, window, spans, recordings[originals(corpus, spans, window)])

    by_recording = _units("recording", corpus, window, spans, recordings)
    if by_recording.free.all():
        return by_recording
    return _split_in_time(corpus, by_recording, window, parts)


def _split_in_time(corpus: Corpus, by_recording: Units, window: int, parts: int) -> Units:
    """Cut each recording that alone holds a class into pieces, and leave the others whole."""
    stays_whole = by_recording.free[by_recording.of_span]
    continuous = corpus.continuous
    pieces: list[tuple[int, int]] = []
    for start, stop in by_recording.spans[~stays_whole].tolist():
        length = stop - start
        count = min(parts, length // window)
        if continuous:
            count = max(count, min(PIECES_PER_PART * parts, length // (WINDOWS_PER_PIECE * window)))
        pieces += pairwise(start + length * piece // count for piece in range(count + 1))

    spans = np.concatenate([by_recording.spans[stays_whole], pieces])
    piece_keys = len(by_recording.counts) + np.arange(len(pieces))
    keys = np.concatenate([by_recording.of_span[stays_whole], piece_keys])
    order = np.argsort(spans[:, 0])
    by = "recording and time" if stays_whole.any() else "time"
    return _units(by, corpus, window, spans[order], keys[order])


def _units(by: str, corpus: Corpus, window: int, spans: Array, keys: Array) -> Units:
    """Spans with the same key make one unit."""
    of_span = np.unique(keys, return_inverse=True)[1]
    counts = np.zeros((of_span.max() + 1, len(corpus.labels)))
    units = Units(by, spans, of_span, counts)
    windows = counted_windows(corpus, window, spans)
    np.add.at(counts, (units.of(windows), windows.targets), 1)
    return units


def counted_windows(corpus: Corpus, window: int, spans: Array) -> Windows:
    """Windows close enough together to show which classes the spans have, and in what shares."""
    step = max(1, window // 4, samples_in(corpus.spans) // MOST_COUNTED_WINDOWS)
    return cut(corpus, window, step, spans)


def samples_in(spans: Array) -> int:
    return int((spans[:, 1] - spans[:, 0]).sum())
