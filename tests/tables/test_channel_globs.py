"""Globs in --channels, and among the channels of a model."""

import pytest

from tsedge import TsedgeError
from tsedge.read_options import Inputs, ReadOptions
from tsedge.tables.columns import channel_names, named_channels

NAMES = ["action", "acc_x [g]", "Acc_y [g]", "X97_DE_time", "a*b", "a+b"]


@pytest.mark.parametrize(
    ("wanted", "positions", "names"),
    [
        (("acc*",), [1, 2], ("acc_x [g]", "Acc_y [g]")),
        (("acc_? [g]",), [1, 2], ("acc_x [g]", "Acc_y [g]")),
        (("*DE_time", "2"), [3, 1], ("*DE_time", "acc_x [g]")),
        (("a*b",), [4], ("a*b",)),
        (("ac*",), [1, 2], ("acc_x [g]", "Acc_y [g]")),
    ],
)
def test_the_columns_that_fit_and_their_names(wanted, positions, names):
    options = ReadOptions(channels=wanted, label="action")
    assert named_channels(NAMES, options, None) == positions
    assert channel_names(NAMES, positions, options) == names
    assert named_channels(NAMES, options.lasting(), Inputs(names)) == positions


def test_a_glob_that_fits_nothing():
    with pytest.raises(TsedgeError, match=r"unknown column 'gyr\*'"):
        named_channels(NAMES, ReadOptions(channels=("gyr*",)), None)


def test_a_channel_of_a_model_is_one_column():
    with pytest.raises(TsedgeError, match=r"several columns .* X98_DE_time, X99_DE_time"):
        named_channels(["X98_DE_time", "X99_DE_time"], ReadOptions(), Inputs(("*DE_time",)))
