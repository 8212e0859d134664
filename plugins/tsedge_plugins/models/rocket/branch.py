"""One branch of edge-rocket: the kernels of one input and dilation, and their thresholds.

| Layer | Result |
| --- | --- |
| Patches, unpadded | (batch, positions, taps, channels) |
| Kernels | (batch, positions, kernels) |
| Thresholds, each a steep ramp from 0 to 1 | (batch, positions, thresholds × kernels) |
| Mean over time | (batch, thresholds × kernels) |
"""

import torch
from torch import Tensor, nn
from torch.nn import functional

from tsedge_plugins.layers.patches import patches
from tsedge_plugins.models.rocket import overlap
from tsedge_plugins.models.rocket.kernels import BranchInput, draw_kernels

_THRESHOLDS = 4  # for each kernel
_EXAMPLE_PATCHES = 2048  # from which kernels and thresholds are drawn
_RAMP_STEEPNESS = 100  # a ramp is this many times narrower than the deviation of its kernel's responses
_RAMP_MIDDLE = 0.5  # the value of a ramp at its threshold
_HIGH_THRESHOLD_DRAWS = 3  # a high threshold is the largest of this many responses
_NOISE_FLOOR = 0.4  # as a share of a patch's usual deviation; the shape of a smaller patch is mostly noise
_MIN_DEVIATION = 1e-3  # of anything that is divided by its deviation
# The values that are computed at a time. On a CPU they are few enough to stay in the cache.
_CPU_CHUNK_VALUES = 1 << 19
_GPU_CHUNK_VALUES = 1 << 26


class Branch(nn.Module):
    """Maps its input (batch, time, channels) to the share of time that each kernel spends above each threshold."""

    taps: Tensor  # (positions, taps): the time steps that each patch reads
    floor: Tensor  # (channels,): the noise floor, below which a patch is not scaled up to a shape
    kernels: Tensor  # (values of a patch, kernels), with the steepness of the ramps folded in
    offsets: Tensor  # (thresholds, kernels): added to a response, they put the ramp at the threshold
    head: Tensor  # (features, classes): this branch's rows of the model's linear head

    def __init__(self, reads: BranchInput, *, window: int, taps: int, dilation: int, shares: int) -> None:
        super().__init__()
        self.reads = reads
        self.shares = shares  # kernels are dealt to the branches in proportion to this
        steps = window - 1 if reads is BranchInput.DIFFERENCE else window
        self.positions = steps - (taps - 1) * dilation
        first_steps = torch.arange(self.positions)
        self.register_buffer("taps", first_steps[:, None] + dilation * torch.arange(taps), persistent=False)
        for name in ("floor", "kernels", "offsets", "head"):
            self.register_buffer(name, torch.empty(0))

    @property
    def feature_count(self) -> int:
        """It is 0 before `draw`, and where `keep` has left no kernel."""
        return self.offsets.numel()

    def forward(self, series: Tensor) -> Tensor:
        return self._above_thresholds(series, self.taps).mean(dim=1)

    def features_in_chunks(self, series: Tensor) -> Tensor:
        """What `forward` gives, computed for a few windows at a time."""
        chunk_windows = max(1, self._chunk_positions(series) // self.positions)
        return torch.cat([self(chunk) for chunk in series.split(chunk_windows)])

    def features_at(self, series: Tensor, starts: Tensor) -> Tensor:
        """What `forward` gives for the windows that begin at `starts` in one long series (1, steps, channels)."""

        def above_thresholds_at(first_steps: Tensor) -> Tensor:
            return self._above_thresholds(series, first_steps[:, None] + self.taps[0])[0]

        return overlap.window_means(
            above_thresholds_at,
            starts,
            length=self.positions,
            width=self.feature_count,
            chunk_steps=self._chunk_positions(series),
        )

    def draw(self, series: Tensor, kernel_count: int) -> Tensor:
        """Draw kernels and thresholds that suit these windows. Returns the features' tags (features, tags)."""
        device = series.device
        examples = self._draw_patches(series)  # (patches, taps, channels)
        usual_deviation = examples.var(dim=1).mean(dim=0).sqrt()
        self.floor = _NOISE_FLOOR * usual_deviation + _MIN_DEVIATION

        if self.reads is BranchInput.SHAPE:
            examples = self._shapes(examples[None])[0].cpu()  # (patches, channels, taps)
            drawn = draw_kernels(examples, kernel_count, self.reads)
            weights = drawn.weights
        else:
            examples = examples.cpu()
            drawn = draw_kernels(examples.transpose(1, 2), kernel_count, self.reads)
            weights = drawn.weights.transpose(1, 2)  # taps before channels, as in a patch
        kernels = weights.flatten(1).T.contiguous()

        responses = examples.flatten(1) @ kernels  # (patches, kernels)
        gain = _RAMP_STEEPNESS / responses.std(dim=0).clamp(min=_MIN_DEVIATION)
        thresholds = _draw_thresholds(responses * gain)
        self.kernels = (kernels * gain).to(device)
        self.offsets = (_RAMP_MIDDLE - thresholds).to(device)
        return drawn.tags.repeat(_THRESHOLDS, 1)

    def by_kernel(self, values: Tensor) -> Tensor:
        """A value for each feature, arranged as (kernels, thresholds)."""
        return values.view_as(self.offsets).T

    def keep(self, is_kept: Tensor) -> None:
        """Drop the kernels whose features `is_kept` (features,) does not mark."""
        is_kept_kernel = self.by_kernel(is_kept).any(dim=1)
        self.kernels = self.kernels[:, is_kept_kernel]
        self.offsets = self.offsets[:, is_kept_kernel]

    def _draw_patches(self, series: Tensor) -> Tensor:
        windows = torch.randint(len(series), (_EXAMPLE_PATCHES,)).to(series.device)
        positions = torch.randint(self.positions, (_EXAMPLE_PATCHES,)).to(series.device)
        return series[windows[:, None], self.taps[positions]]

    def _above_thresholds(self, series: Tensor, taps: Tensor) -> Tensor:
        """(batch, positions, features): 1 where a response is above its threshold, and 0 where it is below."""
        x = patches(series, taps)  # (batch, positions, taps, channels)
        if self.reads is BranchInput.SHAPE:
            x = self._shapes(x)
        responses = x.flatten(2) @ self.kernels  # (batch, positions, kernels)
        ramps = (responses[:, :, None] + self.offsets).clamp_(0, 1)  # (batch, positions, thresholds, kernels)
        return ramps.flatten(2)

    def _shapes(self, x: Tensor) -> Tensor:
        """Patches (batch, positions, taps, channels), z-normalised and turned to (batch, positions, channels, taps)."""
        taps = x.shape[2]
        in_noise_floors = (x / self.floor).transpose(2, 3)
        # In these units, an epsilon of 1 adds the square of the noise floor to the variance.
        return functional.layer_norm(in_noise_floors, [taps], eps=1)

    def _chunk_positions(self, series: Tensor) -> int:
        chunk_values = _GPU_CHUNK_VALUES if series.is_cuda else _CPU_CHUNK_VALUES
        return max(1, chunk_values // self.feature_count)


def _draw_thresholds(responses: Tensor) -> Tensor:
    """(thresholds, kernels), from among the responses (patches, kernels). Every other is high, to catch rare shapes."""
    patch_count, kernel_count = responses.shape
    rows = torch.randint(patch_count, (_HIGH_THRESHOLD_DRAWS * _THRESHOLDS, kernel_count))
    draws = responses.gather(0, rows).view(_HIGH_THRESHOLD_DRAWS, _THRESHOLDS, kernel_count)
    is_high = torch.arange(_THRESHOLDS) % 2 == 1
    return torch.where(is_high[:, None], draws.amax(dim=0), draws[0])
