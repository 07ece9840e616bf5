"""Copies between tiles: whole, out of a window or into one."""

from collections.abc import Iterable
from itertools import combinations

from ptogen.dialects.constraints import Constraint
from ptogen.dialects.pto.instructions import rules as must
from ptogen.dialects.pto.instructions.calls import Condition, Forms
from ptogen.dialects.pto.instructions.declaration import (
    DST,
    ROW_AND_COLUMN,
    SCALAR_DETOUR,
    SRC,
    Effects,
    instruction,
    keyword,
    updates,
)
from ptogen.dialects.pto.instructions.ins_outs import InsOuts
from ptogen.dialects.pto.instructions.microscaling import GROUP_AXIS, REPACKING_RULES
from ptogen.dialects.pto.instructions.rules import dtype
from ptogen.dialects.pto.instructions.transfer import (
    FIXPIPE_RULES,
    QUANT_OPERANDS,
    QUANT_SCALAR,
    RELU,
    from_acc,
)
from ptogen.dialects.pto.op_table import ROUTES, DType, Route
from ptogen.ir.definition import PLAIN, Inner, Use
from ptogen.ir.nodes import Operation
from ptogen.target import BLOCK_BYTES, Arch, Pipe, Space

_WITHIN_UB = Space.VEC, Space.VEC
_SINGLE_MODES = "single_mode_vec0", "single_mode_vec1"
_ACC_TO_VEC = keyword(
    "accToVecMode", ".acc_to_vec_mode", "AccToVecMode", f"{' '.join(_SINGLE_MODES)} dual_mode_split_m dual_mode_split_n"
)


def _route(op: Operation) -> Route:
    return op["src"].tile.space, op["dst"].tile.space


def _on_route(source: Space, target: Space, *rules: Constraint) -> Constraint:
    return must.when(f"from {source} to {target}", lambda op: _route(op) == (source, target), *rules)


def _routes(name: str) -> Constraint:
    def spelled(routes: Iterable[Route]) -> str:
        return must.listed((f"{source} to {target}" for source, target in routes), "or")

    def check(op: Operation, arch: Arch) -> str | None:
        allowed = ROUTES[name][arch]
        return (
            None
            if _route(op) in allowed
            else f"on {arch.title} it goes from {spelled(allowed)}, not {spelled([_route(op)])}"
        )

    a3, a5 = ROUTES[name].values()
    return Constraint(
        f"goes from {spelled(a3)} (on A5 also {spelled(route for route in a5 if route not in a3)})", check
    )


def _move_pipe(op: Operation, arch: Arch) -> Pipe:
    """V within vec, MTE3 from vec to mat, MTE1 from mat, FIX from acc and into the fixpipe buffer"""
    source, dst = op["src"].tile.space, op["dst"].tile
    if source is Space.VEC:
        return Pipe.V if dst.space is Space.VEC else Pipe.MTE3
    to_fixpipe = dst.space is Space.SCALING and op.name == "pto.tmov" and dtype(dst) is not DType.E8M0
    return Pipe.FIX if source is Space.ACC or to_fixpipe else Pipe.MTE1


def _is_quantised(op: Operation) -> bool:
    return "fp" in op.roles or "preQuantScalar" in op.roles


def _fixpipe_forms(name: str, corner: str = "") -> dict[str | Condition, str]:
    return {
        "fp accToVecMode": f"{name}<dst, src, fp, accToVecMode, reluPreMode>(dst, src, fp{corner})",
        "fp": f"{name}_FP<dst, src, fp, reluPreMode?>(dst, src, fp{corner})",
        "preQuantScalar|accToVecMode|reluPreMode": (
            f"{name}<dst, src, accToVecMode, reluPreMode>(dst, src, {QUANT_SCALAR}{corner})"
        ),
        "": f"{name}(dst, src{corner})",
    }


def _is_plain_copy(op: Operation) -> bool:
    src, dst = op["src"].tile, op["dst"].tile
    return not _is_quantised(op) and dtype(src) is dtype(dst) and dst.layout != "DN"


def _into_cube(op: Operation) -> bool:
    return op["dst"].tile.space in (Space.LEFT, Space.RIGHT)


_CONVERTS = must.all_of(
    must.when("quantised", _is_quantised, must.convert("scaled move")),
    must.when("unquantised", lambda op: not _is_quantised(op), must.convert("plain move")),
)
_COMMON = must.all_of(
    must.hold_types_of("tmov", "copy"),
    FIXPIPE_RULES,
    must.when("with accToVecMode", "accToVecMode", must.lives("src", Space.ACC), must.in_vec("dst")),
    must.when(
        "in a dual mode",
        lambda op: op.attr("accToVecMode") not in (None, *_SINGLE_MODES),
        must.advised(
            must.satisfy("the numbers cannot be converted, scaled or laid out as DN", _is_plain_copy, "src dst")
        ),
    ),
    _on_route(
        Space.ACC,
        Space.MAT,
        must.on(Arch.A3, must.each("dst", "must have fractal=512", lambda dst: dst.fractal == 512)),
    ),
)


def _repacks(op: Operation) -> bool:
    return "fp" in op.roles and op["fp"].tile.space is not Space.SCALING


def _repacking_uses(op: Operation) -> dict[str, Use]:
    return {"src": Use.UPDATE, "fp": Use.SCRATCH} if _repacks(op) else {}


def _move_apart(op: Operation, arch: Arch) -> Iterable[tuple[str, str]]:
    if _repacks(op):
        return combinations(["src", "dst", "fp"], 2)
    return [] if op["src"].tile.layout == op["dst"].tile.layout else [("dst", "src")]


_MOVE_FORMS: Forms = {_repacks: "TMOV<grpAxis?>(dst, src, fp)", **_fixpipe_forms("TMOV")}


instruction(
    "tmov",
    "Copies a tile, changing its layout if need be. With fp in vec as scratch, it repacks MX exponents to ZZ.",
    [SRC, DST, *QUANT_OPERANDS],
    _MOVE_FORMS,
    must.when("when it repacks exponents", _repacks, *REPACKING_RULES),
    must.when(
        "as a plain copy",
        lambda op: not _repacks(op),
        must.satisfy("grpAxis is only for repacking exponents", lambda op: "grpAxis" not in op.attrs),
        _routes("tmov"),
        _COMMON,
        must.on(Arch.A3, must.same_shape("src dst")),
        _on_route(Space.ACC, Space.VEC, must.advised(must.only_on(Arch.A5))),
        must.when("from mat", lambda op: op["src"].tile.space is Space.MAT, must.same_shape("src dst")),
        must.when("when it quantises", _is_quantised, must.among("accToVecMode", *_SINGLE_MODES)),
        must.when("with fp", "fp", must.hold_types_of("tmov", "acc"), must.on(Arch.A3, must.laid_out("dst", "NZ"))),
        must.when("from acc", from_acc, must.advised(_CONVERTS)),
        must.when("into left or right", _into_cube, must.hold_types_of("tmov", "to the cube unit")),
        must.when("with fp or reluPreMode", "fp|reluPreMode", must.laid_out("src", "NZ")),
    ),
    attributes=[_ACC_TO_VEC, RELU, GROUP_AXIS._replace(default="axis1")],
    older_names=["tmov.fp"],
    syntax=InsOuts(generic_with="fp preQuantScalar"),
    pipe=_move_pipe,
    uses=_repacking_uses,
    apart=_move_apart,
)


def _window_inside(window: str, whole: str, *, valid: bool) -> Constraint:
    def check(op: Operation, arch: Arch) -> str | None:
        sizes = op[window].tile.valid if valid else op[window].tile.shape
        for operand, size, limit in zip(ROW_AND_COLUMN, sizes, op[whole].tile.shape, strict=True):
            start = op[operand.name].constant
            if start is not None and not 0 <= start <= limit - (size or 0):
                requirement = f"with {operand.name} = {start}, {window} must still lie inside {whole}"
                return must.fault(op, requirement, "src dst")
        return None

    return Constraint(f"at a constant corner, {window} must lie inside {whole}", check, lambda op, arch: True)


def _window_inner(op: Operation, arch: Arch) -> Inner:
    if _route(op) != _WITHIN_UB:
        return PLAIN
    column, tile = op["indexCol"].constant, op["src"].tile
    window = op["dst"].tile if op.name == "pto.textract" else tile
    by_blocks = column is not None and column * tile.element.bytes % BLOCK_BYTES == 0 and window.valid_cols != 1
    return PLAIN if arch is Arch.A3 or (by_blocks and window.valid_cols is not None) else SCALAR_DETOUR


_WINDOW_RULES = (
    _COMMON,
    must.when("with accToVecMode", "accToVecMode", must.only_on(Arch.A5)),
    must.when("unless src is in acc", lambda op: not from_acc(op), must.same_element("src dst")),
    must.when(
        "from acc",
        from_acc,
        must.laid_out("src", "NZ"),
        _CONVERTS,
    ),
    _on_route(Space.ACC, Space.MAT, must.laid_out("dst", "NZ")),
    _on_route(Space.VEC, Space.VEC, must.hold_types_of("textract", "within UB")),
    must.when("into left or right", _into_cube, must.hold_types_of("textract", "to the cube unit")),
)
_WINDOW_SYNTAX = InsOuts("src fp indexRow indexCol preQuantScalar dst", generic_with="fp preQuantScalar")
_WINDOW_EFFECTS: Effects = {"pipe": _move_pipe, "apart": lambda op, arch: [("dst", "src")], "inner": _window_inner}
_CORNER = ", indexRow, indexCol"
instruction(
    "textract",
    "Copies the window of src that starts at a row and column.",
    [SRC, *ROW_AND_COLUMN, DST, *QUANT_OPERANDS],
    _fixpipe_forms("TEXTRACT", _CORNER),
    _routes("textract"),
    _window_inside("dst", "src", valid=False),
    *_WINDOW_RULES,
    _on_route(Space.MAT, Space.LEFT, must.laid_out("src", "NZ", "ZN", "ZZ", "ND"), must.laid_out("dst", "ZZ", "NZ")),
    _on_route(Space.MAT, Space.RIGHT, must.laid_out("src", "NZ", "ZN", "ZZ", "ND"), must.laid_out("dst", "ZN")),
    must.on(
        Arch.A5,
        _on_route(Space.MAT, Space.RIGHT, must.laid_out("src", "NZ", "ZN")),
        _on_route(Space.VEC, Space.VEC, must.laid_out("src dst", "ND")),
        _on_route(Space.ACC, Space.VEC, must.laid_out("dst", "ND")),
    ),
    attributes=[_ACC_TO_VEC, RELU],
    older_names=["textract_fp"],
    syntax=_WINDOW_SYNTAX,
    **_WINDOW_EFFECTS,
)
instruction(
    "tinsert",
    "Copies src into the window of dst that starts at a row and column.",
    [SRC, *ROW_AND_COLUMN, updates("dst"), *QUANT_OPERANDS],
    {"tinsertMode": f"TINSERT<tinsertMode>(dst, src{_CORNER})", **_fixpipe_forms("TINSERT", _CORNER)},
    _routes("tinsert"),
    _window_inside("src", "dst", valid=True),
    *_WINDOW_RULES,
    must.when(
        "with tinsertMode", "tinsertMode", must.in_vec("src"), must.lives("dst", Space.MAT), must.laid_out("src", "NZ")
    ),
    must.on(
        Arch.A5,
        _on_route(Space.ACC, Space.VEC, must.laid_out("dst", "ND", "NZ")),
        _on_route(Space.VEC, Space.MAT, must.laid_out("src", "ND", "NZ"), must.laid_out("dst", "NZ")),
        _on_route(
            Space.VEC,
            Space.VEC,
            must.laid_out("src", "ND", "NZ"),
            must.alike("src dst", "layout", lambda tile: tile.layout),
        ),
    ),
    attributes=[
        _ACC_TO_VEC,
        RELU,
        keyword("tinsertMode", ".tinsert_mode", "TInsertMode", "split2:SPLIT2 split4:SPLIT4"),
    ],
    older_names=["tinsert_fp"],
    syntax=_WINDOW_SYNTAX,
    **_WINDOW_EFFECTS,
)
