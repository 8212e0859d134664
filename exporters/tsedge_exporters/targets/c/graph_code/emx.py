"""Has emx-onnx-cgen compile one node, and takes the node's function out of the program that it writes."""

import functools
import re
import textwrap
import zlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from tsedge_exporters.targets.c.graph_code.kernel import PREFIX
from tsedge_exporters.targets.c.graph_code.node import NoCode, Node
from tsedge_exporters.targets.c.graph_code.tensors import Tensor
from tsedge_exporters.targets.c.syntax import block

_PLAIN_TEXT = re.compile(r"[\w,.>\- ]*", re.ASCII)  # such as a mode, or the equation of an Einsum
_NODE_FUNCTION = re.compile(r"^EMX_NODE_FN void (\w+)\(([^\n]*)\) \{\n(.*?)^\}$", re.DOTALL | re.MULTILINE)
_HELPER = re.compile(r"^static inline [\w ]+ (\S+?)\([^\n]*\) \{\n.*?^\}$", re.DOTALL | re.MULTILINE)
_PARAMETER = re.compile(r"(?:const )?\w+ (\w+)((?:\[\d+\])+)")
_ARGUMENT = re.compile(r"(?:weight\d+_)?((?:in|out)\d+)")
_OWN_NAME = re.compile(r"\b(?:EMX_|emx_|weight\d+_)\w+")  # defined in the parts of the program that are left behind

_REPLACEMENTS = {
    re.compile(r" */\*.*?\*/| *//[^\n]*", re.DOTALL): "",  # comments
    re.compile(r" EMX_UNUSED\b"): "",
    re.compile(r"\bidx_t\b"): "int32_t",
    re.compile(r"\bref_scalar_"): f"{PREFIX}_",  # the names of helpers
}

# The library's helpers call fmaxf and fminf, which are slow, and which hide a NaN that onnxruntime passes on.
_OWN_HELPERS = {
    "maximum": "return b != b ? b : (b > a ? b : a);",
    "minimum": "return b != b ? b : (b < a ? b : a);",
    "relu": "return a < 0 ? 0 : a;",
}


@dataclass(frozen=True)
class Parameter:
    tensor: str  # the name of an input or an output of the node
    shape: tuple[int, ...]


@dataclass(frozen=True)
class Function:
    """Its parameters are arrays with several axes."""

    parameters: Mapping[str, Parameter]
    body: str
    helpers: Mapping[str, str]  # the definitions of the functions that it calls, by name


def compile_node(node: Node, outputs: Sequence[Tensor]) -> Function:
    _require_plain_text(node)
    try:
        program = _compiler().compile(node.model(outputs))
    except Exception as error:  # besides its own errors, it lets through those of the libraries that it uses
        cause = str(error).partition(" (while ")[0]
        raise NoCode(f"emx-onnx-cgen, which writes the C, refuses it ({cause})") from None
    for pattern, replacement in _REPLACEMENTS.items():
        program = pattern.sub(replacement, program)
    # A helper that is named after its node, such as TopK's comparison, differs from one node to another.
    for helper in _HELPER.finditer(program):
        if not helper[1].startswith(PREFIX):
            program = program.replace(f"{helper[1]}(", f"{PREFIX}_helper_{zlib.crc32(helper[0].encode()):08x}(")

    functions = _NODE_FUNCTION.findall(program)
    if len(functions) != 1:
        raise unexpected(f"{len(functions)} functions")
    name, declarations, body = functions[0]
    if own_name := _OWN_NAME.search(body):
        raise unexpected(own_name[0])
    arguments = re.findall(rf"^ +{name}\((.*)\);$", program, re.MULTILINE)
    if len(arguments) != 1:
        raise unexpected(f"{len(arguments)} calls")

    parameters = {}
    for declaration, argument in zip(declarations.split(", "), arguments[0].split(", "), strict=True):
        declared = _PARAMETER.fullmatch(declaration)
        passed = _ARGUMENT.fullmatch(argument)
        if not declared or not passed:
            raise unexpected(f"{argument} passed as {declaration}")
        parameters[declared[1]] = Parameter(passed[1], sizes(declared[2]))
    return Function(parameters, textwrap.dedent(body).rstrip(), _helpers_behind(body, program))


def sizes(brackets: str) -> tuple[int, ...]:
    """From `[2][3]`."""
    return tuple(map(int, re.findall(r"\d+", brackets)))


def unexpected(what: str) -> NoCode:
    return NoCode(f"emx-onnx-cgen writes it in a form that tsedge cannot use ({what})")


def _require_plain_text(node: Node) -> None:
    """The library quotes attributes in its comments, which other text could end."""
    for name, value in node.attributes.items():
        for text in (name, *(value if isinstance(value, list) else [value])):
            if isinstance(text, bytes):
                text = text.decode(errors="replace")
            if isinstance(text, str) and not _PLAIN_TEXT.fullmatch(text):
                raise NoCode("one of its attributes holds text that is no setting")


@functools.cache
def _compiler() -> Any:
    """It is kept, since it takes most of a second to load its templates."""
    from emx_onnx_cgen.compiler import Compiler, CompilerOptions

    return Compiler(CompilerOptions(restrict_arrays=False))


def _helpers_behind(body: str, program: str) -> dict[str, str]:
    """Those that the body calls, directly or not. Each comes after those that it calls."""
    needed: dict[str, str] = {}
    for helper in reversed(list(_HELPER.finditer(program))):
        if any(f"{helper[1]}(" in caller for caller in (body, *needed.values())):
            own_body = _OWN_HELPERS.get(re.sub(rf"{PREFIX}_f(32|64)_", "", helper[1]))
            signature = helper[0].partition(" {")[0]
            needed[helper[1]] = block(signature, [own_body]) if own_body else helper[0]
    return dict(reversed(needed.items()))
