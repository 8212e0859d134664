import logging
import os
import sys
from pathlib import Path

import numpy as np
import pytest

os.environ.setdefault("OMP_NUM_THREADS", "1")  # test workers run side by side
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
sys.path.insert(0, str(Path(__file__).parent))

from helpers import signal, write_csv

import tsedge


def pytest_runtest_setup(item):
    if item.get_closest_marker("gpu"):
        import torch

        if not torch.cuda.is_available():
            pytest.skip("no NVIDIA GPU")


@pytest.fixture(autouse=True)
def _loggers():
    """The command takes over the package loggers; give them back to caplog."""
    yield
    for name in ("tsedge", "tsedge_plugins", "tsedge_exporters"):
        logger = logging.getLogger(name)
        logger.handlers, logger.propagate = [], True
        logger.setLevel(logging.NOTSET)


@pytest.fixture(scope="session")
def recordings(tmp_path_factory):
    """A folder per class, of four recordings each, at 50 Hz."""
    folder = tmp_path_factory.mktemp("recordings")
    for label in ("slow", "fast", "still"):
        for number in range(4):
            write_csv(folder / label / f"sub_{number}.csv", signal(label, 300, seed=number))
    return folder


@pytest.fixture(scope="session")
def run_folder(recordings, tmp_path_factory):
    """The default model, small, at window 32 and hop 4, with its ONNX files."""
    folder = tmp_path_factory.mktemp("trained") / "run"
    tsedge.export(tsedge.train(recordings, folder, window=32, hop=4, settings={"kernels": 132}))
    return folder


@pytest.fixture(scope="session")
def model_file(run_folder):
    return run_folder / "model.stream.onnx"


@pytest.fixture
def random():
    return np.random.default_rng(0)
