"""The target: writes a model as C, in float32 or int8, and checks it wherever there is a compiler."""

from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import onnx

from tsedge.arrays import Array
from tsedge.errors import TsedgeError
from tsedge.exporting import Exported, Footprint, Imported, Job, Measured, decoder_of, enrolment_of
from tsedge.runtime.decoders.base import Decoder
from tsedge.runtime.decoders.lookup import decoder_for
from tsedge.storage.export_files import DEFAULT_NAME
from tsedge_exporters.batches import Outputs, runner
from tsedge_exporters.int8_loss import Runnable, check_int8
from tsedge_exporters.targets.c import files
from tsedge_exporters.targets.c.check import built, check_streams
from tsedge_exporters.targets.c.interface.sources import Sources, sources
from tsedge_exporters.targets.c.library import build_library, measure_library, vector_lanes
from tsedge_exporters.targets.c.network import Network
from tsedge_exporters.targets.c.processors import vector_processor
from tsedge_exporters.targets.c.step_code import StepCode
from tsedge_exporters.targets.c.toolchain import Compiler, find_compiler, why_no_compiler
from tsedge_exporters.verify import check_windowed

_STACK_BYTES = 512  # more than a push takes on a Cortex-M4, since no array lies on the stack
_FIXED_POINT_TOLERANCE = 200  # times that of float32


class CTarget(files.CFiles):
    def footprint(self, model: Imported) -> Footprint:
        return _Code.of(Network.of(model.graph, model.card.hop), DEFAULT_NAME, decoder_for(model.card)).footprint

    def build(self, model: Imported, job: Job) -> Exported:
        options = job.options
        compiler = find_compiler()
        if options.build and not compiler:
            raise TsedgeError(f"--build needs a C compiler, but {why_no_compiler()}")
        check_windowed(model.graph, model.reference, model.windows, model.task)

        network = Network.of(model.graph, model.card.hop)
        if options.int8:
            network = network.in_int8(model.windows)
        code = _Code.of(network, options.name, decoder_of(model, job))

        # The loss comes first, since it says more than a difference does.
        int8_notes = [_check_loss(code, model, compiler, options.max_loss), _in_integers(code)] if options.int8 else []
        notes = [_check(code, model, compiler), *int8_notes]
        if reasons := network.analysis.reasons:
            notes.append(f"a part runs over the whole window at each decision, because {'; '.join(reasons)}")

        contents = {
            files.header_path(job.output): code.sources.header.encode(),
            job.output: code.sources.source.encode(),
            files.cmake_path(job.output): code.sources.cmake.encode(),
        }
        measured = {}
        if compiler and options.build:
            library = _library(code, model, compiler, files.library_path(job.output), enrolment_of(model, job))
            contents[library.path] = library.content
            measured["library"] = library
        return Exported(job.output, model.card, contents, tuple(notes), measured, code.footprint)


@dataclass(frozen=True)
class _Code:
    """A network as the source for a microcontroller."""

    network: Network
    decoder: Decoder
    step: StepCode
    sources: Sources

    @staticmethod
    def of(network: Network, name: str, decoder: Decoder) -> "_Code":
        step = network.step(name, graph_inputs=decoder.graph_inputs)
        numbers = "eight-bit weights and fixed-point layers" if network.int8 else "float32"
        return _Code(network, decoder, step, sources(step, decoder, notes=[f"It computes with {numbers}."]))

    @property
    def footprint(self) -> Footprint:
        return Footprint(self.sources.flash_bytes, self.sources.ram_bytes + _STACK_BYTES, self.step.multiply_adds)

    @property
    def tolerance_factor(self) -> float:
        return _FIXED_POINT_TOLERANCE if self.network.int8 else 1

    @property
    def checked_against(self) -> str:
        return "the windowed model with the same rounded weights" if self.network.int8 else "the windowed model"

    def on_windows(self, compiler: Compiler | None, windows: Array) -> Outputs:
        """Without a compiler, the graph that the code must equal stands in for it."""
        if not compiler:
            return runner(self.network.windowed(), self.decoder.graph_inputs)(windows)
        with built(compiler, self.step, self.sources, self.decoder.card) as program:
            return program.windows(windows)


def _check(code: _Code, model: Imported, compiler: Compiler | None) -> str:
    """Raises unless the code streams as the windowed model decides. Returns what to tell the user."""
    if not compiler:
        return f"the C code could not be checked, because {why_no_compiler()}"
    with built(compiler, code.step, code.sources, model.card) as program:
        difference = check_streams(
            program.stream,
            code.network.windowed(),
            model.card,
            model.windows,
            model.task,
            graph_inputs=code.decoder.graph_inputs,
            tolerance_factor=code.tolerance_factor,
        )
    return (
        f"built with {compiler} and checked: its {difference.output} match those of {code.checked_against} "
        f"to within {difference.largest:.1e}"
    )


def _in_integers(code: _Code) -> str:
    """How much of the work is in integers, and why the rest is not."""
    step = code.step
    assert code.network.int8 is not None
    line = f"{step.integer_multiply_adds / max(1, step.multiply_adds):.0%} of the multiply-adds are in integers"
    if refused := code.network.int8.refused_products:
        line += (
            f"; rounding would drown the signal in {refused} of the layers, which are left in float32 "
            "(input far from zero does that, and so does a glitch in the data)"
        )
    if code.network.analysis.reasons:
        line += "; the part that does not stream computes in floats"
    return line


def _check_loss(code: _Code, model: Imported, compiler: Compiler | None, max_loss: float) -> str:
    def to_int8(graph: onnx.ModelProto) -> Runnable:
        network = Network.of(graph, model.card.hop).in_int8(model.windows)
        return partial(_Code.of(network, code.step.name, decoder_for(model.card)).on_windows, compiler)

    loss = check_int8(model, partial(code.on_windows, compiler), to_int8, max_loss, code.decoder.graph_inputs)
    return f"int8 against float32: {loss.summary}{'' if compiler else ', for the rounded weights alone'}"


def _library(code: _Code, model: Imported, compiler: Compiler, path: Path, enrolment: str) -> Measured:
    """In float32 it is tuned for this machine's vectors. In int8 it is the chip's own code, and gives its answers."""
    lanes = vector_lanes(compiler)
    is_int8 = code.network.int8 is not None
    step = code.step
    if not is_int8:
        step = code.network.step(step.name, vector_processor(lanes), code.decoder.graph_inputs)
    content = build_library(compiler, step, model.card, lanes, int8=is_int8, enrolment=enrolment)
    measured = measure_library(content, path, code.network.windowed(), model, code.tolerance_factor)
    return replace(measured, checked_against=code.checked_against)
