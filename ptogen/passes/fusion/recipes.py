"""What each instruction does in registers: the built-ins that the device's library uses for it."""

from __future__ import annotations

from collections.abc import Callable
from typing import Literal, NamedTuple, Protocol

from ptogen.dialects.pto.fused import ELEMENTS
from ptogen.ir.nodes import Operation, Value
from ptogen.ir.types import F32, ScalarType, TileType
from ptogen.target import Space

Spread = Literal["tile", "mask", "row", "column"]  # an element or a bit for each place, or one for each row or column


class Registers(Protocol):
    """A number stands for a step's result."""

    def apply(self, action: str, *sources: int, modes: tuple[str, ...] = ()) -> int: ...

    def scalar(self, value: Value | float) -> int: ...

    def broadcast(self, value: Value | float) -> int: ...


Compute = Callable[..., int]  # takes `Registers`, the op, and a register for each tile that is read


class Recipe(NamedTuple):
    reads: dict[str, Spread]  # by role
    compute: Compute
    cost: str  # the instruction's row in the cost table
    writes: Spread = "tile"
    reduction: str = ""


_ONE: dict[str, Spread] = {"src": "tile"}
_TWO: dict[str, Spread] = {"src0": "tile", "src1": "tile"}
_COSTS = {"vmul": "multiply", "vdiv": "divide", "vexp": "exp", "vln": "log", "vsqrt": "sqrt"}
_ARITHMETIC = ("add", "sub", "mul", "div", "max", "min")
_ROUNDINGS = {"NONE": "R", "RINT": "R", "CAST_RINT": "R", "ROUND": "A", "FLOOR": "F", "CEIL": "C", "TRUNC": "Z"}
# The arguments of vcvt for each pair of types: a rounding, a saturation, the part of the lane.
_CONVERSIONS = {
    **dict.fromkeys([("f32", "f16"), ("f32", "bf16"), ("f16", "i8"), ("f16", "ui8")], "RSP"),
    **dict.fromkeys(
        [("f16", "f32"), ("bf16", "f32"), ("i16", "f32"), ("i16", "i32"), ("i8", "f16"), ("ui8", "f16")], "P"
    ),
    ("f32", "i32"): "RS",
    ("i32", "f32"): "R",
    ("f32", "f32"): "R",
}


def _plain(action: str) -> Compute:
    return lambda registers, op, *sources: registers.apply(action, *sources)


def _with_scalar(action: str) -> Compute:
    return lambda registers, op, src: registers.apply(action, src, registers.scalar(op["scalar"]))


def _with_broadcast(action: str) -> Compute:
    return lambda registers, op, src: registers.apply(action, src, registers.broadcast(op["scalar"]))


def _same(registers: Registers, op: Operation, src: int) -> int:
    return src


def _divide(registers: Registers, op: Operation, src: int) -> int:
    if "scalar" in op.roles:
        return registers.apply("vdiv", src, registers.broadcast(op["scalar"]))
    return registers.apply("vdiv", registers.broadcast(op.optional("dividend") or 1), src)


def _exp_of_difference(registers: Registers, op: Operation, lhs: int, rhs: int) -> int:
    return registers.apply("vexp", registers.apply("vsub", lhs, rhs))


def _pair(op: Operation) -> tuple[str, str]:
    return op["src"].tile.element.name.removeprefix("s"), op["dst"].tile.element.name.removeprefix("s")


def _convert(registers: Registers, op: Operation, src: int) -> int:
    saturation = "RS_ENABLE" if op.attr("sat_mode") == "ON" else "RS_DISABLE"
    modes = {"R": f"ROUND_{_ROUNDINGS[op.attr('rmode')]}", "S": saturation, "P": "PART_EVEN"}
    action = "vtrc" if _pair(op) == ("f32", "f32") else "vcvt"
    return registers.apply(action, src, modes=tuple(modes[each] for each in _CONVERSIONS[_pair(op)]))


def _compare(registers: Registers, op: Operation, *sources: int) -> int:
    if "scalar" in op.roles:
        return registers.apply(f"vcmps_{op.attr('cmpMode')}", *sources, registers.scalar(op["scalar"]))
    return registers.apply(f"vcmp_{op.attr('cmpMode')}", *sources)


def _select(registers: Registers, op: Operation, mask: int, chosen: int, other: int | None = None) -> int:
    return registers.apply("vsel", chosen, registers.broadcast(op["scalar"]) if other is None else other, mask)


_BINARY = {name: (_plain(f"v{name}"), _COSTS.get(f"v{name}", "add")) for name in (*_ARITHMETIC, "and", "or", "xor")}
_SPREAD = {name: _BINARY[name] for name in _ARITHMETIC} | {"expdif": (_exp_of_difference, "exp")}
_UNARY = {"abs": "vabs", "not": "vnot", "relu": "vrelu", "exp": "vexp", "log": "vln", "sqrt": "vsqrt"}
_RECIPES = {
    **{f"t{name}": Recipe(_TWO, *work) for name, work in _BINARY.items()},
    **{f"trowexpand{name}": Recipe({"src0": "tile", "src1": "row"}, *work) for name, work in _SPREAD.items()},
    **{f"tcolexpand{name}": Recipe({"src0": "tile", "src1": "column"}, *work) for name, work in _SPREAD.items()},
    **{f"t{name}": Recipe(_ONE, _plain(action), _COSTS.get(action, "with_scalar")) for name, action in _UNARY.items()},
    **{
        f"t{name}": Recipe(_ONE, _with_scalar(f"v{name}"), "with_scalar")
        for name in ("adds", "muls", "maxs", "mins", "lrelu")
    },
    **{f"t{name}s": Recipe(_ONE, _with_broadcast(f"v{name}"), "with_scalar") for name in ("sub", "and", "or", "xor")},
    **{f"trow{name}": Recipe(_ONE, _same, "reduce", "row", f"row_{name}") for name in ("sum", "max", "min")},
    "tneg": Recipe(_ONE, lambda registers, op, src: registers.apply("vmuls", src, registers.scalar(-1)), "with_scalar"),
    "tdivs": Recipe(_ONE, _divide, "divide"),
    "trecip": Recipe(_ONE, _divide, "divide"),
    "trsqrt": Recipe(_ONE, lambda registers, op, src: _divide(registers, op, registers.apply("vsqrt", src)), "divide"),
    "tcvt": Recipe(_ONE, _convert, "convert"),
    "tmov": Recipe(_ONE, _same, "with_scalar"),
    "texpands": Recipe({}, lambda registers, op: registers.broadcast(op["scalar"]), "with_scalar"),
    "trowexpand": Recipe({"src": "row"}, _same, "with_scalar"),
    "tcolexpand": Recipe({"src": "column"}, _same, "with_scalar"),
    "tcmp": Recipe(_TWO, _compare, "add", "mask"),
    "tcmps": Recipe(_ONE, _compare, "add", "mask"),
    "tsel": Recipe({"mask": "mask", **_TWO}, _select, "add"),
    "tsels": Recipe({"mask": "mask", **_ONE}, _select, "add"),
}
_UNDERSTOOD = {"rmode", "sat_mode", "cmpMode"}  # other attributes must have their defaults


def _is_laid_out(tile: TileType, spread: Spread, op: Operation) -> bool:
    if tile.space is not Space.VEC or tile.compact or tile.element.name not in ELEMENTS:
        return False
    if spread == "row" and tile.layout == "DN":
        return tile.cols == 1
    # Beside a full tile, a row-major operand has a block for each row, not one value.
    return tile.layout == "ND" and (spread != "row" or "src0" not in op.roles)


def _is_scalar_for(value: Value, element: ScalarType) -> bool:
    assert isinstance(value.type, ScalarType)
    is_alike = value.type.bits == element.bits and value.type.is_integer and element.is_integer
    return value.type is element or is_alike or (value.constant is not None and value.type is F32 and element.is_float)


def _has_types(op: Operation, recipe: Recipe) -> bool:
    roles = {**recipe.reads, "dst": recipe.writes}
    element, *others = (op[role].tile.element for role, spread in roles.items() if spread != "mask")
    if op.name == "pto.tcvt":  # the library wraps to 8 bits in several steps
        wraps_to_byte = others[0].bits == 8 and op.attr("sat_mode") != "ON"
        return _pair(op) in _CONVERSIONS and op.attr("rmode") in _ROUNDINGS and not wraps_to_byte
    scalars = (value for value in op.operands if not isinstance(value.type, TileType))
    return (
        all(each is element for each in others)
        and all(_is_scalar_for(each, element) for each in scalars)
        and element.bits >= (32 if recipe.reduction else 16)
        and not (element.is_integer and recipe.cost == "divide")
    )


def recipe_of(op: Operation) -> Recipe | None:
    """None for an instruction, or a form of one, that is left to the library."""
    recipe = _RECIPES.get(op.name.removeprefix("pto."))
    if recipe is None or op.results or not set(op.roles) <= {*recipe.reads, "dst", "tmp", "scalar", "dividend"}:
        return None
    declared = op.definition.attributes
    if any(
        name in declared and name not in _UNDERSTOOD and value != declared[name].default
        for name, value in op.attrs.items()
    ):
        return None
    if recipe.reads.get("src1") == "row" and op["src0"].tile.layout == "DN":
        recipe = recipe._replace(reads={"src0": "row", "src1": "tile"})
    spreads = {**recipe.reads, "dst": recipe.writes}
    fits = all(
        isinstance(op[role].type, TileType) and _is_laid_out(op[role].tile, each, op) for role, each in spreads.items()
    )
    return recipe if fits and _has_types(op, recipe) else None
