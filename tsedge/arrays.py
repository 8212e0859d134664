"""The type of a numpy array whose shape and element type a comment gives."""

from typing import Any

from numpy.typing import NDArray

Array = NDArray[Any]
