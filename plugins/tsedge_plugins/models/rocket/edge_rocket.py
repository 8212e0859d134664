"""edge-rocket: random dilated kernels, the share of time that each spends above thresholds, and a ridge head.

After the ideas of ROCKET and MiniRocket (Dempster et al. 2020, 2021), made to stream. Kernels are unpadded, so a
window has no edges to recompute. Every feature is a mean over time and the head is linear, so a stream keeps
one number per class and hop. A threshold is a steep ramp, so rounding cannot flip it.

A model with fewer kernels than the default is fitted with more, and then pruned to the best of them.
"""

from collections import Counter

import torch
from torch import Tensor, nn

from tsedge.plugin.model import Model, need_length
from tsedge.plugin.trainer import Examples, Overlapping, Trainer
from tsedge_plugins.models.rocket import overlap
from tsedge_plugins.models.rocket.branch import Branch
from tsedge_plugins.models.rocket.kernels import BranchInput
from tsedge_plugins.models.rocket.pruning import prune
from tsedge_plugins.models.rocket.ridge import fit_ridge
from tsedge_plugins.models.rocket.settings import DEFAULT_KERNELS, RocketSettings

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
_DRAWN_PER_KEPT_KERNEL = 12  # in a model that is pruned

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
        self.branches: list[Branch] = nn.ModuleList(_make_branches(window))  # type: ignore[assignment]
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
        """Each branch that has any kernel, and what it reads of the windows."""
        inputs = _branch_inputs(x)
        return [(branch, inputs[branch.reads]) for branch in self.branches if branch.feature_count]

    @torch.no_grad()
    def fit(self, trainer: Trainer) -> None:
        data = trainer.data
        tags = self.draw(self.example_windows(data), _drawn_count(self.settings.kernels))

        def features_of(positions: Tensor) -> Tensor:
            return self.features(data.overlapping(positions))

        head = fit_ridge(features_of, tags, trainer)
        if self.settings.kernels >= DEFAULT_KERNELS:
            self.set_head(head.weights, head.bias)
            return

        feature_numbers = torch.arange(len(tags), device=data.device)
        kernel_features = torch.cat([branch.by_kernel(part) for branch, part in self._by_branch(feature_numbers)])
        pruned = prune(head, features_of, kernel_features, self.settings.kernels, trainer)
        for branch, is_kept in self._by_branch(pruned.is_kept):
            branch.keep(is_kept)
        self.set_head(pruned.weights, pruned.bias)

    def example_windows(self, data: Examples) -> Tensor:
        """Enough training windows to draw the kernels from."""
        _, window = self.shape
        count = max(_MIN_EXAMPLE_WINDOWS, _MIN_EXAMPLE_WINDOWS_PER_CLASS * data.classes, _MIN_EXAMPLE_STEPS // window)
        return data[data.sample(count)]

    def draw(self, windows: Tensor, kernel_count: int) -> Tensor:
        """Draw every branch's kernels and thresholds. Returns the features' tags (features, tags)."""
        inputs = _branch_inputs(windows)
        kernels_per_share = kernel_count / sum(branch.shares for branch in self.branches)
        tags = [branch.draw(inputs[branch.reads], round(kernels_per_share * branch.shares)) for branch in self.branches]
        return torch.cat(tags).to(windows.device)

    def set_head(self, weights: Tensor, bias: Tensor) -> None:
        """`weights` is (features, outputs), and `bias` is (outputs,)."""
        self.bias = bias
        for branch, head in self._by_branch(weights):
            branch.head = head.clone()

    def _by_branch(self, rows: Tensor) -> list[tuple[Branch, Tensor]]:
        """Each branch, and its part of a tensor that has a row for each feature."""
        parts = rows.split([branch.feature_count for branch in self.branches])
        return list(zip(self.branches, parts, strict=True))


def _drawn_count(kernel_count: int) -> int:
    """How many kernels to draw in order to end with this many. A small model draws no more than the default has."""
    if kernel_count >= DEFAULT_KERNELS:
        return kernel_count
    return min(DEFAULT_KERNELS, _DRAWN_PER_KEPT_KERNEL * kernel_count)


def _branch_inputs(x: Tensor) -> dict[BranchInput, Tensor]:
    """What branches read of the windows (batch, channels, time), as (batch, time, channels)."""
    series = x.transpose(1, 2).contiguous()
    difference = series[:, 1:] - series[:, :-1]
    return {BranchInput.SERIES: series, BranchInput.SHAPE: series, BranchInput.DIFFERENCE: difference}


def _make_branches(window: int) -> list[Branch]:
    """In a short window several exponents give one dilation. They are then one branch, with the kernels of all."""
    taps = min(_MAX_TAPS, max(_MIN_TAPS, window // 2))
    difference_span = window - 2  # from the first step of the difference to its last
    largest_dilation = max(1, _MAX_KERNEL_SPAN * difference_span / (taps - 1))

    shares: Counter[tuple[BranchInput, int]] = Counter()
    for reads, exponents in _DILATION_EXPONENTS.items():
        for exponent in exponents:
            dilation = int(largest_dilation**exponent + _ROUNDING_SLACK)
            shares[reads, dilation] += 1

    return [
        Branch(reads, window=window, taps=taps, dilation=dilation, shares=share)
        for (reads, dilation), share in shares.items()
    ]
