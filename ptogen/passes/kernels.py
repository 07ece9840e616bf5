"""Which cores run a function, and which functions make up a launchable kernel."""

import re
from collections.abc import Iterable, Mapping

from ptogen.dialects.pto.sync import SECTIONS
from ptogen.ir.nodes import Module, Operation
from ptogen.ir.types import TileType
from ptogen.target import Core

_ENTRY_MARKS = ("pto.entry", "pto.kernel", "pto.aicore", "hacc.entry")
_CORE_SUFFIX = re.compile(r"(_mix)?_(aic|aiv|cube|vector|vec)(_kernel)?$")
_CROSS_CORE = re.compile(r"pto\.(sync\.|\w+_(intra|cross)_block|\w*initialize_\w*pipe|tpush|tpop)")


def is_entry(function: Operation) -> bool:
    return any(mark in function.attrs for mark in _ENTRY_MARKS)


def declared_core(function: Operation) -> Core | None:
    kind = function.attrs.get("pto.kernel_kind")
    return Core(kind) if kind else None


def tile_cores(ops: Iterable[Operation]) -> set[Core | None]:
    """The cores whose memories hold the tiles that these ops use."""
    return {value.type.space.core for op in ops for value in op.operands if isinstance(value.type, TileType)}


def cores_of(function: Operation, callees: Mapping[str, Operation] | None = None) -> list[Core]:
    """The kinds of core that have work in the function. One with no tiles at all runs on a vector core."""
    found: set[Core | None] = set()
    pending, seen = [function], {function}
    while pending:
        current = pending.pop()
        if core := declared_core(current):
            found.add(core)
            continue
        ops = current.walk()
        sections = {SECTIONS[op.name] for op in ops if op.name in SECTIONS}
        found |= sections or tile_cores(ops)
        called = {callees[op.attrs["callee"]] for op in ops if op.name == "func.call"} if callees else set()
        pending += called - seen
        seen |= called
    return [core for core in Core if core in found] or [Core.VECTOR]


def stem(function: Operation) -> str:
    """The name without a suffix that names its core."""
    return _CORE_SUFFIX.sub("", function.attrs["sym_name"])


def _peers(function: Operation) -> set[str]:
    return {op.attrs["peer_func"] for op in function.walk() if "peer_func" in op.attrs}


def _partner(cube: Operation, cubes: list[Operation], vectors: list[Operation]) -> Operation | None:
    for vector in vectors:
        if vector.attrs["sym_name"] in _peers(cube) or cube.attrs["sym_name"] in _peers(vector):
            return vector
    for vector in vectors:
        if stem(vector) == stem(cube):
            return vector
    if len(cubes) == len(vectors) == 1:
        talks = any(_CROSS_CORE.match(op.name) for op in cube.walk())
        return vectors[0] if talks or not (is_entry(cube) and is_entry(vectors[0])) else None
    return None


def launch_groups(module: Module) -> list[dict[Core, Operation]]:
    """For each kernel, the function that each kind of core runs."""
    by_name = {function.attrs["sym_name"]: function for function in module.body.ops}
    called = {op.attrs["callee"] for op in module.find({"func.call"})} if len(by_name) > 1 else set()
    roots = [each for each in module.functions if is_entry(each) or each.attrs["sym_name"] not in called]
    cubes, vectors = ([each for each in roots if declared_core(each) is core] for core in Core)
    groups: dict[Operation, dict[Core, Operation]] = {}
    for cube in cubes:
        if vector := _partner(cube, cubes, vectors):
            vectors.remove(vector)
            roots.remove(vector)
            groups[cube] = {Core.CUBE: cube, Core.VECTOR: vector}
    return [groups.get(each) or dict.fromkeys(cores_of(each, by_name), each) for each in roots]
