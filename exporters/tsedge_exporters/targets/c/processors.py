"""What the generator needs to know about the processor that a step is tuned for."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Processor:
    lanes: int  # floats in a vector; with more than one, the code uses the vector extensions of GCC and Clang
    float_registers: int

    @property
    def has_vectors(self) -> bool:
        return self.lanes > 1


# A Cortex-M4F, and a RISC-V with floats. The code is plain C99, and so runs on anything.
MICROCONTROLLER = Processor(lanes=1, float_registers=32)

_AVX_512_LANES = 16


def vector_processor(lanes: int) -> Processor:
    """Of x86's vector units only AVX-512 has 32 registers. What fits in 16 also runs well on Arm's NEON."""
    return Processor(lanes, float_registers=32 if lanes == _AVX_512_LANES else 16)
