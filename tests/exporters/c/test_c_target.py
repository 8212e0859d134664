"""`tsedge export --c` from end to end: what it checks, what it says, and what it refuses."""

import re
from dataclasses import replace

import numpy as np
import pytest
from firmware import CORTEX_M4, STRICT, output_of
from helpers import fails, needs, signal, succeeds

import tsedge
from tsedge.errors import TsedgeError
from tsedge_exporters.targets.c.check import Program
from tsedge_exporters.targets.c.network import Network
from tsedge_exporters.targets.c.toolchain import find_compiler


@pytest.fixture
def compiler():
    return needs(find_compiler(), "a C compiler")


@pytest.mark.parametrize("int8", [False, True])
def test_the_default_model_is_checked_and_its_footprint_holds(int8, run_folder, tmp_path, compiler):
    options = ["--int8"] if int8 else []
    said = succeeds("export", "--c", run_folder, "-o", tmp_path, "--build", *options).output
    assert "and checked" in said and "per second at 50 Hz" in said
    assert ("int8 against float32: held-out accuracy" in said) == int8

    samples = np.vstack([signal(label, 100, seed=9) for label in ("slow", "fast", "still")])
    wanted = tsedge.load(run_folder / "model.onnx").stream().push(samples)
    found = tsedge.load(tmp_path / "model.so").stream().push(samples)
    assert [one.index for one in found] == [one.index for one in wanted]
    differences = [
        np.abs(one.probabilities - other.probabilities).max() for one, other in zip(found, wanted, strict=True)
    ]
    assert np.median(differences) < (0.01 if int8 else 1e-5)

    output_of("arm-none-eabi-gcc", *CORTEX_M4, *STRICT, "-std=c99", "-O2", "-c", "model.c", cwd=tmp_path)
    flash, data, zeroed = map(int, output_of("arm-none-eabi-size", tmp_path / "model.o").splitlines()[1].split()[:3])
    assert data == zeroed == 0
    assert float(re.search(r"flash: about ([\d.]+) kB", said)[1]) * 1000 == pytest.approx(flash, rel=0.15)


def test_wrong_code_is_not_written(run_folder, tmp_path, monkeypatch, compiler):
    right_step = Network.step

    def wrong_step(*arguments, **options):
        step = right_step(*arguments, **options)
        return replace(step, source=re.sub(r"\n    advance_running_sum\(.*", "", step.source))

    monkeypatch.setattr(Network, "step", wrong_step)
    with pytest.raises(TsedgeError, match="the C code differs from the windowed model"):
        tsedge.export(run_folder, tmp_path, target="c")
    assert not list(tmp_path.iterdir())


def test_without_a_compiler_it_says_so(run_folder, tmp_path, monkeypatch):
    monkeypatch.setenv("CC", "false")
    said = succeeds("export", "--c", run_folder, "-o", tmp_path, "--int8").output
    assert "could not be checked" in said and "for the rounded weights alone" in said
    assert (tmp_path / "model.c").exists()
    assert "--build needs a C compiler" in fails("export", "--c", run_folder, "-o", tmp_path, "--build")


def test_int8_is_held_to_the_loss_of_the_code_as_it_is_built(run_folder, tmp_path, monkeypatch, compiler):
    right_windows = Program.windows

    def with_classes_swapped(program, windows):
        outputs = right_windows(program, windows)
        return outputs | {"probabilities": outputs["probabilities"][:, ::-1]}

    monkeypatch.setattr(Program, "windows", with_classes_swapped)
    message = fails("export", "--c", run_folder, "-o", tmp_path, "--int8")
    assert "int8 lowers the accuracy" in message
    assert not list(tmp_path.iterdir())
