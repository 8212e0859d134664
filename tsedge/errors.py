"""The one exception that users are meant to read, and the wording that goes with it."""

import difflib
from collections.abc import Iterable

_EXTRAS = {
    "train": ("torch", "onnx", "onnxscript", "safetensors", "sklearn", "pyarrow", "rich", "jinja2", "tomli"),
    "keras": ("keras", "tensorflow", "tf2onnx"),
    "serial": ("serial",),
    "mqtt": ("paho",),
    "search": ("ray",),
}


class TsedgeError(ValueError):
    """Bad input or a missing requirement. The message names the cause and, where there is one, the fix."""


def explain_missing(error: ModuleNotFoundError) -> str:
    """Say which extra or package supplies the module that could not be imported."""
    package = (error.name or "").partition(".")[0]
    for extra, packages in _EXTRAS.items():
        if package in packages:
            return f"this needs {package}, from the '{extra}' extra: pip install \"tsedge-kit[{extra}]\""
    return f"this needs the Python package '{package}', which is not installed"


def unknown(what: str, name: str, known: Iterable[str]) -> TsedgeError:
    """The error for a name that is not among the known ones."""
    choices = list(known)
    close = difflib.get_close_matches(name, choices, n=1)
    hint = f" (did you mean {close[0]!r}?)" if close else ""
    return TsedgeError(f"unknown {what} {name!r}{hint}; there are: {', '.join(choices) or 'none'}")


def printable(text: str) -> str:
    """Spell out control characters, so that users' text cannot drive a terminal."""
    return "".join(char if char.isprintable() else repr(char)[1:-1] for char in text)
