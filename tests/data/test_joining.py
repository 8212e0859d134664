"""Recordings get the same channels, and sensors pass for neither classes nor recordings."""

import loading
import numpy as np
import pytest
from helpers import fails, signal, write_csv
from loading import for_training
from pasting import inspected, suggested
from small_data import LABELS, VALUES, classes, files, load, names, with_column

from tsedge import TsedgeError
from tsedge.read_options import ReadOptions


@pytest.mark.parametrize(
    "form", ["{sensor}/{label}.csv", "{label}/{sensor}/1.csv", "{label}/monday_{sensor}.csv", "{label}/a/{sensor}.csv"]
)
def test_sensors_are_neither_classes_nor_recordings(form, tmp_path):
    files(tmp_path, *(form.format(sensor=one, label=label) for one in ("accel", "gyro") for label in ("run", "walk")))
    message = fails("inspect", tmp_path)
    found = inspected(tmp_path, *suggested(message, "--pattern")[0])
    assert (list(found["windows"]), found["recordings"]) == (["run", "walk"], 2)


def test_classes_may_be_named_as_sensors_are(tmp_path):
    files(tmp_path, "ecg/1.csv", "emg/1.csv")
    assert classes(tmp_path, *suggested(fails("inspect", tmp_path), "--pattern")[1]) == ["ecg", "emg"]
    assert classes(files(tmp_path / "ids", "a.acc9883.csv", "a.59eda.csv", "b.1.csv")) == ["a", "b"]


def test_the_sensors_of_a_phone_are_not_taken_for_one(tmp_path):
    for label in ("slow", "fast"):
        for seed, name in enumerate(["Accelerometer", "Gyroscope", "Metadata", "meta/device"]):
            write_csv(tmp_path / label / "monday" / f"{name}.csv", signal(label, 40, seed))
    with pytest.raises(TsedgeError, match=r"different sensors.*'\{label\}/\*/Accelerometer.csv'"):
        load(tmp_path)
    assert len(names(load(tmp_path, pattern="{label}/*/Accelerometer.csv")[0].corpus)) == 2


def test_folders_that_were_recorded_together_are_no_classes(tmp_path):
    for seed, side in enumerate(["left", "right"]):
        for label, length in {"run": 90, "walk": 137}.items():
            write_csv(tmp_path / side / f"{label}.csv", signal("slow", length, seed))
    one_side, as_classes = suggested(fails("inspect", tmp_path), "--pattern")
    assert (classes(tmp_path, *one_side), classes(tmp_path, *as_classes)) == (["run", "walk"], ["left", "right"])


def test_channels_are_put_in_the_order_of_the_first_file(tmp_path):
    write_csv(tmp_path / "a/1.csv", VALUES)
    write_csv(tmp_path / "b/1.csv", VALUES[:, [2, 0, 1]], header="time_s,Z,x,y")
    first, second = loading.read(tmp_path, ReadOptions())
    assert second.channels == ("x", "y", "z")
    np.testing.assert_array_equal(second.values, first.values)


@pytest.mark.parametrize(
    ("header", "message"),
    [
        ("time_s,x,y", "b/1.csv has 2 channels (x, y), but a/1.csv has 3"),
        ("time_s,u,v,w", "b/1.csv has the channels u, v, w, but a/1.csv has x, y, z"),
    ],
)
def test_a_file_with_other_channels_stops(header, message, tmp_path):
    write_csv(tmp_path / "a/1.csv", VALUES)
    write_csv(tmp_path / "b/1.csv", VALUES[:, : header.count(",")], header=header)
    assert message in fails("inspect", tmp_path)


def test_a_file_that_is_left_out_for_lack_of_labels_has_no_say_in_the_channels(tmp_path):
    write_csv(tmp_path / "battery.csv", VALUES[:, :1], header="time_s,volts")
    with_column(tmp_path / "monday.csv", "state", LABELS)
    found = inspected(tmp_path, "--label", "state")
    assert (found["channels"], found["recordings"]) == (["x", "y", "z"], 1)


def test_cases_with_different_numbers_of_channels_stop():
    with pytest.raises(TsedgeError, match="the array:2 has 3 channels, but the array:1 has 2"):
        for_training(([np.zeros((2, 16)), np.zeros((3, 16))], ["a", "b"]), ReadOptions())
