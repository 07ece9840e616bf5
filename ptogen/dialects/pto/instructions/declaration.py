"""How an instruction is declared, with the operands and attributes that many share."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, TypedDict, Unpack

from ptogen.dialects.constraints import Constraint
from ptogen.dialects.pto.instructions.calls import Forms, write_form
from ptogen.dialects.pto.instructions.ins_outs import INS_OUTS
from ptogen.dialects.pto.instructions.rules import hold
from ptogen.dialects.pto.op_table import TYPES
from ptogen.ir.definition import (
    INDEX_KIND,
    PLAIN,
    SCALAR,
    TILE,
    Attribute,
    Inner,
    Kind,
    OpDef,
    Operand,
    Syntax,
    Use,
    define,
)
from ptogen.ir.nodes import Module, Operation, Value
from ptogen.ir.types import I32, I64, OpaqueType, ScalarType, TileType, Type
from ptogen.ir.writer import Writer
from ptogen.target import BLOCK_BYTES, Arch, Pipe, Space

Apart = Callable[[Operation, Arch], Iterable[tuple[str, str]]]


class Effects(TypedDict, total=False):
    """What the sync pass and the planner must know of an instruction; see `OpDef`."""

    pipe: Pipe | Callable[[Operation, Arch], Pipe | None] | None
    inner: Callable[[Operation, Arch], Inner]
    apart: Apart


class Details(Effects, total=False):
    """What a declaration may say beyond its operands, call and constraints."""

    older_names: Sequence[str]
    uses: Callable[[Operation], Mapping[str, Use]]  # corrects an operand's declared use where the form decides it
    a5_uses_tmp: bool  # A5 keeps most intermediate results in registers, and leaves `tmp` untouched
    results: Sequence[Kind]
    attributes: Iterable[Attribute]
    syntax: Syntax
    pure: bool
    scratch: Callable[[Operation, Arch], Mapping[str, TileType]]
    emit: Callable[[Writer, Operation], object] | None


class Instruction(OpDef):
    """An op that becomes a call of the library."""

    rules: Sequence[Constraint]

    def __init__(
        self,
        name: str,
        summary: str,
        operands: Sequence[Operand],
        call: str | Forms,
        rules: Sequence[Constraint],
        details: Details,
    ) -> None:
        fields: dict[str, Any] = {"syntax": INS_OUTS, "pipe": Pipe.V, "emit": self.write, **details}
        self._uses = fields.pop("uses", None)
        self.a5_uses_tmp = fields.pop("a5_uses_tmp", False)
        super().__init__(name, summary, operands, rules=rules, **fields)
        self.forms: Forms = {"": call} if isinstance(call, str) else call

    def write(self, writer: Writer, op: Operation) -> None:
        write_form(writer, op, self.forms)

    def accesses(self, op: Operation) -> list[tuple[str, Value, Use]]:
        changes = self._uses(op) if self._uses else None
        if "tmp" in op.roles and not self._touches_tmp(_arch_of(op)):
            changes = {"tmp": Use.NONE}
        if not changes:
            return super().accesses(op)
        pairs = zip(op.roles, op.operands, strict=True)
        uses = [(role, value, changes.get(role, self.operand[role].use)) for role, value in pairs]
        return [access for access in uses if access[2] is not Use.NONE]

    def _touches_tmp(self, arch: Arch) -> bool:
        return arch is Arch.A3 or self.a5_uses_tmp

    def apart(self, op: Operation, arch: Arch) -> Iterable[tuple[str, str]]:
        """The declared pairs that the op has, and its scratch tile with each other tile."""
        pairs = [pair for pair in super().apart(op, arch) if pair[0] in op.roles and pair[1] in op.roles]
        if "tmp" in op.roles and self._touches_tmp(arch):
            tiles = {role: None for role, value in zip(op.roles, op.operands, strict=True) if TILE.accepts(value.type)}
            pairs += [("tmp", role) for role in tiles if role != "tmp"]
        return pairs


def _arch_of(op: Operation) -> Arch:
    return next((outer.arch for outer in op.ancestors() if isinstance(outer, Module)), Arch.A3)


def instruction(
    name: str,
    summary: str,
    operands: Sequence[Operand],
    call: str | Forms,
    *rules: Constraint,
    **details: Unpack[Details],
) -> None:
    """Declares `pto.NAME` with its types from the op table. By default it runs on V and has `ins` and `outs`."""
    older_names = details.pop("older_names", ())
    types = [hold(row) for row in TYPES.get(name, ()) if not row.form]
    definition = Instruction(f"pto.{name}", summary, operands, call, [*types, *rules], details)
    define(definition, *(f"pto.{older}" for older in older_names))


def exactly(type_: Type) -> Kind:
    return Kind(f"a value of type {type_}", lambda other: other == type_)


def handle(name: str) -> Kind:
    return exactly(OpaqueType(f"!pto.{name}"))


def reads(name: str, kind: Kind = TILE, *, optional: bool = False) -> Operand:
    return Operand(name, kind, Use.READ, optional)


def writes(name: str, kind: Kind = TILE, *, optional: bool = False) -> Operand:
    return Operand(name, kind, Use.WRITE, optional, output=True)


def updates(name: str, kind: Kind = TILE) -> Operand:
    """A destination whose earlier content matters, or partly survives."""
    return Operand(name, kind, Use.UPDATE, output=True)


WORD, LONG_WORD = exactly(I32), exactly(I64)
SRC, SRC0, SRC1, DST = reads("src"), reads("src0"), reads("src1"), writes("dst")
TMP = Operand("tmp", TILE, Use.SCRATCH, optional=True)
NUMBER = Operand("scalar", SCALAR)
ROW_AND_COLUMN = Operand("indexRow", INDEX_KIND), Operand("indexCol", INDEX_KIND)


def keyword(name: str, tag: str, enum: str, words: str, default: str | None = None, **details: Any) -> Attribute:
    """An attribute that holds one of `words`, each written `word:CppName` or, if the C++ is its CamelCase, `word`.

    The tag of `#pto<tag word>` is given plain, and that of `#pto.tag<word>` with its dot.
    """
    pairs = (word.partition(":") for word in words.split())
    choices = {word: f"{enum}::{cpp or word.title().replace('_', '')}" for word, _, cpp in pairs}
    spelling = f"#pto{tag}<{{}}>" if tag[0] == "." else f"#pto<{tag} {{}}>"
    return Attribute(name, default=default, choices=choices, spelling=spelling, **details)


def precision(function: str) -> Attribute:
    words = "default:DEFAULT high_precision:HIGH_PRECISION"
    return keyword("precisionType", f"{function}_precision", f"{function.title()}Algorithm", words, "default")


COMPARISONS = "eq:EQ ne:NE lt:LT le:LE gt:GT ge:GE"
CMP_MODE = keyword("cmpMode", "cmp", "CmpMode", COMPARISONS, "eq")
ATOMIC = keyword("atomicType", "atomic_type", "AtomicType", "atomic_none atomic_add", "atomic_none")


def clear_of(sources: str, destination: str = "dst", *, arch: Arch | None = None) -> Apart:
    """The destination shares no bytes with these sources, on one generation or on both."""
    pairs = [(destination, source) for source in sources.split()]
    return lambda op, target: pairs if arch in (None, target) else ()


def flags(text: str, ids: int = 1) -> tuple[tuple[Pipe, Pipe, int], ...]:
    """Reads pairs such as `V>S S>V`, each of which takes the first `ids` ids."""
    pairs = [pair.split(">") for pair in text.split()]
    return tuple((Pipe[source], Pipe[target], id_) for source, target in pairs for id_ in range(ids))


# The scalar unit does the work between a flag from V and one back, so from outside this is a vector instruction.
SCALAR_DETOUR = Inner(flags=flags("V>S S>V"))
V_BARRIER = Inner(barriers=(Pipe.V,))


def on_a3(inner: Inner) -> Callable[[Operation, Arch], Inner]:
    return lambda op, arch: inner if arch is Arch.A3 else PLAIN


def into_mat(op: Operation) -> bool:
    return op["dst"].tile.space is Space.MAT


def round_up(number: int, step: int) -> int:
    return -(-number // step) * step


def ceil_div(number: int, step: int) -> int:
    return -(-number // step)


def extent(tile: TileType) -> tuple[int, int]:
    """The most rows and columns that can be valid."""
    rows, cols = tile.valid
    return tile.rows if rows is None else rows, tile.cols if cols is None else cols


def scratch_tile(element: ScalarType, rows: int = 1, cols: int = 1) -> dict[str, TileType]:
    """A `tmp` operand with at least this many elements. The default is for calls that name one but never touch it."""
    rows, cols = max(rows, 1), round_up(max(cols, 1), BLOCK_BYTES // element.bytes)
    return {"tmp": TileType(Space.VEC, rows, cols, element, rows, cols)}


def scratch_like(role: str) -> Callable[[Operation, Arch], dict[str, TileType]]:
    """On A2/A3 a `tmp` with the shape and valid shape of this operand. A5 leaves it untouched."""

    def scratch(op: Operation, arch: Arch) -> dict[str, TileType]:
        tile = op[role].tile
        if arch is Arch.A5:
            return scratch_tile(tile.element)
        return {"tmp": TileType(Space.VEC, tile.rows, tile.cols, tile.element, *tile.valid)}

    return scratch
