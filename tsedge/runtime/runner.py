"""Runs a session one hop at a time, on buffers that are bound once. It passes on whatever outputs the graph has."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Protocol

import numpy as np
import onnxruntime as ort

from tsedge.arrays import Array
from tsedge.runtime.session import Session, device_of
from tsedge.storage.card import Card
from tsedge.storage.tensor_names import SAMPLES, WINDOW


class Runner(Protocol):
    """Holds the state of some streams, each in a lane: its row of the batch. Fill `samples`, step, read `outputs`."""

    samples: Array  # (lanes, hop, channels)
    outputs: dict[str, Array]  # each (lanes, ...), overwritten by the next step

    def step(self, decide: bool) -> None:
        """Advance every lane by one hop. Without `decide`, the outputs are not needed."""

    def step_some(self, lanes: Sequence[int]) -> None:
        """Advance these lanes, and leave the state of the others as it is."""


class StepRunner:
    """For a step file. Two sets of state take turns as input and output, and stay on the device.

    `constants` are further inputs of the graph, which are the same at every step.
    """

    def __init__(self, session: Session, card: Card, lanes: int, constants: Mapping[str, Array]) -> None:
        self._session = session
        self._states = card.state
        self._constants = constants
        device = device_of(session)
        self._on_gpu = device != "cpu"

        self.samples = np.zeros((lanes, card.hop, len(card.channels)), np.float32)
        zero_state = {state.input: np.zeros((lanes, *state.shape), np.float32) for state in card.state}
        state_outputs = {state.output for state in card.state}
        names = [output.name for output in session.get_outputs() if output.name not in state_outputs]
        self.outputs = _output_buffers(session, names, {SAMPLES: self.samples, **zero_state, **constants})

        # On the CPU, an OrtValue shares the memory of its array.
        wrap = ort.OrtValue.ortvalue_from_numpy
        self._input_values = {name: wrap(array) for name, array in {SAMPLES: self.samples, **constants}.items()}
        self._output_values = {name: wrap(array) for name, array in self.outputs.items()}
        first = [wrap(zeros.copy(), device) for zeros in zero_state.values()]
        second = [wrap(zeros.copy(), device) for zeros in zero_state.values()]

        self._state_values = (first, second)
        self._bindings = (self._bind(first, next_state=second), self._bind(second, next_state=first))
        self._turn = 0  # which of the two sets holds the present state, and so which binding runs next

    def step(self, decide: bool) -> None:
        binding = self._bindings[self._turn]
        if self._on_gpu:  # an input that is read on another device than its own is copied when it is bound
            binding.bind_ortvalue_input(SAMPLES, self._input_values[SAMPLES])
            self._bind_state_inputs(binding, self._state_values[self._turn])
        self._session.run_with_iobinding(binding)
        self._turn = 1 - self._turn

    def step_some(self, lanes: Sequence[int]) -> None:
        state_values = self._state_values[self._turn]
        state_arrays = [value.numpy() for value in state_values]
        inputs = {SAMPLES: self.samples[lanes], **self._constants}
        for state, array in zip(self._states, state_arrays, strict=True):
            inputs[state.input] = array[lanes]

        names = [*self.outputs, *(state.output for state in self._states)]
        destinations = [*self.outputs.values(), *state_arrays]
        for array, result in zip(destinations, self._session.run(names, inputs), strict=True):
            array[lanes] = result
        for value, array in zip(state_values, state_arrays, strict=True):
            value.update_inplace(array)

    def _bind(self, present_state: list[Any], next_state: list[Any]) -> Any:
        binding = self._session.io_binding()
        for name, value in self._input_values.items():
            binding.bind_ortvalue_input(name, value)
        self._bind_state_inputs(binding, present_state)
        for name, value in self._output_values.items():
            binding.bind_ortvalue_output(name, value)
        for state, value in zip(self._states, next_state, strict=True):
            binding.bind_ortvalue_output(state.output, value)
        return binding

    def _bind_state_inputs(self, binding: Any, values: list[Any]) -> None:
        for state, value in zip(self._states, values, strict=True):
            binding.bind_ortvalue_input(state.input, value)


class WindowRunner:
    """For a model without a step file: keeps the last window and computes all of it."""

    def __init__(self, session: Session, card: Card, lanes: int, constants: Mapping[str, Array]) -> None:
        self._session = session
        self._constants = constants
        self._shift = min(card.hop, card.window)  # of a hop that is longer than the window, only the end is kept
        self._windows = np.zeros((lanes, len(card.channels), card.window), np.float32)
        self.samples = np.zeros((lanes, card.hop, len(card.channels)), np.float32)
        names = [output.name for output in session.get_outputs()]
        self.outputs = _output_buffers(session, names, {WINDOW: self._windows, **constants})

    def step(self, decide: bool) -> None:
        every_lane = slice(None)
        self._slide(every_lane)
        if decide:
            self._compute(every_lane)

    def step_some(self, lanes: Sequence[int]) -> None:
        self._slide(lanes)
        self._compute(lanes)

    def _slide(self, lanes: slice | Sequence[int]) -> None:
        shift = self._shift
        self._windows[lanes, :, :-shift] = self._windows[lanes, :, shift:]
        self._windows[lanes, :, -shift:] = self.samples[lanes, -shift:].transpose(0, 2, 1)

    def _compute(self, lanes: slice | Sequence[int]) -> None:
        results = self._session.run(None, {WINDOW: self._windows[lanes], **self._constants})
        for array, result in zip(self.outputs.values(), results, strict=True):
            array[lanes] = result


def _output_buffers(session: Session, names: list[str], inputs: Mapping[str, Array]) -> dict[str, Array]:
    """An array for each of these outputs. One run shows their shapes."""
    results = session.run(names, inputs)
    return {name: result.copy() for name, result in zip(names, results, strict=True)}


def step_through(runner: Runner, card: Card, signals: Array) -> Iterator[int]:
    """Feed whole signals (lanes, time, channels) to a new runner. Yields the number of each decision, from 0."""
    padded = np.pad(signals, ((0, 0), (card.lead_in, 0), (0, 0)))
    first_window_end = card.lead_in + card.window
    for end in range(card.hop, padded.shape[1] + 1, card.hop):
        runner.samples[:] = padded[:, end - card.hop : end]
        is_due = end >= first_window_end
        runner.step(is_due)
        if is_due:
            yield (end - first_window_end) // card.hop
