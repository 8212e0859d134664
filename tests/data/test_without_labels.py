"""Training data for tasks that have no classes."""

from dataclasses import replace

import numpy as np
import pytest
from helpers import signal, write_csv
from small_data import files, names

from tsedge import TsedgeError
from tsedge.data.lengths import Lengths
from tsedge.data.split.folds import default_folds, requested_folds
from tsedge.data.stages import load_for_training
from tsedge.data.summary import summarise
from tsedge.data.windows import cut
from tsedge.read_options import ReadOptions

WINDOW = 16


def load(data, window=WINDOW, test_groups=(), **options):
    return load_for_training(data, ReadOptions(**options), Lengths(window), test_groups=test_groups, labelled=False)


def test_the_default_window_and_the_summary(tmp_path):
    dataset = load(files(tmp_path, "1.csv", "2.csv", length=640), window=None).dataset
    dataset.check_windows()
    summary = summarise(dataset)
    assert (summary.window, summary.stride, summary.windows) == (128, 32, {"no label": 34})
    with pytest.raises(TsedgeError, match="at least two classes, but the data has none"):
        dataset.check_classes()


def test_data_without_a_window_is_refused_and_a_short_recording_is_named(tmp_path, caplog):
    files(tmp_path, "long.csv", length=80)
    write_csv(tmp_path / "short.csv", signal("slow", 10, seed=1))
    load(tmp_path).dataset.check_windows()
    assert "short.csv has no 16 unbroken samples" in caplog.text
    with pytest.raises(TsedgeError, match=r"gives no window: .* has 80 samples, fewer than --window 100"):
        load(tmp_path, window=100).dataset.check_windows()


def test_the_pattern_chooses_the_files_of_both_official_parts(tmp_path):
    files(tmp_path, "train/pump_1.csv", "train/spare.csv", "test/pump_2.csv", "test/spare.csv")
    loaded = load(tmp_path, pattern="pump_{group}.csv")
    assert (names(loaded.dataset.corpus), names(loaded.test)) == (["pump_1.csv"], ["pump_2.csv"])


def test_test_groups_are_held_out_and_may_be_no_copies(tmp_path):
    files(tmp_path, "pump_1.csv", "pump_2.csv", "pump_3.csv")
    loaded = load(tmp_path, test_groups=["02"], pattern="pump_{group}.csv")
    assert (names(loaded.dataset.corpus), names(loaded.test)) == (["pump_1.csv", "pump_3.csv"], ["pump_2.csv"])
    (tmp_path / "pump_2.csv").write_bytes((tmp_path / "pump_1.csv").read_bytes())
    with pytest.raises(TsedgeError, match="has the same samples as"):
        load(tmp_path, test_groups=["2"], pattern="pump_{group}.csv")


def test_arrays_need_no_y_and_theirs_is_not_taken_for_classes(random):
    x = random.normal(size=(8, 2, WINDOW))
    for data in [(x,), (x, random.normal(size=8))]:
        dataset = load(data).dataset
        assert (dataset.corpus.labels, len(dataset.windows)) == ((), 8)
        units, (fold,) = default_folds(dataset.corpus, WINDOW, 5, seed=0)
        assert (units.by, len(fold.held_out)) == ("series", 2)


def test_a_single_series_cannot_be_held_out(random):
    corpus = load((random.normal(size=(1, 2, WINDOW)),)).dataset.corpus
    assert default_folds(corpus, WINDOW, 5, seed=0)[1] == []
    with pytest.raises(TsedgeError, match="training needs the only one; leave out --folds"):
        requested_folds(corpus, WINDOW, 2, seed=0)


def test_a_sample_of_the_windows_is_spread_over_all(tmp_path):
    windows = load(files(tmp_path, "1.csv", length=412)).dataset.windows
    assert (len(windows), windows.spread(4).tolist()) == (100, [0, 25, 50, 75])


@pytest.mark.parametrize(
    ("paths", "pattern", "by"),
    [
        ("a/1 a/2 b/1 c/1", "{group}/*", "group"),
        ("a/1 a/2 a/3", "{group}/*", "recording"),
        ("1 2 3", None, "recording"),
        ("1", None, "time"),
    ],
)
def test_folds_hold_out_the_coarsest_units_once_each(paths, pattern, by, tmp_path):
    files(tmp_path, *(f"{path}.csv" for path in paths.split()), length=300)
    corpus = load(tmp_path, pattern=pattern).dataset.corpus
    assert default_folds(corpus, WINDOW, 5, seed=0)[0].by == by
    units, folds = requested_folds(corpus, WINDOW, 3, seed=0)
    assert units.by == by
    held_out = [cut(corpus, 1, 1, fold.held_out).starts for fold in folds]
    assert sorted(np.concatenate(held_out)) == list(range(len(corpus.samples)))
    for fold, its_samples in zip(folds, held_out, strict=True):
        trained_on = cut(corpus, 1, 1, fold.train).starts
        assert len(trained_on) and set(trained_on).isdisjoint(its_samples)


def test_a_task_can_put_its_own_strata_in_the_place_of_labels(tmp_path):
    corpus = load(files(tmp_path, *(f"{number}.csv" for number in range(8)))).dataset.corpus
    stratified = replace(
        corpus, labels=("low", "high"), run_starts=corpus.spans[:, 0], run_targets=np.array([0] * 6 + [1] * 2)
    )
    for seed in range(5):
        _, folds = requested_folds(stratified, WINDOW, 2, seed)
        assert [fold.shares.tolist() for fold in folds] == [[0.5, 0.5]] * 2
