"""Lets an interrupted training go on where it was."""

import hashlib
import logging
import shutil
import time
from pathlib import Path

import safetensors.torch
import torch
from torch import nn

from tsedge.files import replace_files

log = logging.getLogger(__name__)

INTERVAL = 5.0  # seconds of training, at least, between two checkpoints


class Checkpoints:
    """A folder of checkpoints. `identity` covers data, settings and seed, so no other training's are used."""

    def __init__(self, folder: Path, identity: str) -> None:
        self.folder, self.identity = folder, identity

    def slot(self, stage: str, module: nn.Module, optimiser: torch.optim.Optimizer) -> "Slot":
        name = hashlib.sha256(f"{self.identity} {stage}".encode()).hexdigest()[:24]
        return Slot(self.folder / f"{name}.safetensors", module, optimiser)

    def clear(self) -> None:
        shutil.rmtree(self.folder, ignore_errors=True)


class Slot:
    def __init__(self, path: Path, module: nn.Module, optimiser: torch.optim.Optimizer) -> None:
        self._path, self._module, self._optimiser = path, module, optimiser
        self._saved = time.monotonic()

    def restore(self) -> list[float]:
        """Load the checkpoint, if there is one, and return the losses of its epochs."""
        if not self._path.exists():
            return []
        tensors = safetensors.torch.load(self._path.read_bytes())
        self._module.load_state_dict({name: tensors[f"weights.{name}"] for name in self._module.state_dict()})
        state = self._optimiser.state_dict()
        for name, tensor in tensors.items():
            if name.startswith("optimiser."):
                _, parameter, key = name.split(".")
                state["state"].setdefault(int(parameter), {})[key] = tensor
        rate = self._optimiser.param_groups[0]["lr"]
        self._optimiser.load_state_dict(state)
        self._optimiser.param_groups[0]["lr"] = rate  # the loop schedules this very tensor
        log.info("resuming after epoch %d", len(tensors["curve"]))
        return tensors["curve"].tolist()

    def save(self, curve: list[float], final: bool) -> None:
        if time.monotonic() - self._saved < INTERVAL and not (final and self._path.exists()):
            return
        tensors = {f"weights.{name}": tensor for name, tensor in self._module.state_dict().items()}
        for parameter, state in self._optimiser.state_dict()["state"].items():
            tensors |= {f"optimiser.{parameter}.{key}": tensor for key, tensor in state.items()}
        tensors["curve"] = torch.tensor(curve, dtype=torch.float64)
        replace_files({self._path: serialise(tensors)})
        self._saved = time.monotonic()


def serialise(tensors: dict[str, torch.Tensor]) -> bytes:
    # Copies, since safetensors refuses tensors that share memory.
    copies = {
        name: tensor.detach().cpu().clone(memory_format=torch.contiguous_format) for name, tensor in tensors.items()
    }
    return safetensors.torch.save(copies)
