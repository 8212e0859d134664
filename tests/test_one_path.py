"""`predict`, `stream`, `evaluate`, the Python API and the scores in training agree, however rows are chunked."""

from dataclasses import dataclass

import numpy as np
import pandas
import pytest
from helpers import json_lines, signal, succeeds, write, write_csv

import tsedge
from tsedge.live.service import Service
from tsedge.read_options import ReadOptions
from tsedge.runtime.source import Chunk, Source

CLOCKS = ["none", "steady", "rounded", "jitter", "packets", "coarse", "backlog", "faster", "slower", "change"]


@pytest.fixture(scope="module")
def embedder(recordings, tmp_path_factory):
    """A model that rejects unknown input."""
    folder = tmp_path_factory.mktemp("embedder") / "run"
    tsedge.export(tsedge.train(recordings, folder, model="edge-embedder", window=32, hop=4, settings={"kernels": 24}))
    return folder


@dataclass
class Device:
    values: np.ndarray
    seconds: np.ndarray | None
    label: str


def stamps(clock, count, random):
    rate = {"faster": 170, "slower": 30, "rounded": 48}.get(clock, 50)
    true = np.arange(count) / rate
    if clock == "change":
        true = np.cumsum(np.where(np.arange(count) < random.integers(100, count), 1 / 50, 1 / random.choice([25, 80])))
    return {
        "jitter": np.sort(true + random.exponential(0.02, count)),
        "packets": true[np.arange(count) // 10 * 10],
        "coarse": true // 0.25 * 0.25,
        "backlog": np.maximum(true, 1.5 + np.arange(count) * 0.001),
    }.get(clock, true).round(3), rate


def device(clock, random):
    """Known and unknown movement, with lost, missing, swapped and repeated samples, and pauses."""
    count, label = int(random.integers(400, 700)), random.choice(["slow", "fast"])
    seconds, rate = stamps(clock, count, random)
    values = signal(label, count, int(random.integers(100)), rate)
    values[count // 2 : count // 2 + 80] = signal("other", 80, rate=rate)
    rows = np.arange(count)
    for at in random.integers(count - 20, size=random.integers(4)):
        values[at : at + random.integers(1, 8), random.integers(3)] = np.nan
    if clock == "none":
        return Device(values, None, label)
    for at in random.integers(count, size=random.integers(3)):
        seconds[at:] += random.choice([7, -7, 0.06])
    for at in random.integers(count - 60, size=random.integers(8)):
        size, kind = random.choice([1, 1, 3, 10]), random.integers(3)
        first, second = rows[at : at + size], rows[at + size : at + 2 * size]
        changed = [[second], [second, first], [first, second, first]][kind]
        rows = np.concatenate([rows[:at], *changed, rows[at + 2 * size :]])
    return Device(values[rows], seconds[rows].round(3), label)


def table(devices, random):
    """The devices' rows in turns, as CSV."""
    lines = {
        name: [
            ",".join([*([] if one.seconds is None else [str(one.seconds[at])]), name, *map(str, row), one.label])
            for at, row in enumerate(one.values)
        ]
        for name, one in devices.items()
    }
    rows, turn = ["device,x,y,z,label" if devices["A"].seconds is None else "time_s,device,x,y,z,label"], 1
    while any(lines.values()):
        for own in lines.values():
            turn = random.choice([1, 20]) if random.random() < 0.1 else turn
            rows += own[:turn]
            del own[:turn]
    return "".join(f"{row}\n" for row in rows)


def in_chunks(model, text, cuts):
    class Script(Source):
        live = False

        def read(self):
            for start, stop in zip([0, *cuts], [*cuts, None], strict=True):
                yield Chunk(text[start:stop].encode())

    found = {}
    reading = ReadOptions(group="device")
    Service(model, Script("script"), lambda name, new, _: found.setdefault(name, []).extend(new), reading).run()
    return found


def assert_same(decisions, wanted):
    assert [(one.index, one.time, one.label) for one in decisions] == [
        (one["index"], one.get("time"), one["label"]) for one in wanted
    ]
    np.testing.assert_allclose(
        [one.probabilities for one in decisions], [list(one["probabilities"].values()) for one in wanted], atol=1e-4
    )


@pytest.mark.parametrize("seed", range(3 * len(CLOCKS)))
def test_every_way_in_gives_the_same_decisions(seed, embedder, tmp_path):
    random, file = np.random.default_rng(seed), embedder / "model.stream.onnx"
    devices = {name: device(CLOCKS[seed % len(CLOCKS)], random) for name in "ABC"[: random.integers(1, 4)]}
    text, model = table(devices, random), tsedge.load(file)
    path = write(tmp_path / "new.csv", text)

    predicted = json_lines(succeeds("predict", file, path, "--group", "device").stdout)
    streamed = json_lines(succeeds("stream", file, path, "--group", "device").stdout)
    line_ends = [at + 1 for at, char in enumerate(text) if char == "\n"]
    chunked = [in_chunks(model, text, cuts) for cuts in (line_ends, np.sort(random.integers(len(text), size=30)))]
    right = 0
    for name, one in devices.items():
        wanted = [line for line in predicted if len(devices) == 1 or line["recording"].endswith(f"({name})")]
        assert len(wanted) > 5
        assert [{**line, "sensor": name, "recording": ""} for line in wanted] == [
            {**line, "recording": ""} for line in streamed if line["sensor"] == name
        ]
        for found in chunked:
            assert_same(found[name], wanted)
        stream, decisions = model.stream(), []
        for rows in np.array_split(np.arange(len(one.values)), random.choice([1, 37, len(one.values)])):
            decisions += stream.push(one.values[rows], None if one.seconds is None else one.seconds[rows])
        assert_same(decisions + stream.gap(), wanted)
        right += sum(line["label"] == one.label for line in wanted)
    assert any(line["label"] is None for line in predicted)

    for trained in (file, embedder):
        scores = tsedge.evaluate(trained, path, group="device")
        assert (scores.windows, scores.accuracy) == (len(predicted), pytest.approx(right / len(predicted)))


@pytest.mark.parametrize("clock", ["jitter", "change"])
def test_the_scores_of_training_are_those_of_evaluate(clock, recordings, tmp_path):
    random = np.random.default_rng(0)
    devices = {name: device(clock, random) for name in "AB"}
    known = {f"{label}{at}": signal(label, 200, at) for label in ("slow", "fast") for at in range(3)}
    known = {name: Device(values, np.arange(200) / 50, name[:-1]) for name, values in known.items()}
    test = write(tmp_path / "test.csv", table(devices, random))
    train = write(tmp_path / "train.csv", table({"A": known.pop("slow0"), **known}, random))
    options = {"model": "edge-embedder", "window": 32, "hop": 4, "settings": {"kernels": 24}, "group": "device"}
    run = tsedge.train(train, test=test, **options)
    scores = tsedge.evaluate(run, test)
    assert scores.unknown > 0
    assert (run.record.test.accuracy, run.record.test.confusion) == (scores.accuracy, scores.confusion)


def test_devices_in_turn_get_a_stream_each_from_the_group_of_training(recordings, tmp_path):
    random = np.random.default_rng(0)
    labels = {"A": "slow", "B": "fast", "C": "slow", "D": "fast"}
    devices = {
        name: Device(signal(label, 200, ord(name)), np.arange(200) / 50, label) for name, label in labels.items()
    }
    path = write(tmp_path / "a.csv", table(devices, random))
    tsedge.export(tsedge.train(path, tmp_path / "run", group="device", window=32, settings={"kernels": 24}))
    model = tmp_path / "run/model.onnx"
    assert {(one["sensor"], one["label"]) for one in json_lines(succeeds("stream", model, path).stdout)} == set(
        labels.items()
    )
    events = json_lines(succeeds("stream", model, path, "--events").stdout)
    assert sorted((one["sensor"], one["label"]) for one in events) == sorted(2 * list(labels.items()))
    with pytest.raises(tsedge.TsedgeError, match="several groups in column 'device'"):
        tsedge.load(model).stream().push(pandas.read_csv(path))
    alone = write_csv(tmp_path / "b.csv", signal("fast", 50))
    assert {one["label"] for one in json_lines(succeeds("stream", model, alone).stdout)} == {"fast"}


def test_a_group_without_times_starts_anew_after_a_long_stretch(model_file, tmp_path):
    rows = [f"{name},{x},{y},{z}\n" for at, name in enumerate("ABA") for x, y, z in signal("slow", 70, at)]
    path = write(tmp_path / "a.csv", "who,x,y,z\n" + "".join(rows))
    for verb in ("predict", "stream"):
        found = json_lines(succeeds(verb, model_file, path, "--group", "who").stdout)
        assert [one["index"] for one in found] == 3 * list(range(32, 71, 4))
