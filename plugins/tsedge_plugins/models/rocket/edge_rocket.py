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
from tsedge_plugins.models.rocket import overlap
from tsedge_plugins.models.rocket.branch import Branch
from tsedge_plugins.models.rocket.kernels import BranchInput
from tsedge_plugins.models.rocket.ridge import fit_ridge
from tsedge_plugins.models.rocket.settings import RocketSettings

# A branch for each input and exponent. Its dilation is the largest dilation to that power.
_DILATION_EXPONENTS = {
    BranchInput.SERIES: (0, 0.4, 0.72, 1),
    BranchInput.SHAPE: (0.1, 0.35, 0.6, 0.8),
    BranchInput.DIFFERENCE: (0, 0.35),
}
_MAX_TAPS = 9
_MIN_TAPS = 3
_MIN_WINDOW = _MIN_TAPS + 1  # the difference is one step shorter than the window
_MAX_KERNEL_SPAN = 0.75  # as a share of the window
_ROUNDING_SLACK = 1e-6  # keeps a dilation that is a whole number from being rounded down to the one below
_MAX_JOINED_SHARE = 0.75  # joining windows pays where it leaves less than this share of their steps

# Kernels are drawn from enough windows to meet each of these.
_MIN_EXAMPLE_WINDOWS = 256
_MIN_EXAMPLE_WINDOWS_PER_CLASS = 4
_MIN_EXAMPLE_STEPS = 1 << 16


class EdgeRocket(Model):
    calibrated = True
    takes_overlapping = True
    batch_steps = 1 << 15
    bias: Tensor  # (classes,); the head's weights lie with the branches

    def __init__(self, settings: RocketSettings, shape: tuple[int, ...], classes: int) -> None:
        super().__init__(settings, shape, classes)
        _, window = shape
        need_length(window, _MIN_WINDOW, "edge-rocket")
        branches = _make_branches(window, settings.kernels)
        self.branches: list[Branch] = nn.ModuleList(branches)  # type: ignore[assignment]
        self.register_buffer("bias", torch.zeros(classes))

    def forward(self, x: Tensor | Overlapping) -> Tensor:
        if isinstance(x, Tensor) and torch.compiler.is_exporting():
            return self._logits_by_branch(x)
        features = self.features(x)
        return features @ torch.cat([branch.head for branch in self.branches]) + self.bias

    def _logits_by_branch(self, x: Tensor) -> Tensor:
        """The form that streams: each mean over time is followed at once by its part of the head."""
        logits = self.bias
        for branch, series in self._branches_with_inputs(x):
            logits = logits + branch(series) @ branch.head
        return logits

    def features(self, x: Tensor | Overlapping) -> Tensor:
        """(batch, features), each a share of time from 0 to 1."""
        if isinstance(x, Overlapping):
            return self._features_of_overlapping(x)
        return self._features_of_separate(x)

    def _features_of_separate(self, x: Tensor) -> Tensor:
        columns = [branch.features_in_chunks(series) for branch, series in self._branches_with_inputs(x)]
        return torch.cat(columns, dim=1)

    def _features_of_overlapping(self, x: Overlapping) -> Tensor:
        batch, _, window = x.windows.shape
        joined = overlap.join(x.windows.transpose(1, 2), x.starts)
        if len(joined.series) >= _MAX_JOINED_SHARE * batch * window:
            return self._features_of_separate(x.windows)
        as_one_window = joined.series.T[None]  # (1, channels, steps)
        columns = [
            branch.features_at(series, joined.starts) for branch, series in self._branches_with_inputs(as_one_window)
        ]
        return torch.cat(columns, dim=1)

    def _branches_with_inputs(self, x: Tensor) -> list[tuple[Branch, Tensor]]:
        """Each branch, and what it reads of the windows (batch, channels, time), as (batch, time, channels)."""
        series = x.transpose(1, 2).contiguous()
        difference = series[:, 1:] - series[:, :-1]
        return [(branch, difference if branch.reads is BranchInput.DIFFERENCE else series) for branch in self.branches]

    @torch.no_grad()
    def fit(self, trainer: Trainer) -> None:
        data = trainer.data
        tags = self.draw(self.example_windows(data))

        def features_of(positions: Tensor) -> Tensor:
            return self.features(data.overlapping(positions))

        weights, bias = fit_ridge(features_of, tags, trainer)
        self.set_head(weights, bias)

    def example_windows(self, data: Examples) -> Tensor:
        """Enough training windows to draw the kernels from."""
        _, window = self.shape
        count = max(_MIN_EXAMPLE_WINDOWS, _MIN_EXAMPLE_WINDOWS_PER_CLASS * data.classes, _MIN_EXAMPLE_STEPS // window)
        return data[data.sample(count)]

    def draw(self, windows: Tensor) -> Tensor:
        """Draw every branch's kernels and thresholds. Returns the features' tags (features, tags)."""
        tags = [branch.draw(series) for branch, series in self._branches_with_inputs(windows)]
        return torch.cat(tags).to(windows.device)

    def set_head(self, weights: Tensor, bias: Tensor) -> None:
        """`weights` is (features, outputs), and `bias` is (outputs,)."""
        self.bias = bias
        heads = weights.split([branch.feature_count for branch in self.branches])
        for branch, head in zip(self.branches, heads, strict=True):
            branch.head = head.clone()


def _make_branches(window: int, kernel_count: int) -> list[Branch]:
    """In a short window several exponents give one dilation. They are then one branch, with the kernels of all."""
    taps = min(_MAX_TAPS, max(_MIN_TAPS, window // 2))
    difference_span = window - 2  # from the first step of the difference to its last
    largest_dilation = max(1, _MAX_KERNEL_SPAN * difference_span / (taps - 1))

    shares: Counter[tuple[BranchInput, int]] = Counter()
    for reads, exponents in _DILATION_EXPONENTS.items():
        for exponent in exponents:
            dilation = int(largest_dilation**exponent + _ROUNDING_SLACK)
            shares[reads, dilation] += 1

    kernels_per_share = kernel_count / shares.total()
    return [
        Branch(reads, window=window, taps=taps, dilation=dilation, kernel_count=round(kernels_per_share * share))
        for (reads, dilation), share in shares.items()
    ]
