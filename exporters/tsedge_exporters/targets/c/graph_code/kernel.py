"""A C function for one node, and a call of it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from tsedge_exporters.targets.c.graph_code.tensors import Loop, Tensor
from tsedge_exporters.targets.c.syntax import block, c_type

PREFIX = "@"  # stands for the start of each name at file scope, until the source is put together


@dataclass(frozen=True)
class Call:
    """A function's body, and the tensors that it gets. Each parameter points at its tensor's first element."""

    title: str  # what the function is named after
    body: str
    reads: Mapping[str, Tensor]  # by the names of the parameters
    writes: Mapping[str, Tensor]
    helpers: Mapping[str, str] = field(default_factory=dict)  # the definitions of the functions that it calls, by name
    in_place: bool = False  # whether its result may overwrite an input of the same shape
    multiply_adds: int = 0
    table_bytes: int = 0  # of the constants that the body defines
    loops: tuple[Loop, ...] = ()  # around the call, from the outermost on

    @property
    def arguments(self) -> list[Tensor]:
        return [*self.reads.values(), *self.writes.values()]

    def parameters(self) -> list[str]:
        reads = [f"const {c_type(tensor.storage.dtype)} *{name}" for name, tensor in self.reads.items()]
        return reads + [f"{c_type(tensor.storage.dtype)} *{name}" for name, tensor in self.writes.items()]


def has_side_effect(code: str) -> bool:
    return "++" in code or "--" in code


def element(pointer: str, tensor: Tensor, indices: Sequence[str]) -> str:
    """The C expression for an element of a tensor, from an expression for each index."""
    terms = []
    fixed = 0
    for index, stride in zip(indices, tensor.strides, strict=True):
        if index.isdigit():
            fixed += int(index) * stride
        elif stride or has_side_effect(index):
            factor = index if index.isidentifier() else f"({index})"
            terms.append(factor if stride == 1 else f"{factor} * {stride}")
    if fixed or not terms:
        terms.append(str(fixed))
    stored = f"{pointer}[{' + '.join(terms)}]"
    return stored if tensor.dtype == tensor.storage.dtype else f"({c_type(tensor.dtype)}){stored}"


def nested_loops(counts: Mapping[str, int], body: Sequence[str]) -> list[str]:
    """Statements in nested loops, one for each index that takes more than one value. The first is the outermost."""
    for index, count in reversed(list(counts.items())):
        if count > 1:
            body = [block(f"for (int32_t {index} = 0; {index} < {count}; ++{index})", body)]
    return list(body)


def copy(source: Tensor, target: Tensor) -> Call:
    """Between tensors of one shape."""
    counts = {f"i{axis}": size for axis, size in enumerate(source.shape)}
    assignment = f"{element('to', target, list(counts))} = {element('from', source, list(counts))};"
    body = "\n".join(nested_loops(counts, [assignment]))
    if source.is_dense and target.is_dense:
        body = f"memcpy(to, from, {source.size} * sizeof *to);"
    return Call("copy", body, reads={"from": source}, writes={"to": target})
