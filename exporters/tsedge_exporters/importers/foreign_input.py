"""What a model from elsewhere takes, and how tsedge's windows become that."""

import logging
import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import onnx

from tsedge import limits
from tsedge.arrays import Array
from tsedge.errors import TsedgeError
from tsedge.exporting import Job
from tsedge.storage.tensor_names import WINDOW
from tsedge_exporters.graph import Builder

log = logging.getLogger(__name__)

_CLEARLY_LONGER = 2  # an axis that is this many times as long as the other is taken for time

Size = int | None  # None where the file leaves it open


@dataclass(frozen=True)
class ForeignInput:
    name: str
    batch: Size
    channels: int
    window: int
    has_channel_axis: bool  # without one, the input is (batch, time)
    time_axis: int
    is_scaled: bool
    mean: Array  # (channels or 1, 1)
    std: Array

    def from_windows(self, windows: Array) -> Array:
        scaled: Array = (windows - self.mean) / self.std
        if not self.has_channel_axis:
            return scaled[:, 0]
        if self.time_axis == 1:
            return np.ascontiguousarray(scaled.swapaxes(1, 2))
        return scaled

    def add_nodes(self, builder: Builder) -> None:
        """The same as `from_windows`, in the graph."""
        value = WINDOW
        if self.is_scaled:
            value = builder.add("Mul", builder.add("Sub", value, self.mean), 1 / self.std)
        if not self.has_channel_axis:
            value = builder.add("Squeeze", value, [1])
        elif self.time_axis == 1:
            value = builder.add("Transpose", value, perm=[0, 2, 1])
        builder.add("Identity", value, output=self.name)


def find_input(graph: onnx.GraphProto, job: Job) -> ForeignInput:
    options = job.options
    constants = {constant.name for constant in graph.initializer}
    value = next(value for value in graph.input if value.name not in constants)
    tensor = value.type.tensor_type
    sizes = [size.dim_value or None for size in tensor.shape.dim]
    if tensor.elem_type != onnx.TensorProto.FLOAT or len(sizes) not in (2, 3):
        raise TsedgeError(
            f"{job.file} must take float32 windows, as (batch, channels, time) or (batch, time, channels)"
        )

    has_channel_axis = len(sizes) == 3
    if has_channel_axis:
        time_axis = _time_axis(sizes, job)
        channel_axis = 2 if time_axis == 1 else 1
        stated_channels = sizes[channel_axis]
    else:
        time_axis = 1
        stated_channels = 1
    window = _window(sizes[time_axis], job)
    channels = stated_channels or len(options.channel_names)
    if not channels:
        raise TsedgeError(f"{job.file} leaves a size of its input open; give --channel-names")
    limits.check("channels", channels, limits.CHANNELS)
    limits.check("samples in a window", window, limits.WINDOW)

    mean = _per_channel("mean", options.mean or [0], channels)
    std = _per_channel("std", options.std or [1], channels)
    if not np.all(std > 0):
        raise TsedgeError("--std must be above 0")
    return ForeignInput(
        name=value.name,
        batch=sizes[0],
        channels=channels,
        window=window,
        has_channel_axis=has_channel_axis,
        time_axis=time_axis,
        is_scaled=bool(options.mean or options.std),
        mean=mean,
        std=std,
    )


def _time_axis(sizes: Sequence[Size], job: Job) -> int:
    axis = job.options.time_axis
    if axis is None and sizes[1] != sizes[2]:
        axis = _axis_from_options(sizes[1], sizes[2], job) or _clearly_longer_axis(sizes[1], sizes[2])
    if axis not in (1, 2):
        raise TsedgeError(f"say which axis of the input {tuple(sizes)} is time: --time-axis 1 or --time-axis 2")
    return axis


def _axis_from_options(first: Size, second: Size, job: Job) -> int | None:
    """The time axis, where the number of --channel-names or the --window is the size of an axis."""
    named_channels = len(job.options.channel_names)
    window = job.options.window
    if named_channels == second or (window and window == first):
        return 1
    if named_channels == first or (window and window == second):
        return 2
    return None


def _clearly_longer_axis(first: Size, second: Size) -> int | None:
    first_length = first or math.inf
    second_length = second or math.inf
    if max(first_length, second_length) < _CLEARLY_LONGER * min(first_length, second_length):
        return None
    axis = 1 if first_length > second_length else 2
    log.info("taking axis %d of the input for time; if it is not, give --time-axis", axis)
    return axis


def _window(stated: Size, job: Job) -> int:
    asked = job.options.window
    if stated and asked and stated != asked:
        raise TsedgeError(f"--window is {asked}, but {job.file} takes {stated} steps")
    window = stated or asked
    if not window:
        raise TsedgeError(f"{job.file} leaves a size of its input open; give --window")
    return window


def _per_channel(option: str, values: Sequence[float], channels: int) -> Array:
    if len(values) not in (1, channels) or not np.isfinite(values).all():
        raise TsedgeError(f"--{option} needs one number, or one for each of the {channels} channels")
    return np.array(values, np.float32)[:, None]
