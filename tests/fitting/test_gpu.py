"""These skip without an NVIDIA GPU. Those of the runtime also need onnxruntime-gpu."""

import os
import subprocess

import numpy as np
import onnxruntime as ort
import pytest
import torch
from helpers import TSEDGE, fails, signal

import tsedge
from tsedge.fitting import cuda_graph
from tsedge.plugin.registry import discover
from tsedge.plugin.settings import describe
from tsedge.testing import example_data


@pytest.mark.skipif(torch.cuda.is_available(), reason="there is a GPU")
def test_training_on_cuda_without_one_fails_clearly(recordings, tmp_path):
    assert "--device cuda is not usable" in fails("train", recordings, "-o", tmp_path / "run", "--device", "cuda")


@pytest.mark.gpu
@pytest.mark.parametrize("spec", discover().all(tsedge.ModelSpec), ids=lambda spec: spec.name)
def test_a_run_from_the_gpu_learns_and_exports_without_one(spec, tmp_path):
    x, y = example_data(labels="abc" * 20)
    settings = {"epochs": 30} if any(one.name == "epochs" for one in describe(spec.settings)) else {}
    run = tsedge.train((x, y), tmp_path / "run", model=spec.name, settings=settings)
    assert run.record.versions["device"] == "cuda"
    assert np.mean(np.array(run.labels)[run.predict_proba(x).argmax(axis=1)] == y) > 0.6
    subprocess.run([*TSEDGE, "export", tmp_path / "run"], env=os.environ | {"CUDA_VISIBLE_DEVICES": ""}, check=True)


@pytest.mark.gpu
def test_a_cuda_graph_replays_the_update():
    total, seen = torch.zeros((), device="cuda"), []
    step = cuda_graph.Graphed(lambda chosen: seen.append(total.add_(chosen.sum())))
    for value in range(10):
        step(torch.tensor([value], device="cuda"))
    assert (total.item(), len(seen)) == (45, 4)


@pytest.mark.gpu
@pytest.mark.skipif("CUDAExecutionProvider" not in ort.get_available_providers(), reason="no onnxruntime-gpu")
def test_cuda_streams_as_the_cpu_does(run_folder):
    samples = signal("slow", 200)
    results = []
    for device in ("cpu", "cuda"):
        model = tsedge.load(run_folder / "model.onnx", device)
        decisions = model.stream().push(samples) + model.streams(2).push([samples, samples[:90]])[0]
        results.append(
            [
                *(one.probabilities for one in decisions),
                *model.predict_proba(samples[:64].reshape(2, 32, 3).swapaxes(1, 2)),
            ]
        )
    np.testing.assert_allclose(*results, atol=1e-4)
