"""A Keras 3 model to ONNX, through tf2onnx."""

import logging
import zipfile
from dataclasses import replace
from typing import Any

import numpy as np
import onnx

from tsedge.errors import TsedgeError
from tsedge.exporting import Exported, Job
from tsedge.plugin.keras_model import import_keras
from tsedge_exporters.graph import OPSET
from tsedge_exporters.importers.foreign import adopt


def export(job: Job) -> Exported:
    keras = import_keras()
    if not zipfile.is_zipfile(str(job.source)):
        raise TsedgeError(f"{job.source} is damaged, or no .keras file of Keras 3")
    try:
        network = keras.saving.load_model(job.source, compile=False, safe_mode=True)
    except Exception as error:  # Keras raises many kinds
        cause = " ".join(str(error).split())
        cause = (
            "it holds Python code (a Lambda layer), which safe mode refuses to run"
            if "unsafe" in cause
            else cause[:300]
        )
        raise TsedgeError(f"cannot load {job.source}: {cause}") from None
    if len(network.inputs) != 1 or len(network.outputs) != 1:
        raise TsedgeError(f"{job.source} must have one input and one output")
    first = any(getattr(layer, "data_format", "") == "channels_first" for layer in network.layers)
    job = job if job.time_axis or first else replace(job, time_axis=1)
    return adopt(to_onnx(network), lambda x: np.asarray(network(x, training=False)), job)


def to_onnx(network: Any) -> onnx.ModelProto:
    import tensorflow
    import tf2onnx

    logging.getLogger("tf2onnx").setLevel(logging.CRITICAL)
    signature = [tensorflow.TensorSpec((None, *network.inputs[0].shape[1:]), tensorflow.float32, name="x")]
    function = tensorflow.function(lambda x: network(x, training=False), autograph=False)
    model: onnx.ModelProto = tf2onnx.convert.from_function(function, signature, opset=OPSET)[0]
    return model
