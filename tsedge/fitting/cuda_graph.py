"""CUDA graphs for the descent loop."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import Tensor

WARM_UP_STEPS = 3  # which run as usual, on a side stream, as torch asks before a capture


@dataclass(frozen=True)
class _Captured:
    graph: torch.cuda.CUDAGraph
    positions: Tensor  # the graph reads its batch from here


class Graphed:
    """Replays a whole update as one CUDA graph, since launching a small network's kernels outlasts them."""

    def __init__(self, update: Callable[[Tensor], None]) -> None:
        self._update = update
        self._steps = 0
        self._side_stream = torch.cuda.Stream()
        self._captured: _Captured | None = None

    def __call__(self, positions: Tensor) -> None:
        self._steps += 1
        if self._steps <= WARM_UP_STEPS:
            self._warm_up(positions)
        elif self._captured:
            self._captured.positions.copy_(positions)
            self._captured.graph.replay()
        else:
            self._update(positions)

    def _warm_up(self, positions: Tensor) -> None:
        self._side_stream.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(self._side_stream):
            waits_for_gpu = self._update_and_watch(positions)
            if self._steps == WARM_UP_STEPS and not waits_for_gpu:
                self._capture(positions)
        torch.cuda.current_stream().wait_stream(self._side_stream)

    def _update_and_watch(self, positions: Tensor) -> bool:
        """Returns whether the update waited for the GPU, as a plugin's may. Such an update cannot be captured."""
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            torch.cuda.set_sync_debug_mode("warn")
            try:
                self._update(positions)
            finally:
                torch.cuda.set_sync_debug_mode("default")
        return any("called a synchronizing" in str(warning.message) for warning in caught)

    def _capture(self, positions: Tensor) -> None:
        self._captured = _Captured(torch.cuda.CUDAGraph(), positions.clone())
        with torch.cuda.graph(self._captured.graph, stream=self._side_stream):
            self._update(self._captured.positions)
