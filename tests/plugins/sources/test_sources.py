"""Serial input on a pseudo-terminal, and what all live sources share."""

import json
import os
import pty
import signal as signals
import subprocess
import sys
import termios
import time
import tty
from contextlib import closing, contextmanager
from pathlib import Path
from types import SimpleNamespace

import pytest
import serial
from helpers import TSEDGE, Process, add_plugin, csv_text, fails, signal, until, write

import tsedge
from tsedge.live.service import Service
from tsedge.runtime.source import Chunk, Outage, Source
from tsedge_plugins.sources import inbox
from tsedge_plugins.sources.serial_port import STALL_SECONDS, SerialSource


def rows(label, count):
    return csv_text(signal(label, count), rate=0, header="")


@contextmanager
def plugged_in(link, running):
    """A device at `link`, from the moment that the process has opened it."""
    ours, theirs = pty.openpty()
    tty.setraw(theirs)
    link.symlink_to(name := os.ttyname(theirs))
    opened = Path(f"/proc/{running.process.pid}/fd")
    until(lambda: name in map(os.path.realpath, opened.iterdir()))
    time.sleep(0.5)
    try:
        yield lambda text: os.write(ours, text)
    finally:
        link.unlink()
        os.close(ours)
        os.close(theirs)


def test_serial_survives_boot_noise_and_an_unplugged_port(model_file, tmp_path):
    link = tmp_path / "ttyUSB0"
    with Process("stream", model_file, f"serial://{link}?baud=9600") as running:
        running.says("trying again")
        with plugged_in(link, running) as send:
            send(b"\xff\x00ets Jun  8 2016 00:22:57\r\nrst:0x1 (POWERON_RESET),boot:0x13\r\n")
            text = rows("slow", 38).replace("\n", "\r\n").encode()
            send(text[:101])
            send(text[101:] + b"0.1,5.0,-3")  # its end never comes
            assert [(one["index"], one["label"]) for one in running.results(2)] == [(32, "slow"), (36, "slow")]
        with plugged_in(link, running) as send:
            send(b"booting\n" + rows("fast", 32).encode())
            assert [(one["index"], one["label"]) for one in running.results()] == [(70, "fast")]
            running.process.terminate()
            assert running.process.wait(30) == 0
            assert "outages" in running.says("in all")


def test_a_port_that_never_appears_is_an_error(model_file, tmp_path):
    assert "no such port" in fails("stream", model_file, f"serial://{tmp_path}/absent", "--timeout", "0.3")
    assert "unknown source option 'bad'" in fails("stream", model_file, "serial://x?bad=1")
    assert "unknown source 'udp'" in fails("stream", model_file, "udp://x")


def test_a_port_that_is_unplugged_while_it_opens_is_tried_again(monkeypatch):
    def vanish(*_, **__):
        raise termios.error(5, "Input/output error")

    monkeypatch.setattr(serial, "Serial", vanish)
    with closing(SerialSource("serial://port")) as source:
        outages = (item.reason for item in source.read() if isinstance(item, Outage))
        assert [next(outages), next(outages)] == ["port: Input/output error; trying again"] * 2


@pytest.mark.parametrize("baud", ["4000000000", "0", "-1", "fast", "9" * 5000], ids=lambda baud: baud[:10])
def test_an_impossible_baud_rate_is_refused(baud, model_file, tmp_path):
    assert "?baud=115200" in fails("stream", model_file, f"serial://{tmp_path}/port?baud={baud}")


def test_a_port_that_fills_up_while_tsedge_is_held_up_breaks_the_stream(model_file, tmp_path):
    link = tmp_path / "ttyUSB0"
    with Process("stream", model_file, f"serial://{link}") as running, plugged_in(link, running) as send:
        send(rows("slow", 32).encode())
        assert running.results()[0]["index"] == 32
        running.process.send_signal(signals.SIGSTOP)
        os.waitpid(running.process.pid, os.WUNTRACED)  # until it has stopped, it would still empty the port
        send(rows("slow", 400).encode()[:5000])
        time.sleep(2 * STALL_SECONDS)
        running.process.send_signal(signals.SIGCONT)
        running.says("the port filled up")
        send(b"7,5.0,-3.0\n" + rows("fast", 32).encode())  # the rest of a line, which would pass for a sample
        assert [(one["index"], one["label"]) for one in running.results()] == [(64, "fast")]


def test_a_port_is_emptied_while_the_model_is_busy():
    ours, theirs = pty.openpty()
    tty.setraw(theirs)
    text = rows("slow", 10_000).encode()  # far more than a terminal holds
    with closing(SerialSource(f"serial://{os.ttyname(theirs)}")) as source, os.fdopen(ours, "wb") as device:
        items = source.read()
        next(items)
        device.write(text)
        device.flush()
        received = b""
        while len(received) < len(text):
            received += next(items).data
    os.close(theirs)
    assert received == text


def test_a_full_inbox_drops_and_says_so(monkeypatch):
    monkeypatch.setattr(inbox, "MAX_BYTES", 1000)
    waiting = inbox.Inbox(Source("port"))
    kept = [waiting.put(Chunk(b"%d,2,3\n" % number)) for number in range(7)]
    assert kept == [True] * 4 + [False] + [True] * 2
    items = waiting.read()
    assert "dropped 30 bytes" in next(items).reason
    assert next(items) == Chunk(b"5,2,3\n6,2,3\n")


def test_samples_that_wait_long_are_reported(monkeypatch, caplog):
    now = [100.0]
    monkeypatch.setattr(inbox, "time", SimpleNamespace(monotonic=lambda: now[0]))
    waiting = inbox.Inbox(Source("port"))
    for delay, reports in [(1, 0), (7, 1)]:
        waiting.put(Chunk(b"1,2,3\n"))
        now[0] += delay
        assert next(waiting.read()).data and len(caplog.records) == reports
    assert "7 s behind" in caplog.text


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


def test_a_port_that_is_missing_or_taken_is_explained(tmp_path):
    def reason(port):
        with closing(SerialSource(f"serial://{port}")) as source:
            return next(item.reason for item in source.read() if isinstance(item, Outage))

    assert "there is no such port" in reason(tmp_path / "ttyUSB0")
    ours, theirs = pty.openpty()
    with os.fdopen(ours), os.fdopen(theirs), serial.Serial(os.ttyname(theirs), exclusive=True):
        assert "another program has the port open" in reason(os.ttyname(theirs))
