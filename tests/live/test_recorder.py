"""`tsedge record`, from a source through training to a stream."""

import json
import shlex
import signal as signals
from types import SimpleNamespace

import numpy as np
import pytest
import soundfile
from helpers import Process, csv_text, fails, json_lines, signal, succeeds, until

import tsedge
from tsedge.cli import interrupts
from tsedge.cli.level_view import LevelView
from tsedge.live.feed import FeedOptions
from tsedge.live.recorder.places import Places
from tsedge.live.recorder.session import Limits, Session
from tsedge.read_options import ReadOptions
from tsedge.runtime.source import Chunk, Outage, Source


def lines(values, prefix=""):
    return [prefix + line for line in csv_text(values, rate=0, header="").splitlines(keepends=True)]


def paced(texts, rate=50, packet=1):
    """A script that sends these lines as a sensor would."""
    for start in range(0, len(texts), packet):
        yield packet / rate
        yield "".join(texts[start : start + packet])


def table(path):
    return np.loadtxt(path, delimiter=",", skiprows=1, ndmin=2)


@pytest.fixture
def record(tmp_path, monkeypatch):
    """Records a script, in which a number is a wait of that many seconds. Returns the tracks."""
    clock = SimpleNamespace(now=1000.0)
    for module in ("tsedge.live.recorder.session", "tsedge.cli.level_view"):
        monkeypatch.setattr(f"{module}.time", SimpleNamespace(monotonic=lambda: clock.now))

    def run(script, label="slow", seconds=np.inf, watcher=None, **reading):
        class Script(Source):
            def read(self):
                for step in script:
                    if isinstance(step, float):
                        clock.now += step
                    elif step is KeyboardInterrupt:
                        raise step
                    else:
                        yield Chunk(step.encode()) if isinstance(step, str) else step

        places = Places(tmp_path / "data", label, None)
        session = Session(Script("script"), places, FeedOptions(ReadOptions(**reading)), Limits(seconds), watcher)
        session.run()
        return session.tracks

    return run


def test_from_record_through_train_to_stream(tmp_path):
    folder = tmp_path / "my data"
    for label in ("slow", "fast"):
        for seed, group in enumerate(["ann", "bo_2", "cy"]):
            text = lines(signal(label, 150, seed))
            text[:0] = ["booting\n"]
            text[70:70] = ["1.5,oops\n"]
            options = ["-o", folder, "--label", label, "--group", group, "--rate", 50]
            printed = succeeds("record", *options, input="".join(text)).stdout
    *data_options, _, _ = shlex.split(printed.partition("tsedge train ")[2])
    assert "3: ann, bo_2, cy" in succeeds("inspect", *data_options).stdout

    model_file = tmp_path / "model.onnx"
    tsedge.export(tsedge.train(folder, window=32, hop=32, settings={"kernels": 132}), model_file)
    assert tsedge.load(model_file).sample_rate == 50
    decisions = json_lines(succeeds("stream", model_file, input="".join(lines(signal("fast", 64, seed=9)))).stdout)
    assert [decision["label"] for decision in decisions] == ["fast", "fast"]


@pytest.mark.parametrize("labels", [("walk", "0.5 kg é"), ("0", "1"), ("subject1", "subject2"), ("train", "bus")])
def test_the_command_that_is_printed_finds_the_labels_as_typed(labels, tmp_path):
    for label, kind in zip(labels, ["slow", "fast"], strict=True):
        printed = succeeds("record", "-o", tmp_path, "--label", label, input=csv_text(signal(kind, 100))).stdout
    *data_options, _, _ = shlex.split(printed.partition("tsedge train ")[2])
    summary = succeeds("inspect", *data_options, "--window", 100).stdout
    assert all(f"{label}: 1" in summary for label in labels)


def test_a_stop_waits_for_the_samples_that_are_being_saved(monkeypatch):
    monkeypatch.setattr(interrupts, "requested", False)
    saved = []
    with pytest.raises(KeyboardInterrupt), interrupts.deferred():
        interrupts._on_stop(signals.SIGINT, None)
        saved.append("samples")
    assert saved


@pytest.mark.parametrize(("packet", "count"), [(1, 300), (10, 300), (50, 600), (1, 100)])
def test_samples_without_timestamps_get_the_rate_at_which_they_arrive(packet, count, record):
    values = signal("slow", count)
    (track,) = record(paced(lines(values), packet=packet))
    (path,) = track.saved.paths
    assert np.array_equal(table(path)[:, 1:].astype(np.float32), values)
    assert np.allclose(table(path)[:, 0], np.arange(count) / 50)


def test_a_counter_gets_its_rate_and_keeps_its_gap(record):
    numbered = [f"{number},{line}" for number, line in enumerate(lines(signal("slow", 300)))]
    (track,) = record(["time,x,y,z\n", *paced(numbered[:200]), 1.0, *paced(numbered[250:])])
    assert np.allclose(table(track.saved.paths[0])[:, 0] * 50, [*range(200), *range(250, 300)])


def test_timestamps_are_kept_in_seconds(record):
    text = csv_text(signal("slow", 40), rate=1 / 20, header='time_ms,x,"y, up",z')
    (track,) = record([text])
    assert track.saved.paths[0].read_text().startswith('time_s,x,"y, up",z\n')
    assert np.allclose(table(track.saved.paths[0])[:, 0], np.arange(40) / 50)


def test_a_file_that_is_piped_in_gets_no_rate_from_its_speed(tmp_path):
    result = succeeds("record", "-o", tmp_path, "--label", "slow", input="".join(lines(signal("slow", 100))))
    assert "give --rate" in result.stderr and table(next(tmp_path.glob("slow/*"))).shape == (100, 3)


@pytest.mark.parametrize("rate", [None, 50])
@pytest.mark.parametrize("gap", [Outage("unplugged"), 0.8, "noise\n" * 5], ids=["outage", "silence", "bad lines"])
@pytest.mark.parametrize("before", [100, 300])
def test_a_gap_begins_a_new_file(before, gap, rate, record):
    text = lines(signal("slow", before + 100))
    (track,) = record([*paced(text[:before]), gap, *paced(text[before:])], rate=rate)
    assert [table(path).shape for path in track.saved.paths] == [(before, 4), (100, 4)]


def test_packets_that_come_in_pieces_are_no_gaps_and_a_lost_one_is(record):
    text = lines(signal("slow", 500))
    script = list(paced(text[:100], packet=50))
    for start in range(100, 500, 50):
        script += [1.9 if start == 400 else 0.9, *paced(text[start : start + 50], rate=500, packet=5)]
    assert [len(table(path)) for path in record(script, rate=50)[0].saved.paths] == [400, 100]


def test_scraps_between_outages_do_not_stop_training(record, tmp_path):
    for label in ("slow", "fast"):
        text = lines(signal(label, 303))
        record(["".join(text[:300]), Outage("gone"), text[300], Outage("gone"), *text[301:]], label, rate=50)
    found = json.loads(succeeds("inspect", tmp_path / "data", "--json").stdout)
    assert (found["rate"], len(found["channels"])) == (50, 3)


@pytest.mark.parametrize("before", [0, 300])
def test_a_log_that_passes_for_a_table_is_set_aside(before, record, tmp_path):
    text = lines(signal("slow", 600))
    log = [f"calibrating {number % 7}\n" for number in range(before + 40)]
    (track,) = record(["x,y,z\n" * bool(before), *text[:before], *log, *text[before:]], rate=50)
    assert len(track.saved.channels) == 3 and track.saved.samples >= 590
    assert sorted(tmp_path.glob("data/slow/*.csv")) == sorted(track.saved.paths)
    assert len(list(tmp_path.glob("data/slow/*.unused"))) == 1


def test_an_interrupt_keeps_the_whole_lines_however_few(record):
    values = signal("slow", 10)
    (track,) = record(["".join(lines(values)) + "0.1,5.0,-3", KeyboardInterrupt], rate=50)
    assert np.array_equal(table(track.saved.paths[0])[:, 1:].astype(np.float32), values)


@pytest.mark.parametrize("stop", [signals.SIGTERM, signals.SIGKILL])
def test_a_signal_keeps_what_came(stop, tmp_path):
    with Process("record", "-o", tmp_path, "--label", "slow", "--rate", 50) as running:
        running.send("".join(lines(signal("slow", 50))) + "0.1,5.0,-3")
        until(lambda: any(path.stat().st_size for path in tmp_path.glob("slow/*")))
        running.process.send_signal(stop)
        assert running.process.wait(30) == (0 if stop == signals.SIGTERM else -stop)
    assert table(next(tmp_path.glob("slow/*"))).shape == (50, 4)


def test_seconds_count_samples_at_a_stated_rate_and_else_the_clock(record):
    text = lines(signal("slow", 500))
    assert record(["".join(text)], seconds=2, rate=50)[0].saved.samples == 100
    assert record(paced(text, packet=50), seconds=2.5)[0].saved.samples == 150


@pytest.mark.parametrize("by", ["topic", "turns", "long turns"])
def test_sensors_are_not_blended(by, record, tmp_path):
    signals_by_name = {"../a": signal("slow", 200), "..\\a": signal("fast", 200)}
    turn = 100 if by == "long turns" else 1
    script = [] if by == "topic" else ["device,x,y,z\n"]
    for start in range(0, 200, turn):
        for name, values in signals_by_name.items():
            text = "".join(lines(values[start : start + turn], prefix="" if by == "topic" else f"{name},"))
            script.append(Chunk(text.encode(), name if by == "topic" else None))
    tracks = record(script, rate=50)
    assert [track.sensor for track in tracks] == list(signals_by_name)
    for track in tracks:
        saved = np.vstack([table(path)[:, 1:] for path in track.saved.paths])
        assert np.array_equal(saved.astype(np.float32), signals_by_name[track.sensor])
        assert {path.parent for path in track.saved.paths} == {tmp_path / "data" / "slow"}


def test_a_second_sensor_that_shows_late_leaves_no_blended_recording(record, tmp_path):
    text = lines(signal("slow", 1200))
    named = [("b," if number > 100 and number % 2 else "a,") + line for number, line in enumerate(text)]
    with pytest.raises(tsedge.TsedgeError, match="--sensor-column 'where'"):
        record(["where,x,y,z\n", *named], rate=50)
    assert [path.suffix for path in tmp_path.glob("data/slow/*")] == [".unused"]


def test_binary_samples_are_saved_as_wav(tmp_path, random):
    values = random.integers(-(2**15), 2**15, (40_000, 2)).astype("<i2")
    options = ["--pcm", "s16le", "--pcm-channels", 2, "--rate", 8000, "--seconds", 4.5]
    succeeds("record", "-o", tmp_path, "--label", "hum", *options, input=values.tobytes())
    saved, rate = soundfile.read(next(tmp_path.glob("hum/*.wav")))
    assert rate == 8000 and np.array_equal(saved * 2**15, values[:36_000])


def test_no_recording_is_overwritten(tmp_path):
    paths = [Places(tmp_path, "slow", "ann").create(None, ".csv", bytes([number])) for number in range(20)]
    assert [path.read_bytes()[0] for path in paths] == list(range(20))


@pytest.mark.parametrize("option", ["--label", "--group"])
@pytest.mark.parametrize("name", ["", "..", "../up", "/a", "a\\b", ".a", "a.", " a", "a\nb", "NUL", "~a", "é" * 51])
def test_a_name_that_is_no_safe_file_name_is_refused(option, name, tmp_path):
    assert option in fails("record", "-o", tmp_path / "data", "--label", "slow", option, name, input="1,2\n")
    assert not list(tmp_path.iterdir())


def test_names_that_training_would_read_otherwise_are_refused(tmp_path):
    (tmp_path / "walk").mkdir()
    assert "--label 'walk'" in fails("record", "-o", tmp_path, "--label", "Walk")
    assert "test data" in fails("record", "-o", tmp_path, "--label", "test")
    assert "a dot" in fails("record", "-o", tmp_path, "--label", "walk", "--group", "a.b")


def test_input_without_samples_leaves_no_file(tmp_path):
    assert "nothing was recorded" in fails("record", "-o", tmp_path, "--label", "slow", input="")
    assert "--pcm s16le" in fails("record", "-o", tmp_path, "--label", "slow", input=bytes(10_000))
    assert not list(tmp_path.iterdir())


def test_the_view_shows_the_rate_and_the_levels(record, capsys):
    view = LevelView()
    record(["x,y\n", *paced([f"{number % 5},7\n" for number in range(200)], packet=25)], watcher=view.update)
    capsys.readouterr()
    view.leave()
    title, x, y = capsys.readouterr().out.splitlines()[-3:]
    assert title.endswith("200 samples  50 Hz")
    assert (x, y) == (f"  x {'#' * 30} 0 to 4", f"  y #{'.' * 29} 7 to 7")
