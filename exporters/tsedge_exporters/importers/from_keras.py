"""A Keras 3 model to ONNX, through tf2onnx."""

import zipfile
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import onnx

from tsedge.errors import TsedgeError, one_line
from tsedge.exporting import Imported, Job
from tsedge.plugin.keras_model import import_keras
from tsedge_exporters.graph import OPSET
from tsedge_exporters.importers.foreign import adopt


def load(job: Job) -> Imported:
    network = _open(job.file)
    if len(network.inputs) != 1 or len(network.outputs) != 1:
        raise TsedgeError(f"{job.file} must have one input and one output")
    channels_first = any(getattr(layer, "data_format", "") == "channels_first" for layer in network.layers)
    if not job.options.time_axis and not channels_first:
        job = replace(job, options=replace(job.options, time_axis=1))
    return adopt(to_onnx(network), lambda windows: np.asarray(network(windows, training=False)), job)


def _open(file: Path) -> Any:
    keras = import_keras()
    if not zipfile.is_zipfile(file):
        raise TsedgeError(f"{file} is damaged, or no .keras file of Keras 3")
    try:
        return keras.saving.load_model(file, compile=False, safe_mode=True)
    except Exception as error:  # Keras raises many kinds
        if "unsafe" in str(error):
            cause = "it holds Python code (a Lambda layer), which safe mode refuses to run"
        else:
            cause = one_line(error)
        raise TsedgeError(f"cannot load {file}: {cause}") from None


def to_onnx(network: Any) -> onnx.ModelProto:
    import tensorflow
    import tf2onnx

    signature = [tensorflow.TensorSpec((None, *network.inputs[0].shape[1:]), tensorflow.float32, name="x")]
    function = tensorflow.function(lambda x: network(x, training=False), autograph=False)
    model: onnx.ModelProto = tf2onnx.convert.from_function(function, signature, opset=OPSET)[0]

    # tf2onnx takes a tensor that a layer holds outside its weights, such as a Normalization's mean, for an input.
    captures = function.get_concrete_function(*signature).graph.captures
    held = {placeholder.name: tensor for tensor, placeholder in captures if tensor.dtype != tensorflow.resource}
    for value in [value for value in model.graph.input if value.name in held]:
        model.graph.input.remove(value)
        model.graph.initializer.append(onnx.numpy_helper.from_array(held[value.name].numpy(), value.name))
    return model
