"""Held-out data: by group, else by recording, else by time. Spans are split before windows are cut."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from tsedge.data.copies import originals
from tsedge.data.corpus import Corpus
from tsedge.data.windows import Windows, cut
from tsedge.samples import Array

HOLDOUT = 4  # one part in this many is held out


@dataclass(frozen=True)
class Units:
    """The pieces of a corpus that are held out whole."""

    by: str
    spans: Array
    of_span: Array  # the unit of each span, from 0
    counts: Array  # (units, classes) windows

    def of(self, windows: Windows) -> Array:
        """The unit that holds each window's middle."""
        at = np.searchsorted(self.spans[:, 0], windows.starts + windows.length // 2, "right") - 1
        units: Array = self.of_span[at]
        return units


@dataclass(frozen=True)
class Fold:
    train: Array  # spans
    held_out: Array


def find_units(corpus: Corpus, window: int, parts: int = HOLDOUT) -> Units:
    """The coarsest units with which classes can be on both sides of a split."""
    spans = corpus.spans[np.diff(corpus.spans, axis=1)[:, 0] >= window]
    recordings = corpus.recording_at(spans[:, 0])
    groups = [origin.group for origin in corpus.origins]
    if all(group is not None for group in groups):
        by_group = _units("group", corpus, window, spans, np.array(groups)[recordings])
        if np.count_nonzero(by_group.counts[_free(by_group.counts)].sum(axis=0)) > 1:
            return by_group
    alike = recordings[originals(corpus, spans, window)] if corpus.whole else recordings
    whole = _units("series" if corpus.whole else "recording", corpus, window, spans, alike)
    # A recording that alone holds a class can only be split in time.
    sole = ~_free(whole.counts)[whole.of_span]
    if corpus.whole or not sole.any():
        return whole
    pieces, keys = list(spans[~sole]), list(recordings[~sole])
    for start, stop in spans[sole]:
        most = min((stop - start) // (4 * window), 5 * parts) if corpus.continuous else 0
        edges = np.linspace(start, stop, 1 + max(most, min(parts, (stop - start) // window))).astype(int)
        keys += range(len(corpus.origins) + len(keys), len(corpus.origins) + len(keys) + len(edges) - 1)
        pieces += map(np.array, pairwise(edges))
    order = np.argsort([piece[0] for piece in pieces])
    return _units(
        "time" if sole.all() else "recording and time", corpus, window, np.array(pieces)[order], np.array(keys)[order]
    )


def _units(by: str, corpus: Corpus, window: int, spans: Array, keys: Array) -> Units:
    of_span = np.unique(keys, return_inverse=True)[1]
    units = Units(by, spans, of_span, np.zeros((of_span.max() + 1, len(corpus.labels))))
    windows = cut(corpus, window, max(1, window // 4, len(corpus.samples) >> 20), spans)
    np.add.at(units.counts, (units.of(windows), windows.targets), 1)
    return units


def _free(counts: Array) -> Array:
    """Which units can be held out without taking a whole class along."""
    free: Array = ~((counts > 0) & (counts == counts.sum(axis=0))).any(axis=1)
    return free


def make_folds(corpus: Corpus, units: Units, window: int, folds: int | None, seed: int) -> list[Fold]:
    """`folds` folds, or without it the best of HOLDOUT. Fewer, or none, where the data is too small."""
    parts = min(folds or HOLDOUT, len(units.counts))
    part_of = _deal(units.counts, parts, np.random.default_rng(seed))
    total = units.counts.sum(axis=0)
    result = []
    for part in range(parts):
        held = part_of == part
        for unit in np.flatnonzero(held):  # training keeps every class
            held[unit] = not np.any((units.counts[held].sum(axis=0) == total) & (units.counts[unit] > 0))
        held_out = _join(units.spans[held[units.of_span]], corpus)
        train = _join(units.spans[~held[units.of_span]], corpus)
        train = _away_from(train, held_out, corpus, window) if "time" in units.by else train
        classes = cut(corpus, window, max(1, window // 4, len(corpus.samples) >> 20), train).class_counts()
        if len(held_out) and np.all(classes[total > 0] > 0):
            share = units.counts[held].sum(axis=0) / np.maximum(total, 1)
            result.append((-np.count_nonzero(share), np.abs(share - 1 / parts).sum(), Fold(train, held_out)))
    return [fold for *_, fold in (result if folds else sorted(result, key=lambda entry: entry[:2])[:1])]


def _deal(counts: Array, parts: int, random: np.random.Generator) -> Array:
    """Deal units, the largest first, each to the part that has least of its classes."""
    shares = counts / np.maximum(counts.sum(axis=0), 1)
    order = random.permutation(len(counts))
    held, part_of = np.zeros((parts, counts.shape[1])), np.zeros(len(counts), int)
    for unit in order[np.argsort(-np.round(np.log2(shares.max(axis=1) + 1e-12))[order], kind="stable")]:
        part_of[unit] = np.argmin(held @ shares[unit] + 1e-9 * held.sum(axis=1) + 1e3 * held.any(axis=1))
        held[part_of[unit]] += shares[unit]
    return part_of


def _join(spans: Array, corpus: Corpus) -> Array:
    """Undo the cuts between neighbouring pieces of one stretch."""
    if not len(spans):
        return spans
    opens = np.r_[True, (spans[1:, 0] != spans[:-1, 1]) | np.isin(spans[1:, 0], corpus.spans[:, 0])]
    return np.stack([spans[opens, 0], spans[np.roll(opens, -1), 1]], axis=1)


def _away_from(train: Array, held_out: Array, corpus: Corpus, window: int) -> Array:
    """Leave a window's length between training and held-out samples of one recording."""
    train, recordings = train.copy(), corpus.recording_at(train[:, 0])
    for (start, stop), recording in zip(held_out, corpus.recording_at(held_out[:, 0]), strict=True):
        before, after = (
            (recordings == recording) & (train[:, 0] < start),
            (recordings == recording) & (train[:, 1] > stop),
        )
        train[before, 1] = np.minimum(train[before, 1], start - window)
        train[after, 0] = np.maximum(train[after, 0], stop + window)
    result: Array = train[train[:, 1] > train[:, 0]]
    return result
