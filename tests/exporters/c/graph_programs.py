"""Builds and runs the C of many graphs in one program, since starting a compiler takes most of the time."""

import numpy as np
from firmware import STRICT, output_of

from tsedge_exporters.targets.c.step_code import HEADERS
from tsedge_exporters.targets.c.syntax import c_type

SANITISED = ["-O0", "-fsanitize=address,undefined", "-fno-sanitize-recover=all"]


def compile_with(compiler, *arguments):
    output_of(compiler, "-std=c99", *STRICT, "-Wvla", *arguments)


def library(cases):
    """Each case is a GraphCode and its inputs. `run_NAME` takes a list of its inputs, outputs and scratch memory."""
    lines = [f"#include <{header}>" for header in HEADERS]
    for code, inputs in cases:
        pointers = (f"arrays[{index}]" for index in range(len(inputs) + len(code.output_sizes) + len(code.work)))
        call = code.call(
            [next(pointers) for _ in inputs],
            [next(pointers) for _ in code.output_sizes],
            {dtype: next(pointers) for dtype in code.work},
        )
        lines += [code.source, f"void run_{code.name}(void **arrays) {{ {call} }}"]
    return "\n".join(lines) + "\n"


def run(cases, folder, flags=SANITISED):
    """The flat outputs of each case. Every array has just its stated size, and starts with rubbish in it."""
    lines = [library(cases), "#include <stdio.h>", "int main(void) {"]
    for code, inputs in cases:
        read = [("float", array.size) for array in inputs]
        written = [("float", size) for size in code.output_sizes.values()]
        arrays = read + written + [(c_type(dtype), count) for dtype, count in code.work.items()]
        names = [f"{code.name}_array{index}" for index in range(len(arrays))]
        for name, (kind, count) in zip(names, arrays, strict=True):
            lines.append(f"static {kind} {name}[{count}]; memset({name}, 0xFF, sizeof {name});")
        lines += [f"if (!fread({name}, sizeof {name}, 1, stdin)) {{ return 1; }}" for name in names[: len(read)]]
        lines.append(f"run_{code.name}((void *[]){{{', '.join(names)}}});")
        lines += [f"fwrite({name}, sizeof {name}, 1, stdout);" for name in names[: len(read) + len(written)]]
    (folder / "main.c").write_text("\n".join([*lines, "return 0;", "}", ""]))
    compile_with("gcc", *flags, folder / "main.c", "-o", folder / "main", "-lm")

    given = b"".join(array.tobytes() for _, inputs in cases for array in inputs)
    numbers = np.frombuffer(output_of(folder / "main", input=given), np.float32)
    outputs = []
    for code, inputs in cases:
        sizes = [array.size for array in inputs] + list(code.output_sizes.values())
        *arrays, numbers = np.split(numbers, np.cumsum(sizes))
        for before, after in zip(inputs, arrays, strict=False):
            np.testing.assert_array_equal(after, before.ravel(), f"{code.name} wrote to an input")
        outputs.append(arrays[len(inputs) :])
    return outputs


def assert_close(outputs, wanted):
    for output, values in zip(outputs, wanted, strict=True):
        np.testing.assert_allclose(output, values.ravel(), rtol=2e-4, atol=2e-5)
