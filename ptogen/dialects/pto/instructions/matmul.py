"""Matrix products on the cube unit."""

from ptogen.dialects.constraints import Constraint, type_rule
from ptogen.dialects.pto.instructions import rules as must
from ptogen.dialects.pto.instructions.declaration import DST, ceil_div, extent, instruction, keyword, reads, updates
from ptogen.dialects.pto.instructions.microscaling import GROUP
from ptogen.dialects.pto.instructions.rules import dtype
from ptogen.dialects.pto.op_table import MAX_EXTENT, PRODUCTS, DType, either_sign
from ptogen.ir.definition import TILE, Advice, Operand
from ptogen.ir.nodes import Operation
from ptogen.ir.types import Shape, TileType
from ptogen.target import Arch, Pipe, Space

_PHASE = keyword("accPhase", "acc_phase", "AccPhase", "unspecified partial final", "unspecified")
_FACTORS = "lhs rhs dst"
_SCALED_KINDS = {"f8E4M3FN", "f8E5M2"}, {"!pto.f4E2M1x2", "!pto.f4E1M2x2"}


def _shapes_multiply(lhs: TileType, rhs: TileType, dst: TileType) -> bool:
    (m, k), (rhs_k, n) = extent(lhs), extent(rhs)
    return k == rhs_k and (m, n) == extent(dst)


def _vector_multiplies(lhs: TileType, rhs: TileType, dst: TileType) -> bool:
    return must.shapes_agree(lhs.valid, (1, rhs.valid_rows)) and must.shapes_agree(dst.valid, (1, rhs.valid_cols))


@type_rule
def _plain_elements(op: Operation, arch: Arch) -> str | None:
    """i8 factors give i32; f16, bf16 and f32 give f32, and on A5 so do fp8 and hif8"""
    lhs, rhs, dst = (dtype(op[role].type) for role in _FACTORS.split())
    message = f"{lhs} times {rhs} cannot give {dst} on {arch.title}: {_plain_elements.text}"
    for factors, product in PRODUCTS[arch]:
        if lhs | rhs in either_sign(factors) and dst in either_sign(product):
            return None if lhs | rhs in factors and dst is product else Advice(message)
    return message


def _scaled_elements(lhs: TileType, rhs: TileType, dst: TileType) -> bool:
    return dtype(dst) is DType.F32 and any({lhs.element.name, rhs.element.name} <= kind for kind in _SCALED_KINDS)


def _groups(shape: Shape, space: Space) -> Shape:
    """The shape of the scales of a factor, which has one for each 32 elements along k."""
    rows, cols = shape
    return (rows, cols and ceil_div(cols, GROUP)) if space is Space.LEFT else (rows and ceil_div(rows, GROUP), cols)


def _scales_fit(scales: TileType, factor: TileType) -> bool:
    return must.shapes_agree(scales.valid, _groups(factor.valid, factor.space))


_COMMON = must.all_of(
    must.lives("lhs", Space.LEFT),
    must.lives("rhs", Space.RIGHT),
    must.lives("dst", Space.ACC),
    must.each(
        "lhs rhs", f"must have at most {MAX_EXTENT} valid rows and columns", lambda t: max(extent(t)) <= MAX_EXTENT
    ),
    must.on(Arch.A5, must.laid_out("lhs dst", "NZ"), must.laid_out("rhs", "ZN")),
)
_SHAPES = {
    "tmatmul": must.relate("the valid shapes must be MxK, KxN and MxN", _shapes_multiply, _FACTORS),
    "tgemv": must.relate("the valid shapes must be 1xK, KxN and 1xN", _vector_multiplies, _FACTORS),
}
_SCALE_SHAPES = [
    must.relate(
        f"{scales} must have a valid element for each 32 of {factor} along K", _scales_fit, f"{scales} {factor}"
    )
    for scales, factor in (("lhs_scale", "lhs"), ("rhs_scale", "rhs"))
]
_SCALED = (
    must.only_on(Arch.A5),
    must.relate("two fp8 factors (f8E4M3FN or f8E5M2), or two fp4 ones, give f32", _scaled_elements, _FACTORS),
    must.not_empty("lhs rhs"),
    must.lives("lhs_scale rhs_scale", Space.SCALING),
    *_SCALE_SHAPES,
)
_BOXED_SCALES = (
    must.relate("K must be a multiple of 64", lambda lhs, rhs: lhs.cols % 64 == 0 == rhs.rows % 64, "lhs rhs"),
    must.laid_out("lhs_scale", "ZZ"),
    must.laid_out("rhs_scale", "NN"),
    must.each("lhs_scale rhs_scale", "must have fractal=32", lambda scales: scales.fractal == 32),
)
_ACCUMULATING = must.lives("acc_in", Space.ACC)
_BIASED = must.all_of(
    must.lives("bias", Space.BIAS),
    must.each("bias", "must be one row", lambda bias: bias.rows == 1),
    must.same_element("bias dst"),
    must.on(Arch.A5, must.row_major("bias")),
)


def _products(name: str, product: str, *, scaled: bool) -> None:
    """The plain, the accumulating and the biased form."""
    factors = list(map(reads, ["lhs", "lhs_scale", "rhs", "rhs_scale"] if scaled else ["lhs", "rhs"]))
    rules: list[Constraint] = [_COMMON, _SHAPES[name], *(_SCALED if scaled else [_plain_elements])]
    if scaled and name == "tmatmul":
        rules += _BOXED_SCALES
    for suffix, addition, operands, more in [
        ("", "", [*factors, DST], []),
        ("acc", ", added to dst", [reads("acc_in"), *factors, updates("dst")], [_ACCUMULATING]),
        ("bias", ", plus a bias row", [*factors, reads("bias"), DST], [_BIASED]),
    ]:
        function = "_".join(filter(None, [name, "mx" if scaled else suffix])).upper()
        instruction(
            ".".join(filter(None, [name, "mx" * scaled, suffix])),
            f"{product}{' with MX scales' * scaled}{addition}.",
            operands,
            f"{function}<accPhase?>(dst, {', '.join(operand.name for operand in operands[:-1])})",
            *rules,
            *more,
            attributes=[_PHASE],
            pipe=Pipe.M,
        )


for _scaled in False, True:
    _products("tmatmul", "The product of two matrices", scaled=_scaled)
    _products("tgemv", "The product of a row and a matrix", scaled=_scaled)

instruction(
    "tget_scale_addr",
    "Points dst at the place where the cube unit looks for the MX scales of src.",
    [Operand("src", TILE), Operand("dst", TILE, output=True)],
    "TASSIGN(dst, GetScaleAddr(src.data()))",
    must.only_on(Arch.A5),
    must.lives("src", Space.LEFT, Space.RIGHT),
    must.lives("dst", Space.SCALING),
    must.relate("dst must have a valid element for each 32 of src along K", _scales_fit, "dst src"),
    pipe=None,
)
