"""The target: names its two files, and makes them in float32 or int8."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import onnx

from tsedge.arrays import Array
from tsedge.errors import TsedgeError
from tsedge.exporting import Exported, Imported, Job, Target
from tsedge.storage.onnx_file import has_card, step_path
from tsedge_exporters.batches import Outputs, runner
from tsedge_exporters.int8_loss import check_int8
from tsedge_exporters.targets.onnx.graphs import Graphs
from tsedge_exporters.targets.onnx.pair import make_pair
from tsedge_exporters.verify import check_windowed


class OnnxTarget(Target):
    suffix = ".onnx"
    has_int8 = True

    def main_file(self, output: Path) -> Path:
        path = super().main_file(output)
        if path.suffix != self.suffix or path.name.endswith(".stream.onnx"):
            raise TsedgeError(
                f"-o names the windowed file, as in model.onnx, not {path.name}; the step file goes beside it"
            )
        return path

    def companions(self, path: Path) -> list[Path]:
        return [step_path(path)]

    def wrote(self, content: bytes) -> bool:
        return has_card(content)

    def build(self, model: Imported, job: Job) -> Exported:
        graphs = Graphs.of(model.graph)
        difference = check_windowed(graphs.windowed, model.reference, model.windows, model.task)
        exact = make_pair(graphs, model, job.output, difference)
        if not job.options.int8:
            return exact

        def to_int8(graph: onnx.ModelProto) -> Callable[[Array], Outputs]:
            return runner(Graphs.of(graph).in_int8(model.windows).windowed)

        small_graphs = graphs.in_int8(model.windows)
        loss = check_int8(model, runner(small_graphs.windowed), to_int8, job.options.max_loss)
        small = make_pair(small_graphs, model, job.output, loss.difference)
        note = f"int8 against float32: {_size_and_time(exact, small)}, {loss.summary}"
        return replace(small, notes=(*small.notes, note))


def _size_and_time(before: Exported, after: Exported) -> str:
    """Of the files that streams use."""
    old = before.step or before.windowed
    new = after.step or after.windowed
    sizes = f"{len(old.content) / 1000:,.0f} to {len(new.content) / 1000:,.0f} kB"
    return f"{sizes}, {old.decision_us:,.0f} to {new.decision_us:,.0f} µs"
