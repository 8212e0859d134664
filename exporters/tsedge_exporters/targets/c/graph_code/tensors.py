"""Tensors as views of flat arrays, so that reshaping, transposing, slicing or widening one costs no copy."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import DTypeLike

from tsedge.arrays import Array

DType = np.dtype[np.generic]
FLOAT: DType = np.dtype(np.float32)

_NARROWER_TYPES = {"int64": (np.int8, np.int16, np.int32), "int32": (np.int8, np.int16), "float64": (np.float32,)}


@dataclass(frozen=True, eq=False)
class Storage:
    """A flat C array."""

    dtype: DType
    count: int
    values: Array | None = None  # those of a constant, which lies in flash


@dataclass(frozen=True, eq=False)
class Loop:
    """A C loop around calls."""

    passes: int


@dataclass(frozen=True)
class Tensor:
    """The element at (i, j, ...) is `storage[offset + i * strides[0] + j * strides[1] + ...]`, converted to `dtype`."""

    storage: Storage
    dtype: DType
    shape: tuple[int, ...]
    strides: tuple[int, ...]  # 0 for an axis of size 1
    offset: int = 0
    loop_strides: tuple[tuple[Loop, int], ...] = ()  # what each pass of a loop adds to the offset

    @classmethod
    def empty(cls, dtype: DTypeLike, shape: Sequence[int]) -> "Tensor":
        storage = Storage(np.dtype(dtype), math.prod(shape))
        return cls(storage, storage.dtype, tuple(shape), _dense_strides(shape))

    @classmethod
    def constant(cls, values: Array) -> "Tensor":
        storage = Storage(values.dtype, values.size, values.ravel())
        return cls(storage, values.dtype, values.shape, _dense_strides(values.shape))

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def rank(self) -> int:
        return len(self.shape)

    @property
    def is_constant(self) -> bool:
        return self.storage.values is not None and not self.loop_strides

    @property
    def is_dense(self) -> bool:
        """Whether C can read it through a plain pointer: its elements lie in order, in their own type."""
        return self.strides == _dense_strides(self.shape) and self.dtype == self.storage.dtype

    @property
    def fills_storage(self) -> bool:
        return self.is_dense and self.size == self.storage.count

    def values(self) -> Array:
        """Of a constant."""
        assert self.storage.values is not None
        return np.asarray(self.storage.values[self.places()], self.dtype)

    def narrowed(self) -> "Tensor":
        """The same tensor. A constant is stored in the smallest type that holds it exactly."""
        values = self.storage.values
        if values is not None:
            for dtype in _NARROWER_TYPES.get(values.dtype.name, ()):
                with np.errstate(over="ignore"):
                    narrow = values.astype(dtype)
                if np.array_equal(narrow, values):
                    return replace(self, storage=Tensor.constant(narrow).storage)
        return self

    def places(self) -> Array:
        """The index in the storage of each element."""
        places = np.full(self.shape, self.offset, np.int32)
        for indices, stride in zip(np.indices(self.shape, np.int32, sparse=True), self.strides, strict=True):
            places += indices * stride
        return places

    def at(self, places: Array) -> "Tensor | None":
        """The tensor of the storage's elements at these places, or None if they are not evenly spaced on each axis."""
        offset = int(places.flat[0])
        strides = tuple(int(places.flat[step]) - offset for step in _dense_strides(places.shape))
        view = replace(self, shape=places.shape, strides=strides, offset=offset)
        return view if np.array_equal(view.places(), places) else None

    def with_axes(self, shape: Sequence[int], strides: Sequence[int]) -> "Tensor":
        """Another view that starts at the same element."""
        strides = [stride if size > 1 else 0 for size, stride in zip(shape, strides, strict=True)]
        return replace(self, shape=tuple(shape), strides=tuple(strides))

    def transposed(self, axes: Sequence[int]) -> "Tensor":
        return self.with_axes([self.shape[axis] for axis in axes], [self.strides[axis] for axis in axes])

    def moved(self, axis: int, destination: int) -> "Tensor":
        """With one axis in another position."""
        axes = list(range(self.rank))
        axes.insert(destination % self.rank, axes.pop(axis))
        return self.transposed(axes)

    def broadcast(self, shape: Sequence[int]) -> "Tensor":
        return self.with_axes(shape, [0] * (len(shape) - self.rank) + list(self.strides))

    def sliced(self, axis: int, part: slice) -> "Tensor":
        kept = range(self.shape[axis])[part]
        shape = list(self.shape)
        strides = list(self.strides)
        shape[axis] = len(kept)
        strides[axis] *= kept.step
        return replace(self, offset=self.offset + kept.start * self.strides[axis]).with_axes(shape, strides)

    def reversed(self, axis: int) -> "Tensor":
        return self.sliced(axis, slice(None, None, -1))

    def split_axis(self, axis: int, parts: int) -> "Tensor":
        """With the axis as two: the parts, and the elements of a part."""
        axis %= self.rank
        part = self.shape[axis] // parts
        shape = (*self.shape[:axis], parts, part, *self.shape[axis + 1 :])
        return self.with_axes(shape, (*self.strides[:axis], part * self.strides[axis], *self.strides[axis:]))

    def unsqueezed(self, axis: int) -> "Tensor":
        return self.broadcast((1, *self.shape)).moved(0, axis)

    def row(self, index: int) -> "Tensor":
        """One entry of the first axis."""
        first = replace(self, offset=self.offset + index * self.strides[0])
        return first.with_axes(self.shape[1:], self.strides[1:])

    def row_of_pass(self, loop: Loop) -> "Tensor":
        """In each pass of the loop, the next entry of the first axis."""
        return replace(self.row(0), loop_strides=(*self.loop_strides, (loop, self.strides[0])))


def _dense_strides(shape: Sequence[int]) -> tuple[int, ...]:
    return tuple(math.prod(shape[axis + 1 :]) if size > 1 else 0 for axis, size in enumerate(shape))
