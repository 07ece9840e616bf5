"""Which functions are kernels, and which cores each needs."""

import dataclasses

from clang.cindex import LinkageKind, TypeKind

from ptogen.common.diagnostics import CompileError, Source, error
from ptogen.common.errors import ArgumentError
from ptogen.cxx.discovery.pairs import join_pairs
from ptogen.cxx.discovery.parameters import parameter_of
from ptogen.cxx.discovery.sides import INSTANCE, Body, Side
from ptogen.cxx.instances import explicit_instances, function_expression
from ptogen.cxx.reader import interrupts_deferred, is_global
from ptogen.cxx.signature import Function, Launch, Signature
from ptogen.cxx.source import CoreKind, CppSource


@interrupts_deferred()
def discover(source: CppSource, instance: str | None = None) -> list[Signature]:
    if instance:
        text = f"{source.file.text}\nauto* {INSTANCE} = &{function_expression(instance)};\n"
        source = dataclasses.replace(source, file=Source(source.file.name, text))
    cube, vector = Side(source, CoreKind.CUBE), Side(source, CoreKind.VECTOR)
    cube.count_errors_as_work(vector)
    vector.count_errors_as_work(cube)
    names = [INSTANCE] if instance else _entry_names(cube, vector)
    found = [
        _signature(name, instance or name, cube, vector) for name in names if name in cube.functions | vector.functions
    ]
    if not found and instance:
        raise _unknown_instance(source, instance, vector)
    if not found and not explicit_instances(source.file.text):
        complaint = "no kernel here: expected a `__global__` or `AICORE` function; name a template as in `add<float>`"
        errors = vector.unit.errors()
        raise CompileError(errors[:1]) if errors else error(source.file.at_line(1), complaint)
    with_pipes = {
        name for name in names for side in (cube, vector) if {"TPUSH", "TPOP"} & side.reach(name).instructions
    }
    return join_pairs(found, with_pipes)


def _unknown_instance(source: CppSource, instance: str, side: Side) -> Exception:
    """The line that names the instance is not in the user's file."""
    errors, own_lines = side.unit.errors(), len(source.file.line_starts) - 2
    if errors and (errors[0].location.file != source.file.name or errors[0].location.line <= own_lines):
        return CompileError(errors[:1])
    cause = errors[0].message if errors else "it is no function"
    if "overloaded function" in cause:
        cause = (
            "no template fits it, or several do; name an overload with its parameter types, as in `f<8>(float*, int)`"
        )
    return ArgumentError(f"{source.file.name} has no kernel `{instance}`: {cause}")


def _entry_names(*sides: Side) -> list[str]:
    """Functions marked `__global__` and their stubs. Without any, each exported function that no other one calls."""
    functions = {name: (side, cursor) for side in sides for name, cursor in side.functions.items() if name != "main"}
    # An instance of a template has no name without its arguments.
    functions = {name: pair for name, pair in functions.items() if pair[1].get_num_template_arguments() < 0}
    stubs = [name for name, (side, _) in functions.items() if side.reach(name).launches]
    marked = [name for name, (_, cursor) in functions.items() if is_global(cursor)]
    if marked or stubs:
        return marked + stubs
    called = {usr for side in sides for name in side.functions if name != "main" for usr in side.reach(name).callees}
    roots = {name: cursor for name, (_, cursor) in functions.items() if cursor.get_usr() not in called}
    procedures = [name for name, cursor in roots.items() if cursor.result_type.kind == TypeKind.VOID]
    exported = [name for name in procedures if roots[name].linkage == LinkageKind.EXTERNAL]
    return exported or procedures


def _signature(name: str, spelling: str, cube: Side, vector: Side) -> Signature:
    sides = [side for side in (cube, vector) if name in side.functions]
    ffts = {position for side in sides for position in side.body(side.functions[name]).ffts_parameters}
    declared = sides[-1].functions[name].get_arguments()
    parameters = tuple(parameter_of(cursor, position, position in ffts) for position, cursor in enumerate(declared))
    has_guards = "__DAV_" in cube.unit.source.file.text
    launches = {
        number: _cores(_launched(cube, name, number), _launched(vector, name, number), has_guards)
        for number, _ in sides[-1].reach(name).launches
    }
    if launches:
        cores = tuple(core for core in CoreKind if any(core in each for each in launches.values()))
    elif len(sides) == 1:
        cores = (CoreKind.CUBE if sides == [cube] else CoreKind.VECTOR,)
    else:
        cores = _cores(cube.reach(name), vector.reach(name), has_guards)
    functions = tuple(Function(core, function_expression(spelling), tuple(range(len(parameters)))) for core in cores)
    return Signature(
        spelling,
        parameters,
        functions,
        tuple(Launch(*each) for each in launches.items()),
        is_global(sides[-1].functions[name]),
    )


def _launched(side: Side, stub: str, number: int) -> Body:
    return side.reach_from([call for found, call in side.reach(stub).launches if found == number])


def _cores(on_cube: Body, on_vector: Body, has_guards: bool) -> tuple[CoreKind, ...]:
    """A kind of core has work if it issues instructions on its own tiles, or has code that the other kind lacks."""
    mixed = (CoreKind.CUBE, CoreKind.VECTOR)
    cube_tiles, vector_tiles = bool(on_cube.tile_types - {"Vec"}), "Vec" in on_vector.tile_types
    if cube_tiles and vector_tiles and on_cube.statements == on_vector.statements:
        return mixed if has_guards else (CoreKind.UNIFIED,)
    if cube_tiles or on_cube.statements - on_vector.statements:
        return mixed if vector_tiles or on_vector.statements - on_cube.statements else (CoreKind.CUBE,)
    # Code that picks its half by sub-block, without asking how many there are, was written for a mixed launch.
    calls = on_vector.instructions
    picks_half = {"set_ffts_base_addr", "get_subblockid"} <= calls and "get_subblockdim" not in calls
    return mixed if picks_half else (CoreKind.VECTOR,)
