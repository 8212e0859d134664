"""Runs a model that `export --c --build` has compiled, through ctypes.

A library of format 1 has these symbols. `_Batch` is `tsedge_batch`.

    const size_t tsedge_state_bytes, tsedge_work_bytes;
    void tsedge_step(const tsedge_batch *batch);
"""

import ctypes
import tempfile
from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path

import numpy as np

from tsedge.arrays import Array
from tsedge.errors import TsedgeError, one_line
from tsedge.runtime.decoders.lookup import decoder_for
from tsedge.runtime.decoders.prototypes import PrototypeDecoder
from tsedge.runtime.machine import cpu_features, this_platform
from tsedge.storage import enrolment, library_file
from tsedge.storage.card import KEY, parse_card

_ALIGNMENT = 64  # bytes: a cache line, and the widest vector
_MIN_MULTIPLY_ADDS_WITHOUT_GIL = 500_000  # in a call; a shorter one is over before another thread could start


class _Batch(ctypes.Structure):
    """Where the lanes of a step lie in memory."""

    _fields_ = (
        ("decide", ctypes.c_int),
        ("lanes", ctypes.c_size_t),
        ("state_stride", ctypes.c_size_t),  # bytes from the state of one lane to that of the next
        ("states", ctypes.c_void_p),
        ("work", ctypes.c_void_p),
        ("samples", ctypes.c_void_p),
        ("outputs", ctypes.c_void_p),
    )


class Library:
    """One library file: its card and its code. The code is loaded only once all else has been checked."""

    batch_samples = 1 << 15  # time steps in a batch of windows: enough to hide the cost of the calls from Python

    def __init__(self, content: bytes, origin: object = "the library") -> None:
        code, self.description = library_file.unpack(content, origin)
        self.card = parse_card({KEY: self.description.card}, origin)
        self.decoder = decoder_for(self.card)
        if self.description.enrolment:
            self.decoder = PrototypeDecoder(self.card, enrolment.parse(self.description.enrolment, self.card, origin))
        _check_suits_machine(self.description, origin)
        try:
            self.code = _load(code)
        except OSError as error:
            raise TsedgeError(
                f"{origin} cannot be loaded here: {one_line(error)}. Export it with --c --build on this machine, or if "
                f"no code may run from {tempfile.gettempdir()}, set TMPDIR to another folder"
            ) from None

    def runner(self, lanes: int, constants: Mapping[str, Array]) -> "LibraryRunner":
        """The `constants` are built into the code."""
        return LibraryRunner(self, lanes)


class LibraryRunner:
    """Owns all the memory that the code writes to, so that runners in different threads share nothing."""

    def __init__(self, library: Library, lanes: int) -> None:
        card = library.card
        widths = library.description.outputs
        self._states = _aligned_rows(lanes, ctypes.c_size_t.in_dll(library.code, "tsedge_state_bytes").value)
        self._work = _aligned_rows(1, ctypes.c_size_t.in_dll(library.code, "tsedge_work_bytes").value)
        self.samples = np.zeros((lanes, card.hop, len(card.channels)), np.float32)
        self._all_outputs = np.zeros((lanes, sum(widths.values())), np.float32)
        ends = np.cumsum(list(widths.values()))
        self.outputs = dict(zip(widths, np.split(self._all_outputs, ends[:-1], axis=1), strict=True))

        is_brief = lanes * library.description.multiply_adds < _MIN_MULTIPLY_ADDS_WITHOUT_GIL
        loader = ctypes.PyDLL if is_brief else ctypes.CDLL
        self._step = loader(library.code._name, handle=library.code._handle).tsedge_step
        self._step.restype = None  # and no `argtypes`, whose conversions would double the cost of a call
        self._deciding = self._batch(0, lanes, decide=True)
        self._warming_up = self._batch(0, lanes, decide=False)
        self._single_lanes: dict[int, object] = {}

    def step(self, decide: bool) -> None:
        self._step(self._deciding if decide else self._warming_up)

    def step_some(self, lanes: Sequence[int]) -> None:
        for lane in lanes:
            if lane not in self._single_lanes:
                self._single_lanes[lane] = self._batch(lane, 1, decide=True)
            self._step(self._single_lanes[lane])

    def _batch(self, first_lane: int, lanes: int, decide: bool) -> object:
        """The one argument of a step. Any other would have to be converted at each call."""
        batch = _Batch(
            decide=decide,
            lanes=lanes,
            state_stride=self._states.shape[1],
            states=self._states[first_lane].ctypes.data,
            work=self._work.ctypes.data,
            samples=self.samples[first_lane].ctypes.data,
            outputs=self._all_outputs[first_lane].ctypes.data,
        )
        return ctypes.byref(batch)


def _check_suits_machine(description: library_file.Description, origin: object) -> None:
    remedy = "export the model with --c --build on this machine, or use its ONNX files"
    if description.platform != this_platform():
        raise TsedgeError(f"{origin} was built for {description.platform}, but this is {this_platform()}; {remedy}")
    missing = sorted(set(description.cpu_features) - cpu_features())
    if missing:
        raise TsedgeError(f"{origin} needs instructions that this processor lacks ({', '.join(missing)}); {remedy}")


@cache
def _load(code: bytes) -> ctypes.CDLL:
    """From a private copy. The system would give the old code for a path that it has loaded before, and would crash a
    running stream whose file is overwritten."""
    with tempfile.TemporaryDirectory(prefix="tsedge-") as folder:
        copy = Path(folder) / "model.so"
        copy.write_bytes(code)
        return ctypes.CDLL(str(copy))


def _aligned_rows(rows: int, size: int) -> Array:
    """Zeros: rows of at least `size` bytes, each of which begins at an aligned address."""
    stride = size + -size % _ALIGNMENT
    memory = np.zeros(rows * stride + _ALIGNMENT, np.uint8)
    start = -memory.ctypes.data % _ALIGNMENT
    return memory[start : start + rows * stride].reshape(rows, stride)
