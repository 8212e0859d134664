"""What happens to samples before the graph, in training and live alike. Needs only numpy."""

from typing import Any

from numpy.typing import NDArray

Array = NDArray[Any]
