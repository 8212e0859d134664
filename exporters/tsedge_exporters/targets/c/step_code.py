"""What the generator of a step hands to the code around it."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from tsedge_exporters.targets.c.syntax import Member, block

HEADERS = ("math.h", "stdbool.h", "stdint.h", "string.h", "float.h")  # all that a step's source needs


@dataclass(frozen=True)
class StepCode:
    """Static definitions, which end with this function:

        static void step(NAME_state *state, NAME_work *work, const float *samples, bool decide, NAME_outputs *outputs)

    It takes a hop of samples (hop, channels). The state starts as zeros, and depends on the last window alone. `work`
    means nothing between two calls. Without `decide`, the outputs are left as they were.
    """

    name: str  # the prefix of public names
    source: str
    state: tuple[Member, ...]
    work: tuple[Member, ...]
    outputs: Mapping[str, Member]  # float32, by the graph's names. Those that serve the checks of an export are here.
    constant_bytes: int  # of weights and tables
    code_bytes: int  # an estimate, for a Cortex-M4
    multiply_adds: int  # in one step
    integer_multiply_adds: int = 0  # among those

    def types(self) -> str:
        """The definitions of the three structs, which must come before `source`."""
        structs = {"state": self.state, "work": self.work, "outputs": tuple(self.outputs.values())}
        definitions = []
        for role, members in structs.items():
            declarations = [member.declaration() for member in members or [_PLACEHOLDER]]
            definitions.append(f"{block('typedef struct', declarations)} {self.name}_{role};")
        return "\n\n".join(definitions)

    @property
    def ram_bytes(self) -> int:
        """Of the three structs."""
        return sum(member.size for member in (*self.state, *self.work, *self.outputs.values()))


_PLACEHOLDER = Member("unused", np.dtype(np.float32), 1, "C has no empty struct")
