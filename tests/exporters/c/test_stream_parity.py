"""The exported functions give what Python's stream, decoders and event detector give."""

from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from firmware import STRICT, export_toy, output_of
from helpers import json_lines
from toy_step import CHANNELS, ToyRunner, embedder, toy_card, troubled_signal

from tsedge.runtime.decoders.classes import ClassDecoder
from tsedge.runtime.events import EventDetector
from tsedge.runtime.stream import Stream
from tsedge.signal.clock import MAX_HOLE
from tsedge.storage.card import EventSettings

PUSH_AND_DRAIN, PUSH_ONLY, GAP, RESET, SKIP_TO_32_BITS = range(5)  # as in replay.c
SANITISED = ["gcc", "-fsanitize=address,undefined", "-fno-sanitize-recover=all"]


def build(folder, decoder, compiler=SANITISED):
    """A function from records to the lines that the C prints."""
    export_toy(folder, decoder)
    files = [Path(__file__).with_name("replay.c"), folder / "model.c"]
    output_of(*compiler, "-std=c99", *STRICT, "-I", folder, *files, "-o", folder / "replay")
    return lambda records: json_lines(output_of(folder / "replay", input=np.float32(records).tobytes()).decode())


def in_python(decoder, records):
    card = decoder.card
    stream = Stream(decoder, ToyRunner(card))
    detector = EventDetector(decoder.labels, card.events, card.hop, card.window)
    lines = []
    for command, *sample in records:
        if command == GAP:
            stream.gap()
        elif command == RESET:
            stream.reset()
            stream.overflows = 0
        else:
            for decision in stream.push([sample]):
                line = shared_fields("decision", decision) | {"fresh": decision.fresh, "pushed": stream.count}
                if decoder.embedding_width:
                    line["embedding_0"] = pytest.approx(decision.embedding[0], abs=1e-6)
                lines.append(line | {"out": pytest.approx(decision.probabilities.tolist(), abs=1e-6)})
                lines += map(event_line, detector.push([decision]))
    return [*lines, *map(event_line, detector.close())], stream


def shared_fields(kind, result):
    label = result.label or ("fault" if result.fault else "unknown")
    return {"kind": kind, "label": label, "index": result.index, "fault": result.fault}


def event_line(event):
    confidence = pytest.approx(event.confidence, abs=1e-5)
    return shared_fields(event.kind, event) | {"detected": event.detected, "confidence": confidence}


def records_of(signal, command=PUSH_AND_DRAIN):
    return np.insert(signal, 0, command, axis=1)


SMOOTH = EventSettings(smoothing=4.0, enter=0.6, leave=0.4, min_duration=5.0)
OVERLAPPING = EventSettings(smoothing=2.0, enter=0.35, leave=0.1, background="b")
CASES = {
    "lead-in": (ClassDecoder(toy_card(window=12, hop=5, events=SMOOTH)), SANITISED),
    "hop of one": (ClassDecoder(toy_card(window=6, hop=1, events=OVERLAPPING)), SANITISED),
    "hop beyond the window": (ClassDecoder(toy_card(window=4, hop=7, faults=())), SANITISED),
    "hop of a hole": (embedder(window=8, hop=MAX_HOLE, events=OVERLAPPING), SANITISED),
    "fast math": (embedder(window=7, hop=2, events=SMOOTH), ["gcc", "-O2", "-ffast-math"]),
    "fast math in clang": (embedder(window=7, hop=3, events=SMOOTH), ["clang", "-O2", "-ffast-math"]),
}


@pytest.mark.parametrize("case", CASES)
def test_decisions_and_events_are_those_of_python(case, tmp_path):
    decoder, compiler = CASES[case]
    replay = build(tmp_path, decoder, compiler)
    seen = Counter()
    for seed in range(3):
        random = np.random.default_rng(seed)
        records = records_of(troubled_signal(random, decoder.card))
        if seed:
            records[random.integers(len(records), size=6), 0] = [GAP, RESET] * 3
        wanted, stream = in_python(decoder, records)
        *lines, counts = replay(records)
        assert lines == wanted
        assert (counts["overflows"], counts["dropped"]) == (stream.overflows, 0)
        if not seed:
            assert counts["gaps"] == stream.conditioner.gaps > 0
        seen.update([(line["kind"], line["label"]) for line in lines], overflows=stream.overflows)

    labels = ["a", "c", *["fault"] * bool(decoder.card.faults), *["unknown"] * bool(decoder.embedding_width)]
    assert all(seen[kind, label] for kind in ("decision", "start", "end") for label in labels) and seen["overflows"]


@pytest.fixture(scope="module")
def every_sample(tmp_path_factory):
    """A model that decides at every sample, whose events begin at 0.7."""
    decoder = ClassDecoder(toy_card(window=2, hop=1, faults=(), events=EventSettings(enter=0.7, leave=0.7)))
    return decoder, build(tmp_path_factory.mktemp("every_sample"), decoder)


def without_timing(lines):
    return [{key: value for key, value in line.items() if key != "pushed"} for line in lines]


def test_a_firmware_that_only_pushes_gets_every_decision_a_little_late(every_sample, random):
    decoder, replay = every_sample
    signal = np.concatenate([troubled_signal(random, decoder.card), np.full((MAX_HOLE, CHANNELS), np.nan)])
    *lines, _ = replay(records_of(signal, PUSH_ONLY))
    assert without_timing(lines) == without_timing(in_python(decoder, records_of(signal))[0])
    assert max(line["pushed"] - line["index"] for line in lines if line["kind"] == "decision") == MAX_HOLE


def test_decisions_that_a_gap_cuts_off_are_counted(every_sample):
    _, replay = every_sample
    records = records_of(np.ones((8, CHANNELS)), PUSH_ONLY)
    records[3:6, 1] = np.nan
    records[7, 0] = GAP
    *lines, counts = replay(records)
    assert ([line["index"] for line in lines], counts["dropped"]) == ([2, 3, 4], 3)


def test_the_index_goes_past_32_bits(every_sample, random):
    decoder, replay = every_sample
    records = records_of(troubled_signal(random, decoder.card))
    *lines, _ = replay([[SKIP_TO_32_BITS, 50, 0, 0], *records])
    wanted, _ = in_python(decoder, records)
    for line in wanted:
        line.update({key: line[key] + 2**32 - 50 for key in ("index", "pushed", "detected") if key in line})
    assert lines == wanted


def test_a_probability_at_the_threshold_counts_as_in_python(every_sample):
    decoder, replay = every_sample
    records = records_of(np.array([[7.0, 2, 1]] * 4))  # 0.7 in float32 is a little less than 0.7
    *lines, _ = replay(records)
    assert lines == in_python(decoder, records)[0] and len(lines) == 3


def test_the_largest_value_that_is_not_missing_is_that_of_python(every_sample):
    decoder, replay = every_sample
    limit = np.float32(1e15)
    records = records_of(np.array([[1, 1, 1], [np.nextafter(limit, 0), 1, 1], [1, limit, 1], [1, 1, 1]], np.float32))
    *lines, _ = replay(records)
    assert lines == in_python(decoder, records)[0]
    assert [line["pushed"] for line in lines if line["kind"] == "decision"] == [2, 4, 4]
