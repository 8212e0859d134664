"""Builds C for a chip, and runs it under QEMU with the bare-metal example. It counts instructions, not cycles."""

import re
import subprocess
from dataclasses import dataclass

from cache import ROOT

BARE_METAL = ROOT / "deploy" / "bare-metal"
_MEASURED = re.compile(r"pushes: (\d+) instructions per decision, (\d+) bytes of state, (\d+) bytes of stack")


@dataclass(frozen=True)
class Cost:
    instructions: int  # from one decision to the next
    ram_bytes: int  # with the stack
    flash_bytes: int  # of the model's own file, with every function in it, and without the C library


def make(*arguments, input=None):
    return subprocess.run(
        ["make", "--silent", *arguments], input=input, capture_output=True, text=True, check=True
    ).stdout


def on_board(chip, *commands):
    """What shell commands print. They may use the variables of board.mk."""
    recipe = "".join(f"\t{command}\n" for command in commands)
    return make("-f", "-", f"CHIP={chip}", input=f"include {BARE_METAL}/board/board.mk\nall:\n{recipe}")


def flash_bytes(source, chip, optimisation="-O2"):
    compiled = source.with_suffix(".o")
    on_board(chip, f"$(BOARD_CC) $(BOARD_CFLAGS) {optimisation} -c '{source}' -o '{compiled}'")
    sizes = subprocess.run(["size", compiled], capture_output=True, text=True, check=True).stdout
    code_and_constants, initial_values = sizes.splitlines()[1].split()[:2]
    return int(code_and_constants) + int(initial_values)


def example(folder, recording, chip, goal):
    return make("-f", BARE_METAL / "Makefile", f"MODEL={folder}", f"RECORDING={recording}", f"CHIP={chip}", goal)


def stream_cost(folder, recording, chip):
    """Of the export in `folder`, over the first hundred decisions."""
    instructions, state, stack = map(int, _MEASURED.search(example(folder, recording, chip, "measure")).groups())
    return Cost(instructions, state + stack, flash_bytes(folder / "model.c", chip))


def decisions(folder, recording, chip):
    """The index, the label and the probabilities of each."""
    lines = [line.split("\t") for line in example(folder, recording, chip, "run").splitlines()]
    return [(int(index), label, fields) for kind, index, label, *fields in lines if kind == "decision"]


def program_output(sources, folder, chip, optimisation):
    firmware = folder / "firmware.elf"
    files = " ".join(f"'{source}'" for source in sources)
    build = f"$(BOARD_CC) $(BOARD_CFLAGS) {optimisation} {files} $(BOARD_SOURCES) $(BOARD_LDFLAGS) -o '{firmware}'"
    return on_board(chip, build, f"$(BOARD_QEMU) -kernel '{firmware}' < /dev/null")
