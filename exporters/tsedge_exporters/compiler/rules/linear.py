"""Rules for dense layers and convolutions. Both become a matrix product on each row of a view."""

import math
from dataclasses import replace

import numpy as np

from tsedge.arrays import Array
from tsedge_exporters.compiler.context import Context
from tsedge_exporters.compiler.layers import Layer, NotLocal, Value, View
from tsedge_exporters.compiler.operations import Linear
from tsedge_exporters.compiler.rules.patches import sliding_patches
from tsedge_exporters.compiler.rules.reductions import weighted_sum


def matmul(context: Context) -> Value:
    if context.value(0) is None:
        return weighted_sum(context)
    view = context.view()
    weight = context.constant(1)
    view.feature_axis(-1)  # refuses a product over time
    is_one_matrix = 2 <= weight.ndim <= len(view.shape) and weight.size == math.prod(weight.shape[-2:])
    if not is_one_matrix:
        raise NotLocal("has no plain matrix of weights")
    inputs, outputs = weight.shape[-2:]
    blocks = replace(view, columns=view.columns.reshape(-1, inputs))
    layer = _linear_layer(context, blocks, weight.reshape(inputs, outputs), bias=np.zeros(outputs))
    return View.shaped(layer, (*view.columns.shape[:-1], outputs), view.time_axis)


def conv(context: Context) -> View:
    """A convolution in two dimensions has a block for each output along the axis that is not time."""
    weight = context.constant(1)  # (filters, channels of a group, *kernel)
    filters = len(weight)
    groups = context.attributes.get("group", 1)
    patches, _ = sliding_patches(context, weight.shape[2:])
    block_shape = patches.columns.shape[1:-1]

    columns = np.moveaxis(patches.columns, 0, -2).reshape(math.prod(block_shape), groups, -1)
    matrices = weight.reshape(groups, filters // groups, -1).transpose(0, 2, 1)
    if groups == 1:
        columns = columns[:, 0]
        matrices = matrices[0]
    bias = context.constant(2, default=np.zeros(filters))
    layer = _linear_layer(context, replace(patches, columns=columns), matrices, bias)

    filters_last = np.arange(layer.width).reshape(*block_shape, filters)
    return View.of(layer, np.moveaxis(filters_last, -1, 0), patches.time_axis)


def _linear_layer(context: Context, blocks: View, weight: Array, bias: Array) -> Layer:
    if weight.dtype != np.float32:
        raise NotLocal("is not float32")
    if weight.ndim == 2:  # sorting the weights once spares sorting the inputs at every step
        order = np.argsort(blocks.columns[0], kind="stable")
        blocks = replace(blocks, columns=blocks.columns[:, order])
        weight = weight[order]
    linear = Linear(weight, bias.astype(np.float32), tensor=context.name(0))
    return context.layer(linear, [blocks], width=len(blocks.columns) * len(bias))
