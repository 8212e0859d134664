"""Columns that would give the labels away are no channels."""

import numpy as np
import pytest
from helpers import fails, write
from pasting import inspected, suggested
from small_data import LABELS, LINES, labelled_text, load, summary, table, with_column, with_columns


@pytest.mark.parametrize("name", ["changepoint", "marker"])
def test_a_second_annotation_is_no_channel_unless_named(name, tmp_path, caplog):
    path = write(
        tmp_path / "a.csv",
        labelled_text(["0.0"] * 150 + ["1.0"] * 150, lambda at: int(at == 150), f"t,x,y,z,state,{name}"),
    )
    assert summary(path, label="state").channels == ("x", "y", "z")
    assert f"'{name}' is left out" in caplog.text
    assert summary(path, label="state", channels=(name, "2")).channels == (name, "x")


def test_a_switch_is_a_channel_unless_it_may_be_an_annotation(tmp_path):
    door = np.tile([0, 1], 3).repeat(100)
    for seed, name in enumerate(["run/1", "run/2", "walk/1", "walk/2"]):
        with_column(tmp_path / f"{name}.csv", "door", door, seed)
    assert inspected(tmp_path)["channels"] == ["x", "y", "z", "door"]
    for seed, name in enumerate(["walk/1", "walk/2"]):
        with_column(tmp_path / f"{name}.csv", "door", 0 * door, 7 + seed)
    with_it, without_it = suggested(fails("inspect", tmp_path), "--channels")
    assert inspected(tmp_path, *with_it)["channels"] == ["x", "y", "z", "door"]
    assert inspected(tmp_path, *without_it)["channels"] == ["x", "y", "z"]


def test_label_codes_and_ids_are_no_channels_but_slow_readings_are(tmp_path):
    codes, people, degrees = np.tile([100, 200], 2).repeat(30), np.repeat([1602, 1603], 60), np.repeat([21, 22, 23], 40)
    path = with_columns(tmp_path / "a.csv", label=LABELS, who=people, degrees=degrees)
    assert load(path)[0].corpus.inputs.channels == ("x", "y", "z", "degrees")
    path = with_columns(tmp_path / "a.csv", label=LABELS, code=codes)
    assert load(path)[0].corpus.inputs.channels == ("x", "y", "z")


def test_the_number_of_a_take_is_no_channel(tmp_path):
    rows = (f"{[7, 30, 2, 41][at // 100]},{line},{'ab'[at // 200]}" for at, line in enumerate(LINES))
    path = write(tmp_path / "a.csv", table("action_id,x,y,z,label", rows))
    assert inspected(path)["channels"] == ["x", "y", "z"]
