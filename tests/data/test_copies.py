"""Samples that are there twice stay on one side of a split."""

import shutil

import numpy as np
import pytest
from loading import for_training
from small_data import load, names

from tsedge import TsedgeError
from tsedge.data.split.units import find_units
from tsedge.read_options import ReadOptions


def test_copies_count_once_and_are_no_test_data(recordings, tmp_path, caplog):
    folder = shutil.copytree(recordings, tmp_path / "data")
    shutil.copy(folder / "slow/sub_1.csv", folder / "slow/sub_1_copy.csv")
    assert names(load(folder)[0].corpus) == names(load(recordings)[0].corpus)
    assert "sub_1_copy.csv: a copy of slow/sub_1.csv" in caplog.text
    with pytest.raises(TsedgeError, match="has the same samples as"):
        load(recordings, test=folder)


def test_repeated_series_are_held_out_together(random):
    x = random.normal(size=(6, 2, 16))
    dataset = for_training((np.r_[x, x[:2]], list("abababab")), ReadOptions())
    assert find_units(dataset.corpus, 16).of(dataset.windows).tolist() == [0, 1, 2, 3, 4, 5, 0, 1]
