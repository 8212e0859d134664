"""A model on its way to C: analysed once, and then written for any hop and processor."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import onnx

from tsedge.arrays import Array
from tsedge_exporters.compiler.analysis import Analysis, analyse, unstreamed
from tsedge_exporters.compiler.layers import Layer, NotLocal
from tsedge_exporters.compiler.planner import make_plan
from tsedge_exporters.compiler.quantise import Quantisation
from tsedge_exporters.targets.c import int8
from tsedge_exporters.targets.c.processors import MICROCONTROLLER, Processor
from tsedge_exporters.targets.c.step.generate import step_code
from tsedge_exporters.targets.c.step.stages import check_types
from tsedge_exporters.targets.c.step_code import StepCode


@dataclass(frozen=True)
class Network:
    analysis: Analysis
    hop: int
    quantisation: Quantisation | None = None
    largest: Mapping[Layer, float] = field(default_factory=dict)  # with a quantisation, each layer's in calibration

    @staticmethod
    def of(graph: onnx.ModelProto, hop: int) -> "Network":
        """In float32. What the generator cannot stream runs over the whole window, and `reasons` say why."""
        analysis = analyse(graph)
        try:
            check_types(make_plan(analysis, hop))
        except NotLocal as reason:
            analysis = replace(unstreamed(graph), reasons=(str(reason),))
        return Network(analysis, hop)

    def in_int8(self, calibration_windows: Array) -> "Network":
        return replace(
            self,
            quantisation=int8.round_weights(self.analysis, calibration_windows),
            largest=int8.largest_values(self.analysis, calibration_windows),
        )

    def windowed(self) -> onnx.ModelProto:
        """The graph that the C code must equal."""
        return int8.with_rounded_weights(self.analysis, self.quantisation) if self.quantisation else self.analysis.graph

    def step(
        self, name: str, processor: Processor = MICROCONTROLLER, graph_inputs: Mapping[str, Array] | None = None
    ) -> StepCode:
        plan = make_plan(self.analysis, self.hop, self.quantisation)
        return step_code(plan, name, processor, graph_inputs or {}, self.largest)
