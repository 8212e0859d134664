import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
from helpers import ROOT, csv_text, needs, signal, write

import tsedge


def test_the_c_program_decides_as_python_does(run_folder, tmp_path):
    prefix = needs(os.environ.get("ONNXRUNTIME_PREFIX"), "ONNXRUNTIME_PREFIX, where onnxruntime-cpp is installed")
    includes = [f"-I{prefix}/include/onnxruntime{folder}" for folder in ("", "/core/session")]
    libraries = [f"-L{prefix}/lib", "-lonnxruntime", f"-Wl,-rpath,{prefix}/lib"]
    subprocess.run(
        ["cc", "-Wall", "-Werror", ROOT / "deploy/stream.c", *includes, *libraries, "-o", tmp_path / "stream"],
        check=True,
    )
    tsedge.export(run_folder / "model.onnx", tmp_path / "model.onnx", hop=5)
    samples = np.concatenate([signal(label, 60) for label in ("slow", "fast", "still")])
    samples[140:, 1] = 0
    text = csv_text(samples, rate=0, header="")
    printed = subprocess.run(
        [tmp_path / "stream", tmp_path / "model.stream.onnx"], input=text, capture_output=True, text=True, check=True
    )
    decisions = tsedge.load(tmp_path / "model.onnx").stream().push(samples)
    wanted = [[one.index, -1 if one.fault else one.probabilities.argmax(), *one.probabilities] for one in decisions]
    assert decisions[-1].fault
    np.testing.assert_allclose(np.loadtxt(printed.stdout.splitlines()), wanted, atol=1e-4)


def test_the_systemd_unit_is_valid(tmp_path):
    program = needs(shutil.which("systemd-analyze"), "systemd-analyze")
    text = (
        (ROOT / "deploy/tsedge.service").read_text().replace("/opt/tsedge/venv/bin", str(Path(sys.executable).parent))
    )
    result = subprocess.run(
        [program, "verify", write(tmp_path / "tsedge.service", text)], capture_output=True, text=True
    )
    assert result.returncode == 0 and "tsedge.service" not in result.stderr


def test_the_unit_loads_the_usb_serial_drivers_before_it_starts():
    lines = (ROOT / "deploy/tsedge.service").read_text().splitlines()
    for key in ("Wants=", "After="):
        units = {unit for line in lines if line.startswith(key) for unit in line.removeprefix(key).split()}
        assert {"modprobe@usbserial.service", "modprobe@cdc_acm.service"} <= units
