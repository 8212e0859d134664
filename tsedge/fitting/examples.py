"""Training windows as tensors, in batches. `tsedge.plugin.trainer.Examples` describes what plugins may use."""

import copy
from collections.abc import Iterator
from contextlib import nullcontext
from functools import cached_property

import torch
from torch import Tensor, nn

from tsedge.arrays import Array
from tsedge.data.split.units import find_units
from tsedge.data.windows import Windows
from tsedge.plugin.trainer import Overlapping

_CPU_ROOM_BYTES = 1 << 28  # for represented windows that are kept
_GPU_ROOM_SHARE = 0.25  # of the GPU's free memory, for the samples, and again for represented windows
_BATCH_STEPS = 8192  # time steps in one of `batches`
_BLOCKS_IN_TIME = 8  # into which data without groups or enough recordings is cut


def is_trainable(module: nn.Module) -> bool:
    return any(parameter.requires_grad for parameter in module.parameters())


def with_starts(represented: Tensor, starts: Tensor, representation: nn.Module) -> Tensor | Overlapping:
    """Windows overlap as their samples do only where the representation treats each sample by itself."""
    if getattr(representation, "per_sample", False):
        return Overlapping(represented, starts.to(represented.device))
    return represented


class TrainingExamples:
    """The samples lie on the device, if they fit, and a batch of windows is gathered from them when asked for."""

    def __init__(self, windows: Windows, device: torch.device, targets: Array | None = None) -> None:
        """The labels of `windows` are the strata. They are the targets too, unless others are given."""
        self.windows = windows
        self.device = device
        self.classes = max(1, len(windows.corpus.labels))
        self.strata: Tensor = torch.from_numpy(windows.targets).long().to(device)
        self.targets = self.strata if targets is None else _as_tensor(targets).to(device)
        self.representation: nn.Module = nn.Identity()

        samples = torch.from_numpy(windows.corpus.samples)
        self._room_bytes = _room_bytes(device)
        self.resident = device.type == "cpu" or samples.nbytes < self._room_bytes
        home = device if self.resident else torch.device("cpu")
        self._window_at = samples.to(home).unfold(0, windows.length, 1)  # a view, indexed by the first sample
        self._starts: Tensor = torch.from_numpy(windows.starts).to(home)
        self._represented: Tensor | None = None  # all windows, where they are kept

    def through(self, representation: nn.Module) -> "TrainingExamples":
        """The same windows, seen through a representation. A fixed one is computed once, if there is room."""
        other = copy.copy(self)
        other.representation = representation.eval()
        other._represented = None
        if not is_trainable(representation):
            window_bytes = other[self.sample(1)].nbytes
            if window_bytes * len(self) < self._room_bytes:
                other._represented = torch.cat([other[positions] for positions in self.batches()])
        return other

    def __len__(self) -> int:
        return len(self.windows)

    def __getitem__(self, positions: Tensor) -> Tensor:
        if self._represented is not None:
            return self._represented[positions]
        return self.represent(self.raw(positions))

    def overlapping(self, positions: Tensor) -> Tensor | Overlapping:
        return with_starts(self[positions], self._starts_of(positions), self.representation)

    def warped(self, positions: Tensor, amount: float) -> Tensor:
        if not amount:
            return self[positions]
        return self.represent(self.raw(positions, amount))

    def raw(self, positions: Tensor, warp: float = 0.0) -> Tensor:
        windows = self._window_at[self._starts_of(positions)].to(self.device).contiguous()
        return _warp(windows, warp) if warp else windows

    def represent(self, raw: Tensor) -> Tensor:
        """The representation keeps float32 unless it allows mixed precision itself."""
        allowed = getattr(self.representation, "mixed_precision", False)
        with nullcontext() if allowed else torch.autocast(self.device.type, enabled=False):
            represented: Tensor = self.representation(raw)
        return represented

    def batches(self, size: int | None = None) -> Iterator[Tensor]:
        size = size or max(1, _BATCH_STEPS // self.windows.length)
        yield from torch.arange(len(self), device=self.device).split(size)

    def sample(self, most: int) -> Tensor:
        return torch.from_numpy(self.windows.spread(most)).to(self.device)

    def class_weights(self) -> Tensor:
        """Their mean over the windows is 1."""
        counts = torch.bincount(self.strata, minlength=self.classes).clamp(min=1)
        weights = counts.rsqrt()
        return weights / weights[self.strata].mean()

    @cached_property
    def blocks(self) -> Array:
        return find_units(self.windows.corpus, self.windows.length, parts=_BLOCKS_IN_TIME).of(self.windows)

    def _starts_of(self, positions: Tensor) -> Tensor:
        return self._starts[positions.to(self._starts.device)]


def _as_tensor(targets: Array) -> Tensor:
    """In the types that torch's losses take."""
    tensor = torch.tensor(targets)
    return tensor.float() if tensor.is_floating_point() else tensor.long()


def _room_bytes(device: torch.device) -> float:
    if device.type != "cuda":
        return _CPU_ROOM_BYTES
    free_bytes, _ = torch.cuda.mem_get_info(device)
    return _GPU_ROOM_SHARE * free_bytes


def _warp(windows: Tensor, amount: float) -> Tensor:
    """Resample each window (batch, channels, time) between ends that are moved at random."""
    length = windows.shape[2]
    last = length - 1
    start_shift, end_shift = (torch.rand(2, len(windows), 1, 1, device=windows.device) * 2 - 1) * amount
    along = torch.linspace(0, 1, length, device=windows.device)
    warped_along = (start_shift + along * (1 + end_shift - start_shift)).clamp(0, 1)
    steps = (warped_along * last).expand_as(windows)
    before = steps.floor().long()
    after = (before + 1).clamp(max=last)
    return windows.gather(2, before).lerp(windows.gather(2, after), steps - before)
