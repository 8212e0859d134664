"""A model on its way to C: analysed once, and then written for any processor."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import onnx

from tsedge.arrays import Array
from tsedge_exporters.compiler.analysis import Analysis, analyse, unstreamed
from tsedge_exporters.compiler.layers import NotLocal
from tsedge_exporters.compiler.planner import make_plan
from tsedge_exporters.targets.c.int8 import Int8, choose
from tsedge_exporters.targets.c.processors import MICROCONTROLLER, Processor
from tsedge_exporters.targets.c.step.generate import step_code
from tsedge_exporters.targets.c.step.stages import check_types
from tsedge_exporters.targets.c.step_code import StepCode
from tsedge_exporters.targets.onnx.emit import windowed_graph


@dataclass(frozen=True)
class Network:
    analysis: Analysis
    hop: int
    int8: Int8 | None = None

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
        int8 = choose(self.analysis, calibration_windows)
        return replace(self, analysis=int8.analysis, int8=int8)

    def windowed(self) -> onnx.ModelProto:
        """The graph that the C code must equal. With int8 it has the rounded weights, but computes in floats."""
        if not self.int8:
            return self.analysis.graph
        return windowed_graph(make_plan(self.analysis, self.analysis.samples.length, self.int8.quantisation))

    def step(
        self, name: str, processor: Processor = MICROCONTROLLER, graph_inputs: Mapping[str, Array] | None = None
    ) -> StepCode:
        plan = make_plan(self.analysis, self.hop, self.int8.quantisation if self.int8 else None)
        return step_code(plan, name, processor, graph_inputs or {}, self.int8.largest if self.int8 else {})
