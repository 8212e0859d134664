"""onnxruntime sessions: quiet, and on the device that was asked for or not at all."""

import contextlib
import sys
from typing import Any

import numpy as np
import onnxruntime as ort

from tsedge.errors import TsedgeError, exhausted_memory, unknown

Session = Any  # an `ort.InferenceSession`; onnxruntime ships no types

_CPU = "CPUExecutionProvider"
_CUDA = "CUDAExecutionProvider"
_CUDA_FIX = 'pip uninstall -y onnxruntime onnxruntime-gpu && pip install "onnxruntime-gpu[cuda,cudnn]"'
_REASON_CHARACTERS = 300  # of one of onnxruntime's messages, at most
_LOG_ONLY_FATAL = 4  # a severity level; errors reach the user as exceptions


def open_session(
    graph: bytes, device: str = "cpu", threads: int = 1, origin: object = "the graph", optimise: bool = True
) -> Session:
    """With `threads` 0, onnxruntime takes every core. `origin` names the graph in errors."""
    if device not in ("cpu", "cuda"):
        raise unknown("device", device, ["cpu", "cuda"])
    options = ort.SessionOptions()
    options.intra_op_num_threads = threads
    options.inter_op_num_threads = 1
    options.log_severity_level = _LOG_ONLY_FATAL
    # Idle threads that spin would keep the cores busy between two hops.
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    if not optimise:
        options.graph_optimization_level = ort.GraphOptimizationLevel.ORT_DISABLE_ALL
    if device == "cuda":
        return _open_on_cuda(graph, options, origin)
    return _open_on_cpu(graph, options, origin)


def device_of(session: Session) -> str:
    """Where a session runs: "cpu" or "cuda"."""
    return "cpu" if session.get_providers()[0] == _CPU else "cuda"


def _open_on_cpu(graph: bytes, options: Any, origin: object) -> Session:
    try:
        return _create(graph, options, [_CPU])
    except Exception as error:  # onnxruntime's errors share no other base class
        if exhausted_memory(error):
            raise MemoryError(f"{origin} does not fit in memory") from None
        raise TsedgeError(
            f"{origin} is damaged or is no ONNX model that this onnxruntime can run: {error_gist(error)}"
        ) from None


def _open_on_cuda(graph: bytes, options: Any, origin: object) -> Session:
    _prepare_cuda()
    try:
        full_precision = {"use_tf32": "0"}  # TF32 would give other results than the CPU
        session = _create(graph, options, [(_CUDA, full_precision), _CPU])
        if _CUDA in session.get_providers():
            _run_once(session)  # onnxruntime starts without cuDNN, and fails only at the first convolution
            return session
    except Exception as error:
        _check_on_cpu(graph, options, origin)
        if exhausted_memory(error):
            raise TsedgeError(f"the GPU has too little free memory for {origin}; use --device cpu") from None
        raise TsedgeError(
            f"{origin} runs on the CPU but not on CUDA ({error_gist(error)}). Use --device cpu, or install CUDA's "
            f"libraries, cuDNN among them: {_CUDA_FIX}"
        ) from None
    raise TsedgeError(f"onnxruntime could not start CUDA. Check that nvidia-smi shows a GPU, then: {_CUDA_FIX}")


def _check_on_cpu(graph: bytes, options: Any, origin: object) -> None:
    """Raise if the fault is the graph's, so that CUDA is not blamed for it."""
    session = _open_on_cpu(graph, options, origin)
    try:
        _run_once(session)
    except Exception as error:
        raise TsedgeError(f"{origin} is damaged or was not exported by tsedge: {error_gist(error)}") from None


def _create(graph: bytes, options: Any, providers: list[Any]) -> Session:
    with contextlib.redirect_stdout(sys.stderr):  # onnxruntime prints its fallback notices
        session = ort.InferenceSession(graph, options, providers)
    session.disable_fallback()
    return session


def _run_once(session: Session) -> None:
    """Run the graph on zeros, with a batch of one."""
    inputs = {}
    for graph_input in session.get_inputs():
        shape = [size if isinstance(size, int) else 1 for size in graph_input.shape]
        inputs[graph_input.name] = np.zeros(shape, np.float32)
    session.run(None, inputs)


def error_gist(error: Exception) -> str:
    """What matters of one of onnxruntime's messages."""
    first_line = str(error).strip().partition("\n")[0]
    without_codes = first_line.rpartition(" : ")[2]  # of "[ONNXRuntimeError] : 1 : FAIL : the reason"
    return without_codes[:_REASON_CHARACTERS]


def _prepare_cuda() -> None:
    """Raise if this installation cannot run on CUDA, and else load CUDA's libraries."""
    from importlib.metadata import packages_distributions

    installed = packages_distributions().get("onnxruntime", [])
    if "onnxruntime" in installed and "onnxruntime-gpu" in installed:
        raise TsedgeError(f"CUDA is not usable: onnxruntime and onnxruntime-gpu overwrite each other. Run: {_CUDA_FIX}")
    if _CUDA not in ort.get_available_providers():
        raise TsedgeError(f"this onnxruntime has no CUDA provider. Run: {_CUDA_FIX}")
    if hasattr(ort, "preload_dlls"):  # from 1.21: finds the CUDA libraries that pip installed
        with contextlib.redirect_stdout(sys.stderr):
            ort.preload_dlls()
