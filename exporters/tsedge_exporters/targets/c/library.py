"""`--build`: compiles a step as a shared library for this machine, which `tsedge.runtime.library` runs."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import onnx

from tsedge.exporting import Imported, Measured
from tsedge.runtime.export_checks import library_decision_time, library_outputs
from tsedge.runtime.library import Library
from tsedge.runtime.machine import cpu_features, this_platform
from tsedge.storage import library_file
from tsedge.storage.card import Card
from tsedge_exporters.targets.c.check import check_streams
from tsedge_exporters.targets.c.step_code import HEADERS, StepCode
from tsedge_exporters.targets.c.toolchain import Compiler, scratch_folder

_TIMED_SECONDS = 0.15
_BASELINE_LANES = 4  # of SSE and of NEON
_BITS_PER_LANE = 32

# None of these reorders a sum or assumes that numbers are finite, as fast-math would.
_FLAGS = (
    "-shared",
    "-fPIC",
    "-std=gnu11",
    "-O3",
    "-fopenmp-simd",
    "-fno-trapping-math",
    "-fno-math-errno",
    "-ffp-contract=fast",
)

# The extensions of x86-64: the name of each in /proc/cpuinfo, and the flag that turns it on.
_SSE4 = {"ssse3": "-mssse3", "sse4_1": "-msse4.1"}
_AVX2 = {"avx2": "-mavx2", "fma": "-mfma"}
_AVX512 = {"avx512f": "-mavx512f", "avx512vl": "-mavx512vl", "avx512bw": "-mavx512bw", "avx512dq": "-mavx512dq"}
_INTEGER_DOT_PRODUCTS = {"avx512_vnni": "-mavx512vnni"}


@dataclass(frozen=True)
class _Vectors:
    needed: Mapping[str, str]
    helpful: Mapping[str, str]  # used where the processor has them
    helpful_for_int8: Mapping[str, str]


_X86_VECTORS = {  # by their lanes
    16: _Vectors(needed=_AVX2 | _AVX512, helpful={}, helpful_for_int8=_INTEGER_DOT_PRODUCTS),
    8: _Vectors(needed=_AVX2, helpful={}, helpful_for_int8={}),
    _BASELINE_LANES: _Vectors(needed={}, helpful=_SSE4, helpful_for_int8={}),
}

_ENTRY_POINT = """\
typedef struct {{
    int decide;
    size_t lanes;
    size_t state_stride; /* in bytes */
    char *states;
    {name}_work *work;
    const float *samples;
    {name}_outputs *outputs;
}} tsedge_batch;

const size_t tsedge_state_bytes = sizeof({name}_state);
const size_t tsedge_work_bytes = sizeof({name}_work);

void tsedge_step(const tsedge_batch *batch) {{
    for (size_t lane = 0; lane < batch->lanes; lane++) {{
        {name}_state *state = ({name}_state *)(batch->states + lane * batch->state_stride);
        step(state, batch->work, batch->samples + lane * {hop_floats}, batch->decide, batch->outputs + lane);
    }}
}}
"""


def vector_lanes(compiler: Compiler) -> int:
    """The floats in this machine's widest vectors."""
    if not compiler.defines("__x86_64__"):
        return _BASELINE_LANES
    present = cpu_features()
    return max(lanes for lanes, vectors in _X86_VECTORS.items() if present.issuperset(vectors.needed))


def build_library(
    compiler: Compiler, step: StepCode, card: Card, lanes: int, int8: bool = False, enrolment: str = ""
) -> bytes:
    """The content of NAME.so, for a step that is tuned for vectors of `lanes` floats.

    `enrolment` is `enrolment_of` the export, for a step that has the prototypes of enrolled classes.
    """
    flags = list(_FLAGS)
    extensions: Mapping[str, str] = {}
    if compiler.defines("__x86_64__"):
        extensions = _x86_extensions(_X86_VECTORS[lanes], int8)
        # The baseline is named too, since a compiler may default to extensions that the description would not list.
        flags += ["-march=x86-64", *extensions.values(), f"-mprefer-vector-width={lanes * _BITS_PER_LANE}"]
    with scratch_folder() as folder:
        source = folder / "library.c"
        source.write_text(_source(step, card), encoding="utf-8")
        code = compiler.compile(source, flags).read_bytes()

    description = library_file.Description(
        card=replace(card, kind="step").to_json(),
        enrolment=enrolment,
        outputs={name: member.count for name, member in step.outputs.items()},
        multiply_adds=step.multiply_adds,
        platform=this_platform(),
        cpu_features=tuple(extensions),
    )
    return library_file.pack(code, description)


def measure_library(
    content: bytes, path: Path, graph: onnx.ModelProto, model: Imported, tolerance_factor: float = 1.0
) -> Measured:
    """Load the finished file as a user will, check its streams against the windowed `graph`, and time it."""
    library = Library(content, path)
    difference = check_streams(
        partial(library_outputs, library),
        graph,
        model.card,
        model.windows,
        model.task,
        graph_inputs=library.decoder.graph_inputs,
        tolerance_factor=tolerance_factor,
    )
    return Measured(
        path,
        content,
        checked_against="the windowed model",
        compared=difference.output,
        difference=difference.largest,
        decision_us=library_decision_time(library, _TIMED_SECONDS),
    )


def _x86_extensions(vectors: _Vectors, int8: bool) -> dict[str, str]:
    present = cpu_features()
    helpful = {**vectors.helpful, **(vectors.helpful_for_int8 if int8 else {})}
    return {**vectors.needed, **{feature: flag for feature, flag in helpful.items() if feature in present}}


def _source(step: StepCode, card: Card) -> str:
    includes = "\n".join(f"#include <{header}>" for header in HEADERS)
    entry_point = _ENTRY_POINT.format(name=step.name, hop_floats=card.hop * len(card.channels))
    return "\n\n".join([includes, step.types(), step.source, entry_point])
