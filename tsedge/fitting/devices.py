"""Which device training runs on."""

import logging
import warnings

import torch
from torch.nn import functional

from tsedge.errors import TsedgeError, unknown

log = logging.getLogger(__name__)

DEVICES = ("auto", "cpu", "cuda")


def pick_device(name: str) -> torch.device:
    """`auto` is the GPU if torch can compute on it, and else the CPU."""
    if name not in DEVICES:
        raise unknown("device", name, DEVICES)
    if name == "cpu":
        return torch.device("cpu")
    problem = cuda_problem()
    if problem is None:
        return torch.device("cuda")
    if name == "cuda":
        raise TsedgeError(f"--device cuda is not usable: {problem}, or use --device cpu")
    if torch.cuda.is_available():
        log.warning("training on the CPU, as %s", problem)
    return torch.device("cpu")


def cuda_problem() -> str | None:
    """Why torch cannot compute on a GPU here, and what to do about it. None if it can."""
    if not torch.cuda.is_available():
        if torch.version.cuda:
            return "this torch finds no GPU; check nvidia-smi"
        return "this torch was built without CUDA; install a CUDA build"
    # torch also calls a card available if it has no kernels for it, no cuDNN, or no memory left on it.
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # they say at length what the error says
            _compute_on_gpu()
    except (RuntimeError, torch.cuda.DeferredCudaCallError) as error:
        cause = str(error).strip().partition("\n")[0]
        return f"torch cannot compute on the GPU ({cause}); check that this build of torch supports it and it is free"
    return None


def _compute_on_gpu() -> None:
    """A kernel of torch's own and a convolution. Fetching the result brings out an error that CUDA reports late."""
    ones = torch.ones(1, 2, 8, device="cuda")
    functional.conv1d(ones, ones).item()
