"""Lets an interrupted training go on where it was."""

import hashlib
import logging
import shutil
import time
import zlib
from collections.abc import Callable
from pathlib import Path

import safetensors.torch
import torch
from torch import nn

from tsedge.storage.files import replace_files

log = logging.getLogger(__name__)

Tensors = dict[str, torch.Tensor]

MIN_SECONDS_BETWEEN_SAVES = 5.0
_CHECKSUM_BYTES = 4  # a checkpoint is a CRC-32, and then its tensors as safetensors
_NAME_CHARACTERS = 24  # of the hash that names a checkpoint


class Checkpoints:
    """A folder of checkpoints. `identity` covers data, settings and seed, so no other training's are used."""

    def __init__(self, folder: Path, identity: str) -> None:
        self.folder = folder
        self.identity = identity

    def of(self, stage: str) -> "CheckpointFile":
        name = hashlib.sha256(f"{self.identity} {stage}".encode()).hexdigest()[:_NAME_CHARACTERS]
        return CheckpointFile(self.folder / f"{name}.checkpoint")

    def clear(self) -> None:
        shutil.rmtree(self.folder, ignore_errors=True)


class CheckpointFile:
    """The last saved state of one stage. Without a path, nothing is kept."""

    def __init__(self, path: Path | None) -> None:
        self._path = path
        self._save_time = time.monotonic()

    def load(self) -> Tensors:
        if not self._path or not self._path.exists():
            return {}
        content = self._path.read_bytes()
        checksum = content[:_CHECKSUM_BYTES]
        tensors = content[_CHECKSUM_BYTES:]
        if not tensors or checksum != _checksum(tensors):
            log.info("the checkpoint %s is damaged, so this stage starts over", self._path)
            return {}
        return safetensors.torch.load(tensors)

    def save(self, state: Callable[[], Tensors], final: bool) -> None:
        if not self._path:
            return
        is_due = time.monotonic() - self._save_time >= MIN_SECONDS_BETWEEN_SAVES
        # A stage that was too quick for any checkpoint is not worth one at its end.
        if is_due or (final and self._path.exists()):
            tensors = serialise(state())
            replace_files({self._path: _checksum(tensors) + tensors})
            self._save_time = time.monotonic()


def _checksum(content: bytes) -> bytes:
    return zlib.crc32(content).to_bytes(_CHECKSUM_BYTES, "little")


def descent_state(module: nn.Module, optimiser: torch.optim.Optimizer, curve: list[float]) -> Tensors:
    tensors = {f"weights.{name}": tensor for name, tensor in module.state_dict().items()}
    for parameter, state in optimiser.state_dict()["state"].items():
        tensors |= {f"optimiser.{parameter}.{key}": tensor for key, tensor in state.items()}
    return tensors | {"curve": torch.tensor(curve, dtype=torch.float64)}


def resume_descent(module: nn.Module, optimiser: torch.optim.Optimizer, tensors: Tensors) -> list[float]:
    """Take up a `descent_state`, if there is one, and return the losses of its epochs."""
    if not tensors:
        return []
    module.load_state_dict({name: tensors[f"weights.{name}"] for name in module.state_dict()})
    state = optimiser.state_dict()
    for name, tensor in tensors.items():
        if name.startswith("optimiser."):
            _, parameter, key = name.split(".")
            state["state"].setdefault(int(parameter), {})[key] = tensor
    rate = optimiser.param_groups[0]["lr"]
    optimiser.load_state_dict(state)
    optimiser.param_groups[0]["lr"] = rate  # the loop schedules this very tensor
    log.info("resuming after epoch %d", len(tensors["curve"]))
    return tensors["curve"].tolist()


def serialise(tensors: Tensors) -> bytes:
    # Copies, since safetensors refuses tensors that share memory.
    copies = {
        name: tensor.detach().cpu().clone(memory_format=torch.contiguous_format) for name, tensor in tensors.items()
    }
    return safetensors.torch.save(copies)
