"""Gives each temporary array its place in the scratch memory, which those that are not in use together share."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

from tsedge_exporters.targets.c import arena
from tsedge_exporters.targets.c.graph_code.kernel import Call
from tsedge_exporters.targets.c.graph_code.tensors import DType, Loop, Storage


@dataclass(frozen=True)
class Layout:
    offsets: dict[Storage, int]  # of each temporary array, in the scratch memory for its type
    work: dict[DType, int]  # the size of that memory, in elements
    in_outputs: dict[Storage, Storage]  # the arrays that lie in one of the caller's outputs instead, with that output


def needed_calls(calls: Sequence[Call], outputs: Collection[Storage]) -> list[Call]:
    """Those on which the outputs depend. In a loop, that may be a call that comes after its reader."""
    writers: defaultdict[Storage, list[int]] = defaultdict(list)
    for index, call in enumerate(calls):
        for tensor in call.writes.values():
            writers[tensor.storage].append(index)
    needed = set()
    pending = list(outputs)
    while pending:
        for index in writers.pop(pending.pop(), []):
            needed.add(index)
            pending += [tensor.storage for tensor in calls[index].reads.values()]
    return [calls[index] for index in sorted(needed)]


def lay_out(calls: Sequence[Call], inputs: Collection[Storage], outputs: Collection[Storage]) -> Layout:
    lifetimes = {storage: lifetime for storage, lifetime in _lifetimes(calls).items() if storage not in inputs}

    # An array that a result overwrites lies wherever that result does.
    hosts = {storage: storage for storage in lifetimes}
    for time, call in reversed(list(enumerate(calls))):
        for storage in _replaceable(call):
            if storage in lifetimes and storage not in outputs and lifetimes[storage].last == time:
                [result] = call.writes.values()
                host = hosts[storage] = hosts[result.storage]
                first = min(lifetimes[host].first, lifetimes.pop(storage).first)
                lifetimes[host] = replace(lifetimes[host], first=first)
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


def _lifetimes(calls: Sequence[Call]) -> dict[Storage, arena.Lifetime]:
    """An array that is used both within a loop and outside it is in use until that loop has ended."""
    uses: defaultdict[Storage, list[int]] = defaultdict(list)
    starts: dict[Loop, int] = {}
    ends: dict[Loop, int] = {}
    for time, call in enumerate(calls):
        for loop in call.loops:
            starts.setdefault(loop, time)
            ends[loop] = time + 1
        for tensor in call.arguments:
            if tensor.storage.values is None:
                uses[tensor.storage].append(time)

    lifetimes = {}
    for storage, times in uses.items():
        loops_of_uses = [set(calls[time].loops) for time in times]
        crossed = set.union(*loops_of_uses) - set.intersection(*loops_of_uses)
        first = min([times[0], *(starts[loop] for loop in crossed)])
        last = max([times[-1], *(ends[loop] for loop in crossed)])
        lifetimes[storage] = arena.Lifetime(storage.count, first, last)
    return lifetimes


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
