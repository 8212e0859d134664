"""Deals units to folds. The training side of every fold has every class."""

from dataclasses import dataclass

import numpy as np

from tsedge.arrays import Array
from tsedge.data.corpus import Corpus
from tsedge.data.naming import listed
from tsedge.data.split.units import HOLDOUT, Units, counted_windows, find_units
from tsedge.errors import TsedgeError

# With fewer groups or recordings of a class than this, a held-out quarter would have only one or two of them.
ENOUGH_UNITS = 3 * HOLDOUT

NEVER_HELD_OUT = -1


@dataclass(frozen=True)
class Fold:
    train: Array  # spans
    held_out: Array  # spans
    shares: Array  # of each class's windows that are held out


def default_folds(corpus: Corpus, window: int, most: int, seed: int) -> tuple[Units, list[Fold]]:
    """One held-out part; or up to `most` folds, where that part would be too few units or would lack a class.

    There are no folds where the data is too small to hold any out.
    """
    units = find_units(corpus, window)
    # More parts than any class has units would give each fold only some of the classes.
    units_per_class = max(2, int(units.per_class.max()))
    fold_count = min(most, units_per_class)

    # Pieces of one recording, and the cases of a data set, do not differ as subjects and sessions do.
    if units.by not in ("time", "series") and units_per_class < ENOUGH_UNITS:
        return units, make_folds(corpus, units, window, fold_count, seed)

    holdout = make_folds(corpus, units, window, min(HOLDOUT, units_per_class), seed)[:1]
    if _classes_scored(holdout) < np.count_nonzero(units.per_class):
        folds = make_folds(corpus, units, window, fold_count, seed)
        if _classes_scored(folds) > _classes_scored(holdout):
            return units, folds
    return units, holdout


def requested_folds(corpus: Corpus, window: int, count: int, seed: int) -> tuple[Units, list[Fold]]:
    """Exactly `count` folds, or an error that names a number that works."""
    units = find_units(corpus, window, count)
    folds = make_folds(corpus, units, window, count, seed)
    if len(folds) == count:
        return units, folds

    advice = "leave out --folds"
    for fewer in range(min(count - 1, units.free_count), 1, -1):
        if len(make_folds(corpus, find_units(corpus, window, fewer), window, fewer, seed)) == fewer:
            advice = f"use --folds {fewer}"
            break
    raise TsedgeError(f"--folds {count} is too many: {_why_fewer(corpus, units, window)}; {advice}")


def _why_fewer(corpus: Corpus, units: Units, window: int) -> str:
    if "time" in units.by:
        return f"the recordings are too short to give every fold windows of {window} samples"
    plural = "series" if units.by == "series" else f"{units.by}s"
    reason = f"the data has {len(units.counts)} {plural}"
    if not units.free.all():
        reason += f", of which {units.free_count} can be held out, since {why_kept(corpus, units)}"
    return reason


def why_kept(corpus: Corpus, units: Units) -> str:
    """Why some groups or series are in the training side of every fold."""
    sole = listed([corpus.labels[target] for target in np.flatnonzero(units.sole_classes.any(axis=0))])
    if units.by != "group":
        return f"training needs the only series of {sole}"
    kept_spans = units.spans[~units.free[units.of_span]]
    groups = sorted({str(corpus.origins[at].group) for at in corpus.recording_at(kept_spans[:, 0])})
    return f"training needs {sole}, found only in {'group' if len(groups) == 1 else 'groups'} {listed(groups)}"


def make_folds(corpus: Corpus, units: Units, window: int, count: int, seed: int) -> list[Fold]:
    """Up to `count` folds. The first has the most classes, in the most even shares."""
    count = min(count, units.free_count)
    part_of = _deal(units, count, np.random.default_rng(seed))
    folds = [_fold(corpus, units, part_of == part, window) for part in range(count)]

    def shortcomings(fold: Fold) -> tuple[int, float]:
        return int(np.count_nonzero(fold.shares == 0)), float(np.abs(fold.shares - 1 / count).sum())

    return sorted((fold for fold in folds if fold is not None), key=shortcomings)


def _classes_scored(folds: list[Fold]) -> int:
    return int(np.count_nonzero(sum(fold.shares for fold in folds)))


def _deal(units: Units, parts: int, random: np.random.Generator) -> Array:
    """The part of each unit. The largest go first, each to the part that has least of its classes."""
    total = units.counts.sum(axis=0)
    shares = units.counts / np.maximum(total, 1)

    # Units within a factor of two in size come in random order.
    order = random.permutation(len(shares))
    size = np.round(np.log2(shares.max(axis=1) + 1e-12))
    order = order[np.argsort(-size[order], kind="stable")]

    part_of = np.full(len(shares), NEVER_HELD_OUT)
    held_shares = np.zeros((parts, len(total)))
    left_for_training = np.tile(np.where(total > 0, total, np.inf), (parts, 1))
    for unit in order[units.free[order]]:
        takes_a_class = (left_for_training == units.counts[unit]).any(axis=1)
        same_classes = held_shares @ shares[unit]
        fullness = held_shares.sum(axis=1)
        part = np.lexsort([fullness, same_classes, takes_a_class])[0]  # the last key counts first
        if not takes_a_class[part]:
            part_of[unit] = part
            held_shares[part] += shares[unit]
            left_for_training[part] -= units.counts[unit]
    return part_of


def _fold(corpus: Corpus, units: Units, held: Array, window: int) -> Fold | None:
    """The fold that holds out the units marked in `held`, less those without which training would lack a class."""
    total = units.counts.sum(axis=0)
    while held.any():
        held_out = _join(units.spans[held[units.of_span]], corpus)
        train = _join(units.spans[~held[units.of_span]], corpus)
        if "time" in units.by:
            train = _away_from(train, held_out, corpus, window)

        lost = (total > 0) & (counted_windows(corpus, window, train).class_counts() == 0)
        if not lost.any():
            return Fold(train, held_out, units.counts[held].sum(axis=0) / np.maximum(total, 1))

        # The margin around held-out pieces took the class's last windows. Its pieces go back to training, and if
        # that is not enough, so do their neighbours.
        needed = units.counts[:, lost].sum(axis=1) > 0
        if not (held & needed).any():
            needed = _with_neighbours(units, needed)
        if not (held & needed).any():
            break
        held = held & ~needed
    return None


def _with_neighbours(units: Units, chosen: Array) -> Array:
    """The chosen units, and those of the spans before and after theirs."""
    spans = chosen[units.of_span]
    beside = np.r_[spans[1:], False] | np.r_[False, spans[:-1]]
    widened = chosen.copy()
    widened[units.of_span[beside]] = True
    return widened


def _join(spans: Array, corpus: Corpus) -> Array:
    """Undo the cuts between neighbouring pieces of one stretch."""
    if not len(spans):
        return spans
    follows_a_hole = np.r_[True, spans[1:, 0] != spans[:-1, 1]]
    opens = follows_a_hole | np.isin(spans[:, 0], corpus.spans[:, 0])
    closes = np.roll(opens, -1)
    return np.stack([spans[opens, 0], spans[closes, 1]], axis=1)


def _away_from(train: Array, held_out: Array, corpus: Corpus, window: int) -> Array:
    """Leave a window's length between training and held-out samples of one recording."""
    train = train.copy()
    recordings = corpus.recording_at(train[:, 0])
    for (start, stop), recording in zip(held_out, corpus.recording_at(held_out[:, 0]), strict=True):
        before = (recordings == recording) & (train[:, 0] < start)
        after = (recordings == recording) & (train[:, 1] > stop)
        train[before, 1] = np.minimum(train[before, 1], start - window)
        train[after, 0] = np.maximum(train[after, 0], stop + window)
    remaining: Array = train[train[:, 1] > train[:, 0]]
    return remaining
