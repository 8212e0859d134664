"""From trained models to the files that a device runs: importers, the streaming compiler, and targets."""

from tsedge.plugin.hooks import hookimpl
from tsedge.plugin.specs import ImporterSpec, StreamingRuleSpec, TargetSpec
from tsedge_exporters.compiler import rules

_IMPORTERS = f"{__name__}.importers"
_TARGETS = f"{__name__}.targets"


@hookimpl
def tsedge_importers() -> list[ImporterSpec]:
    return [
        ImporterSpec("run", "A run that tsedge has trained", f"{_IMPORTERS}.from_run:load", runs=True),
        ImporterSpec("keras", "A Keras 3 classifier", f"{_IMPORTERS}.from_keras:load", suffixes=(".keras",)),
        ImporterSpec("onnx", "An ONNX classifier", f"{_IMPORTERS}.from_onnx:load", suffixes=(".onnx",)),
    ]


@hookimpl
def tsedge_streaming_rules() -> list[StreamingRuleSpec]:
    return list(rules.BUILT_IN)


@hookimpl
def tsedge_targets() -> list[TargetSpec]:
    return [
        TargetSpec(
            "onnx", "A windowed and a step file for onnxruntime (the default)", f"{_TARGETS}.onnx.target:OnnxTarget"
        ),
        TargetSpec("c", "A header and a C99 file for microcontrollers", f"{_TARGETS}.c.target:CTarget"),
    ]
