"""Training windows as tensors, in batches."""

import contextlib
import copy
from collections.abc import Iterator
from functools import cached_property

import torch
from torch import Tensor, nn

from tsedge.arrays import Array
from tsedge.data.split.units import find_units
from tsedge.data.windows import Windows

_CACHE = 1 << 28  # bytes of represented windows that are kept, on a CPU


def is_trainable(module: nn.Module) -> bool:
    return any(parameter.requires_grad for parameter in module.parameters())


def full_precision(device: torch.device) -> torch.autocast:
    """A context in which mixed precision is off."""
    return torch.autocast(device.type, enabled=False)


class Examples:
    """The samples lie on the device, if they fit, and a batch of windows is gathered from them when asked for."""

    def __init__(self, windows: Windows, device: torch.device) -> None:
        self.windows, self.device = windows, device
        self.classes = len(windows.corpus.labels)
        self.targets = torch.from_numpy(windows.targets).long().to(device)
        self.representation: nn.Module = nn.Identity()
        samples = torch.from_numpy(windows.corpus.samples)
        self._room = torch.cuda.mem_get_info(device)[0] // 4 if device.type == "cuda" else _CACHE
        self.resident = device.type == "cpu" or samples.nbytes < self._room
        home = device if self.resident else torch.device("cpu")
        self._views = samples.to(home).unfold(0, windows.length, 1)
        self._starts = torch.from_numpy(windows.starts).to(home)
        self._cache: Tensor | None = None

    def __len__(self) -> int:
        return len(self.windows)

    def __getitem__(self, chosen: Tensor) -> Tensor:
        """These windows, represented."""
        if self._cache is not None:
            return self._cache[chosen]
        return self.represent(self.raw(chosen))

    def represent(self, raw: Tensor) -> Tensor:
        """Raw windows through the representation, which keeps float32 unless it allows mixed precision itself."""
        allowed = getattr(self.representation, "mixed_precision", False)
        with contextlib.nullcontext() if allowed else full_precision(self.device):
            result: Tensor = self.representation(raw)
        return result

    def warped(self, chosen: Tensor, amount: float) -> Tensor:
        """The same, after the warp that `raw` describes."""
        return self.represent(self.raw(chosen, amount)) if amount else self[chosen]

    def raw(self, chosen: Tensor, warp: float = 0.0) -> Tensor:
        """These windows in sensor units, with each end moved at random by up to `warp` of their length."""
        x = self._views[self._starts[chosen.to(self._starts.device)]].to(self.device).contiguous()
        if not warp:
            return x
        last = self.windows.length - 1
        start, stop = (torch.rand(2, len(x), 1, 1, device=self.device) * 2 - 1) * warp
        along = torch.linspace(0, 1, last + 1, device=self.device)
        steps = ((start + along * (1 + stop - start)).clamp(0, 1) * last).expand_as(x)
        before = steps.floor().long()
        return x.gather(2, before).lerp(x.gather(2, (before + 1).clamp(max=last)), steps - before)

    def through(self, representation: nn.Module) -> "Examples":
        """The same windows, seen through a representation. A fixed one is computed once, if there is room."""
        other = copy.copy(self)
        other.representation = representation.eval()
        other._cache = None
        if not is_trainable(representation) and other[self.sample(1)].nbytes * len(self) < self._room:
            other._cache = torch.cat([other[chosen] for chosen in self.batches()])
        return other

    def batches(self, size: int | None = None) -> Iterator[Tensor]:
        """The positions of all windows, in order."""
        yield from torch.arange(len(self), device=self.device).split(size or max(1, 8192 // self.windows.length))

    def sample(self, most: int) -> Tensor:
        """The positions of up to `most` windows, spread evenly over each class, rare classes in full."""
        return torch.from_numpy(self.windows.spread(most)).to(self.device)

    def class_weights(self) -> Tensor:
        """Halfway between equal windows and equal classes, on a log scale. The mean over windows is 1."""
        counts = torch.bincount(self.targets, minlength=self.classes).clamp(min=1)
        weights = counts.rsqrt()
        return weights / weights[self.targets].mean()

    @cached_property
    def blocks(self) -> Array:
        """For each window, the group, recording or stretch of time that must be held out as a whole."""
        return find_units(self.windows.corpus, self.windows.length, parts=8).of(self.windows)
