"""Tensors as views of flat arrays, so that reshaping, transposing, slicing or widening one costs no copy."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import DTypeLike

from tsedge.arrays import Array

DType = np.dtype[np.generic]
FLOAT: DType = np.dtype(np.float32)


@dataclass(frozen=True, eq=False)
class Storage:
    """A flat C array."""

    dtype: DType
    count: int
    values: Array | None = None  # those of a constant, which lies in flash


@dataclass(frozen=True)
class Tensor:
    """The element at (i, j, ...) is `storage[offset + i * strides[0] + j * strides[1] + ...]`, converted to `dtype`."""

    storage: Storage
    dtype: DType
    shape: tuple[int, ...]
    strides: tuple[int, ...]  # 0 for an axis of size 1
    offset: int = 0

    @classmethod
    def empty(cls, dtype: DTypeLike, shape: Sequence[int]) -> "Tensor":
        storage = Storage(np.dtype(dtype), math.prod(shape))
        return cls(storage, storage.dtype, tuple(shape), dense_strides(shape))

    @classmethod
    def constant(cls, values: Array) -> "Tensor":
        storage = Storage(values.dtype, values.size, values.ravel())
        return cls(storage, values.dtype, values.shape, dense_strides(values.shape))

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def is_constant(self) -> bool:
        return self.storage.values is not None

    @property
    def is_dense(self) -> bool:
        """Whether C can read it through a plain pointer: its elements lie in order, in their own type."""
        return self.strides == dense_strides(self.shape) and self.dtype == self.storage.dtype

    @property
    def fills_storage(self) -> bool:
        return self.is_dense and self.size == self.storage.count

    def values(self) -> Array:
        """Of a constant."""
        assert self.storage.values is not None
        return np.asarray(self.storage.values[self.places()], self.dtype)

    def places(self) -> Array:
        """The index in the storage of each element."""
        places = np.full(self.shape, self.offset, np.int32)
        for indices, stride in zip(np.indices(self.shape, np.int32, sparse=True), self.strides, strict=True):
            places += indices * stride
        return places

    def at(self, places: Array) -> "Tensor | None":
        """The tensor of the storage's elements at these places, or None if they are not evenly spaced on each axis."""
        offset = int(places.flat[0])
        strides = tuple(
            int(places.flat[step]) - offset if step else 0  # one step along the axis, from the first element
            for step in dense_strides(places.shape)
        )
        view = replace(self, shape=places.shape, strides=strides, offset=offset)
        return view if np.array_equal(view.places(), places) else None


def dense_strides(shape: Sequence[int]) -> tuple[int, ...]:
    return tuple(math.prod(shape[axis + 1 :]) if size > 1 else 0 for axis, size in enumerate(shape))
