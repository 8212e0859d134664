"""The one exception that users are meant to read, and the wording that goes with it."""

import difflib
import re
from collections.abc import Iterable
from typing import Literal

_EXTRAS = {
    "train": (
        "torch",
        "onnx",
        "onnxscript",
        "safetensors",
        "sklearn",
        "pyarrow",
        "scipy",
        "soundfile",
        "python_calamine",
        "rich",
        "jinja2",
        "matplotlib",
        "tomli",
    ),
    "keras": ("keras", "tensorflow", "tf2onnx"),
    "serial": ("serial",),
    "mqtt": ("paho",),
    "search": ("ray",),
}

_QUOTED_CHARACTERS = 300
# Most libraries report a failed allocation as a general error, which only its text tells apart.
_NO_GPU_MEMORY = re.compile(r"(CUDA|HIP)\b.*out of memory|(CUBLAS|CUDNN)_STATUS_\w*ALLOC")
_NO_MEMORY = re.compile(r"DefaultCPUAllocator|bad_alloc|bad allocation|Failed to allocate memory|OOM when allocating")

_UNPRINTABLE = re.compile(
    "["
    r"\x00-\x1f\x7f-\x9f"  # control characters
    r"\u2028\u2029"  # line and paragraph separators
    r"\u202a-\u202e\u2066-\u2069"  # embeddings, overrides and isolates, which reorder the text that follows
    r"\ud800-\udfff"  # surrogates, which stand for the invalid bytes of a file name
    "]"
)


class TsedgeError(ValueError):
    """Bad input or a missing requirement. The message names the cause and, where there is one, the fix."""


def explain_missing(error: ModuleNotFoundError) -> str:
    """Say which extra or package supplies the module that could not be imported."""
    package = (error.name or "").partition(".")[0]
    for extra, packages in _EXTRAS.items():
        if package in packages:
            return f"this needs {package}, from the '{extra}' extra: pip install \"tsedge-kit[{extra}]\""
    return f"this needs the Python package '{package}', which is not installed"


def exhausted_memory(error: Exception) -> Literal["main", "GPU"] | None:
    """Which memory has run out, if that is what an error from Python, torch, onnxruntime or TensorFlow says."""
    if _NO_GPU_MEMORY.search(str(error)):
        return "GPU"
    if isinstance(error, MemoryError) or _NO_MEMORY.search(str(error)):
        return "main"
    return None


def unknown(what: str, name: str, known: Iterable[str]) -> TsedgeError:
    """The error for a name that is not among the known ones."""
    choices = list(known)
    close = difflib.get_close_matches(name, choices, n=1)
    hint = f" (did you mean {quoted(close[0])}?)" if close else ""
    return TsedgeError(f"unknown {what} {quoted(name)}{hint}; there are: {', '.join(choices) or 'none'}")


def one_line(error: BaseException | str) -> str:
    """A library's message, short enough to quote in one of ours."""
    return " ".join(str(error).split())[:_QUOTED_CHARACTERS]


def printable(text: str) -> str:
    """Spell out the characters with which users' text could drive a terminal. All others stay as typed."""
    return _UNPRINTABLE.sub(lambda found: ascii(found[0])[1:-1], text)


def quoted(text: object) -> str:
    """Users' text in quotes, for a message. `repr` would also spell out wide spaces, joiners and the like."""
    return f"'{printable(text)}'" if isinstance(text, str) else repr(text)


def for_shell(text: str) -> str:
    """Users' text as the value of an option that a message suggests, safe to paste into a shell."""
    return "'" + text.replace("'", "'\\''") + "'"
