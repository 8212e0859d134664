"""Serial input on a pseudo-terminal."""

import os
import pty
import signal as signals
import termios
import time
import tty
from contextlib import closing, contextmanager
from itertools import pairwise
from pathlib import Path

import numpy as np
import pytest
import serial
from helpers import Process, csv_text, fails, signal, until

from tsedge.live.pcm import PcmFormat
from tsedge.runtime.source import Chunk, Outage
from tsedge.testing import check_source
from tsedge_plugins.sources import serial_port
from tsedge_plugins.sources.serial_port import PORT_BUFFER_BYTES, STALL_SECONDS, SerialSource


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


class Port:
    """Has these bytes waiting, one entry for each look, and then closes its source."""

    def __init__(self, source, arrivals):
        self.source = source
        self.arrivals = list(arrivals)

    @property
    def in_waiting(self):
        return len(self.arrivals[0]) if self.arrivals else 0

    def read(self, size):
        if not self.arrivals:
            self.source.close()
            return b""
        data = self.arrivals.pop(0)
        if data[size:]:
            self.arrivals.insert(0, data[size:])
        return data[:size]


def received(pcm_format, arrivals):
    source = SerialSource("serial://port")
    source.expect_binary(pcm_format.find_start)
    source._receive(Port(source, arrivals), time.monotonic())
    return next(source._inbox.read()).data


def test_binary_samples_that_are_joined_in_the_middle_start_at_a_whole_one():
    tone = (9000 * np.sin(np.arange(1200) / 9)).astype("<i2").tobytes()
    one_channel = received(PcmFormat("s16le", 1), [tone[1:1000], tone[1000:]])
    assert len(one_channel) > 1400 and len(one_channel) % 2 == 0 and tone.endswith(one_channel)

    pause = [b""] * 10
    assert received(PcmFormat("s16le", 3), [tone[2:1200], *pause, tone[1200:]]) == tone[1200:]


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


def test_a_port_that_is_missing_or_taken_is_explained(tmp_path):
    def reason(port):
        with closing(SerialSource(f"serial://{port}")) as source:
            return next(item.reason for item in source.read() if isinstance(item, Outage))

    assert "there is no such port" in reason(tmp_path / "ttyUSB0")
    ours, theirs = pty.openpty()
    with os.fdopen(ours), os.fdopen(theirs), serial.Serial(os.ttyname(theirs), exclusive=True):
        assert "another program has the port open" in reason(os.ttyname(theirs))


def test_the_serial_source_passes_the_conformance_check():
    ours, theirs = pty.openpty()
    tty.setraw(theirs)
    address = f"serial://{os.ttyname(theirs)}"
    with os.fdopen(ours, "wb", buffering=0) as device, os.fdopen(theirs):
        check_source(address, device.write, bad_addresses=["serial://", f"{address}?baud=0", f"{address}?bad=1"])


class StallingPort:
    """A port and a clock in one. Before their call number `stall_at`, the process stands still and the port fills."""

    READS = 12  # after which the device is unplugged

    def __init__(self, stall_at, bytes_in_stall):
        self.calls, self.reads, self.lines, self.now = 0, 0, 0, 0.0
        self.stall_at, self.bytes_in_stall = stall_at, bytes_in_stall
        self.is_open, self.buffer = False, b""

    def arrive(self, lines):
        data = b"".join(b"%07d\n" % number for number in range(self.lines, self.lines + lines))
        self.lines += lines
        self.buffer = (self.buffer + data)[:PORT_BUFFER_BYTES]

    def call(self):
        self.calls += self.is_open
        if self.is_open and self.calls == self.stall_at:
            self.now += 2 * STALL_SECONDS
            self.arrive(self.bytes_in_stall // 8)

    def monotonic(self):
        self.call()
        return self.now

    def sleep(self, seconds):
        self.call()
        self.now += seconds
        self.arrive(3)

    @property
    def in_waiting(self):
        self.call()
        return len(self.buffer)

    def read(self, size):
        self.call()
        self.reads += 1
        if self.reads > self.READS:
            raise OSError("unplugged")
        self.arrive(0 if self.buffer else 1)
        data, self.buffer = self.buffer[:size], self.buffer[size:]
        return data

    def reset_input_buffer(self):
        self.buffer = b""

    def __enter__(self):
        self.is_open = True
        return self

    def __exit__(self, *_):
        self.is_open = False


@pytest.mark.parametrize("stall_at", range(1, 16))
@pytest.mark.parametrize("bytes_in_stall", [800, 2 * PORT_BUFFER_BYTES])
def test_an_overflow_is_seen_wherever_the_process_is_held_up(stall_at, bytes_in_stall, monkeypatch):
    port = StallingPort(stall_at, bytes_in_stall)
    monkeypatch.setattr(serial_port, "time", port)
    monkeypatch.setattr(serial, "Serial", lambda *_, **__: port)
    unbroken = [b""]
    with closing(SerialSource("serial://port")) as source:
        for item in source.read():
            if isinstance(item, Chunk):
                unbroken[-1] += item.data
            elif "the port filled up" in item.reason:
                unbroken.append(b"")
            else:
                break
    assert len(unbroken) == (2 if bytes_in_stall > PORT_BUFFER_BYTES else 1) and unbroken[-1]
    for data in unbroken:
        numbers = [int(line) for line in data.split(b"\n")[:-1]]
        assert all(later == earlier + 1 for earlier, later in pairwise(numbers))
