"""Picks other instructions, element types or scratch tiles where the library's own would give wrong values."""

from dataclasses import replace
from functools import partial

from ptogen.dialects.pto import op_table
from ptogen.dialects.pto.instructions.broadcast import per_row_role
from ptogen.dialects.pto.instructions.declaration import extent, round_up
from ptogen.dialects.pto.instructions.rules import dtype
from ptogen.dialects.pto.op_table import EXACT_IN_F32, RAMP_SCRATCH_BYTES, DType
from ptogen.dialects.pto.tiles import storage_type
from ptogen.ir.nodes import Operation, Value
from ptogen.ir.types import F32, I16, I32, ScalarType, TileType, scalar_type
from ptogen.passes.legalize.rewriter import Rewrite, Rewriter, Steps
from ptogen.passes.transfer_limits import stride_within_run
from ptogen.target import BLOCK_BYTES, REPEAT_BYTES, Arch, Pipe, Space


def _negated(rewriter: Rewriter, number: Value) -> Value:
    assert isinstance(number.type, ScalarType)
    signed = scalar_type(f"i{number.type.bits}")
    if number.type is not signed:
        return rewriter.bitcast(_negated(rewriter, rewriter.bitcast(number, signed)), number.type)
    return rewriter.binary("arith.subi", rewriter.constant(0, signed), number)


def _signed_twin(arch: Arch, op: Operation) -> Steps | None:
    """An instruction that is blind to the sign, or only moves bits, takes the type of that size which it has."""
    row = op_table.types_of(*op_table.REINTERPRETED[op.name[4:]])
    element = op[row.operands[0]].tile.element
    if dtype(element) in row.on(arch) or dtype(element) not in row.rewritten or op["dst"].tile.space is not Space.VEC:
        return None
    twins = (scalar_type(str(each)) for each in row.on(arch) & op_table.NUMBERS)
    twin = next(each for each in twins if each.bits == element.bits)

    def steps(rewriter: Rewriter) -> None:
        alike = (value for value in dict.fromkeys(op.operands) if dtype(value.type) is dtype(element))
        casts = {value: rewriter.bitcast(value, twin) for value in alike}
        op.operands = [casts.get(value, value) for value in op.operands]
        rewriter.keep()

    return steps


def _ramp(op: Operation) -> Steps | None:
    """A2/A3's vector form wants floats in tmp, more of them for a long ramp, and counts down from minus the start."""
    if "tmp" not in op.roles:
        return None
    tmp, dst = op["tmp"], op["dst"].tile
    is_long = dst.element.bytes == 4 and extent(dst)[1] * 4 >= REPEAT_BYTES

    def steps(rewriter: Rewriter) -> None:
        if is_long and tmp.tile.bytes < RAMP_SCRATCH_BYTES:
            op.set("tmp", rewriter.scratch(F32, (1, RAMP_SCRATCH_BYTES // 4)))
        elif tmp.tile.element is not F32:
            op.set("tmp", rewriter.bitcast(tmp, F32))
        if not op.attrs.pop("descending", False):
            return rewriter.keep()
        rewriter.keep(S=_negated(rewriter, op["S"]))
        minus_one = _negated(rewriter, rewriter.constant(1, dst.element))
        _step(rewriter, "pto.tmuls", op["dst"], src=op["dst"], scalar=minus_one)

    return steps


def _subtraction(op: Operation) -> Steps | None:
    """A2/A3 negates the scalar as a float, which rounds a large integer."""
    scalar = op["scalar"]
    if dtype(op["dst"].type) not in op_table.INT32 or (
        scalar.constant is not None and abs(scalar.constant) <= EXACT_IN_F32
    ):
        return None
    return lambda rewriter: rewriter.op("pto.tadds", src=op["src"], scalar=_negated(rewriter, scalar), dst=op["dst"])


def _scratch_like(rewriter: Rewriter, tile: Value, element: ScalarType) -> Value:
    return rewriter.scratch(element, tile.tile.shape, rewriter.valid_shape(tile))


def _step(rewriter: Rewriter, name: str, dst: Value, **fields: object) -> Value:
    rewriter.barrier(Pipe.V)
    rewriter.op(name, dst=dst, **fields)
    return dst


def _compare_through_extreme(rewriter: Rewriter) -> None:
    """a >= b exactly if max(a, b) = a."""
    op, mode = rewriter.subject, rewriter.subject.attr("cmpMode")
    first, name = op.operands[0], "pto.tmax" if mode in ("ge", "lt") else "pto.tmin"
    sources = dict(zip(op.roles[:2], op.operands, strict=False))
    extreme = _step(rewriter, name + "s" * ("scalar" in sources), _scratch_like(rewriter, first, I32), **sources)
    _step(rewriter, "pto.tcmp", op["dst"], src0=extreme, src1=first, cmpMode="eq" if mode in ("ge", "le") else "ne")


def _compare_as_floats(rewriter: Rewriter) -> None:
    op = rewriter.subject
    src, scalar = op["src"], rewriter.bitcast(op["scalar"], I16)
    if src.tile.element.is_unsigned:  # flipping the top bit keeps the order
        top = rewriter.constant(-(2**15), I16)
        shifted = _scratch_like(rewriter, src, I16)
        src = _step(rewriter, "pto.tadds", shifted, src=rewriter.bitcast(src, I16), scalar=top)
        scalar = rewriter.binary("arith.addi", scalar, top)
    floats = _step(rewriter, "pto.tcvt", _scratch_like(rewriter, src, F32), src=src)
    rewriter.barrier(Pipe.V)
    rewriter.keep(src=floats, scalar=rewriter.value("arith.sitofp", F32, source=scalar))


def _comparison(op: Operation) -> Steps | None:
    """A2/A3 tests 32-bit integers only for equality, and reads the bits of 16-bit ones as f16."""
    compared = dtype(op.operands[0].type)
    if compared in op_table.INT16:
        return _compare_as_floats
    return _compare_through_extreme if compared is DType.I32 and op.attr("cmpMode") not in ("eq", "ne") else None


def _row_broadcast(op: Operation) -> Steps | None:
    """A2/A3 takes the blocks that it spreads to lie end to end."""
    role = per_row_role(op)
    values = storage_type(op[role])
    if values.layout != "ND" or values.cols * values.element.bytes == BLOCK_BYTES or extent(values)[0] <= 1:
        return None

    def steps(rewriter: Rewriter) -> None:
        shape = op[role].tile.rows, BLOCK_BYTES // values.element.bytes
        dense = rewriter.scratch(values.element, shape, (rewriter.valid_shape(op[role])[0], shape[1]))
        corner = rewriter.constant(0)
        _step(rewriter, "pto.textract", dense, src=op[role], indexRow=corner, indexCol=corner)
        rewriter.barrier(Pipe.V)
        rewriter.keep(**{role: dense})

    return steps


def _block_gather(op: Operation) -> Steps | None:
    """A2/A3 gathers only whole repeats well, so the offsets are padded with zeros and the result is cut down."""
    dst, offsets = op["dst"].tile, op["offsets"].tile
    per_repeat = REPEAT_BYTES // dst.element.bytes
    if dst.valid_cols is not None and dst.valid_cols % per_repeat == 0:
        return None

    def steps(rewriter: Rewriter) -> None:
        cols, corner = round_up(dst.cols, per_repeat), dict.fromkeys(["indexRow", "indexCol"], rewriter.constant(0))
        padded = rewriter.scratch(
            offsets.element, (max(offsets.rows, dst.rows), max(offsets.cols, cols // per_repeat * 8))
        )
        _step(rewriter, "pto.texpands", padded, scalar=rewriter.constant(0, offsets.element))
        _step(rewriter, "pto.tinsert", padded, src=op["offsets"], **corner)
        whole = rewriter.scratch(dst.element, (dst.rows, cols), (rewriter.valid_shape(op["dst"])[0], cols))
        _step(rewriter, "pto.tgatherb", whole, src=op["src"], offsets=padded)
        _step(rewriter, "pto.textract", op["dst"], src=whole, **corner)

    return steps


def _was_just_loaded(op: Operation, tile: Value) -> bool:
    assert op.parent
    for earlier in reversed(op.parent.ops[: op.parent.ops.index(op)]):
        if earlier.regions or any(value.tile.space is Space.VEC for _, value, _ in _tile_accesses(earlier)):
            return earlier.name == "pto.tload" and earlier["dst"] is tile
    outer = op.parent_op
    return outer is not None and outer.name == "scf.if" and _was_just_loaded(outer, tile)


def _tile_accesses(op: Operation) -> list[tuple[str, Value, object]]:
    return [access for access in op.definition.accesses(op) if isinstance(access[1].type, TileType)]


def _padding(op: Operation) -> Steps | None:
    """Where both tiles have one pad value, A2/A3 leaves each row's last block to the load that filled src."""
    src = op["src"]
    stored = storage_type(src)
    is_ragged = stored.valid_cols is None or stored.valid_cols * stored.element.bytes % BLOCK_BYTES
    if stored.space is not Space.VEC or stored.pad != op["dst"].tile.pad or not is_ragged or _was_just_loaded(op, src):
        return None
    return lambda rewriter: rewriter.keep(
        src=rewriter.retyped(src, replace(stored, pad=0), rewriter.valid_shape(src), "unpadded")
    )


def _with_own_scratch(rewriter: Rewriter) -> None:
    """The pass that supplies missing scratch tiles then gives one that is large enough."""
    rewriter.subject.set("tmp", None)
    rewriter.keep()


def _transpose(op: Operation) -> Steps | None:
    """A2/A3 goes through tmp in whole boxes."""
    src = op["src"].tile
    rows, cols = src.valid
    height = 32 if src.element.bytes == 1 else 16
    if "tmp" not in op.roles or rows is None or cols is None or storage_type(op["dst"]).cols % height:
        return None
    needed = round_up(rows, height) * round_up(cols * src.element.bytes, BLOCK_BYTES)
    return _with_own_scratch if op["tmp"].tile.bytes < needed else None


def _row_reduction(op: Operation) -> Steps | None:
    """A2/A3 folds long rows of floats into the rows of tmp: to half their length for a sum, else to a repeat."""
    src, dst = storage_type(op["src"]), op["dst"].tile
    rows, cols = src.valid
    if (
        "tmp" not in op.roles
        or src.element.is_integer
        or not rows
        or not cols
        or cols * src.element.bytes <= REPEAT_BYTES
    ):
        return None
    tmp, repeats = storage_type(op["tmp"]), cols * src.element.bytes // REPEAT_BYTES
    if src.element is F32 and src.valid == src.shape and rows * cols == 8192 and 8 <= rows <= 64 and dst.layout == "DN":
        return _with_own_scratch if tmp.bytes < src.bytes // 8 else None  # these shapes go block by block
    length, pitch = (
        REPEAT_BYTES * (max(repeats // 2, 1) if op.name == "pto.trowsum" else 1),
        tmp.cols * tmp.element.bytes,
    )
    fits = (rows - 1) * pitch + length <= tmp.bytes and (pitch >= length or (rows == 1 and repeats > 1))
    return None if fits else _with_own_scratch


def _column_store(op: Operation) -> Steps | None:
    """The library stores a column as one run. Spread over a block each, its values can go anywhere as rows."""
    src = op["src"]
    tile = src.tile
    if (
        tile.space is not Space.VEC
        or tile.layout != "DN"
        or tile.cols != 1
        or stride_within_run(op["dst"], tile) in (1, None)
    ):
        return None

    def steps(rewriter: Rewriter) -> None:
        shape = tile.rows, BLOCK_BYTES // tile.element.bytes
        rows = rewriter.scratch(tile.element, shape, (rewriter.valid_shape(src)[0], 1))
        rewriter.barrier(Pipe.ALL)
        rewriter.op("pto.trowexpand", src=src, dst=rows)
        rewriter.barrier(Pipe.ALL)
        rewriter.keep(src=rows)

    return steps


_ON_A3: dict[str, Rewrite] = {
    "pto.tci": _ramp,
    "pto.tsubs": _subtraction,
    "pto.tcmp": _comparison,
    "pto.tcmps": _comparison,
    "pto.tgatherb": _block_gather,
    "pto.tfillpad": _padding,
    "pto.ttrans": _transpose,
    **dict.fromkeys(["pto.trowsum", "pto.trowmax", "pto.trowmin"], _row_reduction),
    **{f"pto.trowexpand{name}": _row_broadcast for name in ("add", "sub", "mul", "div", "max", "min", "expdif")},
}
REINTERPRETING: dict[Arch, dict[str, Rewrite]] = {
    arch: {f"pto.{name}": partial(_signed_twin, arch) for name in op_table.REINTERPRETED} for arch in Arch
}
_ON_BOTH: dict[str, Rewrite] = {"pto.tstore": _column_store}
REWRITES = {Arch.A3: _ON_A3 | _ON_BOTH, Arch.A5: _ON_BOTH}
