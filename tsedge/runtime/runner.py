"""Runs a session one hop at a time, on buffers that are bound once."""

from collections.abc import Mapping, Sequence
from typing import Protocol

import numpy as np

from tsedge.arrays import Array
from tsedge.runtime.session import Session, ort
from tsedge.storage.card import Card


class Runner(Protocol):
    """Holds the state of some streams, its lanes. Fill `samples`, step, then read `outputs`."""

    samples: Array  # (lanes, hop, channels)
    outputs: dict[str, Array]  # each (lanes, ...), overwritten by the next step

    def step(self, decide: bool) -> None:
        """Advance every lane by one hop. Without `decide`, the outputs are not needed."""

    def step_some(self, lanes: Sequence[int]) -> None:
        """Advance these lanes, and leave the state of the others as it is."""


class StepRunner:
    """For a step file. Two sets of state take turns as input and output, and stay on the device."""

    def __init__(self, session: Session, card: Card, lanes: int, constants: Mapping[str, Array]) -> None:
        self._session, self._card, self._constants = session, card, constants
        self._on_gpu = session.get_providers()[0] != "CPUExecutionProvider"
        self.samples = np.zeros((lanes, card.hop, len(card.channels)), np.float32)
        zeros = {state.input: np.zeros((lanes, *state.shape), np.float32) for state in card.state}
        internal = {state.output for state in card.state}
        names = [output.name for output in session.get_outputs() if output.name not in internal]
        first = session.run(names, {"samples": self.samples, **zeros, **constants})
        self.outputs: dict[str, Array] = {name: value.copy() for name, value in zip(names, first, strict=True)}
        wrap = ort.OrtValue.ortvalue_from_numpy
        device = "cuda" if self._on_gpu else "cpu"
        self._states = [[wrap(array.copy(), device) for array in zeros.values()] for _ in range(2)]
        self._inputs = {name: wrap(array) for name, array in {"samples": self.samples, **constants}.items()}
        self._results = {name: wrap(array) for name, array in self.outputs.items()}
        self._bindings = [session.io_binding() for _ in range(2)]
        self._turn = 0
        for turn, binding in enumerate(self._bindings):
            for name, value in self._inputs.items():
                binding.bind_ortvalue_input(name, value)
            for name, value in self._results.items():
                binding.bind_ortvalue_output(name, value)
            for state, now, then in zip(card.state, self._states[turn], self._states[1 - turn], strict=True):
                binding.bind_ortvalue_input(state.input, now)
                binding.bind_ortvalue_output(state.output, then)

    def step(self, decide: bool) -> None:
        binding = self._bindings[self._turn]
        if self._on_gpu:  # an input that is read on another device than its own is copied when it is bound
            binding.bind_ortvalue_input("samples", self._inputs["samples"])
            for state, value in zip(self._card.state, self._states[self._turn], strict=True):
                binding.bind_ortvalue_input(state.input, value)
        self._session.run_with_iobinding(binding)
        self._turn ^= 1

    def step_some(self, lanes: Sequence[int]) -> None:
        values, layout = self._states[self._turn], self._card.state
        arrays = [value.numpy() for value in values]
        feed = {state.input: array[lanes] for state, array in zip(layout, arrays, strict=True)}
        names = [*self.outputs, *(state.output for state in layout)]
        results = self._session.run(names, {"samples": self.samples[lanes], **feed, **self._constants})
        for array, result in zip([*self.outputs.values(), *arrays], results, strict=True):
            array[lanes] = result
        for value, array in zip(values, arrays, strict=True):
            value.update_inplace(array)


class WindowRunner:
    """For a model without a step file: keeps the last window and computes all of it."""

    def __init__(self, session: Session, card: Card, lanes: int, constants: Mapping[str, Array]) -> None:
        self._session, self._constants = session, constants
        self._new = min(card.hop, card.window)
        self._window = np.zeros((lanes, len(card.channels), card.window), np.float32)
        self.samples = np.zeros((lanes, card.hop, len(card.channels)), np.float32)
        names = [output.name for output in session.get_outputs()]
        first = session.run(names, {"window": self._window, **constants})
        self.outputs: dict[str, Array] = {name: value.copy() for name, value in zip(names, first, strict=True)}

    def step(self, decide: bool) -> None:
        self._advance(slice(None), decide)

    def step_some(self, lanes: Sequence[int]) -> None:
        self._advance(lanes, True)

    def _advance(self, lanes: slice | Sequence[int], decide: bool) -> None:
        window, new = self._window, self._new
        window[lanes, :, :-new] = window[lanes, :, new:]
        window[lanes, :, -new:] = self.samples[lanes, -new:].transpose(0, 2, 1)
        if decide:
            results = self._session.run(None, {"window": window[lanes], **self._constants})
            for array, result in zip(self.outputs.values(), results, strict=True):
                array[lanes] = result
