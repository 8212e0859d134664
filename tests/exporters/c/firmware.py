"""Writes an exported folder around the toy step, and builds programs with it."""

import shutil
import subprocess

from helpers import needs, write
from toy_step import toy_step

from tsedge_exporters.targets.c.interface.sources import sources

STRICT = ["-Wall", "-Wextra", "-pedantic", "-Werror"]
CORTEX_M4 = ["-mcpu=cortex-m4", "-mthumb", "-mfloat-abi=hard", "-mfpu=fpv4-sp-d16"]


def export_toy(folder, decoder, name="model", notes=(), step=None):
    made = sources(step or toy_step(decoder.card, name), decoder, notes)
    for file, text in {f"{name}.h": made.header, f"{name}.c": made.source, "CMakeLists.txt": made.cmake}.items():
        write(folder / file, text)
    return made


def output_of(program, *arguments, input=b"", cwd=None):
    """What a program prints, as bytes. It must succeed."""
    found = needs(shutil.which(program), program)
    result = subprocess.run([found, *map(str, arguments)], input=input, capture_output=True, cwd=cwd, timeout=120)
    assert result.returncode == 0, (result.stdout + result.stderr).decode(errors="replace")[-4000:]
    return result.stdout
