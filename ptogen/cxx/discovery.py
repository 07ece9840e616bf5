"""Finds the kernels of a C++ text, their parameters and the cores that they need."""

import dataclasses
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from clang.cindex import LinkageKind, TypeKind

from ptogen.cxx.reader import GLOBAL_MARK, Cursor, Kind, Unit, descendants, kind_of, read
from ptogen.cxx.signature import Function, Parameter, Signature, Supplier
from ptogen.cxx.source import CoreKind, CppSource
from ptogen.diagnostics import CompileError, Source, error

_INSTANCE = "ptogen_instance"
_TILE_TYPE = re.compile(r"Tile<(?:pto::)?TileType::(\w+)")
_FUNCTIONS = (Kind.FUNCTION_DECL, Kind.CXX_METHOD, Kind.CONSTRUCTOR)
_WORK = (Kind.CALL_EXPR, Kind.BINARY_OPERATOR, Kind.COMPOUND_ASSIGNMENT_OPERATOR)
_PAIRED_NAME = re.compile(r"(.+)_(?:aic|aiv|cube|vec|vector)")
_SIGNED = (TypeKind.CHAR_S, TypeKind.SCHAR, TypeKind.SHORT, TypeKind.INT, TypeKind.LONG, TypeKind.LONGLONG)
_UNSIGNED = (TypeKind.CHAR_U, TypeKind.UCHAR, TypeKind.USHORT, TypeKind.UINT, TypeKind.ULONG, TypeKind.ULONGLONG)
_NAMED_TYPES = {
    "bool": "i1",
    "float": "f32",
    "double": "f64",
    "half": "f16",
    "bfloat16_t": "bf16",
    "float8_e4m3_t": "f8E4M3FN",
    "float8_e5m2_t": "f8E5M2",
    "float8_e8m0_t": "f8E8M0FNU",
}


@dataclass
class _Body:
    """What one function does itself, as one kind of core sees it."""

    callees: dict[str, Cursor] = field(default_factory=dict)
    instructions: set[str] = field(default_factory=set)
    tile_types: set[str] = field(default_factory=set)
    statements: set[int] = field(default_factory=set)
    ffts_parameters: set[int] = field(default_factory=set)


class _Side:
    """The source under one core's macros."""

    def __init__(self, source: CppSource, core: CoreKind) -> None:
        self.unit: Unit = read(source, core)
        self.functions: dict[str, Cursor] = {}
        self._bodies: dict[str, _Body] = {}
        for declaration in self.unit.declarations():
            if declaration.kind == Kind.FUNCTION_DECL and declaration.is_definition():
                self.functions[_qualified_name(declaration)] = declaration
            elif declaration.spelling == _INSTANCE:
                named = (node.referenced for node in descendants(declaration) if kind_of(node) == Kind.DECL_REF_EXPR)
                if (found := next(named, None)) is not None and found.kind == Kind.FUNCTION_DECL:
                    self.functions[_INSTANCE] = found

    def reach(self, name: str) -> _Body:
        """What a function does, with all that it calls."""
        total, pending = _Body(), [self.functions[name]] if name in self.functions else []
        while pending:
            body = self.body(pending.pop())
            pending += [callee for usr, callee in body.callees.items() if usr not in total.callees]
            total.callees |= body.callees
            total.instructions |= body.instructions
            total.tile_types |= body.tile_types
            total.statements |= body.statements
        return total

    def body(self, function: Cursor) -> _Body:
        usr = function.get_usr()
        if usr not in self._bodies:
            body = self._bodies[usr] = _Body()
            for node in descendants(function):
                kind = kind_of(node)
                if kind in _WORK:
                    body.statements.add(node.location.offset)
                if kind == Kind.CALL_EXPR and (callee := node.referenced) is not None and callee.kind in _FUNCTIONS:
                    self._note_call(body, function, node, callee)
        return self._bodies[usr]

    def _note_call(self, body: _Body, function: Cursor, call: Cursor, callee: Cursor) -> None:
        name = callee.spelling
        if self.unit.is_users(callee) and (definition := callee.get_definition()) is not None:
            body.callees[definition.get_usr()] = definition
            ffts_positions = self.body(definition).ffts_parameters
        else:
            body.instructions.add(name)
            ffts_positions = {0} if name in ("set_ffts_base_addr", "InitAddr") else set()
            if name.isupper() and name != "TASSIGN":
                body.tile_types.update(_TILE_TYPE.findall(callee.type.get_canonical().spelling))
        if ffts_positions:
            parameters = list(function.get_arguments())
            for position, argument in enumerate(call.get_arguments()):
                origins = _origins(argument) if position in ffts_positions else []
                body.ffts_parameters.update(parameters.index(found) for found in origins if found in parameters)


def discover(source: CppSource, instance: str | None = None) -> list[Signature]:
    """The source's kernels and launch stubs; or only `instance`, a template with its arguments."""
    if instance:
        text = f"{source.file.text}\nauto* {_INSTANCE} = &{instance};\n"
        source = dataclasses.replace(source, file=Source(source.file.name, text))
    cube, vector = _Side(source, CoreKind.CUBE), _Side(source, CoreKind.VECTOR)
    names = [_INSTANCE] if instance else _entry_names(cube, vector)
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
    return _join_pairs(found, with_pipes)


def _entry_names(*sides: _Side) -> list[str]:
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


def _is_stub(side: _Side, name: str) -> bool:
    return side.unit.source.file.text != side.unit.source.standard_text and "enqueue" in side.reach(name).instructions


def _signature(name: str, spelling: str, cube: _Side, vector: _Side) -> Signature:
    cores = _cores(name, cube, vector)
    sides = [side for side in (cube, vector) if name in side.functions]
    ffts = {position for side in sides for position in side.body(side.functions[name]).ffts_parameters}
    declared = sides[-1].functions[name].get_arguments()
    parameters = tuple(_parameter(cursor, position, position in ffts) for position, cursor in enumerate(declared))
    functions = tuple(Function(core, spelling, tuple(range(len(parameters)))) for core in cores)
    return Signature(spelling, parameters, functions, _is_stub(sides[-1], name))


def _cores(name: str, cube: _Side, vector: _Side) -> Sequence[CoreKind]:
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


def _parameter(cursor: Cursor, position: int, is_ffts: bool) -> Parameter:
    name, declared = cursor.spelling or f"arg{position}", cursor.type.get_canonical()
    supplier = Supplier.FFTS if is_ffts else Supplier.CALLER
    for role in (
        ("block_idx", Supplier.BLOCK_INDEX),
        ("block_num", Supplier.BLOCK_COUNT),
        ("subblock_idx", Supplier.SUBBLOCK_INDEX),
    ):
        if name.endswith(f"pypto_spmd_{role[0]}"):
            supplier = role[1]
    if declared.kind == TypeKind.POINTER:
        dtype = _dtype(declared.get_pointee())
        return Parameter(name, None if dtype == "ui8" else dtype, True, supplier)  # GM_ADDR is a byte pointer
    return Parameter(name, _dtype(declared), False, supplier, declared.get_size())


def _dtype(declared: Cursor) -> str | None:
    if declared.kind == TypeKind.ENUM:
        declared = declared.get_declaration().enum_type.get_canonical()
    if declared.kind in _SIGNED + _UNSIGNED:
        return f"{'u' * (declared.kind in _UNSIGNED)}i{8 * declared.get_size()}"
    return _NAMED_TYPES.get(declared.spelling.split()[-1])


def _origins(expression: Cursor) -> Iterator[Cursor]:
    """The declarations that an expression's value comes from, through the initialisers of local variables."""
    pending, seen = [expression], set()
    while pending:
        start = pending.pop()
        for node in [start, *descendants(start)]:
            if kind_of(node) == Kind.DECL_REF_EXPR and (declaration := node.referenced).hash not in seen:
                seen.add(declaration.hash)
                pending += [declaration] if declaration.kind == Kind.VAR_DECL else []
                yield declaration


def _qualified_name(cursor: Cursor) -> str:
    names = []
    while cursor.kind != Kind.TRANSLATION_UNIT:
        if cursor.spelling and not cursor.is_anonymous():
            names.append(cursor.spelling)
        cursor = cursor.semantic_parent
    return "::".join(reversed(names))


def _join_pairs(signatures: list[Signature], with_pipes: set[str]) -> list[Signature]:
    """A cube function and a vector function are one kernel if their names say so, or if only they use a pipe."""
    groups: dict[str, list[Signature]] = {}
    for signature in signatures:
        stem = _PAIRED_NAME.fullmatch(signature.name)
        by_pipe = signature.name in with_pipes and len(with_pipes) == 2
        groups.setdefault("" if by_pipe else stem[1] if stem else signature.name, []).append(signature)
    joined = []
    for group in groups.values():
        cores = sorted(function.core.value for member in group for function in member.functions)
        joined += [_pair(*group)] if len(group) == 2 and cores == ["cube", "vector"] else group
    return joined


def _pair(first: Signature, second: Signature) -> Signature:
    """The two share their leading parameters, as far as the types agree."""
    parameters, positions = list(first.parameters), []
    for position, parameter in enumerate(second.parameters):
        twin = first.parameters[position] if position < len(first.parameters) else None
        if twin and (twin.dtype, twin.is_array) == (parameter.dtype, parameter.is_array):
            positions.append(position)
        else:
            positions.append(len(parameters))
            parameters.append(parameter)
    stem = _PAIRED_NAME.fullmatch(first.name)
    functions = (first.functions[0], dataclasses.replace(second.functions[0], arguments=tuple(positions)))
    return Signature(stem[1] if stem else first.name, tuple(parameters), functions)
