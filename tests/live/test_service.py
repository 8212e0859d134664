"""The live service: outages, silence, the limit on sensors, and what it publishes."""

import json
import os
import signal as signals
import subprocess
import sys
import time
from types import SimpleNamespace

import pytest
from helpers import TSEDGE, add_plugin, csv_text, signal, write

import tsedge
from tsedge.live.service import Service
from tsedge.read_options import ReadOptions
from tsedge.runtime.source import Chunk, Outage, Source


def rows(label, count):
    return csv_text(signal(label, count), rate=0, header="")


RECORDER = """
from tsedge.runtime.source import Chunk, Source

class Recorder(Source):
    def read(self):
        for sensor in "ab":
            yield Chunk(open(self.name.partition("://")[2], "rb").read(), sensor)
        while True:
            yield Chunk()

    def publish(self, sensor, line):
        click.echo(f"published {sensor} {line}", err=True)

@tsedge.hookimpl
def tsedge_sources():
    return [tsedge.SourceSpec("recorder", "", Recorder)]
"""


def test_a_plugins_publish_gets_every_end_also_when_ctrl_c_has_closed_the_pipe(model_file, tmp_path):
    add_plugin(tmp_path, "recorder", RECORDER)
    path = os.pathsep.join([str(tmp_path), *sys.path])
    arguments = [
        *TSEDGE,
        "stream",
        model_file,
        f"recorder://{write(tmp_path / 'a.csv', rows('slow', 100))}",
        "--events",
    ]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(arguments, env=os.environ | {"PYTHONPATH": path}, text=True, **pipes) as process:
        assert all('"start"' in process.stdout.readline() for _ in "ab")
        process.stdout.close()
        time.sleep(0.2)
        process.send_signal(signals.SIGINT)
        said = [line.split(" ", 2) for line in process.stderr if line.startswith("published")]
    assert process.returncode == 0
    published = [(sensor, json.loads(line)["event"]) for _, sensor, line in said]
    assert published == [("a", "start"), ("b", "start"), ("a", "end"), ("b", "end")]


@pytest.mark.parametrize("size", [1, 7])
def test_an_outage_resets_the_stream_and_closes_its_event(model_file, size):
    class Script(Source):
        def read(self):
            for label in ("slow", "fast"):
                data = rows(label, 50).encode()
                yield from (Chunk(data[at : at + size]) for at in range(0, len(data), size))
                yield Outage("dropped")

    found = []
    Service(tsedge.load(model_file), Script("script"), lambda _, __, events: found.extend(events), events=True).run()
    assert [(one.kind, one.label, one.index) for one in found] == [
        ("start", "slow", 32),
        ("end", "slow", 48),
        ("start", "fast", 82),
        ("end", "fast", 98),
    ]
    assert all(one.time[:2] == "20" for one in found)


def test_a_sensor_that_falls_silent_is_named_once_and_all_problems_share_one_sum(model_file, monkeypatch, caplog):
    clock = SimpleNamespace(now=0.0)
    monkeypatch.setattr("tsedge.live.service.time", SimpleNamespace(monotonic=lambda: clock.now))

    class Script(Source):
        def read(self):
            yield Chunk(rows("slow", 50).encode(), "quiet")
            for _ in range(20):
                clock.now += 1
                yield Chunk(rows("fast", 50).encode(), "busy")

        def close(self):
            self.problems.add("unpublished results", "a result is not published")

    Service(tsedge.load(model_file), Script("script"), lambda *_: None).run()
    assert [line for line in caplog.messages if "no sample" in line or "in all" in line] == [
        "quiet has sent no sample for 5 s; its next decision needs a full window",
        "problems in all (silences: 1, unpublished results: 1)",
    ]


@pytest.mark.parametrize("by", ["topic", "group"])
def test_a_new_sensor_gets_a_place_only_from_one_that_has_long_been_silent(by, model_file, monkeypatch, caplog):
    clock = SimpleNamespace(now=0.0)
    monkeypatch.setattr("tsedge.live.service.time", SimpleNamespace(monotonic=lambda: clock.now))

    def chunk(name):
        lines = rows("slow", 100).splitlines()
        if by == "topic":
            return Chunk("".join(f"{line}\n" for line in lines).encode(), name)
        return Chunk("".join(f"{name},{line}\n" for line in lines).encode())

    class Script(Source):
        def read(self):
            yield Chunk(b"id,x,y,z\n" if by == "group" else b"")
            for second, name in [(0, "a"), (1, "b"), (30, "early"), (40, "b"), (61, "late"), (62, "a")]:
                clock.now = second
                yield chunk(name)

    served = []
    reading = ReadOptions(group="id" if by == "group" else None)
    Service(
        tsedge.load(model_file), Script("script"), lambda name, *_: served.append(name), reading, max_sensors=2
    ).run()
    assert list(dict.fromkeys(served)) == ["a", "b", "late"] and served[-1] == "late"
    assert [line.split()[0] for line in caplog.messages if "--max-sensors is 2" in line] == ["early", "a"]
