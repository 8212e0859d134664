"""Every built-in reader passes the conformance check, and the check catches planted faults."""

import itertools
import json
import os
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pandas
import pytest
import scipy.io
import soundfile
from helpers import csv_text, signal, write

from tsedge import TsedgeError
from tsedge.data.recordings import Recording, Runs, Times
from tsedge.data.tables import choose_channels
from tsedge.plugin.registry import discover
from tsedge.plugin.specs import ReaderSpec
from tsedge.read_options import ReadOptions
from tsedge.testing import readers
from tsedge.testing.readers import check_reader

VALUES = signal("slow", 120)
CASES = VALUES.reshape(4, 30, 3).transpose(0, 2, 1)
FRAME = pandas.DataFrame(VALUES, columns=list("xyz")).assign(time_s=np.arange(120) / 50, label=["a"] * 60 + ["b"] * 60)


def joined(values, delimiter=","):
    return delimiter.join(map(str, values))


TS = "@classLabel true a\n@data\n" + "".join(f"{joined(map(joined, case), ':')}:a\n" for case in CASES)
SAMPLES = {
    "a.csv": ("csv", lambda path: FRAME.to_csv(path, index=False)),
    "bare.txt": ("csv", lambda path: write(path, csv_text(VALUES, header=""))),
    "a.jsonl": ("csv", lambda path: FRAME.to_json(path, orient="records", lines=True)),
    "a.parquet": ("parquet", FRAME.to_parquet),
    "cases.npz": ("npz", lambda path: np.savez_compressed(path, X=CASES, y=list("abab"))),
    "recording.npz": ("npz", lambda path: np.savez(path, samples=VALUES, time=FRAME.time_s, channels=list("xyz"))),
    "a.npy": ("npy", lambda path: np.save(path, VALUES)),
    "cases.npy": ("npy", lambda path: np.save(path, CASES)),
    "lone.npz": ("npz", lambda path: np.savez(path, accel=VALUES, fs=50)),
    "a.wav": ("sound", lambda path: soundfile.write(path, VALUES, 8000, "FLOAT")),
    "vectors.mat": ("matlab", lambda path: scipy.io.savemat(path, {"log": dict(zip("xyz", VALUES.T, strict=True))})),
    "matrix.mat": ("matlab", lambda path: scipy.io.savemat(path, {"fs": 50, "a": VALUES}, do_compression=True)),
    "a.xlsx": ("xlsx", lambda path: FRAME.to_excel(path, index=False)),
    "a.ts": ("ts", lambda path: write(path, TS)),
    "a_TRAIN.tsv": ("ucr", lambda path: np.savetxt(path, np.c_[[1, 2] * 6, VALUES.reshape(12, 30)], "%g", "\t")),
}


@pytest.mark.parametrize("file", SAMPLES)
def test_a_built_in_reader(file, tmp_path):
    reader, write_sample = SAMPLES[file]
    write_sample(tmp_path / file)
    recordings = check_reader(reader, tmp_path / file)
    np.testing.assert_array_equal(np.concatenate([one.values for one in recordings]).ravel(), VALUES.ravel())


def test_no_built_in_reader_is_left_out():
    entries = [entry for entry in discover().entries if entry.kind == "reader" and entry.plugin.package == "tsedge-kit"]
    assert {entry.name for entry in entries} == {reader for reader, _ in SAMPLES.values()}


def test_a_sample_that_needs_options():
    def write_rows(path):
        np.savetxt(path, VALUES.reshape(4, 90), "%g", ",")

    assert len(check_reader("csv", write_rows, ReadOptions(row_channels=3))) == 4


def load(request):
    try:
        return np.array(json.loads(request.path.read_bytes()), np.float32)
    except ValueError:
        raise TsedgeError(f"{request.path} is no JSON") from None


def sound(request, **changes):
    recording = Recording(str(request.path), load(request), channels=("x", "y", "z"))
    return [replace(one, **changes) for one in choose_channels(request, [recording])]


def check(read, monkeypatch):
    spec = ReaderSpec("toy", "A list of samples in JSON", read, suffixes=(".toy",))
    monkeypatch.setattr(type(readers.discover()), "get", lambda *_: spec)
    return check_reader("toy", lambda path: path.write_text(json.dumps(VALUES.tolist())))


def test_a_sound_reader_passes(monkeypatch):
    np.testing.assert_array_equal(check(sound, monkeypatch)[0].values, VALUES)


def with_error(error):
    def read(request):
        try:
            return sound(request)
        except TsedgeError:
            raise error from None

    return read


def with_fallback(fallback, when):
    def read(request):
        if when(request.path.read_bytes()):
            return [Recording(str(request.path), fallback)]
        return sound(request)

    return read


def is_cut(content):
    return content.startswith(b"[[") and not content.endswith(b"]]")


def writes_a_cache(request):
    request.path.with_suffix(".cache").write_text("")
    return sound(request)


def changes_the_file(request):
    request.path.write_bytes(request.path.read_bytes() + b" ")
    return sound(request)


def drops_an_open_file(request):
    request.path.open("rb").read()
    return sound(request)


def ignores_unknown_channels(request):
    known = request.expected is None or set(request.expected.channels) <= set("xyz")
    return sound(request if known else replace(request, expected=None))


CALLS = itertools.count()
FAULTS = {
    "float32": lambda request: sound(request, values=load(request).astype(float)),
    r"shape \(samples, channels\)": lambda request: sound(request, values=load(request)[:, 0]),
    "3 channels are named": lambda request: sound(request, values=load(request).T),
    "channels must have different names": lambda request: sound(request, channels=("x", "x", "z")),
    "tuple of strings": lambda request: sound(request, channels=["x", "y", "z"]),
    "list of Recording": lambda request: sound(request)[0],
    "name must start": lambda request: sound(request, name="recording"),
    "recordings of a file must have different names": lambda request: sound(request) * 2,
    "float64": lambda request: sound(request, times=Times(np.arange(120, dtype=np.float32), 1.0)),
    "one time for each": lambda request: sound(request, times=Times(np.arange(119.0), 1.0)),
    "Runs of strings": lambda request: sound(request, labels=Runs.constant(1)),
    "rise from 0": lambda request: sound(request, labels=Runs((0, 120), ("a", "b"))),
    "declines the sample": lambda request: None,
    "second reading": lambda request: sound(request, group=str(next(CALLS))),
    "request.reading.channels": lambda request: sound(replace(request, reading=ReadOptions())),
    "not those of request.expected": lambda request: sound(replace(request, expected=None)),
    "lacks a channel of request.expected is read": ignores_unknown_channels,
    "changes it": changes_the_file,
    "writes a file beside it": writes_a_cache,
    "left open": drops_an_open_file,
    "raises KeyError": with_error(KeyError("samples")),
    "does not name it": with_error(TsedgeError("bad file")),
    "empty file is read": with_fallback(VALUES, when=lambda content: not content),
    "values that it does not hold": with_fallback(0 * VALUES, when=is_cut),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_a_planted_fault_is_caught(fault, monkeypatch):
    with pytest.raises(AssertionError, match=fault):
        check(FAULTS[fault], monkeypatch)


@pytest.mark.skipif(os.name == "nt", reason="Windows does not list the open files")
def test_a_file_that_a_native_library_leaves_open_is_caught(monkeypatch):
    descriptors = []

    def read(request):
        descriptors.append(os.open(request.path, os.O_RDONLY))
        return sound(request)

    with pytest.raises(AssertionError, match="left open"):
        check(read, monkeypatch)
    os.close(*descriptors)


def test_the_check_and_a_small_table_need_neither_torch_nor_arrow(tmp_path):
    program = (
        "import sys; from tsedge.testing import check_reader; check_reader('csv', sys.argv[1]); "
        "assert not {'torch', 'pyarrow'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", program, write(tmp_path / "a.csv", csv_text(VALUES))], check=True)
