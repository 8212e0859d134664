"""Users' text comes out as typed, and cannot drive a terminal."""

import csv
import os
import subprocess

import pytest
from helpers import TSEDGE, signal, succeeds, write_csv

import tsedge
from tsedge.errors import printable, unknown

LABELS = {"slow": "歩く\u3000速い", "fast": "می\u200cدود", "still": "au\u00a0repos"}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("text")
    for kind, label in LABELS.items():
        for number in range(2):
            write_csv(folder / "data" / label / f"{number}.csv", signal(kind, 200, seed=number))
    tsedge.train(folder / "data", folder / "run", window=32, settings={"kernels": 132})
    return folder


@pytest.mark.parametrize(
    "text", [*LABELS.values(), "👩\u200d🔬", "soft\u00adhyphen", "שלום\u200f", "10\u202f%", "a\\b"]
)
def test_ordinary_text_stays(text):
    assert printable(text) == text
    assert f"'{text}'" in str(unknown("label", text, ["other"]))


@pytest.mark.parametrize(
    "character", "\0\a\b\t\n\r\x1b\x7f\x85\x9b\u2028\u2029\u202a\u202d\u202e\u2066\u2069\udcff", ids=ascii
)
def test_what_could_drive_a_terminal_is_spelt_out(character):
    assert printable(f"a{character}b") == ascii(f"a{character}b")[1:-1]


def test_labels_in_csv_and_in_the_terminal_are_as_typed(folder):
    succeeds("predict", folder / "run", folder / "data", "-o", folder / "out.csv")
    rows = list(csv.DictReader((folder / "out.csv").read_text(encoding="utf-8").splitlines()))
    assert {row["label"] for row in rows} == set(LABELS.values())
    shown = succeeds("inspect", folder / "data").stdout
    assert all(f"p({label})" in rows[0] and label in shown for label in LABELS.values())


@pytest.mark.parametrize("encoding", ["cp1252", "ascii"])
def test_labels_are_as_typed_whatever_the_locales_encoding(encoding, folder):
    def run(*arguments):
        environment = os.environ | {"PYTHONIOENCODING": encoding}
        return subprocess.run([*TSEDGE, *arguments], env=environment, capture_output=True, encoding="utf-8")

    assert LABELS["slow"] in run("inspect", folder / "data").stdout
    assert LABELS["slow"] in run("inspect", folder / "data" / LABELS["slow"] / "absent.csv").stderr
