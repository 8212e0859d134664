"""Gives each temporary array its place in the scratch memory, which those that are not in use together share."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

from tsedge_exporters.targets.c import arena
from tsedge_exporters.targets.c.graph_code.kernel import Call
from tsedge_exporters.targets.c.graph_code.tensors import DType, Storage


@dataclass(frozen=True)
class Layout:
    offsets: dict[Storage, int]  # of each temporary array, in the scratch memory for its type
    work: dict[DType, int]  # the size of that memory, in elements
    in_outputs: dict[Storage, Storage]  # the arrays that lie in one of the caller's outputs instead, with that output


def needed_calls(calls: Sequence[Call], outputs: Collection[Storage]) -> list[Call]:
    needed = set(outputs)
    kept = []
    for call in reversed(calls):
        if any(tensor.storage in needed for tensor in call.writes.values()):
            needed.update(tensor.storage for tensor in call.reads.values())
            kept.append(call)
    return kept[::-1]


def lay_out(calls: Sequence[Call], inputs: Collection[Storage], outputs: Collection[Storage]) -> Layout:
    lifetimes: dict[Storage, arena.Lifetime] = {}
    for time, call in enumerate(calls):
        for storage in (tensor.storage for tensor in call.arguments if not tensor.is_constant):
            if storage not in inputs:
                first = lifetimes[storage].first if storage in lifetimes else time
                lifetimes[storage] = arena.Lifetime(storage.count, first, time)

    # An array that a result overwrites lies wherever that result does.
    hosts = {storage: storage for storage in lifetimes}
    for time, call in reversed(list(enumerate(calls))):
        for storage in _replaceable(call):
            if storage in lifetimes and storage not in outputs and lifetimes[storage].last == time:
                [result] = call.writes.values()
                host = hosts[storage] = hosts[result.storage]
                lifetimes[host] = replace(lifetimes[host], first=lifetimes.pop(storage).first)
                break

    offsets: dict[Storage, int] = {}
    work = {}
    temporary = {storage: lifetime for storage, lifetime in lifetimes.items() if storage not in outputs}
    for dtype in dict.fromkeys(storage.dtype for storage in temporary):
        placed, work[dtype] = arena.place({one: temporary[one] for one in temporary if one.dtype == dtype})
        offsets |= placed
    return Layout(
        offsets={storage: offsets[host] for storage, host in hosts.items() if host in offsets},
        work=work,
        in_outputs={storage: host for storage, host in hosts.items() if host in outputs},
    )


def _replaceable(call: Call) -> list[Storage]:
    """The arrays that the call could overwrite with its result: it reads each element just before it writes there."""
    if not call.in_place or len(call.writes) != 1:
        return []
    [result] = call.writes.values()
    same_layout: dict[Storage, bool] = {}
    for tensor in call.reads.values():
        matches = tensor.fills_storage and tensor.size == result.size and tensor.dtype == result.dtype
        same_layout[tensor.storage] = matches and same_layout.get(tensor.storage, True)
    return [storage for storage, matches in same_layout.items() if matches]
