"""Files in formats that are not read, or that only lie beside a folder's recordings."""

import gzip
import pickle
import sys
from random import Random

import numpy as np
import pytest
import soundfile
from helpers import csv_text, fails, signal, write, write_csv
from loading import read

from tsedge.read_options import ReadOptions

CLASSES = ("slow", "fast")
NOISE = Random(0).randbytes(2000)


def write_sounds(folder, count):
    for label in CLASSES:
        (folder / label).mkdir(exist_ok=True)
        for number in range(count):
            soundfile.write(folder / label / f"{number}.wav", signal(label, 100, number)[:, 0] / 4, 8000)


def write_tables(folder):
    for label in CLASSES:
        write_csv(folder / label / "a.csv", signal(label, 100))


def suffixes_read(folder, **options):
    return {recording.name.rpartition(".")[2] for recording in read(folder, ReadOptions(**options))}


@pytest.mark.parametrize(
    ("name", "content", "named"),
    [
        ("a.h5", b"\x89HDF\r\n\x1a\n" + bytes(2000), "an HDF5 file, which"),
        ("a.edf", b"0       patient".ljust(8192) + NOISE, "a file in the European Data Format, which"),
        ("a.pkl", pickle.dumps([1.5, 2.5]), "a Python pickle, which"),
        ("a.csv.gz", gzip.compress(b"1,2\n"), "a gzip archive, which"),
        ("a.xyz", NOISE, "in a binary format that"),
        ("a.dat", np.arange(100, dtype="<i2").tobytes(), "in a binary format that"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_binary_file_is_named_as_that(name, content, named, tmp_path):
    (tmp_path / name).write_bytes(content)
    message = fails("inspect", tmp_path / name)
    assert f"{name} is {named} tsedge does not read" in message
    assert "UTF-8" not in message


def test_a_folder_of_such_files(tmp_path):
    (tmp_path / "a.tdms").write_bytes(b"TDSm" + NOISE)
    assert "a.tdms is a TDMS file of LabVIEW" in fails("inspect", tmp_path)


def test_text_is_not_called_binary(tmp_path):
    text = csv_text(signal("slow", 100))
    (tmp_path / "a.csv").write_text(text, "utf-16")
    assert "save it as UTF-8" in fails("inspect", tmp_path / "a.csv")
    assert len(read(write(tmp_path / "a.xls", text), ReadOptions(), labelled=False)[0].values) == 100


@pytest.mark.parametrize(
    ("name", "library", "module"),
    [("a.wav", "soundfile", "sound"), ("a.mat", "scipy", "matlab_variables"), ("a.xlsx", "python_calamine", "xlsx")],
)
def test_a_missing_library_names_the_extra(name, library, module, tmp_path, monkeypatch):
    for loaded in (module, "matlab"):
        monkeypatch.delitem(sys.modules, f"tsedge_plugins.readers.{loaded}", raising=False)
    monkeypatch.delitem(sys.modules, "scipy.io", raising=False)
    monkeypatch.setitem(sys.modules, library, None)
    assert 'pip install "tsedge-kit[train]"' in fails("inspect", write(tmp_path / name, "anything"))


@pytest.mark.parametrize("name", ["notes.xlsx", "slow/memo.wav", "fast/filter.mat", "mean.npy", "memos/day.mp3"])
def test_a_stray_file_is_left_out_unopened(name, tmp_path, caplog):
    write_tables(tmp_path)
    write(tmp_path / name, "not in its format")
    assert suffixes_read(tmp_path) == {"csv"}
    assert f"left out {tmp_path / name}: the folder's recordings have another format" in caplog.text


def test_tables_go_first_unless_the_pattern_or_their_number_says_otherwise(tmp_path):
    write_tables(tmp_path)
    write_sounds(tmp_path, 3)
    assert suffixes_read(tmp_path) == suffixes_read(tmp_path, pattern="{label}/*") == {"csv"}
    assert suffixes_read(tmp_path, pattern="{label}/*.wav") == {"wav"}
    write_sounds(tmp_path, 11)
    assert suffixes_read(tmp_path) == {"wav"}


def test_notes_and_lists_beside_sounds(tmp_path):
    write_sounds(tmp_path, 2)
    write(tmp_path / "notes.txt", "Recorded in the garden.\n")
    write(tmp_path / "list.csv", "file,fold\nslow/0.wav,1\nslow/1.wav,2\n")
    write(tmp_path / "plan.xlsx", "not in its format")
    assert suffixes_read(tmp_path) == {"wav"}


def test_a_class_in_another_format_is_not_lost(tmp_path):
    write_tables(tmp_path)
    write(tmp_path / "still/a.xlsx", "not in its format")
    assert "the class 'still' would be lost" in fails("inspect", tmp_path)


def test_a_class_of_sounds_that_cannot_be_read_is_not_taken_for_memos(tmp_path):
    write_sounds(tmp_path, 2)
    write(tmp_path / "still/a.m4a", NOISE)
    assert "the class 'still' would be lost" in fails("inspect", tmp_path)
