"""What a classifier from elsewhere puts out, and how that becomes logits and probabilities."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import onnx

from tsedge.arrays import Array
from tsedge.errors import TsedgeError
from tsedge.exporting import Job
from tsedge.storage.tensor_names import LOGITS, PROBABILITIES
from tsedge_exporters.graph import Builder

log = logging.getLogger(__name__)

_TINY = 1e-37  # stands in for a probability of 0 under a logarithm
_MAX_PROBABILITY = 1 + 1e-5  # after rounding
_SUM_TOLERANCE = 1e-3  # within which probabilities add up to 1


@dataclass(frozen=True)
class ForeignOutput:
    name: str
    width: int  # a single value is about the second of two classes
    is_probabilities: bool  # or else logits
    logits_name: str | None  # the value of the graph that has the logits, if any has

    @property
    def classes(self) -> int:
        return max(2, self.width)

    def to_logits(self, scores: Array) -> Array:
        """From what the original model puts out."""
        scores = scores.reshape(len(scores), -1)
        if self.width == 1:
            first_class = 1 - scores if self.is_probabilities else np.zeros_like(scores)
            scores = np.hstack([first_class, scores])
        return np.log(np.maximum(scores, _TINY)) if self.is_probabilities else scores

    def add_nodes(self, builder: Builder) -> None:
        """Add the outputs `logits` and `probabilities` to the graph."""
        if self.logits_name:
            logits = builder.reshape(self.logits_name, self.width)
            if self.width == 1:
                zero_before = [0, 1, 0, 0]
                logits = builder.add("Pad", logits, zero_before)
        else:
            probabilities = builder.reshape(self.name, self.width)
            if self.width == 1:
                probabilities = builder.add("Concat", builder.add("Sub", 1.0, probabilities), probabilities, axis=1)
            logits = builder.add("Log", builder.add("Max", probabilities, _TINY))
        builder.add("Identity", logits, output=LOGITS)
        builder.add("Softmax", LOGITS, axis=1, output=PROBABILITIES)


def find_output(graph: onnx.GraphProto, sample: Array, job: Job) -> ForeignOutput:
    """`sample` is what the model has put out for some windows."""
    if sample.ndim > 2 and sample[0].size != max(sample.shape[1:]):
        raise TsedgeError(f"{job.file} must put out (batch, classes), not {sample.shape[1:]} for each window")
    sample = sample.reshape(len(sample), -1)
    width = sample.shape[1]
    name, last = _last_node(graph)
    stated = job.options.outputs

    reads_logits = last.op_type == ("Sigmoid" if width == 1 else "Softmax")
    is_probabilities = reads_logits or _looks_like_probabilities(sample, stated)
    if stated and is_probabilities != (stated == PROBABILITIES):
        found = "probabilities" if is_probabilities else "not probabilities"
        raise TsedgeError(f"--outputs says {stated}, but the model's are {found}")
    if is_probabilities:
        return ForeignOutput(name, width, is_probabilities=True, logits_name=last.input[0] if reads_logits else None)

    if not stated:
        if last.op_type == "Sigmoid" or width == 1:
            raise TsedgeError(
                "the outputs are no probabilities of exclusive classes; if they are logits, give --outputs logits"
            )
        log.info("the outputs are not probabilities, so they are taken as logits and given a softmax")
    return ForeignOutput(name, width, is_probabilities=False, logits_name=name)


def with_named_logits(nodes: Sequence[onnx.NodeProto]) -> list[onnx.NodeProto]:
    """The nodes of an exported file. In a classifier's, the input of the last softmax is given the name `logits`."""
    makers = {name: node for node in nodes for name in node.output}
    last = makers.get(PROBABILITIES)
    if LOGITS in makers or last is None or last.op_type != "Softmax":
        return list(nodes)
    return [*nodes, onnx.helper.make_node("Identity", [last.input[0]], [LOGITS])]


def _last_node(graph: onnx.GraphProto) -> tuple[str, onnx.NodeProto]:
    """The first float32 output, followed back through Identity nodes, and the node that computes it."""
    makers = {name: node for node in graph.node for name in node.output}
    name = next(value.name for value in graph.output if value.type.tensor_type.elem_type == onnx.TensorProto.FLOAT)
    while makers[name].op_type == "Identity" and makers[name].input[0] in makers:
        name = makers[name].input[0]
    return name, makers[name]


def _looks_like_probabilities(sample: Array, stated: str | None) -> bool:
    if not np.all((sample >= 0) & (sample <= _MAX_PROBABILITY)):
        return False
    if sample.shape[1] == 1:  # one value from 0 to 1 could be anything
        return stated == PROBABILITIES
    return np.allclose(sample.sum(axis=1), 1, atol=_SUM_TOLERANCE)
