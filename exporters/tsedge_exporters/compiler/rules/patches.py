"""The patches that a convolution or a pool reads: for each of its outputs, the taps of its kernel."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from tsedge.arrays import Array
from tsedge_exporters.compiler.context import Context
from tsedge_exporters.compiler.layers import PAD, NotLocal, View

_FIRST_SPATIAL_AXIS = 2  # after the batch and the channels


def sliding_patches(context: Context, kernel: Sequence[int]) -> tuple[View, Array]:
    """A view with the features (channels, [outputs along the other axis,] taps), and the steps (time, taps) read."""
    view = context.view()
    view.feature_axis(1)  # refuses time in the place of the channels
    other_taps = [_taps(context, kernel, spatial_axis) for spatial_axis in range(len(kernel))]
    times = other_taps.pop(view.time_axis - _FIRST_SPATIAL_AXIS)
    if len(other_taps) > 1 or any((taps == PAD).any() for taps in other_taps):
        raise NotLocal("pads another axis than time, or has more than two")

    patches = view.patches(times)
    columns = np.moveaxis(patches.columns, 0, -1)  # (channels, [other axis,] time taps)
    if other_taps:
        columns = columns[:, other_taps[0]]  # (channels, outputs along the other axis, its taps, time taps)
        if view.time_axis == _FIRST_SPATIAL_AXIS:
            columns = columns.swapaxes(2, 3)  # into the order of the kernel's axes
        columns = columns.reshape(*columns.shape[:2], -1)
    return replace(patches, columns=columns), times


def _taps(context: Context, kernel: Sequence[int], spatial_axis: int) -> Array:
    """(outputs, taps): the input position that each tap of each output reads along one axis, or `PAD`."""
    fields = context.attributes
    length = context.view().shape[_FIRST_SPATIAL_AXIS + spatial_axis]
    outputs = context.shape[_FIRST_SPATIAL_AXIS + spatial_axis]
    stride = fields.get("strides", [1] * len(kernel))[spatial_axis]
    dilation = fields.get("dilations", [1] * len(kernel))[spatial_axis]
    in_padded = np.arange(outputs)[:, None] * stride + np.arange(kernel[spatial_axis]) * dilation

    total_padding = max(0, int(in_padded.max()) + 1 - length)
    automatic = {"SAME_UPPER": total_padding // 2, "SAME_LOWER": total_padding - total_padding // 2, "VALID": 0}
    explicit = fields.get("pads", [0] * len(kernel))[spatial_axis]
    padding_before = automatic.get(fields.get("auto_pad", ""), explicit)

    positions = in_padded - padding_before
    return np.where((positions < 0) | (positions >= length), PAD, positions)
