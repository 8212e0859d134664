"""Small C functions that formulas call. A step gets only those that it uses, since compilers warn of the others."""

import re
from importlib import resources

_DEFINED_NAME = re.compile(r"^static [^(]*?(\w+)\(", re.MULTILINE)


def used_by(source: str) -> list[str]:
    """The functions of support.c that the source calls, and those that they call, each before its callers."""
    _heading, *definitions = resources.files(__package__).joinpath("support.c").read_text("utf-8").split("\n\n")
    used: list[str] = []
    for definition in reversed(definitions):
        name = _DEFINED_NAME.findall(definition)[0]
        if any(re.search(rf"\b{name}\(", caller) for caller in (source, *used)):
            used.insert(0, definition.strip())
    return used


def macros(alignment: int) -> str:
    """Hints that change no result. `alignment` is in bytes."""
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
