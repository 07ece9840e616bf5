"""Instructions that compute each element of dst from the elements in the same place."""

from collections.abc import Callable, Sequence
from typing import Unpack

from ptogen.dialects.constraints import Constraint
from ptogen.dialects.pto.instructions import rules as must
from ptogen.dialects.pto.instructions.calls import write_call
from ptogen.dialects.pto.instructions.declaration import (
    DST,
    NUMBER,
    SCALAR_DETOUR,
    SRC,
    SRC0,
    SRC1,
    TMP,
    V_BARRIER,
    Details,
    Effects,
    ceil_div,
    clear_of,
    extent,
    flags,
    instruction,
    on_a3,
    precision,
    reads,
    round_up,
    scratch_like,
    scratch_tile,
    updates,
)
from ptogen.ir.definition import PLAIN, SCALAR, Inner, Operand
from ptogen.ir.nodes import Operation
from ptogen.ir.types import UI8, TileType
from ptogen.ir.writer import Writer
from ptogen.target import Arch, Pipe

_SCALAR_MATCHES = must.same_element("dst scalar")


def _family(tiles: str) -> Constraint:
    return must.all_of(must.same_element(tiles), must.same_valid(tiles), must.advised(must.in_vec(tiles)))


_ONE_SOURCE, _TWO_SOURCES = _family("src dst"), _family("src0 src1 dst")
_ONE_ROW_MAJOR, _TWO_ROW_MAJOR = must.row_major("src dst"), must.row_major("src0 src1 dst")
_ONE_IN_VEC = must.in_vec("src dst")


def _declare(
    name: str, summary: str, operands: Sequence[Operand], *rules: Constraint, **details: Unpack[Details]
) -> None:
    arguments = ", ".join(operand.name for operand in operands if operand.name != "dst")
    call = f"{name.upper()}{'<precisionType?>' * ('attributes' in details)}(dst, {arguments})"
    instruction(name, summary, operands, call, *rules, **details)


def _unary(name: str, summary: str, *rules: Constraint, **details: Unpack[Details]) -> None:
    operands = [SRC, DST, *[TMP] * ("scratch" in details)]
    _declare(name, summary, operands, _ONE_IN_VEC, _ONE_SOURCE, *rules, **details)


def _binary(name: str, summary: str, *rules: Constraint, **details: Unpack[Details]) -> None:
    operands = [SRC0, SRC1, *[TMP] * ("scratch" in details), DST]
    _declare(name, summary, operands, _TWO_SOURCES, _TWO_ROW_MAJOR, *rules, **details)


def _with_scalar(name: str, summary: str, *rules: Constraint, **details: Unpack[Details]) -> None:
    _declare(name, summary, [SRC, NUMBER, *[TMP] * ("scratch" in details), DST], _ONE_SOURCE, *rules, **details)


def _rsqrt_scratch(op: Operation, arch: Arch) -> dict[str, TileType]:
    """Only for high precision."""
    return scratch_tile(op["dst"].tile.element) if op.attr("precisionType") == "high_precision" else {}


_unary("tabs", "The absolute value.", _ONE_ROW_MAJOR)
_unary("tneg", "The negative.")
_unary("tnot", "The bitwise complement.", _ONE_ROW_MAJOR)
_unary("trelu", "The larger of the element and zero.", _ONE_ROW_MAJOR)
_unary("texp", "The exponential.", _ONE_ROW_MAJOR, attributes=[precision("exp")])
_unary("tlog", "The natural logarithm.", _ONE_ROW_MAJOR, attributes=[precision("log")])
_unary("tsqrt", "The square root.", _ONE_ROW_MAJOR, attributes=[precision("sqrt")])
_unary(
    "trsqrt",
    "One over the square root.",
    _ONE_ROW_MAJOR,
    must.TMP_BLOCK,
    attributes=[precision("rsqrt")],
    scratch=_rsqrt_scratch,
    apart=clear_of("src", arch=Arch.A3),
)
_unary(
    "trecip",
    "The reciprocal.",
    _ONE_ROW_MAJOR,
    must.on(Arch.A3, must.not_in_place("src")),
    attributes=[precision("recip")],
    apart=clear_of("src", arch=Arch.A3),
    inner=on_a3(V_BARRIER),
)

_binary("tadd", "The sum.")
_binary("tsub", "The difference.")
_binary("tmul", "The product.")
_binary("tdiv", "The quotient.", attributes=[precision("div")])
_binary("tmax", "The larger element.")
_binary("tmin", "The smaller element.")
_binary("tand", "Bitwise and.")
_binary("tor", "Bitwise or.")
_binary("tshl", "src0 shifted left by src1.", inner=on_a3(SCALAR_DETOUR))
_binary("tshr", "src0 shifted right by src1.", inner=on_a3(SCALAR_DETOUR))

_with_scalar("tadds", "Adds a scalar.", _ONE_IN_VEC)
_with_scalar("tsubs", "Subtracts a scalar.", _ONE_IN_VEC)
_with_scalar("tmuls", "Multiplies by a scalar.", _ONE_IN_VEC)
_with_scalar("tmaxs", "The larger of the element and a scalar.", _ONE_IN_VEC)
_with_scalar("tmins", "The smaller of the element and a scalar.", _ONE_IN_VEC)
_with_scalar("tlrelu", "Multiplies negative elements by a scalar.", _ONE_IN_VEC)
_SHIFT = must.constant("scalar", "must not be negative", lambda count: count >= 0)
_with_scalar("tshls", "Shifts left by a scalar.", _SHIFT)
_with_scalar("tshrs", "Shifts right by a scalar.", _ONE_IN_VEC, _ONE_ROW_MAJOR, _SHIFT)

# A2/A3 builds the instructions below from simpler ones, and keeps its intermediate results in dst and tmp.
_IN_STEPS: Effects = {"apart": clear_of("src src0 src1", arch=Arch.A3), "inner": on_a3(V_BARRIER)}
_SCALAR_BITS = _ONE_ROW_MAJOR, must.on(Arch.A3, must.not_in_place("src"))
_TMP_LIKE_DST = must.same_element("tmp dst"), must.row_major("tmp")
_with_scalar("tands", "Bitwise and with a scalar.", *_SCALAR_BITS, **_IN_STEPS)
_with_scalar("tors", "Bitwise or with a scalar.", *_SCALAR_BITS, **_IN_STEPS)
_with_scalar(
    "txors",
    "Bitwise exclusive or with a scalar.",
    *_SCALAR_BITS,
    must.on(Arch.A3, *_TMP_LIKE_DST, must.tmp_as_large_as("dst")),
    scratch=scratch_like("dst"),
    **_IN_STEPS,
)
_binary(
    "txor",
    "Bitwise exclusive or.",
    must.on(Arch.A3, *_TMP_LIKE_DST, must.same_valid("tmp dst"), must.tmp_as_large_as("dst")),
    must.on(Arch.A3, must.advised(must.not_in_place("src0 src1"))),
    scratch=scratch_like("dst"),
    **_IN_STEPS,
)

_binary("tfmod", "The remainder, with the sign of src0.", attributes=[precision("fmod")], **_IN_STEPS)
_with_scalar("tfmods", "The remainder, with the sign of src.", _ONE_ROW_MAJOR, _SCALAR_MATCHES, **_IN_STEPS)


def _remainder_scratch(rows: int) -> Callable[[Operation, Arch], dict[str, TileType]]:
    def scratch(op: Operation, arch: Arch) -> dict[str, TileType]:
        dst = op["dst"].tile
        return scratch_tile(dst.element) if arch is Arch.A5 else scratch_tile(dst.element, rows, dst.cols)

    return scratch


def _tmp_covers(rows: int) -> Constraint:
    def covers(tmp: TileType, dst: TileType) -> bool:
        return must.at_least(tmp.valid_rows, rows) and must.at_least(tmp.valid_cols, dst.valid_cols)

    return must.on(
        Arch.A3,
        *_TMP_LIKE_DST,
        must.relate(f"the valid shape of tmp must cover {rows} of the valid rows of dst", covers, "tmp dst"),
        must.tmp_holds(f"{rows} of the rows of dst", lambda op: rows * op["dst"].tile.bytes // op["dst"].tile.rows),
    )


_binary(
    "trem",
    "The remainder, with the sign of src1.",
    _tmp_covers(2),
    attributes=[precision("rem")],
    scratch=_remainder_scratch(2),
    **_IN_STEPS,
)
_with_scalar(
    "trems",
    "The remainder, with the sign of the scalar.",
    _ONE_ROW_MAJOR,
    _SCALAR_MATCHES,
    _tmp_covers(1),
    scratch=_remainder_scratch(1),
    **_IN_STEPS,
)


def _prelu_mask(op: Operation) -> tuple[int, int]:
    rows, cols = extent(op["dst"].tile)
    return rows + 1, round_up(ceil_div(max(cols, 1), 8), 32)


def _holds_prelu_mask(tmp: TileType, dst: TileType) -> bool:
    rows, cols = extent(dst)
    return tmp.rows > rows and must.at_least(tmp.valid_cols, ceil_div(cols, 8))


_binary(
    "tprelu",
    "Multiplies the negative elements of src0 by src1.",
    must.same_shape("src0 src1 dst"),
    must.on(
        Arch.A3,
        must.row_major("tmp"),
        must.relate("tmp must have a bit for each valid element, and a row more", _holds_prelu_mask, "tmp dst"),
        must.not_in_place("src0 src1"),
    ),
    scratch=lambda op, arch: scratch_tile(UI8) if arch is Arch.A5 else scratch_tile(UI8, *_prelu_mask(op)),
    **_IN_STEPS,
)


def _is_integer(op: Operation) -> bool:
    return op["dst"].tile.element.is_integer


def _power_scratch(op: Operation, arch: Arch) -> dict[str, TileType]:
    """Only for floats."""
    return {} if _is_integer(op) else scratch_like("dst")(op, Arch.A3)


def _power(name: str, summary: str, sources: list[Operand], *rules: Constraint) -> None:
    tiles = " ".join(operand.name for operand in [*sources, DST] if operand is not NUMBER)
    call = f"{name.upper()}<precisionType?>(dst, {sources[0].name}, {sources[1].name}, {{}})"
    instruction(
        name,
        summary,
        [*sources, DST, TMP],
        # For integers the library wants a fourth tile too, and leaves it untouched.
        {"tmp": call.format("tmp"), "": call.format("dst")},
        _family(tiles),
        must.row_major(tiles),
        *rules,
        must.when("at high precision", "precisionType", must.hold_types_of(name, "high_precision")),
        must.when(
            "at default precision",
            lambda op: op.attr("precisionType") == "default",
            must.hold_types_of(name, "default"),
        ),
        must.when("for integers", _is_integer, must.lacks("tmp")),
        *_TMP_LIKE_DST,
        must.same_valid("tmp dst"),
        must.on(Arch.A3, must.tmp_as_large_as("dst")),
        attributes=[precision("pow")],
        scratch=_power_scratch,
        apart=clear_of("src base exp", arch=Arch.A3),
        inner=on_a3(SCALAR_DETOUR),
    )


_power("tpow", "Raises base to the power exp.", [reads("base"), reads("exp")])
_power("tpows", "Raises src to a scalar power.", [SRC, NUMBER], _SCALAR_MATCHES)

# A5 divides integers on the scalar unit, and sets no flag back.
_SCALAR_DIVISION = Inner({"src": (Pipe.V, Pipe.S), "dst": (Pipe.V, Pipe.S)}, flags("V>S"))


def _division_inner(op: Operation, arch: Arch) -> Inner:
    if not _is_integer(op):
        return PLAIN
    return SCALAR_DETOUR if arch is Arch.A3 else _SCALAR_DIVISION


instruction(
    "tdivs",
    "Divides a tile by a scalar, or a scalar by a tile.",
    [Operand("dividend", SCALAR, optional=True), SRC, Operand("scalar", SCALAR, optional=True), DST],
    "TDIVS<precisionType?>(dst, dividend, src, scalar)",
    must.satisfy("needs one tile and one scalar, in either order", lambda op: len(op.operands) == 3),
    _ONE_IN_VEC,
    _ONE_SOURCE,
    must.when("with the scalar first", "dividend", must.on(Arch.A3, must.advised(must.not_in_place("src")))),
    attributes=[precision("div")],
    # In place, A2/A3 would multiply by a rounded reciprocal.
    apart=lambda op, arch: (
        [("dst", "src")] if arch is Arch.A3 and ("dividend" in op.roles or not _is_integer(op)) else []
    ),
    inner=_division_inner,
)
instruction(
    "taxpy",
    "Adds a scalar multiple of src to dst.",
    [SRC, NUMBER, updates("dst")],
    "TAXPY(dst, src, scalar)",
    _ONE_IN_VEC,
    _ONE_ROW_MAJOR,
    must.same_shape("src dst"),
    must.same_valid("src dst"),
    must.same_element("src scalar"),
    must.convert("taxpy"),
    apart=lambda op, arch: [] if op["src"].tile.element is op["dst"].tile.element else [("dst", "src")],
)


def _two_steps(name: str, summary: str, sources: list[Operand], first: str, second: str, *rules: Constraint) -> None:
    """The device's library has no such instruction, so two are called."""

    def emit(writer: Writer, op: Operation) -> None:
        barrier = "; pipe_barrier(PIPE_V)" if writer.arch is Arch.A3 else ""
        write_call(writer, op, f"{first}{barrier}; {second}")

    tiles = " ".join(operand.name for operand in [*sources, DST] if operand is not NUMBER)
    late = " ".join(operand.name for operand in sources if operand.name in second)
    instruction(
        name,
        summary,
        [*sources, DST],
        f"{first}; {second}",
        *rules,
        must.advised(_family(tiles), *[must.not_in_place(role) for role in late.split()]),
        apart=clear_of(late),
        inner=on_a3(V_BARRIER),
        emit=emit,
    )


_THREE, _MIXED = [SRC0, SRC1, reads("src2")], [SRC0, NUMBER, SRC1]
_ADD, _ADD_SRC1, _ADD_SRC2 = "TADD(dst, src0, src1)", "TADD(dst, dst, src1)", "TADD(dst, dst, src2)"
_two_steps("taddc", "src0 + src1 + src2.", _THREE, _ADD, _ADD_SRC2)
_two_steps("tsubc", "src0 - src1 + src2.", _THREE, "TSUB(dst, src0, src1)", _ADD_SRC2)
_two_steps("taddsc", "src0 + scalar + src1.", _MIXED, "TADDS(dst, src0, scalar)", _ADD_SRC1)
_two_steps("tsubsc", "src0 - scalar + src1.", _MIXED, "TSUBS(dst, src0, scalar)", _ADD_SRC1)
_two_steps(
    "taddrelu",
    "The larger of the sum and zero.",
    [SRC0, SRC1],
    _ADD,
    "TMAXS(dst, dst, 0)",
)
