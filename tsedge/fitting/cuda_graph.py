"""CUDA graphs for the fit loop."""

import warnings
from collections.abc import Callable

import torch
from torch import Tensor


class Graphed:
    """Replays a whole update as one CUDA graph, since launching a small network's kernels outlasts them."""

    _WARM_UP = 3

    def __init__(self, update: Callable[[Tensor], None]) -> None:
        self._update, self._calls = update, 0
        self._side = torch.cuda.Stream()
        self._graph: tuple[torch.cuda.CUDAGraph, Tensor] | None = None

    def __call__(self, chosen: Tensor) -> None:
        self._calls += 1
        if self._calls <= self._WARM_UP:
            self._side.wait_stream(torch.cuda.current_stream())
            with torch.cuda.stream(self._side):
                self._warm_up(chosen)
            torch.cuda.current_stream().wait_stream(self._side)
        elif self._graph:
            self._graph[1].copy_(chosen)
            self._graph[0].replay()
        else:
            self._update(chosen)

    def _warm_up(self, chosen: Tensor) -> None:
        # An update that waits for the GPU, as a plugin's may, cannot be captured. Find out before trying.
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            torch.cuda.set_sync_debug_mode("warn")
            try:
                self._update(chosen)
            finally:
                torch.cuda.set_sync_debug_mode("default")
        if self._calls == self._WARM_UP and not any("called a synchronizing" in str(each.message) for each in caught):
            self._graph = torch.cuda.CUDAGraph(), chosen.clone()
            with torch.cuda.graph(self._graph[0], stream=self._side):
                self._update(self._graph[1])
