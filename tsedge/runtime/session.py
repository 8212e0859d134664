"""onnxruntime sessions: quiet, and on the device that was asked for or not at all."""

import contextlib
import sys
from typing import Any

import onnxruntime as ort

from tsedge.errors import TsedgeError, unknown

__all__ = ["Session", "open_session", "ort", "reason"]

Session = Any
_CUDA = "CUDAExecutionProvider"
_CUDA_FIX = 'pip uninstall -y onnxruntime onnxruntime-gpu && pip install "onnxruntime-gpu[cuda,cudnn]"'


def open_session(
    graph: bytes, device: str = "cpu", threads: int = 1, origin: object = "the graph", optimise: bool = True
) -> Session:
    """With `threads` 0, onnxruntime takes every core."""
    if device not in ("cpu", "cuda"):
        raise unknown("device", device, ["cpu", "cuda"])
    options = ort.SessionOptions()
    options.intra_op_num_threads = threads
    options.inter_op_num_threads = 1
    options.log_severity_level = 4
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    if not optimise:
        options.graph_optimization_level = ort.GraphOptimizationLevel.ORT_DISABLE_ALL
    providers: list[Any] = ["CPUExecutionProvider"]
    if device == "cuda":
        _prepare_cuda()
        providers.insert(0, (_CUDA, {"use_tf32": "0"}))
    try:
        with contextlib.redirect_stdout(sys.stderr):  # onnxruntime prints its fallback notices
            session = ort.InferenceSession(graph, options, providers)
    except Exception as error:  # onnxruntime's errors share no other base class
        raise TsedgeError(
            f"{origin} is damaged or is no ONNX model that this onnxruntime can run: {reason(error)}"
        ) from None
    session.disable_fallback()
    if device == "cuda" and _CUDA not in session.get_providers():
        raise TsedgeError(f"onnxruntime could not start CUDA. Check that nvidia-smi shows a GPU, then: {_CUDA_FIX}")
    return session


def reason(error: Exception) -> str:
    """What matters of one of onnxruntime's messages."""
    return str(error).strip().splitlines()[0].rpartition(" : ")[2][:300]


def _prepare_cuda() -> None:
    from importlib.metadata import packages_distributions

    if {"onnxruntime", "onnxruntime-gpu"} <= set(packages_distributions().get("onnxruntime", [])):
        raise TsedgeError(f"CUDA is not usable: onnxruntime and onnxruntime-gpu overwrite each other. Run: {_CUDA_FIX}")
    if _CUDA not in ort.get_available_providers():
        raise TsedgeError(f"this onnxruntime has no CUDA provider. Run: {_CUDA_FIX}")
    if hasattr(ort, "preload_dlls"):  # from 1.21: finds the CUDA libraries that pip installed
        with contextlib.redirect_stdout(sys.stderr):
            ort.preload_dlls()
