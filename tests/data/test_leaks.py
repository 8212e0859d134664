"""Ways in which the answer, or held-out data, could get into training."""

import shutil

import numpy as np
import pytest
from helpers import csv_text, signal, write, write_csv

from tsedge import TsedgeError
from tsedge.data.dataset import for_training
from tsedge.data.split.units import find_units
from tsedge.read_options import ReadOptions
from tsedge.runs.config import Config
from tsedge.training.api import load_data


def load(data, **options):
    return load_data(Config().updated({"data": data, "window": 16} | options))


def names(corpus):
    return sorted({corpus.origins[at].name for at in corpus.recording_at(corpus.spans[:, 0])})


def with_columns(path, seed=0, **columns):
    rows = zip(csv_text(signal("slow", 120, seed), header="").splitlines(), *columns.values(), strict=True)
    return write(path, f"t,x,y,z,{','.join(columns)}\n" + "".join(",".join(map(str, row)) + "\n" for row in rows))


LABELS = np.repeat(list("abab"), 30)


def test_a_test_folder_is_never_trained_on(tmp_path, caplog):
    for seed, part in enumerate(["train", "val", "test"]):
        with_columns(tmp_path / part / f"{part}ing.csv", seed, label=LABELS)
    dataset, test = load(tmp_path)
    assert (names(dataset.corpus), names(test)) == (["training.csv"], ["testing.csv"])
    assert "left out val" in caplog.text
    write(tmp_path / "walk_train.csv", "")
    with pytest.raises(TsedgeError, match="several training or test parts"):
        load(tmp_path)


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


def test_label_codes_and_ids_are_no_channels_but_slow_readings_are(tmp_path):
    codes, people, degrees = np.tile([100, 200], 2).repeat(30), np.repeat([1602, 1603], 60), np.repeat([21, 22, 23], 40)
    path = with_columns(tmp_path / "a.csv", label=LABELS, who=people, degrees=degrees)
    assert load(path)[0].corpus.inputs.channels == ("x", "y", "z", "degrees")
    path = with_columns(tmp_path / "a.csv", label=LABELS, code=codes)
    assert load(path)[0].corpus.inputs.channels == ("x", "y", "z")


def test_one_file_with_a_label_column_does_not_displace_the_folders(recordings, tmp_path):
    folder = shutil.copytree(recordings, tmp_path / "data")
    with_columns(folder / "predictions.csv", label=LABELS)
    with pytest.raises(TsedgeError, match=r"predictions\.csv has labels of its own"):
        load(folder)


def test_a_pattern_for_groups_leaves_the_label_column_alone(tmp_path):
    for seed in range(2):
        with_columns(tmp_path / f"sub_{seed}.csv", seed, label=LABELS)
    assert load(tmp_path, pattern="sub_{group}.csv")[0].corpus.labels == ("a", "b")


def test_one_table_of_intervals_serves_training_and_test(tmp_path):
    for seed, part in enumerate(["train", "test"]):
        write_csv(tmp_path / part / f"day{seed}.csv", signal("slow", 100, seed))
    rows = "".join(f"day{day},{at},{at + 1},{'ab'[at]},{7 + at},99\n" for day in range(2) for at in range(2))
    table = write(tmp_path / "labels.csv", "file,start_s,end_s,label,event_id,total\n" + rows)
    dataset, test = load(tmp_path, intervals=table)
    for corpus in (dataset.corpus, test):
        assert (corpus.labels, corpus.run_starts.tolist()) == (("a", "b"), [0, 50])


def test_the_sensors_of_a_phone_are_not_taken_for_one(tmp_path):
    for label in ("slow", "fast"):
        for seed, name in enumerate(["Accelerometer", "Gyroscope", "Metadata", "meta/device"]):
            write_csv(tmp_path / label / "monday" / f"{name}.csv", signal(label, 40, seed))
    with pytest.raises(TsedgeError, match=r"different sensors.*'\{label\}/\*/Accelerometer.csv'"):
        load(tmp_path)
    assert len(names(load(tmp_path, pattern="{label}/*/Accelerometer.csv")[0].corpus)) == 2


def test_a_class_may_be_named_as_a_phones_folder_of_metadata(tmp_path):
    for label, name in {"slow": "meta", "fast": "other"}.items():
        write_csv(tmp_path / name / "monday.csv", signal(label, 40))
    assert load(tmp_path)[0].corpus.labels == ("meta", "other")
