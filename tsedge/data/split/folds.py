"""Chooses the folds of validation. The training side of every fold has every stratum."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from tsedge.arrays import Array
from tsedge.data.corpus import Corpus, span_lengths
from tsedge.data.split.dealing import deal
from tsedge.data.split.units import HOLDOUT_PARTS, Units, counted_windows, find_units
from tsedge.data.wording import listed
from tsedge.errors import TsedgeError

_MIN_FOLDS = 2

# With fewer groups or recordings of a stratum than this, a held-out quarter would have only one or two of them.
_ENOUGH_UNITS = 3 * HOLDOUT_PARTS


@dataclass(frozen=True)
class Fold:
    train: Array  # spans
    held_out: Array  # spans
    shares: Array  # of each stratum's windows that are held out


def default_folds(corpus: Corpus, window: int, most: int, seed: int) -> tuple[Units, list[Fold]]:
    """One held-out part; or up to `most` folds, where that part would be too few units or would lack a stratum.

    There are no folds where the data is too small to hold any out.
    """
    units = find_units(corpus, window)
    # More parts than any stratum has units would give each fold only some of the strata.
    most_parts = max(_MIN_FOLDS, int(units.free_per_stratum.max()))
    fold_count = min(most, most_parts)

    # Pieces of one recording, and the cases of a data set, do not differ as subjects and sessions do.
    units_differ = units.by not in ("time", "series")
    if units_differ and most_parts < _ENOUGH_UNITS:
        return units, make_folds(corpus, units, window, fold_count, seed)

    single_fold = make_folds(corpus, units, window, min(HOLDOUT_PARTS, most_parts), seed)[:1]
    if _count_held_out_strata(single_fold) < units.free_stratum_count:
        several_folds = make_folds(corpus, units, window, fold_count, seed)
        if _count_held_out_strata(several_folds) > _count_held_out_strata(single_fold):
            return units, several_folds
    return units, single_fold


def requested_folds(corpus: Corpus, window: int, count: int, seed: int) -> tuple[Units, list[Fold]]:
    """Exactly `count` folds, or an error that names a number that works."""
    units = find_units(corpus, window, parts=count)
    folds = make_folds(corpus, units, window, count, seed)
    if len(folds) == count:
        return units, folds
    possible = _most_possible_folds(corpus, window, min(count - 1, units.free_count), seed)
    advice = f"use --folds {possible}" if possible else "leave out --folds"
    raise TsedgeError(f"--folds {count} is too many: {_why_fewer(corpus, units, window)}; {advice}")


def make_folds(corpus: Corpus, units: Units, window: int, count: int, seed: int) -> list[Fold]:
    """Up to `count` folds. The first holds out the most strata, in the most even shares."""
    count = min(count, units.free_count)
    part_of_unit = deal(units, count, np.random.default_rng(seed))
    folds = []
    for part in range(count):
        fold = _make_fold(corpus, units, window, held=part_of_unit == part)
        if fold is not None:
            folds.append(fold)

    def shortcomings(fold: Fold) -> tuple[int, float]:
        missing_strata = int(np.count_nonzero(fold.shares == 0))
        unevenness = float(np.abs(fold.shares - 1 / count).sum())
        return missing_strata, unevenness

    return sorted(folds, key=shortcomings)


def why_kept(corpus: Corpus, units: Units) -> str:
    """Why some groups or series are on the training side of every fold."""
    if not corpus.labels:
        return "training needs the only one"
    strata = np.flatnonzero(units.has_whole_stratum.any(axis=0))
    labels = listed([corpus.labels[stratum] for stratum in strata])
    if units.by != "group":
        return f"training needs the only series of {labels}"
    kept_spans = units.spans_of(~units.free)
    groups = sorted({str(corpus.origins[at].group) for at in corpus.recording_at(kept_spans[:, 0])})
    noun = "group" if len(groups) == 1 else "groups"
    return f"training needs {labels}, found only in {noun} {listed(groups)}"


def _count_held_out_strata(folds: Sequence[Fold]) -> int:
    """The number of strata that are held out in at least one of the folds."""
    return int(np.count_nonzero(sum(fold.shares for fold in folds)))


def _most_possible_folds(corpus: Corpus, window: int, limit: int, seed: int) -> int | None:
    for count in reversed(range(_MIN_FOLDS, limit + 1)):
        units = find_units(corpus, window, parts=count)
        if len(make_folds(corpus, units, window, count, seed)) == count:
            return count
    return None


def _why_fewer(corpus: Corpus, units: Units, window: int) -> str:
    if units.cuts_recordings:
        return f"the recordings are too short to give every fold windows of {window} samples"
    plural = "series" if units.by == "series" else f"{units.by}s"
    reason = f"the data has {len(units.counts)} {plural}"
    if not units.free.all():
        reason += f", of which {units.free_count} can be held out, since {why_kept(corpus, units)}"
    return reason


def _make_fold(corpus: Corpus, units: Units, window: int, held: Array) -> Fold | None:
    """The fold that holds out the units marked in `held`, less those without which training would lack a stratum."""
    totals = units.stratum_totals
    while held.any():
        held_out = _merge_pieces(units.spans_of(held), corpus)
        train = _merge_pieces(units.spans_of(~held), corpus)
        if units.cuts_recordings:
            train = _with_margin(train, held_out, corpus, margin=window)

        in_training = counted_windows(corpus, window, train).stratum_counts()
        lost_strata = (totals > 0) & (in_training == 0)
        if not lost_strata.any():
            shares = units.counts[held].sum(axis=0) / np.maximum(totals, 1)
            return Fold(train, held_out, shares)

        given_back = _units_to_give_back(units, held, lost_strata)
        if not given_back.any():
            return None
        held = held & ~given_back
    return None


def _units_to_give_back(units: Units, held: Array, lost_strata: Array) -> Array:
    """The margins took the last windows of these strata: so their held-out units, or else the neighbours of theirs."""
    has_lost_stratum = units.counts[:, lost_strata].sum(axis=1) > 0
    given_back: Array = held & has_lost_stratum
    if not given_back.any():
        given_back = held & _neighbours(units, has_lost_stratum)
    return given_back


def _neighbours(units: Units, chosen: Array) -> Array:
    """Marks the units that have a span just before or after one of the chosen units."""
    is_chosen_span = chosen[units.of_span]
    precedes_chosen = np.r_[is_chosen_span[1:], False]
    follows_chosen = np.r_[False, is_chosen_span[:-1]]
    neighbours = np.zeros_like(chosen)
    neighbours[units.of_span[precedes_chosen | follows_chosen]] = True
    return neighbours


def _merge_pieces(spans: Array, corpus: Corpus) -> Array:
    """Undo the cuts between neighbouring pieces of one span of the corpus."""
    if not len(spans):
        return spans
    starts = spans[:, 0]
    stops = spans[:, 1]
    touches_previous = np.r_[False, starts[1:] == stops[:-1]]
    starts_corpus_span = np.isin(starts, corpus.spans[:, 0])
    is_first_piece = starts_corpus_span | ~touches_previous
    is_last_piece = np.r_[is_first_piece[1:], True]
    return np.stack([starts[is_first_piece], stops[is_last_piece]], axis=1)


def _with_margin(train: Array, held_out: Array, corpus: Corpus, margin: int) -> Array:
    """Shorten the training spans, so that `margin` samples part them from held-out samples of the same recording."""
    starts = train[:, 0].copy()
    stops = train[:, 1].copy()
    recording_of_span = corpus.recording_at(starts)
    held_recordings = corpus.recording_at(held_out[:, 0])
    for (held_start, held_stop), held_recording in zip(held_out, held_recordings, strict=True):
        in_same_recording = recording_of_span == held_recording
        before = in_same_recording & (starts < held_start)
        after = in_same_recording & (stops > held_stop)
        stops[before] = np.minimum(stops[before], held_start - margin)
        starts[after] = np.maximum(starts[after], held_stop + margin)
    shortened = np.stack([starts, stops], axis=1)
    remaining: Array = shortened[span_lengths(shortened) > 0]
    return remaining
