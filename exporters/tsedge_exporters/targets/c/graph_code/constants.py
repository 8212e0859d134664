"""The constants of a graph as arrays in flash."""

from tsedge_exporters.targets.c.graph_code.tensors import Storage
from tsedge_exporters.targets.c.syntax import constant_array


class Constants:
    """Equal constants are stored once."""

    def __init__(self, prefix: str) -> None:
        self.definitions: list[str] = []
        self.size = 0  # in bytes
        self._prefix = prefix
        self._names: dict[tuple[str, bytes], str] = {}

    def name(self, storage: Storage) -> str:
        values = storage.values
        assert values is not None
        key = (values.dtype.name, values.tobytes())
        if key not in self._names:
            self._names[key] = f"{self._prefix}_constant{len(self._names)}"
            self.definitions.append(constant_array(self._names[key], values))
            self.size += values.nbytes
        return self._names[key]
