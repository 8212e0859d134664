"""deploy/bare-metal, under QEMU."""

import re
import shutil
import subprocess
from dataclasses import replace

import numpy as np
import pytest
from firmware import export_toy
from helpers import ROOT, needs, signal, write, write_csv
from onnx_networks import small_cnn
from toy_step import ToyRunner, embedder, toy_card, toy_step, troubled_signal

import tsedge
from tsedge.runtime.decoders.classes import ClassDecoder
from tsedge.runtime.events import EventDetector
from tsedge.runtime.stream import Stream

ARM_PROGRAMS = ["arm-none-eabi-gcc", "qemu-system-arm"]
PROGRAMS = {
    "cortex-m4": ARM_PROGRAMS,
    "cortex-m3": ARM_PROGRAMS,
    "riscv32": ["riscv64-unknown-elf-gcc", "qemu-system-riscv32"],
}


def make(goal, folder, recording, chip="cortex-m4", name="model"):
    for program in ["make", *PROGRAMS[chip]]:
        needs(shutil.which(program), program)
    variables = [f"MODEL={folder}", f"RECORDING={recording}", f"CHIP={chip}", f"NAME={name}", "CFLAGS=-Werror"]
    arguments = ["make", "--no-print-directory", "-f", ROOT / "deploy/bare-metal/Makefile", goal, *variables]
    return subprocess.run(arguments, capture_output=True, text=True, timeout=120)


def rows(samples):
    return "".join(",".join("" if np.isnan(value) else str(value) for value in row) + "\r\n" for row in samples)


def fields(kind, result, numbers):
    label = result.label or ("fault" if result.fault else "unknown")
    close = [pytest.approx(float(number), abs=1e-4) for number in numbers]
    return [kind, result.index, label, *close, *filter(None, [result.fault])]


def printed_by_python(stream, detector, samples):
    lines = []
    for decision in [*stream.push(samples), None]:
        if decision:
            lines.append(fields("decision", decision, decision.probabilities))
        events = detector.push([decision]) if decision else detector.close()
        lines += [fields(event.kind, event, [event.detected, event.confidence]) for event in events]
    if stream.overflows:
        question = "are the units those of the training data?"
        lines.append([f"# the model overflowed on {stream.overflows} windows; {question}"])
    return lines


def parsed(printed):
    lines = [line.split("\t") for line in printed.splitlines()]
    return [[float(field) if field[0].isdigit() else field for field in line] for line in lines]


@pytest.mark.parametrize("chip", PROGRAMS)
def test_the_example_prints_the_decisions_and_events_of_python(chip, tmp_path, random):
    decoder = embedder(window=9, hop=3, channels=("x", "y", "z"))
    card = decoder.card
    samples = troubled_signal(random, card)
    folder = tmp_path / "someone's model"
    export_toy(folder, decoder, name="Wrist_2")
    reordered = np.column_stack([np.arange(len(samples)), samples[:, ::-1]])
    recording = write(tmp_path / "a, b.csv", '\ufeff# a comment\ntime, "Z",y,x\n' + rows(reordered).rstrip())

    result = make("run", folder, recording, chip, name="Wrist_2")
    assert result.returncode == 0, result.stderr
    detector = EventDetector(decoder.labels, card.events, card.hop, card.window)
    wanted = printed_by_python(Stream(decoder, ToyRunner(card)), detector, samples)
    assert parsed(result.stdout) == wanted
    assert {"a", "b", "c", "unknown", "fault"} == {line[2] for line in wanted if line[0] == "start"}


def test_a_trained_model_decides_on_a_cortex_m4_as_in_python(run_folder, model_file, tmp_path):
    samples = np.concatenate([signal(label, 80, seed=9) for label in ("slow", "fast", "still", "slow")])
    samples[62:65, 0] = np.nan
    samples[150:160, 2] = np.nan
    samples[270:, 1] = 5
    tsedge.export(run_folder, tmp_path / "c", target="c")
    result = make("run", tmp_path / "c", write_csv(tmp_path / "new.csv", samples))
    assert result.returncode == 0, result.stderr
    model = tsedge.load(model_file)
    wanted = printed_by_python(model.stream(), model.events(), samples)
    assert parsed(result.stdout) == wanted
    assert {"slow", "fast", "still", "fault"} == {line[2] for line in wanted if line[0] == "start"}


TURNS = 50_000
STACK_BYTES = 4000
KNOWN_COST = f"""
#include "board.h"
static void step(model_state *state, model_work *work, const float *samples, bool decide, model_outputs *outputs) {{
    volatile char deep[{STACK_BYTES}];
    (void)state, (void)work, (void)samples, (void)decide;
    deep[0] = 1;
    board_spin({TURNS});
    outputs->probabilities[0] = deep[0];
}}
"""


@pytest.mark.parametrize("chip", ["cortex-m3", "riscv32"])
def test_a_step_of_known_cost_is_measured(chip, tmp_path):
    card = toy_card(window=16, hop=8)
    made = export_toy(tmp_path, ClassDecoder(card), step=replace(toy_step(card), source=KNOWN_COST))
    result = make("measure", tmp_path, write(tmp_path / "new.csv", rows(np.ones((200, 3)))), chip)
    assert result.returncode == 0, result.stderr
    instructions, state, stack = map(int, re.findall(r"\d+", result.stdout.splitlines()[0]))
    assert 0 < instructions - 2 * TURNS < 90 * card.hop  # the pushes cost little, even without an FPU
    assert 0 <= stack - STACK_BYTES < 100
    assert state == made.ram_bytes


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("x,y\n1,2\n", "line 1 of the recording: the header has no column 'z'"),
        ("1,2,3\n1,2,oops\n", "line 2 of the recording: 'oops' is no number"),
        ("1,2,3\n", "no decision fell; one needs 12 samples"),
    ],
)
def test_a_recording_that_does_not_fit_is_an_error(text, message, tmp_path):
    export_toy(tmp_path, ClassDecoder(toy_card()))
    result = make("run", tmp_path, write(tmp_path / "new.csv", text))
    assert result.returncode != 0 and message in result.stderr


@pytest.mark.parametrize("chip", ["cortex-m4", "cortex-m3"], ids=["with DSP instructions", "without"])
def test_int8_on_the_chip_gives_the_answers_of_its_library(chip, tmp_path, random):
    source = write(tmp_path / "network.onnx", small_cnn(24).SerializeToString())
    cases = random.normal(size=(16, 2, 24)), list("abca" * 4)
    tsedge.export(
        source, tmp_path, target="c", labels=list("abc"), hop=5, int8=True, data=cases, max_loss=100, build=True
    )
    assert "STEP_ADD_PRODUCTS(sum" in (tmp_path / "model.c").read_text()

    samples = random.normal(size=(80, 2)).astype(np.float32)
    result = make("run", tmp_path, write(tmp_path / "new.csv", rows(samples)), chip)
    assert result.returncode == 0, result.stderr
    model = tsedge.load(tmp_path / "model.so")
    assert parsed(result.stdout) == printed_by_python(model.stream(), model.events(), samples)
