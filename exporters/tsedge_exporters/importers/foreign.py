"""Gives a classifier from elsewhere tsedge's input, outputs and model card."""

import hashlib
import logging
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
import onnx
from onnx import version_converter

from tsedge import limits
from tsedge.arrays import Array
from tsedge.errors import TsedgeError
from tsedge.exporting import Exported, Job
from tsedge.read_options import numbered
from tsedge.storage.card import Card, EventSettings
from tsedge.tasks.classification.calibration import softmax
from tsedge_exporters.graph import BATCH, OPSET, Builder, all_nodes, any_batch, assemble, float_value
from tsedge_exporters.targets.onnx.finish import HeldOut, finish, read_held_out
from tsedge_exporters.targets.onnx.pair import Traced

log = logging.getLogger(__name__)

_TINY = 1e-37  # stands in for a probability of 0 under a logarithm


def noise(channels: int, window: int) -> Array:
    """Windows to check on where there are no real ones: white noise of several sizes, on a wandering level."""
    random = np.random.default_rng(0)
    white, steps = random.standard_normal((2, 64, channels, window))
    windows: Array = (white * random.uniform(0.1, 1.5, (64, 1, 1)) + steps.cumsum(axis=2) / window**0.5).astype(
        np.float32
    )
    return windows


def adopt(model: onnx.ModelProto, original: Callable[[Array], Array], job: Job) -> Exported:
    """`original` runs the model as its maker does, on its own input layout."""
    graph = _standard(model, job.source)
    given = next(value for value in graph.input if value.name not in {one.name for one in graph.initializer})
    sizes = [dimension.dim_value or None for dimension in given.type.tensor_type.shape.dim]
    if given.type.tensor_type.elem_type != onnx.TensorProto.FLOAT or len(sizes) not in (2, 3):
        raise TsedgeError(
            f"{job.source} must take float32 windows, as (batch, channels, time) or (batch, time, channels)"
        )
    time_axis, channels, window = _axes(sizes, job)
    mean, std = _per_channel("mean", job.mean or [0], channels), _per_channel("std", job.std or [1], channels)
    if not np.all(std > 0):
        raise TsedgeError("--std must be above 0")

    def scores(windows: Array) -> Array:
        x = (windows - mean) / std
        return original(x[:, 0] if len(sizes) == 2 else np.ascontiguousarray(x.swapaxes(1, 2)) if time_axis == 1 else x)

    windows = noise(channels, window) * std + mean
    builder = Builder("adopt")
    x = builder.add("Mul", builder.add("Sub", "window", mean), 1 / std) if job.mean or job.std else "window"
    x = (
        builder.add("Squeeze", x, [1])
        if len(sizes) == 2
        else builder.add("Transpose", x, perm=[0, 2, 1])
        if time_axis == 1
        else x
    )
    builder.add("Identity", x, output=given.name)
    builder.nodes += any_batch(graph, sizes[0], builder)
    classes, to_logits = _add_outputs(builder, graph, scores(windows[:16]), job)
    outputs = [float_value(name, [BATCH, classes]) for name in ("probabilities", "logits")]
    adopted = assemble(
        builder.nodes,
        [*graph.initializer, *builder.constants],
        [float_value("window", [BATCH, channels, window])],
        outputs,
    )
    card = Card(
        _names("labels", job.labels, classes, str),
        _names("channel-names", job.channel_names, channels, numbered),
        window,
        max(1, window // 8),
        job.reading.rate,
        Path(str(job.source)).name,
        hashlib.sha256(adopted.SerializeToString()).hexdigest()[:12],
        events=EventSettings.usual(window, job.reading.background),
        reading=job.reading.lasting(),
    )
    held_out = read_held_out(job, card)
    if held_out:  # one half calibrates, the other measures
        windows, held_out = held_out.windows[::2], HeldOut(held_out.windows[1::2], held_out.targets[1::2])

    def reference(windows: Array) -> dict[str, Array]:
        logits = to_logits(scores(windows))
        return {"probabilities": softmax(logits), "logits": logits}

    return finish(Traced(adopted, reference, card, windows), job, held_out)


def _standard(model: onnx.ModelProto, origin: object) -> onnx.GraphProto:
    """The graph in tsedge's opset, under names that cannot meet tsedge's."""
    for node in all_nodes(model.graph):
        if node.domain not in ("", "ai.onnx"):
            raise TsedgeError(f"{origin} uses {node.domain}.{node.op_type}, which is no standard ONNX operator")
    opset = next(entry.version for entry in model.opset_import if entry.domain in ("", "ai.onnx"))
    try:
        model = model if opset == OPSET else version_converter.convert_version(model, OPSET)
    except (RuntimeError, version_converter.ConvertError) as error:
        cause = str(error).rpartition("failed: ")[2].strip()
        raise TsedgeError(
            f"cannot convert {origin} from opset {opset} to {OPSET} ({cause}); save it with opset {OPSET}"
        ) from None
    return onnx.compose.add_prefix_graph(model.graph, "model/")


def _axes(sizes: list[int | None], job: Job) -> tuple[int, int, int]:
    """The time axis, the number of channels, and the window."""
    first, second = (*sizes[1:], 1)[:2]
    axis, named = job.time_axis if len(sizes) == 3 else 1, len(job.channel_names)
    if axis is None and first != second:
        if named in (first, second) or job.window in (first or -1, second or -1):
            axis = 1 if named == second or job.window == (first or -1) else 2
        elif not first or not second or max(first, second) >= 2 * min(first, second):
            axis = 1 if (first or np.inf) > (second or np.inf) else 2
            log.info("taking axis %d of the input for time; if it is not, give --time-axis", axis)
    if axis not in (1, 2):
        raise TsedgeError(f"say which axis of the input {tuple(sizes)} is time: --time-axis 1 or --time-axis 2")
    window, channels = (first, second) if axis == 1 else (second, first)
    if window and job.window and window != job.window:
        raise TsedgeError(f"--window is {job.window}, but {job.source} takes {window} steps")
    window, channels = window or job.window, channels or named
    if not window or not channels:
        option = "--channel-names" if window else "--window"
        raise TsedgeError(f"{job.source} leaves a size of its input open; give {option}")
    limits.check("channels", channels, limits.CHANNELS)
    limits.check("samples in a window", window, limits.WINDOW)
    return axis, channels, window


def _per_channel(option: str, values: Sequence[float], channels: int) -> Array:
    if len(values) not in (1, channels) or not np.isfinite(values).all():
        raise TsedgeError(f"--{option} needs one number, or one for each of the {channels} channels")
    return np.array(values, np.float32)[:, None]


def _names(option: str, given: Sequence[str], count: int, default: Callable[[int], str]) -> tuple[str, ...]:
    if given and (len(set(given)), len(given)) != (count, count):
        raise TsedgeError(f"--{option} needs {count} different names, but has {len(set(given))}")
    return tuple(map(str, given)) or tuple(map(default, range(count)))


def _add_outputs(
    builder: Builder, graph: onnx.GraphProto, sample: Array, job: Job
) -> tuple[int, Callable[[Array], Array]]:
    """Add `logits` and `probabilities`. Returns the number of classes, and how the original's output gives logits."""
    if sample.ndim > 2 and sample[0].size != max(sample.shape[1:]):
        raise TsedgeError(f"{job.source} must put out (batch, classes), not {sample.shape[1:]} for each window")
    sample = sample.reshape(len(sample), -1)
    makers = {name: node for node in graph.node for name in node.output}
    name = next(value.name for value in graph.output if value.type.tensor_type.elem_type == onnx.TensorProto.FLOAT)
    while makers[name].op_type == "Identity" and makers[name].input[0] in makers:
        name = makers[name].input[0]
    last, single = makers[name], sample.shape[1] == 1
    bounded = bool(np.all((sample >= 0) & (sample <= 1 + 1e-5)))
    squashed = last.op_type == ("Sigmoid" if single else "Softmax")
    distribution = squashed or (
        bounded and (job.outputs == "probabilities" if single else np.allclose(sample.sum(axis=1), 1, atol=1e-3))
    )
    if job.outputs and distribution != (job.outputs == "probabilities"):
        raise TsedgeError(
            f"--outputs says {job.outputs}, but the model's are {'' if distribution else 'not '}probabilities"
        )
    if not distribution and not job.outputs:
        if last.op_type == "Sigmoid" or single:
            raise TsedgeError(
                "the outputs are no probabilities of exclusive classes; if they are logits, give --outputs logits"
            )
        log.info("the outputs are not probabilities, so they are taken as logits and given a softmax")
    value = builder.reshape(last.input[0] if squashed else name, sample.shape[1])
    if distribution and not squashed:
        value = builder.add("Concat", builder.add("Sub", 1.0, value), value, axis=1) if single else value
        value = builder.add("Log", builder.add("Max", value, _TINY))
    elif single:
        value = builder.add("Pad", value, [0, 1, 0, 0])
    builder.add("Softmax", builder.add("Identity", value, output="logits"), axis=1, output="probabilities")

    def to_logits(scores: Array) -> Array:
        scores = scores.reshape(len(scores), -1)
        scores = np.hstack([1 - scores if distribution else 0 * scores, scores]) if single else scores
        return np.log(np.maximum(scores, _TINY)) if distribution else scores

    return max(2, sample.shape[1]), to_logits
