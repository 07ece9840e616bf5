"""Gathers from global memory, and scatters to it."""

from ptogen.dialects.constraints import Constraint
from ptogen.dialects.pto.instructions import rules as must
from ptogen.dialects.pto.instructions.declaration import (
    DST,
    SCALAR_DETOUR,
    SRC,
    flags,
    instruction,
    into_mat,
    keyword,
    reads,
    updates,
)
from ptogen.dialects.pto.views import layout_of
from ptogen.ir.definition import PLAIN, TILE, TILE_OR_VIEW, VIEW, Inner, Operand, Use
from ptogen.ir.nodes import Operation
from ptogen.ir.types import TileType
from ptogen.target import Arch, Pipe, Space

_COALESCE = keyword("coalesce", "coalesce", "Coalesce", "row elem")
_S = (Pipe.S,)
_ONE_INDEX_ROW = must.each("idx", "must be one valid row", lambda idx: idx.valid_rows in (0, 1, None))


def _by_element(op: Operation) -> bool:
    """Only mscatter can lack coalesce; an index for each element then leaves one meaning."""
    if "coalesce" in op.attrs:
        return bool(op.attr("coalesce") == "elem")
    return op["idx"].tile.valid == op["src"].tile.valid and op["idx"].tile.valid_cols not in (0, 1, None)


def _table(data: str) -> Constraint:
    return must.all_of(
        must.same_element(f"mem {data}"),
        must.satisfy("mem must have the layout nd", lambda op: layout_of(op["mem"]) in ("nd", None), values=True),
    )


def _tile_indices(data: str) -> Constraint:
    def fits(op: Operation) -> bool:
        idx, tile = op["idx"].tile, op[data].tile
        by_element = must.shapes_agree(idx.valid, tile.valid)
        if _by_element(op):
            return by_element
        if "coalesce" not in op.attrs:
            return by_element or (must.agree(idx.valid_rows, tile.valid_rows) and idx.valid_cols in (0, 1, None))
        across, along = idx.valid if idx.blayout == "row_major" else reversed(idx.valid)
        return across in (0, 1, None) and must.agree(along, tile.valid_rows)

    requirement = (
        f"idx must have the valid shape of {data} for elem, and for row be a row or a col_major column as long"
    )
    return must.all_of(
        must.in_vec(f"{data} idx"),
        must.laid_out(data, "ND"),
        must.laid_out("idx", "ND", "DN"),
        must.satisfy(f"{requirement} as {data} is high", fits, f"idx {data}"),
        must.on(Arch.A3, must.advised(must.when("by rows", lambda op: not _by_element(op), _ONE_INDEX_ROW))),
    )


def _whole_fractals(dst: TileType) -> bool:
    return dst.fractal == 512 and dst.rows % dst.box[0] == 0 == dst.cols % dst.box[1]


def _one_element(tile: TileType) -> bool:
    return must.shapes_agree(tile.valid, (1, 1))


def _gather_pipe(op: Operation, arch: Arch) -> Pipe:
    """MTE2, with S for the indices and for single elements; on A5, V into vec"""
    return Pipe.V if arch is Arch.A5 and not into_mat(op) else Pipe.MTE2


def _gather_inner(op: Operation, arch: Arch) -> Inner:
    if into_mat(op):
        tables = {"mem": (Pipe.S, Pipe.MTE2), "scratch": (Pipe.S, Pipe.MTE2)} if _by_element(op) else {}
        return Inner({"idx": _S, **tables}, flags("S>MTE2"))
    if arch is Arch.A5:
        return SCALAR_DETOUR if _by_element(op) and _one_element(op["dst"].tile) else PLAIN
    if _by_element(op):
        return Inner({"idx": _S, "mem": _S, "dst": _S}, flags("V>S MTE3>S MTE2>S S>V S>MTE2 S>MTE3"))
    return Inner({"idx": _S, "dst": (Pipe.S, Pipe.MTE2)}, flags("V>S MTE3>S S>MTE2 MTE2>V MTE2>MTE3 S>V S>MTE3"))


instruction(
    "mgather",
    "Loads rows or elements of a table in global memory by their indices.",
    [reads("mem", VIEW), reads("idx", TILE_OR_VIEW), DST, Operand("scratch", VIEW, Use.SCRATCH, optional=True)],
    "MGATHER<coalesce, gatherOob?>(dst, mem, idx, scratch)",
    must.lives("dst", Space.VEC, Space.MAT),
    _table("dst"),
    must.when("into vec", lambda op: not into_mat(op), must.lacks("scratch"), _tile_indices("dst")),
    must.when(
        "into mat",
        into_mat,
        must.lives("idx", Space.GM),
        must.laid_out("dst", "NZ"),
        must.each("dst", "must be whole fractals of 512 bytes", _whole_fractals),
        must.satisfy("elem needs scratch, and row takes none", lambda op: _by_element(op) == ("scratch" in op.roles)),
        must.same_element("dst scratch"),
    ),
    attributes=[
        _COALESCE._replace(required=True),
        keyword("gatherOob", "gather_oob", "GatherOOB", "undefined clamp wrap zero", "undefined"),
    ],
    pipe=_gather_pipe,
    apart=lambda op, arch: [("dst", "idx")] if TILE.accepts(op["idx"].type) else [],
    inner=_gather_inner,
)


def _scatter_pipe(op: Operation, arch: Arch) -> Pipe:
    """MTE3, with S for the indices and for single elements; on A5, V"""
    return Pipe.V if arch is Arch.A5 else Pipe.MTE3


def _scatter_inner(op: Operation, arch: Arch) -> Inner:
    if arch is Arch.A5:
        return SCALAR_DETOUR if _by_element(op) and _one_element(op["src"].tile) else PLAIN
    if _by_element(op):
        return Inner({"idx": _S, "src": _S, "mem": _S}, flags("V>S MTE2>S MTE3>S S>V S>MTE2 S>MTE3"))
    return Inner({"idx": _S}, flags("V>S MTE2>S S>MTE3 MTE3>S S>V S>MTE2 MTE3>V MTE3>MTE2"))


_OPTIONS = "scatterAtomicOp|scatterOob|scatterConflict"
instruction(
    "mscatter",
    "Stores rows or elements to a table in global memory by their indices.",
    [SRC, reads("idx"), updates("mem", VIEW)],
    {
        _OPTIONS: "MSCATTER<coalesce, scatterAtomicOp, scatterOob, scatterConflict>(mem, src, idx)",
        _by_element: "MSCATTER<Coalesce::Elem>(mem, src, idx)",
        "": "MSCATTER<coalesce>(mem, src, idx)",
    },
    _table("src"),
    must.when("with any other attribute", _OPTIONS, must.has("coalesce")),
    _tile_indices("src"),
    must.when("with scatterConflict", "scatterConflict", must.only_on(Arch.A5)),
    must.when("to add", lambda op: op.attr("scatterAtomicOp") == "add", must.hold_types_of("mscatter", "add")),
    must.when(
        "for max and min",
        lambda op: op.attr("scatterAtomicOp") in ("max", "min"),
        must.hold_types_of("mscatter", "extreme"),
    ),
    attributes=[
        _COALESCE,
        keyword("scatterAtomicOp", "scatter_atomic_op", "ScatterAtomicOp", "none add max min", "none"),
        keyword("scatterOob", "scatter_oob", "ScatterOOB", "undefined skip clamp wrap", "undefined"),
        keyword("scatterConflict", "scatter_conflict", "ScatterConflict", "default last"),
    ],
    pipe=_scatter_pipe,
    inner=_scatter_inner,
)
