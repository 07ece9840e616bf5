"""Which functions are kernels, and which cores each needs."""

import dataclasses
from collections.abc import Sequence

from clang.cindex import LinkageKind, TypeKind

from ptogen.cxx.discovery.pairs import join_pairs
from ptogen.cxx.discovery.parameters import parameter_of
from ptogen.cxx.discovery.sides import INSTANCE, Side
from ptogen.cxx.reader import GLOBAL_MARK, Cursor, Kind, interrupts_deferred, kind_of
from ptogen.cxx.signature import Function, Signature
from ptogen.cxx.source import CoreKind, CppSource
from ptogen.diagnostics import CompileError, Source, error


@interrupts_deferred()
def discover(source: CppSource, instance: str | None = None) -> list[Signature]:
    if instance:
        text = f"{source.file.text}\nauto* {INSTANCE} = &{instance};\n"
        source = dataclasses.replace(source, file=Source(source.file.name, text))
    cube, vector = Side(source, CoreKind.CUBE), Side(source, CoreKind.VECTOR)
    names = [INSTANCE] if instance else _entry_names(cube, vector)
    found = [
        _signature(name, instance or name, cube, vector) for name in names if name in cube.functions | vector.functions
    ]
    if not found:
        complaint = "no kernel here: expected a `__global__` or `AICORE` function; name a template as in `add<float>`"
        errors = vector.unit.errors()
        raise CompileError(errors[:1]) if errors else error(source.file.at_line(1), complaint)
    with_pipes = {
        name for name in names for side in (cube, vector) if {"TPUSH", "TPOP"} & side.reach(name).instructions
    }
    return join_pairs(found, with_pipes)


def _entry_names(*sides: Side) -> list[str]:
    """Functions marked `__global__` and their stubs. Without any, each exported function that no other one calls."""
    functions = {name: (side, cursor) for side in sides for name, cursor in side.functions.items() if name != "main"}
    stubs = [name for name, (side, _) in functions.items() if _is_stub(side, name)]
    marked = [name for name, (_, cursor) in functions.items() if _is_global(cursor)]
    if marked or stubs:
        return marked + stubs
    called = {usr for side in sides for name in side.functions if name != "main" for usr in side.reach(name).callees}
    roots = {name: cursor for name, (_, cursor) in functions.items() if cursor.get_usr() not in called}
    procedures = [name for name, cursor in roots.items() if cursor.result_type.kind == TypeKind.VOID]
    exported = [name for name in procedures if roots[name].linkage == LinkageKind.EXTERNAL]
    return exported or procedures


def _is_global(function: Cursor) -> bool:
    return any(
        kind_of(child) == Kind.ANNOTATE_ATTR and child.spelling == GLOBAL_MARK for child in function.get_children()
    )


def _is_stub(side: Side, name: str) -> bool:
    return side.unit.source.file.text != side.unit.source.standard_text and "enqueue" in side.reach(name).instructions


def _signature(name: str, spelling: str, cube: Side, vector: Side) -> Signature:
    cores = _cores(name, cube, vector)
    sides = [side for side in (cube, vector) if name in side.functions]
    ffts = {position for side in sides for position in side.body(side.functions[name]).ffts_parameters}
    declared = sides[-1].functions[name].get_arguments()
    parameters = tuple(parameter_of(cursor, position, position in ffts) for position, cursor in enumerate(declared))
    functions = tuple(Function(core, spelling, tuple(range(len(parameters)))) for core in cores)
    return Signature(spelling, parameters, functions, _is_stub(sides[-1], name))


def _cores(name: str, cube: Side, vector: Side) -> Sequence[CoreKind]:
    """A kind of core has work if it issues instructions on its own tiles, or has code that the other kind lacks."""
    on_cube, on_vector = cube.reach(name), vector.reach(name)
    cube_tiles, vector_tiles = bool(on_cube.tile_types - {"Vec"}), "Vec" in on_vector.tile_types
    if cube_tiles and vector_tiles and on_cube.statements == on_vector.statements:
        return [CoreKind.CUBE, CoreKind.VECTOR] if "__DAV_" in cube.unit.source.file.text else [CoreKind.UNIFIED]
    has_cube = cube_tiles or bool(on_cube.statements - on_vector.statements)
    has_vector = vector_tiles or on_vector.statements - on_cube.statements
    # Code that picks its half by sub-block, without asking how many there are, was written for a mixed launch.
    calls = on_vector.instructions
    has_cube = has_cube or ({"set_ffts_base_addr", "get_subblockid"} <= calls and "get_subblockdim" not in calls)
    if name not in vector.functions or (has_cube and not has_vector):
        return [CoreKind.CUBE]
    has_cube = has_cube and name in cube.functions
    return [CoreKind.CUBE, CoreKind.VECTOR] if has_cube else [CoreKind.VECTOR]
