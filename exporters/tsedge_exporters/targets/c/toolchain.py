"""Finds this machine's C compiler, and compiles and runs programs with it."""

import os
import shlex
import signal
import subprocess
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from tsedge.errors import TsedgeError, one_line

_USUAL_COMMANDS = ("cc", "gcc", "clang")

_GREETING = "tsedge"
_TRIAL_PROGRAM = f'#include <stdio.h>\nint main(void) {{ return fputs("{_GREETING}", stdout) < 0; }}\n'


@dataclass(frozen=True)
class Compiler:
    command: tuple[str, ...]  # the program, and any arguments that $CC has

    def __str__(self) -> str:
        return shlex.join(self.command)

    def compile(self, source: Path, flags: Sequence[str]) -> Path:
        """Compile and link one file, with libm. The result lies beside it."""
        result = source.with_suffix(".out")
        run([*self.command, *flags, source, "-o", result, "-lm"], f"{self} could not compile the generated C")
        return result

    def defines(self, macro: str) -> bool:
        macros = run([*self.command, "-dM", "-E", "-x", "c", os.devnull], f"{self} could not list its macros")
        return f"#define {macro} " in macros


def find_compiler() -> Compiler | None:
    """$CC if that is set, or else the first of the usual ones. It counts only if its programs run on this machine."""
    return _first_that_works(os.environ.get("CC", "").strip(), os.environ.get("PATH"))


def why_no_compiler() -> str:
    """For a message, where `find_compiler` has found none: the reason and the remedy."""
    if named := os.environ.get("CC", "").strip():
        return f"CC is set to {named}, which builds no program that runs on this machine; unset CC, or change it"
    return "no C compiler was found; install gcc or clang, or name one in the variable CC"


@contextmanager
def scratch_folder() -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix="tsedge-") as folder:
        yield Path(folder)


def run(arguments: Sequence[str | Path], complaint: str) -> str:
    """What a program prints. If it fails, the error is `complaint`, with the errors that it has printed."""
    try:
        ended = subprocess.run(arguments, stdin=subprocess.DEVNULL, capture_output=True, text=True, errors="replace")
    except OSError as error:
        raise TsedgeError(f"{complaint}: {error.strerror}") from None
    if ended.returncode == 0:
        return ended.stdout
    status = signal.strsignal(-ended.returncode) if ended.returncode < 0 else f"exit status {ended.returncode}"
    errors = [line for line in ended.stderr.splitlines() if "error" in line.lower()]
    gist = one_line("; ".join(errors) or ended.stderr)
    raise TsedgeError(f"{complaint} ({gist or status}). Nothing was written")


@cache
def _first_that_works(named: str, search_path: str | None) -> Compiler | None:
    """`search_path` only keeps the cache right."""
    try:
        commands = [shlex.split(named)] if named else [[command] for command in _USUAL_COMMANDS]
    except ValueError:  # an open quote
        return None
    compilers = (Compiler(tuple(command)) for command in commands)
    return next(filter(_works, compilers), None)


def _works(compiler: Compiler) -> bool:
    with scratch_folder() as folder:
        source = folder / "trial.c"
        source.write_text(_TRIAL_PROGRAM)
        try:
            return run([compiler.compile(source, flags=[])], "the trial failed") == _GREETING
        except TsedgeError:
            return False
