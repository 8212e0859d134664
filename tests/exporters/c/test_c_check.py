"""Finding a compiler, and running the exported source in its driver."""

import shutil
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from helpers import ROOT, needs, windows_at, write
from toy_step import toy_card, toy_step

from tsedge.errors import TsedgeError
from tsedge.exporting import ExportOptions, Job
from tsedge.runtime.decoders.lookup import decoder_for
from tsedge_exporters.importers import from_onnx
from tsedge_exporters.targets.c.check import built, check_streams
from tsedge_exporters.targets.c.interface.sources import sources
from tsedge_exporters.targets.c.toolchain import find_compiler, why_no_compiler

CARD = toy_card()


def program_of(step, flags=()):
    return built(needs(find_compiler(), "a C compiler"), step, sources(step, decoder_for(CARD)), CARD, flags)


def with_first_statement(statement):
    step = toy_step(CARD)
    return replace(step, source=step.source.replace("    memmove(", f"    {statement}\n    memmove(", 1))


def test_the_driver_gives_every_output_for_streams_and_windows(random):
    signal = random.integers(1, 9, (41, 3)).astype(np.float32)
    windows = windows_at(signal, range(12, 42, 5), 12)
    sums = windows @ np.arange(1, 13)
    with program_of(toy_step(CARD, name="driver"), flags=["-Werror"]) as program:
        for outputs in (program.stream(signal), program.windows(windows)):
            assert list(outputs) == ["probabilities", "embedding", "faults"]
            np.testing.assert_allclose(outputs["probabilities"], sums / sums.sum(axis=1, keepdims=True), rtol=1e-6)
            np.testing.assert_array_equal(outputs["faults"][:, -1], windows[:, -1, -1] - 1000)
        with pytest.raises(TsedgeError, match="made 0 of 1 decisions"):
            program.stream(np.zeros((12, 3)))


@pytest.mark.parametrize(
    ("statement", "message"),
    [("*(volatile int *)0 = 1;", "failed in its check .Segm"), ("absent = 1;", "could not compile .*error.*absent")],
)
def test_broken_code_is_an_error(statement, message):
    with pytest.raises(TsedgeError, match=message), program_of(with_first_statement(statement)) as program:
        program.stream(np.ones((12, 3)))


def test_cc_names_the_compiler_with_its_arguments(monkeypatch):
    monkeypatch.setenv("CC", f"'{needs(shutil.which('cc'), 'cc')}' -DMINE")
    assert find_compiler().defines("MINE")


def test_a_compiler_whose_programs_do_not_run_here_is_none(monkeypatch, tmp_path):
    cross = write(tmp_path / "cross", '#!/bin/sh\nprintf "\\177ELF\\0" > "$3"; chmod +x "$3"\n')
    cross.chmod(0o755)
    for command in (cross, "absent-cc", "cc 'open"):
        monkeypatch.setenv("CC", str(command))
        assert find_compiler() is None and str(command) in why_no_compiler()
    monkeypatch.delenv("CC")
    monkeypatch.setenv("PATH", str(tmp_path))
    assert find_compiler() is None and "install gcc" in why_no_compiler()


@pytest.mark.parametrize(
    ("offset", "factor", "passes"), [(0, 1, True), (0.05, 1, False), (0.05, 1000, True), (0.5, 1000, False)]
)
def test_streams_must_match_the_windowed_graph(offset, factor, passes):
    model = from_onnx.load(Job(ROOT / "tests/stored/format-1/network/model.onnx", Path("model.c"), ExportOptions()))
    card = model.card

    def stream(signal):
        outputs = model.reference(windows_at(signal, range(card.window, len(signal) + 1, card.hop), card.window))
        outputs["probabilities"][-10:] += offset
        return outputs

    with (
        nullcontext()
        if passes
        else pytest.raises(TsedgeError, match="the C code differs" if factor == 1 else "without --int8")
    ):
        found = check_streams(stream, model.graph, card, model.windows, model.task, tolerance_factor=factor)
        assert found.largest == pytest.approx(offset, abs=1e-5)
