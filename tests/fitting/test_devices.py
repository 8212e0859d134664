"""What happens on a GPU that does not work, with torch and onnxruntime mocked."""

from contextlib import nullcontext

import onnx
import pytest
import torch
from helpers import fails, json_lines, succeeds

import tsedge
from tsedge.fitting import devices
from tsedge.runtime import session
from tsedge.searching import cluster
from tsedge.testing import example_data

CUDA = "CUDAExecutionProvider"


def plug_in_card(monkeypatch, error=None):
    def compute():
        if error:
            raise RuntimeError(error)

    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(devices, "_compute_on_gpu", compute)


@pytest.mark.parametrize(
    "error", ["CUDA error: no kernel image is available for execution on the device\nAdvice", "cuDNN error"]
)
def test_a_card_that_torch_cannot_use(error, monkeypatch, caplog):
    plug_in_card(monkeypatch, error)
    cause = error.splitlines()[0]
    assert tsedge.train(example_data(), settings={"kernels": 24}).record.versions["device"] == "cpu"
    assert "training on the CPU" in caplog.text and f"({cause})" in caplog.text
    with pytest.raises(tsedge.TsedgeError, match=f"{cause}.*--device cpu"):
        devices.pick_device("cuda")


def test_a_card_that_works_is_taken_unless_the_cpu_is_asked_for(monkeypatch):
    plug_in_card(monkeypatch)
    assert [devices.pick_device(name).type for name in ("auto", "cuda", "cpu")] == ["cuda", "cuda", "cpu"]


def test_the_trial_kernel_is_a_valid_computation(monkeypatch):
    asked, ones = [], torch.ones
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch, "ones", lambda *shape, device: asked.append(device) or ones(*shape))
    assert devices.cuda_problem() is None and asked == ["cuda"]


@pytest.mark.parametrize(
    ("error", "address", "asks_for_gpus"), [(None, None, True), ("old", None, False), ("old", "cluster", True)]
)
def test_a_local_search_asks_torch_before_ray(error, address, asks_for_gpus, monkeypatch):
    plug_in_card(monkeypatch, error)
    assert cluster.may_use_gpus("auto", address) == asks_for_gpus


def provide_cuda(monkeypatch, error=None):
    """A CUDA provider that starts, and then computes on the CPU or fails."""

    class Session(session.ort.InferenceSession):
        def __init__(self, graph, options, providers):
            self.on_cuda = len(providers) > 1
            super().__init__(graph, options, providers[-1:])

        def get_providers(self):
            return super().get_providers() + [CUDA] * self.on_cuda

        def run(self, *given):
            if self.on_cuda and error:
                raise RuntimeError(f"[ONNXRuntimeError] : 1 : FAIL : {error}")
            return super().run(*given)

    monkeypatch.setattr(session, "_prepare_cuda", nullcontext)
    monkeypatch.setattr(session.ort, "InferenceSession", Session)


@pytest.mark.parametrize(
    ("error", "said"),
    [
        ("Failed to load libcudnn.so.9", "runs on the CPU but not on CUDA (Failed to load libcudnn.so.9)"),
        ("Failed to allocate memory for requested buffer of size 1024", "too little free memory"),
    ],
)
@pytest.mark.parametrize("name", ["model.onnx", "model.stream.onnx"])
def test_cuda_that_fails_at_the_first_run_is_found_at_load(name, error, said, run_folder, monkeypatch):
    provide_cuda(monkeypatch, error)
    assert said in fails("stream", run_folder / name, "--device", "cuda", input="")


def test_the_trial_run_passes_a_good_model_and_does_not_blame_cuda_for_a_bad_one(run_folder, recordings, monkeypatch):
    provide_cuda(monkeypatch)
    shown = succeeds("stream", run_folder / "model.onnx", recordings / "fast" / "sub_0.csv", "--device", "cuda")
    assert {one["label"] for one in json_lines(shown.stdout)} == {"fast"}
    text = """<ir_version: 9, opset_import: ["": 18]>
    other (float[N] x) => (float[2, 2] y) <int64[2] square = {2, 2}> { y = Reshape(x, square) }"""
    for graph in (b"noise", onnx.parser.parse_model(text).SerializeToString()):
        with pytest.raises(tsedge.TsedgeError, match="is damaged"):
            session.open_session(graph, "cuda")
