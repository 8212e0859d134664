"""The windowed graph and the step graphs of one model."""

from dataclasses import dataclass

import onnx

from tsedge.arrays import Array
from tsedge_exporters.compiler.analysis import Analysis, analyse, unstreamed
from tsedge_exporters.compiler.layers import NotLocal
from tsedge_exporters.compiler.planner import make_plan
from tsedge_exporters.compiler.quantise import Quantisation, quantise
from tsedge_exporters.targets.onnx import int8, strips
from tsedge_exporters.targets.onnx.emit import StepGraph, step_graph, windowed_graph
from tsedge_exporters.targets.onnx.rewrites import speed_up


@dataclass(frozen=True)
class Graphs:
    windowed: onnx.ModelProto
    analysis: Analysis
    quantisation: Quantisation | None = None

    @staticmethod
    def of(model: onnx.ModelProto) -> "Graphs":
        """In float32."""
        faster = speed_up(model)
        return Graphs(faster, analyse(faster))

    def in_int8(self, calibration_windows: Array) -> "Graphs":
        """The windowed graph is written from a plan too, so that it rounds just as the step graph does."""
        quantisation = quantise(self.analysis, calibration_windows, int8.POLICY)
        whole_window = make_plan(self.analysis, self.analysis.samples.length, quantisation)
        return Graphs(windowed_graph(whole_window), self.analysis, quantisation)

    def incremental_step(self, hop: int) -> StepGraph:
        """Raises `NotLocal` if no work can be saved."""
        plan = make_plan(self.analysis, hop, self.quantisation)
        if any(strips.suits(plan, stage) for stage in plan.stages.values()):
            # Strips are long where one step computes all of a window's left edge.
            plan = make_plan(self.analysis, hop, self.quantisation, edge_delay=plan.left_edge_end)
        if not plan.saves_work:
            raise NotLocal("; ".join(self.analysis.reasons) or "nothing is computed step by step")
        return step_graph(plan)

    def whole_window_step(self, hop: int) -> StepGraph:
        """A step graph that only remembers the last window, and computes all of it."""
        return step_graph(make_plan(unstreamed(self.windowed), hop))
