"""A failed sensor is not a class, and unknown input is an event."""

import csv
import shutil

import numpy as np
import pytest
from helpers import json_lines, signal, succeeds, windows_at, write_csv

import tsedge
from tsedge.cli.live_view import LiveView
from tsedge.runtime.decision import Decision
from tsedge.runtime.events import EventDetector
from tsedge.signal.axes import sensors
from tsedge.storage.card import EventSettings

HEADER = "time_s,accX,accY,accZ,gyrX,gyrY,gyrZ,pressure,spare"
STUCK = "stuck, dead or saturated"


def wearable(label, length, seed):
    """Gravity and movement, turning, air pressure, and a channel that nothing is connected to."""
    random = np.random.default_rng([seed, length])
    waves = signal(label, length, seed) - [0, 5, -3] if label != "rest" else random.normal(0, 0.01, (length, 3))
    gravity = random.normal(size=3)
    pressure = 1013 + random.normal(0, 0.3, (length, 1))
    return np.c_[waves + 9.81 * gravity / np.linalg.norm(gravity), 50 * waves[:, ::-1], pressure, 0 * pressure].round(3)


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wearable")
    for label in ("rest", "slow", "fast"):
        for seed in range(4):
            write_csv(folder / "data" / label / f"{seed}.csv", wearable(label, 400, seed), header=HEADER)
    tsedge.export(tsedge.train(folder / "data", folder / "run", window=64, hop=8, settings={"kernels": 48}))
    return folder / "run"


FAILURES = {
    "dead": (slice(3, 6), lambda x: 0 * x, f"gyrX, gyrY, gyrZ: {STUCK}"),
    "one axis stuck": (slice(1, 2), lambda x: x[:1] + 0 * x, f"accY: {STUCK}"),
    "at the rail": (slice(3, 6), lambda x: 2000 + 0 * x, f"gyrX, gyrY, gyrZ: {STUCK}"),
    "clipped": (slice(3, 4), lambda x: x.clip(max=-30), f"gyrX: {STUCK}"),
    "g for m/s²": (slice(0, 3), lambda x: x / 9.81, "accX, accY, accZ: far smaller"),
    "mg for m/s²": (slice(0, 3), lambda x: x * 102, "accX, accY, accZ: far larger"),
    "Pa for hPa": (slice(6, 7), lambda x: x * 100, "pressure: far larger"),
    "an offset": (slice(6, 7), lambda x: x - 100, "pressure: far outside"),
}


def failing(kind):
    """Walking, in which a sensor fails from sample 200 to 400."""
    channels, change, _ = FAILURES[kind]
    samples = wearable("slow", 600, 9)
    samples[200:400, channels] = change(samples[200:400, channels])
    return samples.round(3)


@pytest.mark.parametrize("kind", FAILURES)
def test_a_failed_sensor_gives_a_fault_and_no_label_on_every_path(kind, run, tmp_path):
    samples, alone = failing(kind), shutil.copy(run / "model.onnx", tmp_path)
    path = write_csv(tmp_path / "a.csv", samples, header=HEADER)
    wanted = json_lines(succeeds("stream", run / "model.stream.onnx", path).stdout)
    for one in wanted:
        if 200 + 64 <= one["index"] <= 400:
            assert one["label"] is None and one["fault"].startswith(FAILURES[kind][2])
        elif not 200 < one["index"] < 400 + 64:
            assert one["label"] == "slow" and "fault" not in one
    for verb, model in [("predict", run), ("predict", alone), ("stream", alone), ("predict", run / "model.onnx")]:
        found = json_lines(succeeds(verb, model, path).stdout)
        assert [(one["label"], one.get("fault")) for one in found] == [
            (one["label"], one.get("fault")) for one in wanted
        ]
    model, indices = tsedge.load(run / "model.onnx"), [one["index"] for one in wanted]
    assert model.predict(windows_at(samples, indices, 64)) == [one["label"] for one in wanted]
    good, bad = model.streams(2).push([wearable("slow", 600, 9), samples])
    assert [one.fault for one in bad] == [one.get("fault") for one in wanted] and not any(one.fault for one in good)


def test_a_fault_is_an_event_of_its_own_and_opens_none_of_a_class(run, tmp_path):
    path = write_csv(tmp_path / "a.csv", failing("dead"), header=HEADER)
    events = json_lines(succeeds("stream", run / "model.onnx", path, "--events").stdout)
    assert [(one["event"], one["label"], one.get("fault")) for one in events] == [
        (kind, *what)
        for what in [("slow", None), (None, FAILURES["dead"][2]), ("slow", None)]
        for kind in ("start", "end")
    ]


def test_scores_and_tables_name_the_fault(run, tmp_path):
    path = write_csv(tmp_path / "slow/a.csv", failing("dead"), header=HEADER)
    rows = list(csv.DictReader(succeeds("predict", run, path, "--csv").stdout.splitlines()))
    failed = [row for row in rows if row["fault"]]
    assert len(failed) > 15 and {row["label"] for row in failed} == {""}
    scores = tsedge.evaluate(run, tmp_path)
    assert (sum(scores.faults.values()), scores.unknown) == (len(failed), 0)
    assert scores.accuracy == sum(row["label"] == "slow" for row in rows) / len(rows)
    assert f"because a sensor failed, which counts as wrong (gyrX, gyrY, gyrZ: {STUCK})" in scores.line()


def test_what_a_working_sensor_does_is_no_fault(run, random):
    model = tsedge.load(run / "model.onnx")
    lossy, connected = wearable("fast", 600, 5), wearable("slow", 600, 6)
    lossy[np.arange(600) % 5 > 1] = np.nan
    connected[:, -1] = random.normal(0, 1000, 600)
    for samples in (
        lossy,
        connected,
        *(wearable(label, 600, seed) for label in ("rest", "fast") for seed in range(7, 17)),
    ):
        decisions = model.stream().push(samples)
        assert decisions and not any(one.fault for one in decisions)


def test_rest_is_no_fault_where_training_saw_only_movement(random):
    moving = np.stack([signal(label, 64, seed).T * 100 for label in ("slow", "fast") for seed in range(30)]).round()
    run = tsedge.train((moving, np.repeat(["slow", "fast"], 30)), settings={"kernels": 24})
    coarse_rest = random.normal([0, 500, -300], 0.4, (50, 64, 3)).round().swapaxes(1, 2)
    assert None not in run.predict(coarse_rest)
    assert set(run.predict(0 * coarse_rest + coarse_rest[:, :, :1])) == {None}


@pytest.mark.parametrize("options", [{"hop": 3}, {"int8": True, "max_loss": 100}], ids=["hop", "int8"])
def test_every_export_has_the_check(options, run, tmp_path):
    source = run / "model.onnx" if "hop" in options else run
    stream = tsedge.load(tsedge.export(source, tmp_path / "model.onnx", **options).path).stream()
    assert stream.push(failing("dead")[:200])[-1].fault is None
    assert stream.push(failing("dead")[200:400])[-1].fault == FAILURES["dead"][2]


def test_one_wild_value_is_a_fault_only_while_the_window_holds_it(run):
    samples = wearable("slow", 300, 9)
    samples[100, 0] = 9e14
    failed = [one.index for one in tsedge.load(run / "model.onnx").stream().push(samples) if one.fault]
    assert failed == list(range(104, 165, 8))[: len(failed)] and len(failed) >= 7


def test_a_class_far_louder_than_training_can_be_enrolled(recordings, tmp_path):
    run = tsedge.train(recordings, model="edge-embedder", window=32, settings={"kernels": 24})
    path = tsedge.export(run, tmp_path / "model.onnx").path
    loud = [windows_at(40 * signal("other", 200, seed), range(32, 200, 8), 32) for seed in range(2)]
    assert set(tsedge.load(path).predict(loud[1])) == {None}
    tsedge.enroll(path, "loud", loud[0])
    assert tsedge.load(path).predict(loud[1]).count("loud") > 0.8 * len(loud[1])
    assert tsedge.load(path).stream().push(np.zeros((32, 3)))[0].fault


@pytest.mark.parametrize(
    ("names", "wanted"),
    [
        ("ax ay az gx gy gz temp", [(0, 1, 2), (3, 4, 5), (6,)]),
        ("acc1_x acc2_x acc3_x acc1_y acc2_y acc3_y acc1_z acc2_z acc3_z", [(0, 3, 6), (1, 4, 7), (2, 5, 8)]),
        ("x-axis y-axis z-axis roll pitch yaw", [(0, 1, 2), (3,), (4,), (5,)]),
        ("A0 A1 A2 ch1 ch2 ch3 ch4", [(0, 1, 2), (3,), (4,), (5,), (6,)]),
        ("#1 #2 #3 #4 #5 #6", [(0, 1, 2), (3, 4, 5)]),
        ("#1 #2", [(0,), (1,)]),
    ],
)
def test_the_axes_of_a_sensor_are_found_by_name(names, wanted):
    assert sensors(names.split()) == wanted


def test_unknown_input_is_an_event_if_it_lasts():
    def events(rejected):
        detector = EventDetector(["rest", "go"], EventSettings(background="rest"), hop=4, window=32)
        decisions = [Decision(4 * at, None if at in rejected else "rest", np.array([1.0, 0])) for at in range(60)]
        return [(event.kind, event.label, event.fault) for event in detector.push(decisions) + detector.close()]

    assert events(range(60)) == events(range(20, 40)) == [("start", None, None), ("end", None, None)]
    assert events(range(20, 24)) == events(range(0, 60, 5)) == []


def noisy_windows(random, levels, length):
    """Windows of a moving channel and a second one that stays near its level."""
    windows = random.normal(0, [[1], [0.001]], (len(levels), 2, length))
    windows[:, 1] += np.asarray(levels)[:, None]
    return windows


def test_an_angle_may_be_level_although_it_never_was_in_training(random):
    labels, settings = np.arange(40) % 2, {"kernels": 24}
    angle = tsedge.train((noisy_windows(random, np.linspace(0.3, 1.4, 40), 32), labels), settings=settings)
    assert None not in angle.predict(noisy_windows(random, [0.02, 0, -0.1], 32))
    for levels in (np.linspace(3, 5, 40), np.linspace(0.1, 5, 40)):
        voltage = tsedge.train((noisy_windows(random, levels, 32), labels), settings=settings)
        assert voltage.predict(noisy_windows(random, [2], 32) / [[1], [1000]]) == [None]


@pytest.mark.parametrize(("length", "noticed"), [(9, False), (10, True), (12, True)])
def test_a_dead_sensor_shows_in_a_short_window_or_training_says_that_it_cannot(length, noticed, random, caplog):
    with caplog.at_level("INFO", "tsedge"):
        run = tsedge.train((random.normal(size=(40, 3, length)), np.arange(40) % 2), settings={"kernels": 24})
    assert (run.predict(np.zeros((1, 3, length))) == [None]) == noticed
    assert ("cannot notice a stuck or dead sensor" in caplog.text) != noticed


def test_training_and_inspect_name_a_channel_that_had_failed_in_the_training_data(random, tmp_path, caplog):
    windows = random.normal(size=(40, 2, 32))
    windows[:4, 1] = 0
    with caplog.at_level("INFO", "tsedge"):
        tsedge.train((windows, np.arange(40) % 2), tmp_path / "run", settings={"kernels": 24})
    assert "cannot notice a stuck or dead sensor on '#2', since" in caplog.text
    assert "a stuck sensor goes unnoticed on #2\n" in succeeds("inspect", tmp_path / "run").stdout


def test_resampled_recordings_do_not_hide_how_coarse_a_sensor_is(random):
    def at_rest(count):
        return random.normal([[0], [5], [8]], 0.03, (count, 3, 64)).round(1)

    resampled = np.apply_along_axis(np.convolve, 2, at_rest(20) + random.normal(0, 1, (20, 3, 64)), [0.3, 0.7], "same")
    run = tsedge.train((np.concatenate([at_rest(20), resampled]), np.repeat([0, 1], 20)), settings={"kernels": 24})
    rest = at_rest(20)
    assert None not in run.predict(rest)
    assert set(run.predict(0 * rest + rest[:, :, :1])) == {None}


def test_the_live_view_gives_no_confidence_without_a_label_and_marks_a_cut_line(capsys, monkeypatch):
    monkeypatch.setenv("COLUMNS", "60")
    view = LiveView()
    view.update("a", [Decision(64, None, np.array([1.0, 0]))], [], history=True)
    view.update("b", [Decision(12_345, None, np.array([1.0, 0]), fresh=True, fault="x" * 34)], [], history=True)
    shown = capsys.readouterr().out
    assert "(unknown)" in shown and "%" not in shown and "sample 1...\n" in shown
