"""The windowed graph and the step graph of one model."""

from dataclasses import replace

import onnx

from tsedge.arrays import Array
from tsedge.storage.card import Card
from tsedge_exporters.compiler.analysis import analyse
from tsedge_exporters.compiler.plan import NotLocal, Plan
from tsedge_exporters.compiler.probe import probe
from tsedge_exporters.targets.onnx import int8
from tsedge_exporters.targets.onnx.emit import compile_step
from tsedge_exporters.targets.onnx.rewrites import speed_up


class Compiler:
    """The graphs of one model, in float32 or, given windows to calibrate on, in int8."""

    def __init__(self, graph: onnx.ModelProto, calibration: Array | None = None) -> None:
        self._graph = speed_up(graph, probe(graph))
        self._facts = probe(self._graph)
        self.plan = analyse(self._graph, self._facts)
        self.windowed, self._ranges = self._graph, None
        if calibration is not None:
            lowered = compile_step(self._graph, self._facts, self.plan, None, products_only=True).model
            self._ranges = int8.calibrate(lowered, calibration)
            self.windowed = int8.quantise(lowered, self._ranges)

    def step(self, card: Card, incremental: bool = True) -> tuple[onnx.ModelProto, Card]:
        """Not `incremental`, a step graph only keeps the last window, and computes all of it."""
        plan = self.plan if incremental else Plan(self.plan.source, {"window": self.plan.values["window"]})
        graph = self._graph if incremental else self.windowed
        compiled = compile_step(graph, self._facts, plan, card.hop, products_only=self._ranges is not None)
        if incremental and not compiled.gains:
            raise NotLocal("; ".join(self.plan.reasons) or "nothing is computed step by step")
        model = (
            compiled.model if self._ranges is None or not incremental else int8.quantise(compiled.model, self._ranges)
        )
        return model, replace(card, kind="step", state=compiled.state)
