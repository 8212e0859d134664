"""MATLAB files, and NumPy files of one array."""

import numpy as np
import pytest
from helpers import fails, signal
from loading import for_training, read
from pasting import inspected, suggested
from scipy.io import savemat

from tsedge import TsedgeError
from tsedge.read_options import Inputs, ReadOptions

VALUES = signal("slow", 200)
X, Y, Z = VALUES.T


def from_matlab(folder, variables, inputs=None, **options):
    savemat(folder / "a.mat", variables)
    (recording,) = read(folder / "a.mat", ReadOptions(**options), inputs, labelled=False)
    return recording


@pytest.mark.parametrize(
    ("variables", "channels"),
    [
        ({"x": X[None], "y": Y[:, None], "z": Z, "rpm": 1797, "note": "new"}, ("x", "y", "z")),
        ({"log": {"acc": {"x": X, "y": Y}, "z": Z}}, ("log.acc.x", "log.acc.y", "log.z")),
        ({"acc": VALUES[:, :2], "z": Z}, ("acc_1", "acc_2", "z")),
        ({"walk_07": VALUES}, ("#1", "#2", "#3")),
        ({"walk_07": VALUES.T}, ("#1", "#2", "#3")),
    ],
)
def test_vectors_matrices_and_structs(variables, channels, tmp_path):
    recording = from_matlab(tmp_path, variables)
    assert (recording.channel_names, recording.rate, recording.notes) == (channels, None, ())
    np.testing.assert_array_equal(recording.values, VALUES)


def test_variables_get_the_roles_of_columns(tmp_path):
    labels = np.array(["walk"] * 120 + ["run"] * 80, object)
    savemat(tmp_path / "a.mat", {"t": np.arange(200) / 2, "x": X, "label": labels, "Fs": 2000})
    (recording,) = read(tmp_path / "a.mat", ReadOptions())
    assert (recording.channels, recording.labels.starts, recording.label_names) == (("x",), (0, 120), ("walk", "run"))
    assert recording.times.scale == 1e-3


def test_the_rate_is_that_beside_the_channels(tmp_path):
    assert from_matlab(tmp_path, {"bearing": {"gs": X, "sr": 48828, "rate": 25}}).rate == 48828
    assert from_matlab(tmp_path, {"x": X, "setup": {"SampleRate": 100}}).rate == 100
    two = {"fast": {"x": X, "fs": 200}, "slow": {"x": Y[:50], "fs": 50}}
    assert from_matlab(tmp_path, two).rate == 200
    assert from_matlab(tmp_path, two, channels=("slow.x",)).rate == 50
    assert from_matlab(tmp_path, {"x": X, "slow": two["slow"]}).rate is None


@pytest.mark.parametrize("rates", [{"fs": 0}, {"fs": np.nan}, {"fs": 50, "sr": 100}])
def test_a_rate_in_doubt_needs_the_option(rates, tmp_path):
    with pytest.raises(TsedgeError, match="give it with --rate"):
        from_matlab(tmp_path, {"x": X, **rates})
    assert from_matlab(tmp_path, {"x": X, **rates}, rate=50).rate is None


def test_variables_of_other_lengths(tmp_path):
    variables = {"x": X, "y": Y, "slow": Z[:50]}
    assert "'slow'" in from_matlab(tmp_path, variables).notes[0]
    np.testing.assert_array_equal(from_matlab(tmp_path, variables, Inputs(("slow",))).values[:, 0], Z[:50])
    with pytest.raises(TsedgeError, match="'x' has 200 samples and 'slow' has 50"):
        from_matlab(tmp_path, variables, channels=("x", "slow"))


def test_a_struct_array_is_read_by_the_names_of_its_elements(tmp_path):
    sensors = np.array([("force", X), ("speed", Y)], [("Name", object), ("Data", object)])
    savemat(tmp_path / "a.mat", {"Y": sensors})
    (option,) = suggested(fails("inspect", tmp_path / "a.mat"), "--channels")
    np.testing.assert_array_equal(from_matlab(tmp_path, {"Y": sensors}, channels=(option[1],)).values[:, 0], X)


def test_a_variable_that_each_file_names_differently(tmp_path):
    for number, label in enumerate(["slow", "fast"], 118):
        drive, fan, _ = signal(label, 200).T
        savemat(tmp_path / f"{label}.mat", {f"X{number}_DE_time": drive, f"X{number}_FE_time": fan})
    (option,) = suggested(fails("inspect", tmp_path), "--channels")
    assert inspected(tmp_path, *option)["channels"] == ["X*_DE_time", "X*_FE_time"]

    inputs = for_training(tmp_path, ReadOptions(channels=("*DE_time",)), window=16).corpus.inputs
    later = from_matlab(tmp_path, {"X7_FE_time": Y, "X7_DE_time": X}, inputs)
    np.testing.assert_array_equal(later.values, X[:, None])
    with pytest.raises(TsedgeError, match=r"lacks the model's channel '\*DE_time'"):
        from_matlab(tmp_path, {"X7_FE_time": Y}, inputs)


def test_what_a_matlab_file_may_not_hold(tmp_path):
    with pytest.raises(TsedgeError, match="no vector or matrix of real numbers"):
        from_matlab(tmp_path, {"spectrum": X + 1j * Y, "cube": np.ones((4, 4, 4))})
    with pytest.raises(TsedgeError, match="1,100 columns, and the limit is 1,024 channels"):
        from_matlab(tmp_path, {"x": np.zeros((1100, 1100), np.int8)})
    (tmp_path / "a.mat").write_bytes(b"MATLAB 7.3 MAT-file".ljust(124) + b"\x00\x02IM" + bytes(512))
    assert "version 7.3, which tsedge does not read" in fails("inspect", tmp_path / "a.mat")


@pytest.mark.parametrize("values", [X, X[None], VALUES, VALUES[:50], np.asfortranarray(VALUES.astype(">f8"))])
def test_one_array_is_a_recording(values, tmp_path):
    np.save(tmp_path / "a.npy", values)
    np.savez(tmp_path / "a.npz", values, fs=50)
    for name, rate in [("a.npy", None), ("a.npz", 50)]:
        (recording,) = read(tmp_path / name, ReadOptions(), labelled=False)
        assert (recording.whole, recording.rate) == (False, rate)
        np.testing.assert_array_equal(recording.values.squeeze(), values.squeeze())


def test_an_array_with_fields_is_a_table(tmp_path):
    np.save(tmp_path / "a.npy", np.rec.fromarrays([np.arange(200) / 50, X, Y], names="time_s,x,y"))
    (recording,) = read(tmp_path / "a.npy", ReadOptions(), labelled=False)
    assert (recording.channels, recording.times.scale) == (("x", "y"), 1)


def test_the_rows_of_a_wide_matrix_are_channels_or_series(tmp_path):
    for label in ("slow", "fast"):
        np.save(tmp_path / f"{label}.npy", signal(label, 200).T)
    message = fails("inspect", tmp_path)
    as_channels = inspected(tmp_path, *suggested(message, "--channels")[0])
    as_series = inspected(tmp_path, *suggested(message, "--row-channels")[0])
    assert (len(as_channels["channels"]), as_channels["recordings"]) == (3, 2)
    assert (len(as_series["channels"]), as_series["recordings"]) == (1, 6)
    (later,) = read(tmp_path / "slow.npy", ReadOptions(), Inputs(("#1", "#2", "#3"), columns=3), labelled=False)
    np.testing.assert_array_equal(later.values, VALUES)


def test_a_pickle_is_not_loaded(tmp_path):
    np.save(tmp_path / "a.npy", np.array([{"x": 1}], object))
    assert "a pickle, which tsedge never loads" in fails("inspect", tmp_path / "a.npy")
