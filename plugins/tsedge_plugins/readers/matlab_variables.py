"""Loads a MATLAB file through scipy, and lists its arrays with the fields of structs among them."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import scipy.io

from tsedge.arrays import Array
from tsedge.errors import TsedgeError, one_line
from tsedge_plugins.readers.npy import NUMBER_KINDS

_HDF5_VERSION = 2  # scipy's number for the files of MATLAB's -v7.3

_NAME_FIELDS = ("Name", "name")  # with which an element of a struct array says what it holds


@dataclass(frozen=True)
class Variable:
    name: str  # with the structs that hold it, as in bearing.gs
    values: Array  # without axes of length 1
    is_in_list: bool  # it lies in a cell array or struct array, whose elements may be trials as well as channels

    @property
    def has_numbers(self) -> bool:
        return self.values.dtype.kind in NUMBER_KINDS

    @property
    def has_text(self) -> bool:
        return self.values.dtype.kind == "U"


def load_variables(path: Path) -> list[Variable]:
    with path.open("rb") as file:
        try:
            version, _ = scipy.io.matlab.matfile_version(file)
            content = None if version == _HDF5_VERSION else scipy.io.loadmat(file, simplify_cells=True)
        except MemoryError:
            raise
        except Exception as error:  # scipy reports damage with a dozen kinds of exception
            raise TsedgeError(f"{path} is no MATLAB file, or is damaged: {one_line(error)}") from None
    if content is None:
        raise TsedgeError(
            f"{path} is a MATLAB file of version 7.3, which tsedge does not read; "
            "in MATLAB, load it and save it with the option -v7"
        )
    named = {name: value for name, value in content.items() if not name.startswith("__")}  # scipy's own entries
    return [variable for name, value in named.items() for variable in _variables_in(name, value, is_in_list=False)]


def _variables_in(name: str, value: Any, is_in_list: bool) -> Iterator[Variable]:
    if isinstance(value, scipy.io.matlab.mat_struct):  # scipy leaves these in lists of several dimensions
        value = {field: getattr(value, field) for field in value._fieldnames}
    if isinstance(value, dict):
        for field, inner in value.items():
            yield from _variables_in(f"{name}.{field}", inner, is_in_list)
    elif isinstance(value, list):
        yield from _variables_in_list(name, value)
    elif type(value) is np.ndarray and value.dtype == object:
        yield from _variables_in_list(name, value.ravel(order="F").tolist())
    elif type(value) is np.ndarray or np.isscalar(value):  # not objects, functions or sparse matrices
        yield Variable(name, np.asarray(value), is_in_list)


def _variables_in_list(name: str, elements: list[Any]) -> Iterator[Variable]:
    """A cell array of texts is one variable, as labels are. Other elements go by their own names, or from 1."""
    if all(isinstance(element, str) for element in elements):
        yield Variable(name, np.array(elements, str), is_in_list=False)
        return
    for number, element in enumerate(elements, 1):
        yield from _variables_in(f"{name}.{_own_name(element) or number}", element, is_in_list=True)


def _own_name(element: Any) -> str | None:
    fields = element if isinstance(element, dict) else {}
    return next((fields[field] for field in _NAME_FIELDS if isinstance(fields.get(field), str)), None)
