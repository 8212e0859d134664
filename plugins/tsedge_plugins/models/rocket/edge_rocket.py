"""edge-rocket: random dilated kernels, the share of time that each spends above thresholds, and a ridge head.

After the ideas of ROCKET and MiniRocket (Dempster et al. 2020, 2021), made to stream. Kernels are unpadded, so a
window has no edges to recompute. Every feature is a mean over time and the head is linear, so a stream keeps
one number per class and hop. A threshold is a steep ramp, so rounding cannot flip it.
"""

from collections import Counter

import torch
from torch import Tensor, nn

from tsedge.plugin.model import Model, need_length
from tsedge.plugin.trainer import Examples, Overlapping, Trainer
from tsedge_plugins.layers.patches import patches
from tsedge_plugins.models import RocketSettings
from tsedge_plugins.models.rocket import overlap
from tsedge_plugins.models.rocket.kernels import Aspect, draw_kernels
from tsedge_plugins.models.rocket.ridge import Problem, fit_ridge

_TAPS = 9
_THRESHOLDS = 4
_REACH = 0.75  # of the window, for the widest kernel
_STEEPNESS = 100  # a ramp is this many times narrower than its kernel's deviation
_FLOOR = 0.4  # of the usual size of a patch: below that, its shape is mostly noise
# What each branch sees, and its dilation as a power of the widest.
_BRANCHES: dict[Aspect, tuple[float, ...]] = {
    "series": (0, 0.4, 0.72, 1),
    "shape": (0.1, 0.35, 0.6, 0.8),
    "difference": (0, 0.35),
}
_DRAWN_FROM = 1 << 16  # time steps
_DRAWS = 2048  # patches


class Branch(nn.Module):
    """The kernels of one aspect and dilation."""

    taps: Tensor  # (positions, taps)
    floor: Tensor  # (channels,)
    kernels: Tensor  # (taps × channels, kernels)
    offsets: Tensor  # (thresholds, kernels)
    head: Tensor  # (thresholds × kernels, classes)

    def __init__(self, aspect: Aspect, length: int, taps: int, dilation: int, count: int) -> None:
        super().__init__()
        self.aspect, self.count = aspect, count
        positions = torch.arange(length - (aspect == "difference") - (taps - 1) * dilation)
        self.register_buffer("taps", positions[:, None] + dilation * torch.arange(taps), persistent=False)
        for name in ("floor", "kernels", "offsets", "head"):
            self.register_buffer(name, torch.empty(0))

    def seen(self, patch: Tensor) -> Tensor:
        """Patches (batch, positions, taps, channels) as the kernels get them: a shape has no level and no size.

        The result is (batch, positions, channels, taps) for a shape, and as it came otherwise.
        """
        if self.aspect != "shape":
            return patch
        return nn.functional.layer_norm((patch / self.floor).transpose(2, 3), patch.shape[2:3], eps=1)

    def draw(self, series: Tensor) -> Tensor:
        """Draw kernels and thresholds from (windows, time, channels). Returns the features' traits."""
        windows, positions = (
            torch.randint(size, (_DRAWS,)).to(series.device) for size in (len(series), len(self.taps))
        )
        drawn = series[windows[:, None], self.taps[positions]]
        self.floor = _FLOOR * drawn.var(dim=1).mean(dim=0).sqrt() + 1e-3
        drawn = self.seen(drawn[None])[0].cpu()
        order = (0, 1, 2) if self.aspect == "shape" else (0, 2, 1)  # to and from (n, channels, taps)
        kernels, traits = draw_kernels(drawn.permute(order), self.count, self.aspect)
        kernels = kernels.permute(order).flatten(1).T.contiguous()
        responses = drawn.flatten(1) @ kernels
        gain = _STEEPNESS / responses.std(dim=0).clamp(min=1e-3)
        # Thresholds are responses seen in the data. For half of them the highest of three, to catch rare shapes.
        seen = (
            (responses * gain).gather(0, torch.randint(_DRAWS, (3 * _THRESHOLDS, self.count))).view(3, _THRESHOLDS, -1)
        )
        thresholds = torch.where(torch.arange(_THRESHOLDS)[:, None] % 2 == 0, seen[0], seen.amax(dim=0))
        self.kernels, self.offsets = (kernels * gain).to(series.device), (0.5 - thresholds).to(series.device)
        return traits.repeat(_THRESHOLDS, 1)

    def above(self, series: Tensor, taps: Tensor) -> Tensor:
        responses = self.seen(patches(series, taps)).flatten(2) @ self.kernels  # (batch, positions, kernels)
        return (responses[:, :, None] + self.offsets).clamp_(0, 1).flatten(2)

    def forward(self, series: Tensor) -> Tensor:
        return self.above(series, self.taps).mean(dim=1)

    def means(self, series: Tensor, starts: Tensor, rows: int) -> Tensor:
        """The same, for the windows at `starts` in one series."""

        def at(steps: Tensor) -> Tensor:
            return self.above(series, steps[:, None] + self.taps[0])[0]

        return overlap.means(at, starts, len(self.taps), self.offsets.numel(), rows)


class EdgeRocket(Model):
    calibrated = True
    takes_overlapping = True
    batch_steps = 1 << 15
    bias: Tensor

    def __init__(self, settings: RocketSettings, shape: tuple[int, ...], classes: int) -> None:
        super().__init__(settings, shape, classes)
        length = shape[1]
        need_length(length, 4, "edge-rocket")
        taps = min(_TAPS, max(3, length // 2))
        widest = max(1, _REACH * (length - 2) / (taps - 1))
        wanted = Counter(
            (aspect, int(widest**power + 1e-6)) for aspect, powers in _BRANCHES.items() for power in powers
        )
        share = settings.kernels / wanted.total()
        self.branches: list[Branch] = nn.ModuleList(  # type: ignore[assignment]
            Branch(aspect, length, taps, dilation, round(share * times)) for (aspect, dilation), times in wanted.items()
        )
        self.register_buffer("bias", torch.zeros(classes))

    def inputs(self, x: Tensor) -> list[Tensor]:
        """What each branch reads, as (batch, time, channels)."""
        series = x.transpose(1, 2).contiguous()
        difference = series[:, 1:] - series[:, :-1]
        return [difference if branch.aspect == "difference" else series for branch in self.branches]

    def features(self, given: Tensor | Overlapping) -> Tensor:
        x = given.windows if isinstance(given, Overlapping) else given
        shared = False
        if isinstance(given, Overlapping):
            series, starts = overlap.join(x.transpose(1, 2), given.starts)
            shared = len(series) < 0.75 * len(x) * x.shape[2]
        room, columns = 1 << (26 if x.is_cuda else 19), []  # on a CPU, the values at hand stay in the cache
        for branch, seen in zip(self.branches, self.inputs(series.T[None] if shared else x), strict=True):
            rows = max(1, room // branch.offsets.numel())
            if shared:
                columns.append(branch.means(seen, starts, rows))
            else:
                columns.append(torch.cat([branch(part) for part in seen.split(max(1, rows // len(branch.taps)))]))
        return torch.cat(columns, dim=1)

    def forward(self, x: Tensor | Overlapping) -> Tensor:
        if isinstance(x, Overlapping) or not torch.compiler.is_exporting():
            return self.features(x) @ torch.cat([branch.head for branch in self.branches]) + self.bias
        logits = self.bias
        for branch, series in zip(self.branches, self.inputs(x), strict=True):
            logits = logits + branch(series) @ branch.head
        return logits

    @torch.no_grad()
    def fit(self, trainer: Trainer) -> None:
        data = trainer.data
        traits, weights = self.draw(data), data.class_weights()
        problem = Problem(
            lambda chosen: self.features(data.overlapping(chosen)), traits, data.targets, weights, data.blocks
        )
        self.set_head(*fit_ridge(problem, trainer))

    def draw(self, data: Examples) -> Tensor:
        """Draw every branch. Returns the features' traits."""
        sample = data[data.sample(max(4 * data.classes, 256, _DRAWN_FROM // self.shape[1]))]
        traits = [branch.draw(series) for branch, series in zip(self.branches, self.inputs(sample), strict=True)]
        return torch.cat(traits).to(data.device)

    def set_head(self, weights: Tensor, bias: Tensor) -> None:
        self.bias, heads = bias, weights.split([branch.offsets.numel() for branch in self.branches])
        for branch, head in zip(self.branches, heads, strict=True):
            branch.head = head.clone()
