"""deploy/arduino, on the host."""

import json
import re
import shutil
from pathlib import Path

import numpy as np
from firmware import STRICT, export_toy, output_of
from helpers import ROOT, json_lines, succeeds, write
from toy_step import ToyRunner, toy_card

from tsedge.runtime.decoders.classes import ClassDecoder
from tsedge.runtime.stream import Stream

SAMPLES_BEFORE_THE_STALL = 100  # of pretend_arduino.cpp
MISSED = 2


def serial_output(folder, samples, decoder=None):
    shutil.copy(ROOT / "deploy/arduino/log_and_classify/log_and_classify.ino", folder)
    files = [Path(__file__).with_name("pretend_arduino.cpp")]
    if decoder:
        export_toy(folder, decoder)
        output_of("gcc", "-c", folder / "model.c", "-o", folder / "model.o")
        files.append(folder / "model.o")
    output_of("g++", "-std=gnu++11", *STRICT, "-I", folder, *files, "-o", folder / "sketch")
    return output_of(folder / "sketch", input=" ".join(map(str, samples.ravel())).encode()).decode()


def test_without_a_model_it_logs_what_tsedge_reads(tmp_path, random):
    log = serial_output(tmp_path, random.integers(1024, size=(200, 3)))
    lines = log.splitlines(keepends=True)
    write(tmp_path / "data/idle/1.txt", "".join(lines[:50]))
    write(tmp_path / "data/wave/1.txt", "".join(lines[50:])[len("time_ms:42") :])  # a recording may begin in a line
    found = json.loads(succeeds("inspect", tmp_path / "data", "--json").stdout)
    assert (found["channels"], found["rate"], found["samples"]) == (["x", "y", "z"], 50, 199 + MISSED)


def test_with_a_model_it_classifies_and_its_log_still_streams(tmp_path, random, model_file):
    decoder = ClassDecoder(toy_card(sample_rate=50.0))
    samples = random.integers(1, 30, size=(200, 3))
    samples[:120, 0] += 500
    samples[120:, 2] += 500
    log = serial_output(tmp_path, samples, decoder)

    with_hole = np.insert(samples.astype(float), [SAMPLES_BEFORE_THE_STALL] * MISSED, np.nan, axis=0)
    decisions = Stream(decoder, ToyRunner(decoder.card)).push(with_hole)
    assert re.findall(r"# decision: (\w+)", log) == [decision.label for decision in decisions]
    assert re.findall(r"# (start|end): (\w+)", log) == [("start", "a"), ("end", "a"), ("start", "c")]

    streamed = succeeds("stream", model_file, "-", input=log)
    assert json_lines(streamed.stdout)[-1]["index"] >= 196 and "bad line" not in streamed.stderr
