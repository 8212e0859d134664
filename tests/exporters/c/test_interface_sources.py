"""The exported files as a compiler and a build system see them."""

import re
from dataclasses import replace

import numpy as np
import pytest
from firmware import CORTEX_M4, STRICT, export_toy, output_of
from helpers import ROOT, write
from toy_step import embedder, toy_card, toy_step

from tsedge.errors import TsedgeError
from tsedge.runtime.decoders.classes import ClassDecoder
from tsedge.signal.faults import Fault
from tsedge.storage.card import EventSettings
from tsedge_exporters.targets.c.interface.sources import MARK, check_name, sources
from tsedge_exporters.targets.c.syntax import Member

HOSTILE = [
    'say "hi" \\',
    "*/ #error out /* \n#error out\r // \\\n",
    "??/ ???) ??= ?",
    "%s%n {{ card }} {% raw %} model_push MODEL_HOP",
    "\x017 \x7f \t",
    "ходьба 歩く 🏃 \u202e",
    "",
    "é" * 3000,
]
SPELT_OUT = {"a\0b": rb"a\x00b", "bad \udcff byte": rb"bad \udcff byte"}

PRINT_NAMES = r"""
#include <stdio.h>
#include "model.h"
int main(void) {
    for (int at = 0; at < MODEL_CHANNELS; at++) printf("%s%c", model_channels[at], 0);
    for (int at = 0; at < MODEL_OUTPUTS; at++) printf("%s%c", model_labels[at], 0);
    printf("%s", model_problems[1]);
}
"""


def names_in_c(folder, compiler="gcc"):
    program = write(folder / "names.c", PRINT_NAMES)
    output_of(compiler, "-std=c99", *STRICT, program, folder / "model.c", "-o", folder / "names")
    return output_of(folder / "names").split(b"\0")


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
@pytest.mark.parametrize("problem", [HOSTILE[1], HOSTILE[-1]], ids=["comment", "long"])
def test_names_stay_text(problem, compiler, tmp_path):
    labels = HOSTILE[:3]
    card = toy_card(
        labels=tuple(labels),
        channels=(*HOSTILE, *SPELT_OUT),
        faults=(Fault((0,), problem),),
        model=HOSTILE[1],
        model_id=HOSTILE[2],
        events=EventSettings(background=HOSTILE[1]),
    )
    export_toy(tmp_path, ClassDecoder(card), notes=[*HOSTILE, *SPELT_OUT])
    wanted = [*map(str.encode, HOSTILE), *SPELT_OUT.values(), *map(str.encode, labels), problem.encode()]
    assert names_in_c(tmp_path, compiler) == wanted


def test_a_label_has_a_constant_only_where_its_name_is_clear():
    for labels, constants in [
        (("walk fast", "Walk-fast", "2nd gear!"), [("2ND_GEAR", "2")]),
        (("unknown", "café", "?"), [("UNKNOWN", "0")]),
    ]:
        card = toy_card(labels=labels)
        assert re.findall(r"MODEL_LABEL_(\w+) = (\d)", sources(toy_step(card), ClassDecoder(card)).header) == constants


class OwnDecoder(ClassDecoder):
    def label(self, best, embedding):
        return "normal"


@pytest.mark.parametrize(
    ("fields", "names"),
    [
        ({"value_names": ("u", "v", "w")}, [b"u", b"v", b"w"]),
        ({"value_names": ("u",)}, [b"a", b"b", b"c"]),
        ({"labels": ("normal",)}, [b"0", b"1", b"2"]),
    ],
)
def test_a_task_of_a_plugin_gets_its_outputs_and_no_label(fields, names, tmp_path):
    made = export_toy(tmp_path, OwnDecoder(toy_card(task="own", task_package="tsedge-own", **fields)))
    assert names_in_c(tmp_path)[3:6] == names
    assert "is in Python only, in the package tsedge-own" in made.header
    assert "model_get_fault(" in made.header and "model_label(" not in made.header


@pytest.mark.parametrize(
    "name", ["math", "String", "float", "Arduino", "main", "NUL", "1st", "_a", "a_", "a__b", "my-model", "é", "", "a\n"]
)
def test_a_harmful_name_is_refused_with_one_that_works(name):
    with pytest.raises(TsedgeError) as error:
        check_name(name)
    check_name(str(error.value).split("--name ")[-1])


TWO_MODELS = r"""
#include <stdio.h>
#include "int.h"
#include "Wrist_2.h"
static int_stream one, other;
static Wrist_2_stream wrist;
int main() {
    for (int at = 1; at <= INT_WINDOW; at++) {
        const float first[] = {90.0f + (float)at, (float)at, (float)at};
        const float second[] = {(float)at, 90.0f + (float)at, (float)at};
        int_push(&one, first);
        int_push(&other, second);
        Wrist_2_push(&wrist, second);
    }
    const bool is_b = Wrist_2_label(&wrist) == WRIST_2_LABEL_B;
    printf("%s %s %d %g", int_label_text(int_label(&one)), int_labels[int_label(&other)], is_b, INT_SAMPLE_RATE);
}
"""


def built_with_cmake(tmp_path, project):
    """Two models in one folder, beside a C file that is none. Returns what the program prints."""
    folder = tmp_path / "my [1] models"
    first = export_toy(folder, ClassDecoder(toy_card(sample_rate=12.5)), name="int")
    second = export_toy(folder, embedder(window=7), name="Wrist_2")
    assert first.cmake == second.cmake
    assert all(MARK in text.splitlines()[0] for text in (first.header, first.source, first.cmake))
    write(folder / "other.c", "#error this is no model\n")
    write(tmp_path / "main.cpp", TWO_MODELS)
    opening = f"cmake_minimum_required(VERSION 3.20)\nadd_compile_options({' '.join(STRICT)})\n"
    write(tmp_path / "CMakeLists.txt", opening + project.replace("FOLDER", f'"{folder.name}"'))
    output_of("cmake", "-S", tmp_path, "-B", tmp_path / "build", "-DCMAKE_EXPORT_COMPILE_COMMANDS=ON")
    output_of("cmake", "--build", tmp_path / "build")
    assert (tmp_path / "build/compile_commands.json").read_text().count(" -O2 ") == 2
    return output_of(tmp_path / "build/app")


def test_two_models_and_three_streams_in_a_cmake_project_in_cpp(tmp_path):
    project = """
        project(firmware CXX)
        add_subdirectory(FOLDER)
        add_executable(app main.cpp)
        target_link_libraries(app PRIVATE tsedge_int tsedge_Wrist_2)
    """
    assert built_with_cmake(tmp_path, project) == b"a b 1 12.5"


def test_the_models_join_the_app_where_the_targets_of_zephyr_exist(tmp_path):
    project = """
        project(firmware C CXX)
        add_library(zephyr_interface INTERFACE)
        add_executable(app main.cpp)
        add_subdirectory(FOLDER)
    """
    assert built_with_cmake(tmp_path, project) == b"a b 1 12.5"


def test_the_manuals_c_compiles(tmp_path):
    export_toy(tmp_path, ClassDecoder(toy_card()))
    blocks = re.findall(r"^```c\n(.*?)^```", (ROOT / "docs/microcontrollers.md").read_text(), re.S | re.M)
    output_of("gcc", "-std=c99", *STRICT, "-fsyntax-only", write(tmp_path / "manual.c", "".join(blocks)))


def arm_bytes(folder):
    """The flash that a model takes on a Cortex-M4, and the functions that it needs from elsewhere."""
    compiled = folder / "model.o"
    options = ["-std=c99", "-O2", *CORTEX_M4, *STRICT, "-Wdouble-promotion", "-Wconversion", "-Wshadow"]
    output_of("arm-none-eabi-gcc", *options, "-c", folder / "model.c", "-o", compiled)
    flash, data, zeroed = map(int, output_of("arm-none-eabi-size", compiled).splitlines()[1].split()[:3])
    assert data == zeroed == 0
    return flash, set(output_of("arm-none-eabi-nm", "--undefined-only", "-j", compiled).decode().split())


OUTSIDE_STEP = """
void outside(void *state, void *work, const float *samples, bool decide, void *outputs);
#define step outside
"""


@pytest.mark.parametrize("decoder", [ClassDecoder(toy_card(hop=8)), embedder(hop=1), OwnDecoder(toy_card())])
def test_flash_and_ram_are_as_stated(decoder, tmp_path):
    odd = [Member(f"odd_{at}", np.dtype(dtype), 3) for at, dtype in enumerate(["int8", "int64", "int16"])]
    step = replace(toy_step(decoder.card), source=OUTSIDE_STEP, state=tuple(odd), work=())
    made = export_toy(tmp_path, decoder, step=step)
    write(tmp_path / "model.c", f"{made.source}typedef char ram[sizeof(model_stream) == {made.ram_bytes} ? 1 : -1];\n")
    flash, needed = arm_bytes(tmp_path)
    assert 0.85 * made.flash_bytes < flash <= made.flash_bytes
    assert needed <= {"outside", "memset", "memmove", "memcpy", "memcmp"}
