"""The hand-over from a source's receiving thread."""

from types import SimpleNamespace

from tsedge.runtime.source import Chunk, Source
from tsedge_plugins.sources import inbox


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
