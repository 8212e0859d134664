"""What validation holds out, by default and with --folds."""

import re

import numpy as np
import pytest
from helpers import signal, write_csv
from loading import assemble, for_training
from small_data import (
    random_corpus,
)

from tsedge import TsedgeError
from tsedge.data.recordings import Recording, Runs
from tsedge.data.split.folds import default_folds, make_folds, requested_folds
from tsedge.data.split.units import find_units
from tsedge.data.windows import cut
from tsedge.read_options import ReadOptions

WINDOW = 16


def corpus_of(recordings, whole=False):
    """From (label, group, length) for each recording."""
    made = [
        Recording(str(at), signal("slow", length, at), labels=Runs.constant(label), group=group, whole=whole)
        for at, (label, group, length) in enumerate(recordings)
    ]
    return assemble(made, ReadOptions())


def by_recording(length=100, **numbers):
    return corpus_of((label, None, length) for label, number in numbers.items() for _ in range(number))


def by_group(**labels):
    return corpus_of((label, group, 100) for group, its in labels.items() for label in its)


def classes_in(corpus, spans):
    return {corpus.labels[target] for target in cut(corpus, WINDOW, 1, spans).targets}


def groups_in(corpus, spans):
    return "".join(sorted({corpus.origins[at].group for at in corpus.recording_at(spans[:, 0])}))


@pytest.mark.parametrize("most", [2, 5])
@pytest.mark.parametrize(
    "numbers",
    [
        {"a": 2, "b": 2},
        dict.fromkeys("abcd", 3),
        {"a": 1, "b": 1},
        {"a": 1, "b": 20},
        {"a": 30} | dict.fromkeys("bcdefg", 2),
    ],
    ids=str,
)
def test_every_class_is_held_out_and_every_fold_trains_on_all(numbers, most):
    corpus = by_recording(**numbers)
    for seed in range(10):
        _, folds = default_folds(corpus, WINDOW, most, seed)
        assert len(folds) <= most
        assert set().union(*(classes_in(corpus, fold.held_out) for fold in folds)) == set(numbers)
        assert all(classes_in(corpus, fold.train) == set(numbers) for fold in folds)


@pytest.mark.parametrize(("groups", "most", "wanted"), [(2, 5, 2), (4, 5, 4), (4, 2, 2), (11, 5, 5), (12, 5, 1)])
def test_few_groups_are_each_held_out_once(groups, most, wanted):
    names = "ABCDEFGHIJKL"[:groups]
    corpus = by_group(**dict.fromkeys(names, "ab"))
    _, folds = default_folds(corpus, WINDOW, most, 0)
    held_out = "".join(sorted("".join(groups_in(corpus, fold.held_out) for fold in folds)))
    assert len(folds) == wanted
    assert held_out == names if wanted > 1 else len(held_out) == 3


def test_many_recordings_and_series_get_one_fit():
    series = corpus_of([(label, None, WINDOW) for label in "ab" * 8], whole=True)
    for corpus in (series, by_recording(a=12, b=12), by_recording(a=1, b=1)):
        assert len(default_folds(corpus, WINDOW, 5, 0)[1]) == 1


def test_two_groups_that_share_a_rare_class_are_held_out_apart():
    corpus = by_group(A="abx", B="abx", C="ab", D="ab", E="ab")
    for seed in range(10):
        _, folds = requested_folds(corpus, WINDOW, 2, seed)
        assert all("x" in classes_in(corpus, fold.held_out) for fold in folds)


def test_a_group_with_a_class_of_its_own_stays_in_training():
    corpus = by_group(A="abx", B="ab", C="ab", D="ab")
    with pytest.raises(TsedgeError, match=r"4 groups, of which 3 can be held out.*'x'.*group 'A'; use --folds 3"):
        requested_folds(corpus, WINDOW, 4, 0)
    _, folds = requested_folds(corpus, WINDOW, 3, 0)
    assert sorted(groups_in(corpus, fold.held_out) for fold in folds) == ["B", "C", "D"]


def test_a_recording_too_short_to_split_costs_only_its_own_class():
    corpus = corpus_of([("a", None, 400), ("b", None, 400), ("c", None, 2 * WINDOW)])
    _, folds = requested_folds(corpus, WINDOW, 2, 0)
    assert [classes_in(corpus, fold.held_out) for fold in folds] == [{"a", "b"}] * 2


def test_the_number_of_folds_that_a_refusal_suggests_works(random):
    suggestions = 0
    for seed in range(60):
        grouped = random.integers(2)
        corpus = corpus_of(
            (random.choice(list("abc")), random.choice(list("ABCD")) if grouped else None, random.integers(16, 120))
            for _ in range(random.integers(2, 10))
        )
        with pytest.raises(TsedgeError, match="--folds 40 is too many") as refusal:
            requested_folds(corpus, WINDOW, 40, seed)
        for count in map(int, re.findall(r"use --folds (\d+)", str(refusal.value))):
            suggestions += 1
            _, folds = requested_folds(corpus, WINDOW, count, seed)
            starts = np.concatenate([cut(corpus, WINDOW, 1, fold.held_out).starts for fold in folds])
            assert len(folds) == count and len(set(starts)) == len(starts)
    assert suggestions > 40


@pytest.mark.parametrize("folds", [None, 3])
def test_no_sample_is_on_both_sides_of_any_split(folds):
    kinds = set()
    for seed in range(80):
        corpus, _ = random_corpus(np.random.default_rng(seed))
        if not len(cut(corpus, 16, 1)):
            continue
        if folds:
            units = find_units(corpus, 16, folds)
            made = make_folds(corpus, units, 16, folds, seed)
        else:
            units, made = default_folds(corpus, 16, 5, seed)
        for fold in made:
            kinds.add(units.by)
            train, held_out = (cut(corpus, 16, 1, spans) for spans in (fold.train, fold.held_out))
            seen, unseen = np.unique(train.values()), np.unique(held_out.values())
            assert np.abs(seen[:, None] - unseen).min() > 16
            assert set(train.targets) >= set(cut(corpus, 16, 4).targets)
            sides = [{corpus.origins[at] for at in corpus.recording_at(side.starts)} for side in (train, held_out)]
            if units.by in ("group", "recording"):
                first, second = (
                    {origin.group if units.by == "group" else origin.name for origin in side} for side in sides
                )
                assert not first & second
    assert kinds == {"group", "recording", "time", "recording and time"}


def test_a_split_keeps_every_class_on_both_sides(tmp_path):
    for seed, name in enumerate(("a/1", "a/2", "a/3", "a/4", "a/5", "b/1", "b/2", "c/1")):
        write_csv(tmp_path / f"{name}.csv", signal("slow", 200, seed))
    corpus = for_training(tmp_path, ReadOptions()).corpus
    for seed in range(10):
        _, folds = default_folds(corpus, 16, 5, seed)
        assert all(cut(corpus, 16, 4, fold.train).class_counts().all() for fold in folds)
        assert cut(corpus, 16, 4, folds[0].held_out).class_counts().all()
