"""The rule for sliding maxima and means."""

from dataclasses import replace

import numpy as np

from tsedge.arrays import Array
from tsedge_exporters.compiler.context import Context
from tsedge_exporters.compiler.layers import PAD, NotLocal, TimeExtreme, Value, View
from tsedge_exporters.compiler.operations import Elementwise, FromInput, Pool
from tsedge_exporters.compiler.rules.patches import sliding_patches
from tsedge_exporters.compiler.rules.reductions import as_permutation, sum_over_time

_MAX_TAPS_AS_INPUTS = 4  # up to this many, a maximum is faster on whole rows than on gathered patches


def pool(context: Context) -> Value:
    fields = context.attributes
    patches, times = sliding_patches(context, fields["kernel_shape"])
    view = context.view()
    takes_all_steps_at_once = np.array_equal(times, np.arange(view.length)[None])
    if takes_all_steps_at_once and patches.columns.shape == (*view.columns.shape, view.length) and view.length > 1:
        return _global_pool(context)
    if context.operator == "MaxPool":
        return _max_pool(context, patches, times)
    counts_padding = fields.get("count_include_pad") and not fields.get("ceil_mode")
    if (times == PAD).any() and not counts_padding:
        raise NotLocal("averages over fewer values at the window's edges")
    return _on_patches(context, Pool("mean"), patches)


def _global_pool(context: Context) -> Value:
    """As torch writes an adaptive pool to one step. A ring does for it, where a patch would remember the window."""
    view = context.view()
    if context.operator == "MaxPool":
        return TimeExtreme(as_permutation(view), "max")
    total = sum_over_time(view, np.full(view.length, 1 / view.length))
    return replace(total, columns=total.columns.reshape(context.shape[1:]))


def _max_pool(context: Context, patches: View, times: Array) -> View:
    view = context.view()
    taps = times.shape[1]
    # Padding must never be the maximum, so a step that the patch holds anyway stands in for it.
    times = np.where(times == PAD, times.max(axis=1, keepdims=True), times)
    along_time_only = patches.columns.shape == (*view.columns.shape, taps)
    if view.is_permutation and along_time_only and taps <= _MAX_TAPS_AS_INPUTS:
        shifted = [replace(view.in_layer_order(), rows=view.rows[tap]) for tap in times.T]
        maximum = Elementwise("Max", tuple(FromInput(tap) for tap in range(taps)))
        return View.of(context.layer(maximum, shifted, view.layer.width), view.columns, view.time_axis)
    return _on_patches(context, Pool("max"), replace(patches, rows=view.patches(times).rows))


def _on_patches(context: Context, operation: Pool, patches: View) -> View:
    """The features are read in the order in which they are held, and the result's view puts them back."""
    taps_first = np.moveaxis(patches.columns, -1, 0)
    order = np.argsort(taps_first[0], axis=None)
    columns = taps_first.reshape(len(taps_first), -1)[:, order]
    layer = context.layer(operation, [replace(patches, columns=columns)], width=len(order))
    return View.of(layer, np.argsort(order).reshape(taps_first.shape[1:]), patches.time_axis)
