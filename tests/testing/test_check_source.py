"""`check_source` passes a sound source, and names each fault that is planted in it."""

import queue
import subprocess
import sys
import threading

import pytest

from tsedge.errors import TsedgeError
from tsedge.runtime.source import Chunk, Outage, Source
from tsedge.testing import check_source


class Sound(Source):
    """Takes messages from a queue. `check` gives each test its own `wire`, and an event that is set at its end."""

    def __init__(self, address):
        super().__init__(address)
        if address != "wire://good":
            self.refuse()

    def refuse(self):
        raise TsedgeError("write the address as wire://good")

    def receive(self, seconds=0.01):
        try:
            return self.wire.get(timeout=seconds)
        except queue.Empty:
            return b""

    def items(self, data):
        return [Chunk(data)]

    def read(self):
        while True:
            yield from self.items(self.receive())


def check(source_class, **options):
    wire, test_is_over = queue.Queue(), threading.Event()
    wired = type("Wired", (source_class,), {"wire": wire, "test_is_over": test_is_over})
    try:
        check_source("wire://good", wire.put, bad_addresses=["wire://bad"], source_class=wired, **options)
    finally:
        test_is_over.set()


def is_samples(data):
    """Whether this is a message of several lines, and not one with which the check waits for the connection."""
    return data.count(b"\n") > 1


class CutsAnywhere(Sound):
    def items(self, data):
        return [Chunk(data[at : at + 1], "a") for at in range(len(data))] + [Chunk()]


class ConnectsLate(Sound):
    def read(self):
        while not self.receive():
            yield Outage("cannot connect")
        yield from super().read()


class RefusesInRead(Sound):
    def refuse(self):
        pass

    def read(self):
        if self.name != "wire://good":
            Sound.refuse(self)
        yield from super().read()


class Finite(Sound):
    live = False

    def read(self):
        while not self.wire.empty():
            yield from self.items(self.wire.get())


@pytest.mark.parametrize("source_class", [Sound, CutsAnywhere, ConnectsLate, RefusesInRead, Finite])
def test_a_sound_source_passes_and_is_closed_each_time_that_it_was_made(source_class):
    made, closed = [], []

    class Counted(source_class):
        def __init__(self, address):
            super().__init__(address)
            made.append(self)

        def close(self):
            closed.append(self)

    check(Counted)
    assert len(made) >= 2 and closed == made


class Truncates(Sound):
    def items(self, data):
        return [Chunk(data[:64])]


class Swaps(Sound):
    def items(self, data):
        return [Chunk(self.receive()), Chunk(data)] if is_samples(data) else [Chunk(data)]


class Repeats(Sound):
    def items(self, data):
        return [Chunk(data)] * (2 if is_samples(data) else 1)


class DropsWhatIsNotAscii(Finite):
    def items(self, data):
        return [Chunk(data.decode("ascii", "ignore").encode())]


class YieldsBytes(Sound):
    def items(self, data):
        return [data]


class YieldsText(Sound):
    def items(self, data):
        return [Chunk(data.decode())]


class ReturnsAList(Finite):
    def read(self):
        return list(super().read())


class TakesSilenceForAnOutage(Sound):
    def items(self, data):
        return [Chunk(data) if data else Outage("timed out")]


class EndsThoughLive(Finite):
    live = True


class PublishesOnlyAscii(Sound):
    def publish(self, sensor, line):
        str(sensor).encode("ascii")


class EventsNeedAName(Sound):
    def publish_event(self, sensor, line):
        return "events/" + sensor


class IsCutOffByAName(Sound):
    cut_off = False

    def publish(self, sensor, line):
        self.cut_off |= sensor == "#"

    def items(self, data):
        return [Outage("the server hung up") if self.cut_off else Chunk(data)]


class ClosesOnlyAfterARead(Sound):
    def read(self):
        self.link = []
        yield from super().read()

    def close(self):
        self.link.clear()


class HasNoName(Sound):
    def __init__(self, address):
        pass


class RefusesWithAnotherError(Sound):
    def refuse(self):
        int("bad")


@pytest.mark.parametrize(
    ("source_class", "said"),
    [
        (Truncates, "whole and in order"),
        (Swaps, "whole and in order"),
        (Repeats, "whole and in order"),
        (DropsWhatIsNotAscii, "whole and in order"),
        (YieldsBytes, "only Chunks of bytes and Outages"),
        (YieldsText, "only Chunks of bytes and Outages"),
        (ReturnsAList, "must be a generator"),
        (TakesSilenceForAnOutage, "yields an Outage.*timed out"),
        (EndsThoughLive, "a live source goes on"),
        (PublishesOnlyAscii, "`publish` must take any sensor name"),
        (EventsNeedAName, "`publish_event` must take any sensor name, such as None"),
        (IsCutOffByAName, "yields an Outage.*hung up"),
        (ClosesOnlyAfterARead, "with or without a `read`"),
        (HasNoName, "must set `name`"),
        (RefusesWithAnotherError, "'wire://bad' must give a TsedgeError, not ValueError"),
    ],
)
def test_a_fault_is_named(source_class, said):
    with pytest.raises(AssertionError, match=said):
        check(source_class)


class BlocksWhileIdle(Sound):
    def read(self):
        yield Chunk()
        while not self.test_is_over.is_set():
            if data := self.receive():
                yield Chunk(data)


class LeavesAThread(Sound):
    def read(self):
        threading.Thread(target=self.test_is_over.wait, name="receiver").start()
        yield from super().read()


class HangsInClose(Sound):
    def close(self):
        self.test_is_over.wait()


class TakesAnyAddress(Sound):
    def refuse(self):
        pass


class NeverEnds(Sound):
    live = False


@pytest.mark.parametrize(
    ("source_class", "said"),
    [
        (BlocksWhileIdle, "must yield an empty Chunk"),
        (LeavesAThread, "'receiver' goes on"),
        (HangsInClose, "`close` does not return"),
        (TakesAnyAddress, "'wire://bad' must give a TsedgeError"),
        (NeverEnds, "must end when its input does"),
    ],
)
def test_a_fault_that_shows_only_by_waiting_is_named(source_class, said):
    with pytest.raises(AssertionError, match=said):
        check(source_class, patience=2)


def test_the_check_needs_no_training_library(tmp_path):
    program = """
import sys
sys.modules.update(dict.fromkeys(["torch", "onnx", "sklearn", "pyarrow", "scipy"]))
from tsedge.testing import check_source
with open(sys.argv[1], "wb", buffering=0) as file:
    check_source(sys.argv[1], file.write)
"""
    subprocess.run([sys.executable, "-c", program, tmp_path / "a.csv"], check=True)
