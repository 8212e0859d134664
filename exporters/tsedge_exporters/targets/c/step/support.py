"""Small C functions that formulas call. A step gets only those that it uses, since compilers warn of the others."""

import re
from importlib import resources

_DEFINED_NAME = re.compile(r"^static [^(]*?(\w+)\(", re.MULTILINE)

_ARM_DSP = r"""/* Arm's DSP instructions multiply two pairs of int16 at once. The statements are volatile to keep their
 * order, since a compiler that moves the loads up runs out of registers. */
#if defined(__GNUC__) && defined(__ARM_FEATURE_DSP) && defined(__thumb2__) && defined(__ARMEL__)
#define STEP_LOAD_WEIGHTS(first, second, weights, offset) \
    __asm__ __volatile__("ldr %1, [%2, #" #offset "]\n sxtb16 %0, %1\n sxtb16 %1, %1, ror #8" \
                         : "=r"(first), "=r"(second) : "r"(weights))
#define STEP_ADD_PRODUCTS(first_sum, second_sum, first, second, two_inputs, x, offset) \
    __asm__ __volatile__("ldr %2, [%5, #" #offset "]\n smlad %0, %2, %3, %0\n smlad %1, %2, %4, %1" \
                         : "+r"(first_sum), "+r"(second_sum), "=&r"(two_inputs) \
                         : "r"(first), "r"(second), "r"(x) : "memory")
#endif"""


def used_by(source: str) -> list[str]:
    """The functions of support.c that the source calls, and those that they call, each before its callers."""
    _heading, *definitions = resources.files(__package__).joinpath("support.c").read_text("utf-8").split("\n\n")
    used: list[str] = []
    for definition in reversed(definitions):
        name = _DEFINED_NAME.findall(definition)[0]
        if any(re.search(rf"\b{name}\(", caller) for caller in (source, *used)):
            used.insert(0, definition.strip())
    return used


def macros(source: str, alignment: int) -> str:
    """Those that the source needs. `alignment` is in bytes."""
    hints = _hints(alignment)
    return f"{hints}\n\n{_ARM_DSP}" if "STEP_ADD_PRODUCTS" in source else hints


def _hints(alignment: int) -> str:
    """They change no result."""
    return f"""\
#ifdef __GNUC__
#define STEP_ALIGNED __attribute__((aligned({alignment})))
#define STEP_FUNCTION static __attribute__((noinline)) /* apart, each needs less stack and spills less */
#else
#define STEP_ALIGNED
#define STEP_FUNCTION static
#endif
#if defined(__GNUC__) && __GNUC__ >= 8
#define STEP_PRAGMA(text) _Pragma(#text)
#define STEP_UNROLL(times) STEP_PRAGMA(GCC unroll times)
#else
#define STEP_UNROLL(times)
#endif"""
