"""A brute-force judge of a trace, which shares no method with the emulator's checker.

It builds the graph of the machine's ordering rules, takes its transitive closure, and compares every pair of
instructions byte by byte. Sets of nodes and of bytes are Python integers. It knows flags, barriers, buffer ids, and
signals between the cube and vector cores of one block.
"""

import graphlib
import itertools
from collections import defaultdict

STREAMING_VECTOR_BYTES = 15 * 256 + 1
STREAMING_ACCUMULATOR_BYTES = 10 * 1024


def unordered_conflicts(trace, arch):
    """The pairs of events that touch a byte, one of them writing it, with nothing to order them."""
    before = _closure(_graph(trace, arch))
    work = [(index, _footprint(event)) for index, event in enumerate(trace) if event["accesses"]]
    pairs = []
    for (i, first), (j, second) in itertools.combinations(work, 2):
        complete = _flagged_by(trace, i) if _reads_scalar_write(trace[i], first, trace[j], second) else [i]
        is_ordered = any(before[_start(j)] >> _done(k) & 1 for k in complete) or before[_start(i)] >> _done(j) & 1
        if not is_ordered and _conflict(trace[i], first, trace[j], second):
            pairs.append((trace[i], trace[j]))
    return pairs


def unbalanced_channels(trace):
    sets, waits = _pairings(trace)
    return [key for key in sets.keys() | waits.keys() if _is_counted(key) and len(sets[key]) != len(waits[key])]


def _start(index):
    return 2 * index


def _done(index):
    return 2 * index + 1


def _core(event):
    return event["block"], event["core"]


def _reads_scalar_write(first, first_operands, second, second_operands):
    return (first["pipe"] == "S" != second["pipe"]) and any(
        (use, other_use) == ("write", "read") and memory == other_memory == (*_core(first), "UB") and mask & other_mask
        for memory, use, mask in first_operands
        for other_memory, other_use, other_mask in second_operands
    )


def _flagged_by(trace, write):
    """The events after which a scalar write is visible: waits for later sets from S, and later full barriers."""

    def follows(index, pipe):
        return index > write and _core(trace[index]) == _core(trace[write]) and trace[index]["pipe"] == pipe

    sets, waits = _pairings(trace)
    paired = (pair for key in waits for pair in zip(sets[key], waits[key], strict=False))
    return [wait for sent, wait in paired if follows(sent, "S")] + [i for i in range(len(trace)) if follows(i, "ALL")]


def _is_counted(key):
    return not key[-1].startswith("buffer")


def _pairings(trace):
    """The sets and the waits of each (block, sender, receiver, channel), in order."""
    sets, waits = defaultdict(list), defaultdict(list)
    for index, event in sorted(enumerate(trace), key=lambda item: item[1]["sequence"]):
        if event["type"] in ("set", "wait"):
            own = event["core"]
            crosses = event["channel"].startswith("cores")
            for other in ([own], ["vector0", "vector1"] if own == "cube" else ["cube"])[crosses]:
                if event["type"] == "set":
                    sets[event["block"], own, other, event["channel"]].append(index)
                else:
                    waits[event["block"], other, own, event["channel"]].append(index)
    return sets, waits


def _graph(trace, arch):
    """For each node, the nodes that come before it."""
    graph = {_done(index): {_start(index)} for index in range(len(trace))}
    graph |= {_start(index): set() for index in range(len(trace))}
    on_pipe, scalar = defaultdict(list), {}
    # Within one call the emulator's own order is the program's.
    for index, event in sorted(enumerate(trace), key=lambda item: item[1]["sequence"]):
        core, pipe = _core(event), event["pipe"]
        earlier = on_pipe[core, pipe]
        if core in scalar:
            graph[_start(index)].add(_done(scalar[core]))
        if earlier:
            previous = trace[earlier[-1]]
            holds = previous["type"] in ("wait", "barrier") or (pipe, arch) == ("V", "a5")
            graph[_start(index)].add((_done if holds else _start)(earlier[-1]))
            if previous.get("inner_barrier"):
                graph[_start(index)].update(map(_done, earlier[:-1]))
        if event["type"] in ("set", "barrier"):
            drained = [work for (owner, name), work in on_pipe.items() if owner == core and pipe in (name, "ALL")]
            graph[_done(index)].update(map(_done, itertools.chain(*drained)))
        earlier.append(index)
        if pipe in ("S", "ALL"):
            scalar[core] = index

    sets, waits = _pairings(trace)
    for key, indices in waits.items():
        for number, wait in enumerate(indices):
            released = [each for each in sets[key] if trace[each]["sequence"] < trace[wait]["sequence"]]
            graph[_done(wait)].add(_done(sets[key][number] if _is_counted(key) else released[-1]))
    return graph


def _closure(graph):
    before = {}
    for node in graphlib.TopologicalSorter(graph).static_order():
        before[node] = 0
        for earlier in graph[node]:
            before[node] |= before[earlier] | 1 << earlier
    return before


def _footprint(event):
    """The memory, use and bytes of each access."""
    operands = []
    for access in event["accesses"]:
        memory = access["array"] if access["space"] == "GM" else (*_core(event), access["space"])
        count, stride = access["axes"][0] if access["axes"] else (1, 0)
        run = (1 << access["bytes"]) - 1
        operands.append((memory, access["use"], sum(run << row * stride for row in range(count)) << access["offset"]))
    return operands


def _conflict(first, first_operands, second, second_operands):
    if _core(first) == _core(second) and first["sequence"] == second["sequence"]:
        return False
    same_pipe = _core(first) == _core(second) and first["pipe"] == second["pipe"]
    shared = [
        (use, other_use, mask, other_mask)
        for (memory, use, mask), (other_memory, other_use, other_mask) in itertools.product(
            first_operands, second_operands
        )
        if memory == other_memory and mask & other_mask
        if not (use == other_use and (use in ("read", "atomic") or (use == "scratch" and same_pipe)))
    ]
    if same_pipe and first["pipe"] == "M":
        written = sum(mask.bit_count() for _, use, mask in first_operands if use == "write")
        return bool(shared) and written < STREAMING_ACCUMULATOR_BYTES
    if same_pipe and first["pipe"] == "V":
        streamed = {
            mask for *uses, mask, other in shared if uses == ["write", "read"] and mask == other and _streams(mask)
        }
        return any(mask != other or mask not in streamed for _, _, mask, other in shared)
    return bool(shared)


def _streams(mask):
    is_contiguous = (mask + (mask & -mask)) & mask == 0
    return is_contiguous and mask.bit_count() >= STREAMING_VECTOR_BYTES
