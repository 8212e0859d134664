"""Where the fields of --pattern stop, and the patterns that messages suggest."""

import json
from pathlib import Path

import pytest
from helpers import fails
from pasting import inspected, suggested
from small_data import files

from tsedge.data.find import patterns
from tsedge.storage.card import KEY, parse_card


def fields(pattern, name):
    root = Path("data")
    found = patterns.match(pattern, root, [root / name])
    return found.labels.get(root / name), found.groups.get(root / name)


@pytest.mark.parametrize(
    ("pattern", "name", "label", "group"),
    [
        ("{group}-{label}-*", "A-bench-heavy2-rpe8_2019-01-11.csv", "bench", "A"),
        ("{group}-{label}-{rest}.csv", "A-bench-heavy_2019-01-11T16.10.csv", "bench", "A"),
        ("*-{label}-*", "A-bench-heavy-2.csv", "bench", None),
        ("{label}_{group}_*", "walk_ann_2024_03_01.csv", "walk", "ann"),
        ("{label}.{id}.csv", "walk.3f2a.upload-77b.csv", "walk", None),
        ("{label}_*", "walk_fast_1.csv", "walk", None),
        ("{label+}_*", "walk_fast_1.csv", "walk_fast", None),
        ("{label}_{n}.csv", "walk_fast_1.csv", "walk_fast", None),
        ("{label}_{n}.*", "walk_fast_take1.csv", "walk_fast", None),
        ("{label}_{n}.csv", "IR_007_1.csv", "IR_007", None),
        ("{label}_{group}.csv", "walk_fast_ann.csv", "walk_fast", "ann"),
        ("*/{label}_{group}_{n}.csv", "a/walk_fast_ann_2.csv", "walk_fast", "ann"),
        ("{label}_{trial}/sub_{group}.csv", "walk_up_3/sub_7.csv", "walk_up", "7"),
        ("{group}_{label}.csv", "ann_walk_fast.csv", "walk_fast", "ann"),
        ("*_{label}.csv", "2024_03_walk.csv", "walk", None),
        ("{label}{n}.csv", "walk12.csv", "walk", None),
    ],
)
def test_where_fields_stop(pattern, name, label, group):
    assert fields(pattern, name) == (label, group)


@pytest.mark.parametrize(("card_format", "label"), [(1, "walk_fast"), (2, "walk_fast"), (3, "walk")])
def test_a_stored_pattern_gives_the_labels_of_its_training(card_format, label):
    stored = {"format": card_format, "labels": [], "channels": ["x"], "window": 8, "hop": 1}
    card = parse_card({KEY: json.dumps(stored | {"reading": {"pattern": "{label}_*.csv"}})}, "model")
    assert card.reading.labels_in_paths
    assert fields(card.reading.pattern, "walk_fast_a.csv") == (label, None)


@pytest.mark.parametrize(
    ("form", "pattern"),
    [
        ("{who}-{label}-set-1_{sensor}_12.5Hz.csv", "{group}-{label}-*"),
        ("{label}/U{who}_R1_{sensor}.csv", "{label}/U{group}_R{trial}.csv"),
        ("{label}/{who}_{sensor}.csv", "{label}/{group}.csv"),
        ("{label}/{who}_{sensor}.csv", "{label}/{group}_{sensor}.csv"),
        ("{label}/{sensor}_{who}.csv", "{label}/{group}.csv"),
        ("{sensor}/{label}/{who}.csv", "{label}/{group}.csv"),
        ("{label}/{who}_{sensor}.csv", None),
        ("{label}/{who}/{sensor}_{who}.csv", None),
    ],
)
def test_the_suggested_pattern_takes_all_files_of_one_sensor(form, pattern, tmp_path):
    people = ["jacco", "maggie"]  # each holds the name of a sensor
    for sensor in ("acc", "mag"):
        files(
            tmp_path, *(form.format(who=who, label=label, sensor=sensor) for who in people for label in ("run", "sit"))
        )
    message = fails("inspect", tmp_path, *(["--pattern", pattern] if pattern else []))
    found = inspected(tmp_path, *suggested(message, "--pattern")[0])
    assert (list(found["windows"]), found["recordings"]) == (["run", "sit"], 4)
    assert found["groups"] == (people if pattern else [])


@pytest.mark.parametrize(
    "stems", ["run_1/a run_2/a sit_1/a sit_2/a", "s1/run/a s1/sit/a s2/run/a s2/sit/a", "run/x/a sit/x/a idle"]
)
def test_a_suggested_pattern_keeps_the_sensor_that_was_chosen(stems, tmp_path):
    files(tmp_path, *(f"{stem}_{sensor}.csv" for stem in stems.split() for sensor in ("acc", "gyro")))
    message = fails("inspect", tmp_path, "--pattern", "*_acc.csv")
    assert list(inspected(tmp_path, *suggested(message, "--pattern")[0])["windows"]) == ["run", "sit"]
