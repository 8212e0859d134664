"""Trained models to ONNX: a windowed file and, through the streaming compiler, a step file."""

from tsedge.plugin.hooks import hookimpl
from tsedge.plugin.specs import ExporterSpec, StreamingRuleSpec
from tsedge_exporters.compiler import rules


@hookimpl
def tsedge_streaming_rules() -> list[StreamingRuleSpec]:
    return list(rules.BUILT_IN)


@hookimpl
def tsedge_exporters() -> list[ExporterSpec]:
    return [
        ExporterSpec("torch", "A run folder to ONNX", f"{__name__}.importers.from_run:export", suffixes=("",)),
        ExporterSpec(
            "keras", "A Keras 3 model to ONNX", f"{__name__}.importers.from_keras:export", suffixes=(".keras",)
        ),
        ExporterSpec(
            "onnx", "An ONNX classifier from elsewhere", f"{__name__}.importers.from_onnx:export", suffixes=(".onnx",)
        ),
    ]
