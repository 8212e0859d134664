"""Keyword options are typed, and merged by one function."""

import dataclasses
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import tsedge
from tsedge.options import ReadKeywords, TrainKeywords, read_options
from tsedge.read_options import ReadOptions
from tsedge.runs.config import Config


def names(kind):
    return {field.name for field in dataclasses.fields(kind)}


def test_the_keywords_are_the_fields():
    assert set(ReadKeywords.__annotations__) == names(ReadOptions)
    assert set(TrainKeywords.__annotations__) == names(Config) - {"data", "test", "reading"} | names(ReadOptions)


def test_values_are_brought_to_the_type_of_their_field():
    given = {
        "label": 4,
        "channels": "x",
        "ignore-labels": [0, np.int64(7)],
        "rate": np.int32(50),
        "intervals": Path("a"),
    }
    wanted = ReadOptions(label="4", channels=("x",), ignore_labels=("0", "7"), rate=50.0, intervals="a")
    assert read_options(given) == Config().updated(given).reading == wanted


@pytest.mark.parametrize("channels", [range(1, 3), {1: "x", 2: "y"}.keys(), np.array([1, 2]), pd.Index(["1", "2"])])
def test_a_list_may_be_any_iterable(channels):
    assert read_options({"channels": channels}).channels == ("1", "2")


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"chanels": "x"}, "did you mean 'channels'"),
        ({"rate": "fast"}, "option rate: 'fast' is not of type float"),
        ({"time_unit": "h"}, "option time_unit: 'h' is not one of"),
    ],
)
def test_every_function_refuses_a_bad_option_alike(given, message, run_folder, recordings, tmp_path):
    calls = [
        lambda: tsedge.train(recordings, **given),
        lambda: tsedge.search(recordings, tmp_path / "search", **given),
        lambda: tsedge.evaluate(run_folder / "model.onnx", recordings, **given),
        lambda: tsedge.export(run_folder, tmp_path / "model.onnx", **given),
    ]
    for call in calls:
        with pytest.raises(tsedge.TsedgeError, match=message):
            call()


def test_an_option_that_is_not_given_keeps_the_earlier_value():
    earlier = Config().updated({"model": "fcn", "settings": {"epochs": 3}, "seed": 5, "channels": ["x"]})
    later = earlier.updated({"settings": {"warp": 0.1}, "seed": 0, "channels": (), "model": None})
    assert (later.settings, later.seed, later.reading.channels) == ({"epochs": 3, "warp": 0.1}, 0, ("x",))
    assert earlier.updated({"model": "cnn"}).settings == {}
