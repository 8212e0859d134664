"""However a command ends, the user gets one message and no traceback."""

import os
import subprocess
import sys
import textwrap
from pathlib import Path

import numpy as np
import pytest
import torch
from helpers import ROOT, TSEDGE, add_plugin, command, fails

import tsedge
from tsedge.runs.predictor import Predictor

STOP = "import os, signal, time\ndef stop(number=signal.SIGINT): os.kill(os.getpid(), number)\n"


def run_plugin_command(folder, body):
    """Run `body` as a command of tsedge's, in a process of its own."""
    code = f"def act():\n{textwrap.indent(body, '    ')}\n"
    hook = "@tsedge.hookimpl\ndef tsedge_commands(): return [click.Command('act', callback=act)]"
    add_plugin(folder, "acting", STOP + code + hook)
    path = os.pathsep.join([str(folder), *sys.path])
    return subprocess.run([*TSEDGE, "act"], env=os.environ | {"PYTHONPATH": path}, capture_output=True, text=True)


@pytest.mark.parametrize(
    "body",
    [
        "stop()",
        "stop(signal.SIGTERM)",
        "try: stop(); time.sleep(60)\nexcept BaseException: raise ImportError('initialization failed') from None",
        "class Finalised:\n    def __del__(self): stop(); time.sleep(60)\nFinalised()",
    ],
    ids=["Ctrl-C", "SIGTERM", "turned into another error", "in a finaliser"],
)
def test_a_stop_ends_a_command_in_one_word(body, tmp_path):
    result = run_plugin_command(tmp_path, f"{body}\ntime.sleep(60)")
    assert (result.returncode, result.stderr.strip()) == (1, "Aborted!")


@pytest.mark.parametrize(("stops", "printed"), [("stop()", "loaded\nunwound\n"), ("stop(); stop()", "unwound\n")])
def test_a_first_stop_waits_for_an_import_and_a_second_does_not(stops, printed, tmp_path):
    (tmp_path / "extension.py").write_text(f"{STOP}{stops}\ntime.sleep(0.1)\nprint('loaded')")
    result = run_plugin_command(tmp_path, "try:\n    import extension\n    time.sleep(60)\nfinally: print('unwound')")
    assert (result.returncode, result.stdout, result.stderr.strip()) == (1, printed, "Aborted!")


def test_a_stop_at_exit_prints_nothing(tmp_path):
    result = run_plugin_command(tmp_path, "import atexit\natexit.register(stop)\nprint('done')")
    assert (result.stdout, result.stderr) == ("done\n", "")


@pytest.mark.parametrize("module", ["click", "numpy", "onnxruntime.capi._pybind_state"])
def test_a_stop_while_enroll_loads_its_libraries(module, model_file, recordings):
    assert 'tsedge = "tsedge.__main__:main"' in (ROOT / "pyproject.toml").read_text()
    hook = f"import sys\nsys.addaudithook(lambda event, given: event == 'import' and given[0] == {module!r} and stop())"
    program = f"{STOP}{hook}\nfrom tsedge.__main__ import main\nimport tsedge\n"
    program += (
        "def enroll(*_, **__):\n    import numpy, onnxruntime\n    time.sleep(60)\ntsedge.enroll = enroll\nmain()"
    )
    arguments = ["enroll", model_file, "new", recordings / "slow"]
    result = subprocess.run([sys.executable, "-c", program, *arguments], capture_output=True, text=True)
    assert (result.returncode, result.stderr.strip()) == (1, "Aborted!")


def test_a_full_disk_is_one_message(model_file, recordings):
    with Path("/dev/full").open("w") as full:
        arguments = [*TSEDGE, "stream", model_file, recordings / "slow" / "sub_0.csv"]
        result = subprocess.run(arguments, stdout=full, stderr=subprocess.PIPE, text=True)
    assert (result.returncode, result.stderr) == (1, "Error: [Errno 28] No space left on device\n")


def fill_the_gpu(*_):
    raise torch.OutOfMemoryError("CUDA out of memory. Tried to allocate 2.00 GiB")


@pytest.mark.parametrize(
    ("allocate", "said"),
    [
        (lambda *_: torch.empty(1 << 60, dtype=torch.uint8), "out of memory; try a shorter --window"),
        (lambda *_: np.empty(1 << 60, np.uint8), "out of memory; try a shorter --window"),
        (fill_the_gpu, "the GPU is out of memory"),
    ],
)
def test_running_out_of_memory_is_one_message(allocate, said, recordings, run_folder, tmp_path, monkeypatch):
    monkeypatch.setattr("tsedge_plugins.representations.series.Series.forward", allocate)
    assert said in fails("train", recordings, "-o", tmp_path / "run")
    message = fails("evaluate", run_folder, recordings)
    assert "out of memory" in message and "--window" not in message


def test_a_bug_keeps_its_traceback(run_folder, recordings, monkeypatch):
    monkeypatch.setattr(Predictor, "forward", lambda *_, **__: torch.ones(2) @ torch.ones(3))
    with pytest.raises(RuntimeError, match="size"):
        command("evaluate", run_folder, recordings)


def test_no_windows_give_no_rows(run_folder):
    run, none = tsedge.load_run(run_folder), np.zeros((0, 3, 32))
    assert run.predict_proba(none).shape == (0, 3)
    assert run.predict(none) == []
