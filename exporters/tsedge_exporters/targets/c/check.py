"""Builds the generated C for this machine, and checks its streams against the windowed graph."""

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import onnx

from tsedge.arrays import Array, concatenated
from tsedge.errors import TsedgeError
from tsedge.storage.card import Card
from tsedge.tasks.base import Task
from tsedge_exporters.batches import Outputs, runner
from tsedge_exporters.targets.c.interface.sources import Sources
from tsedge_exporters.targets.c.step_code import StepCode
from tsedge_exporters.targets.c.toolchain import Compiler, run, scratch_folder
from tsedge_exporters.verify import Difference, Signals, compare

_FLAGS = ("-std=c99", "-O2", "-Wall", "-Wextra", "-pedantic")

_DRIVER = """\
/* Usage: driver SAMPLES OUTPUTS LENGTH. Each LENGTH samples are a stream, and each decision gives all its outputs. */
#include "{name}.c"

#include <stdio.h>
#include <stdlib.h>

int main(int argc, char **argv) {{
    static {name}_stream stream;
    if (argc != 4) return EXIT_FAILURE;
    FILE *samples = fopen(argv[1], "rb");
    FILE *outputs = fopen(argv[2], "wb");
    const unsigned long length = strtoul(argv[3], NULL, 10);
    if (!samples || !outputs) return EXIT_FAILURE;

    float sample[{channels}];
    for (unsigned long count = 0; fread(sample, sizeof sample, 1, samples) == 1; count++) {{
        if (count % length == 0) {name}_reset(&stream);
        const bool has_decided = {name}_push(&stream, sample) != NULL;
        if (has_decided && fwrite(&stream.outputs, sizeof stream.outputs, 1, outputs) != 1) return EXIT_FAILURE;
    }}
    fclose(samples);
    return fclose(outputs) == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}}
"""


@dataclass(frozen=True)
class Program:
    """The exported source with a driver. It runs as a process of its own, so a crash is only an error."""

    executable: Path
    step: StepCode
    card: Card

    def stream(self, signal: Array) -> Outputs:
        """Every output of the step, with a row for each decision on a signal (time, channels) without holes."""
        return self._run(signal[None])

    def windows(self, windows: Array) -> Outputs:
        """The same with a row for each of the windows (n, channels, time). Each core takes a share of them."""
        shares = np.array_split(windows.transpose(0, 2, 1), min(len(windows), os.cpu_count() or 1))
        with ThreadPoolExecutor(len(shares)) as threads:
            return concatenated(list(threads.map(self._run, shares)))

    def _run(self, signals: Array) -> Outputs:
        """Each of the signals (streams, time, channels) is a stream of its own."""
        streams, length, _ = signals.shape
        with scratch_folder() as folder:
            np.ascontiguousarray(signals, np.float32).tofile(folder / "samples")
            run(
                [self.executable, folder / "samples", folder / "outputs", str(length)], "the C code failed in its check"
            )
            values = np.fromfile(folder / "outputs", np.float32)

        widths = [member.count for member in self.step.outputs.values()]
        rows = values.reshape(-1, sum(widths))
        due = streams * max(0, (length - self.card.window) // self.card.hop + 1)
        if len(rows) != due:
            raise TsedgeError(
                f"the C code made {len(rows)} of {due} decisions in its check, as when the model's output is not "
                "finite. Nothing was written"
            )
        return dict(zip(self.step.outputs, np.split(rows, np.cumsum(widths)[:-1], axis=1), strict=True))


@contextmanager
def built(
    compiler: Compiler, step: StepCode, sources: Sources, card: Card, flags: Sequence[str] = ()
) -> Iterator[Program]:
    """Compile the sources as they will be written. `flags` come after the usual ones."""
    with scratch_folder() as folder:
        driver = folder / "check-driver.c"  # which is no name of a model
        driver.write_text(_DRIVER.format(name=step.name, channels=len(card.channels)))
        (folder / f"{step.name}.h").write_text(sources.header, encoding="utf-8")
        (folder / f"{step.name}.c").write_text(sources.source, encoding="utf-8")
        yield Program(compiler.compile(driver, [*_FLAGS, *flags]), step, card)


def check_streams(
    stream_function: Callable[[Array], Outputs],
    graph: onnx.ModelProto,
    card: Card,
    windows: Array,
    task: Task,
    graph_inputs: Mapping[str, Array] = {},
    tolerance_factor: float = 1.0,
) -> Difference:
    """Stream signals made of `windows`, and raise unless the outputs are those of the windowed `graph`.

    `stream_function` takes a signal (time, channels), and gives the outputs with a row for each decision.
    """
    signals = Signals.made_of(windows, card)
    streams = [stream_function(signal) for signal in signals.samples]
    found = {
        name: np.array([stream[name][decision] for decision in signals.checked for stream in streams])
        for name in streams[0]
    }
    wanted = runner(graph, graph_inputs)(signals.windows)
    complaint = "the C code differs from the windowed model"
    if tolerance_factor > 1:
        complaint = "fixed point is too coarse for this model, so export it without --int8"
    return compare(found, wanted, task, graph=graph, complaint=complaint, tolerance_factor=tolerance_factor)
