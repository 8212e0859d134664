"""The arrays that generated C keeps in flash."""

from collections.abc import Callable

from tsedge.arrays import Array
from tsedge_exporters.targets.c.syntax import constant_array


class Constants:
    """Equal arrays are stored once."""

    def __init__(self) -> None:
        self.definitions: list[str] = []
        self.size = 0  # in bytes
        self._names: dict[tuple[str, bytes], str] = {}

    def name(self, values: Array, new_name: Callable[[], str], attribute: str = "") -> str:
        """`new_name` is called only for an array that is not stored yet."""
        key = (values.dtype.name, values.tobytes())
        if key not in self._names:
            self._names[key] = new_name()
            self.definitions.append(constant_array(self._names[key], values, attribute))
            self.size += values.nbytes
        return self._names[key]
