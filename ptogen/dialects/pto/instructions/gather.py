"""Gathers and scatters within UB."""

from collections.abc import Sequence

from ptogen.dialects.constraints import Constraint
from ptogen.dialects.pto.instructions import rules as must
from ptogen.dialects.pto.instructions.declaration import (
    CMP_MODE,
    DST,
    SCALAR_DETOUR,
    SRC,
    TMP,
    clear_of,
    flags,
    instruction,
    keyword,
    reads,
    scratch_like,
    writes,
)
from ptogen.dialects.pto.instructions.ins_outs import InsOuts
from ptogen.ir.definition import PLAIN, SCALAR, Attribute, Inner, Operand
from ptogen.ir.nodes import Operation, Value
from ptogen.ir.types import TileType
from ptogen.target import Arch, Pipe

_PERIODS = {"P1111": 1, "P0101": 2, "P1010": 2, "P0001": 4, "P0010": 4, "P0100": 4, "P1000": 4}
_PATTERN = keyword("maskPattern", ".mask_pattern", "MaskPattern", " ".join(f"{word}:{word}" for word in _PERIODS))
_ELEMENTS = must.hold_types_of("tgather", "copy")


def _axis(enum: str) -> Attribute:
    """A pattern picks among the elements of a row, or with "col" among the rows."""
    return Attribute("axis", str, "row", choices={"row": f"{enum}_ROW", "col": f"{enum}_COL"})


def _patterned(sparse: str, dense: str) -> Constraint:
    def fits(spread: TileType, picked: TileType, pattern: str, axis: str) -> bool:
        (rows, cols), period = picked.valid, _PERIODS[pattern]
        expected = (rows, cols and cols * period) if axis == "row" else (rows and rows * period, cols)
        return must.shapes_agree(spread.valid, expected)

    requirement = f"{sparse} must be larger than {dense} by the pattern's period along the axis, and else equal"
    sizes = must.relate(requirement, fits, f"{sparse} {dense} maskPattern axis")
    return must.all_of(must.in_vec("src dst"), must.row_major("src dst"), sizes)


def _full_rows(names: str) -> Constraint:
    return must.each(names, "must have no padding columns", lambda tile: must.agree(tile.valid_cols, tile.cols))


def _compares(op: Operation) -> bool:
    return "cdst" in op.roles or "kValue" in op.roles


def _gather_scratch(op: Operation, arch: Arch) -> dict[str, TileType]:
    """Only with indices, on A5."""
    return scratch_like("indices")(op, arch) if "indices" in op.roles else {}


class _GatherSyntax(InsOuts):
    def bind(self, op: Operation, values: Sequence[Value], *, output: bool) -> None:
        """After a scalar, the only other source is tmp."""
        if not output and len(values) == 3 and SCALAR.accepts(values[1].type):
            op.add("tmp", values[2])
            values = values[:2]
        super().bind(op, values, output=output)


def _gather_inner(op: Operation, arch: Arch) -> Inner:
    if arch is Arch.A5 or not _compares(op):
        return PLAIN
    return Inner({"tmp": (Pipe.S, Pipe.V), "cdst": (Pipe.S,)}, flags("S>V V>S"))


instruction(
    "tgather",
    "Picks elements of src: by their indices, by a repeating pattern, or as the places that compare true with kValue.",
    [
        SRC,
        DST,
        writes("cdst", optional=True),
        reads("indices", optional=True),
        TMP,
        Operand("kValue", SCALAR, optional=True),
    ],
    {
        "indices": "TGATHER(dst, src, indices, tmp)",
        "cdst": "TGATHER<dst, src, tmp, cdst, cmpMode>(dst, src, kValue, tmp, cdst, offset)",
        "": "TGATHER<dst, src, maskPattern, axis?>(dst, src)",
    },
    must.satisfy(
        "needs exactly one of indices, maskPattern and kValue",
        lambda op: ("indices" in op.roles) + ("maskPattern" in op.attrs) + _compares(op) == 1,
    ),
    must.when(
        "with indices",
        "indices",
        must.lacks("axis"),
        must.in_vec("src dst indices tmp"),
        must.on(Arch.A3, must.has("tmp"), must.same_element("indices tmp"), must.same_valid("indices tmp")),
        must.same_element("src dst"),
        _ELEMENTS,
        _full_rows("dst indices"),
    ),
    must.when(
        "with maskPattern",
        "maskPattern",
        must.lacks("tmp"),
        must.same_element_size("src dst"),
        _ELEMENTS,
        _patterned("src", "dst"),
        _full_rows("dst"),
    ),
    must.when(
        "when it compares",
        _compares,
        must.has("kValue tmp cdst"),
        must.advised(must.satisfy("the device's library takes the key only as a tile of integers", lambda op: False)),
        must.in_vec("src dst cdst tmp"),
        must.row_major("src dst cdst tmp"),
        must.same_element("dst cdst"),
        must.same_element("src kValue"),
        must.among("cmpMode", "eq", "gt"),
        must.hold_types_of("tgather", "compare"),
        must.on(
            Arch.A3,
            must.relate(
                "integers are compared only by eq",
                lambda src, mode: src.element.is_float or mode == "eq",
                "src cmpMode",
            ),
        ),
    ),
    attributes=[_PATTERN, _axis("GatherAxis::GATHER"), CMP_MODE, Attribute("offset", int, 0)],
    syntax=_GatherSyntax("src kValue indices tmp dst cdst", generic_with="maskPattern"),
    scratch=_gather_scratch,
    apart=lambda op, arch: [("dst", "src"), ("dst", "indices"), ("cdst", "src"), ("cdst", "dst")],
    inner=_gather_inner,
)
instruction(
    "tgatherb",
    "Picks 32-byte blocks of src by their byte offsets.",
    [SRC, reads("offsets"), DST],
    "TGATHERB(dst, src, offsets)",
    must.on(Arch.A3, must.row_major("dst")),
    apart=clear_of("src offsets"),
)
instruction(
    "tscatter",
    "Zeroes dst, then puts each element of src at its index, or at the places of a repeating pattern.",
    [SRC, DST, reads("indexes", optional=True)],
    {"indexes": "TSCATTER(dst, src, indexes)", "": "TSCATTER<maskPattern, axis>(dst, src)"},
    must.satisfy(
        "needs either indexes or maskPattern", lambda op: ("indexes" in op.roles) != ("maskPattern" in op.attrs)
    ),
    must.same_element("src dst"),
    must.when("with maskPattern", "maskPattern", _patterned("dst", "src")),
    must.when(
        "with indexes",
        "indexes",
        must.lacks("axis"),
        must.in_vec("src dst indexes"),
        must.row_major("src dst indexes"),
        must.relate(
            "an index must have 4 bytes for elements of 4 or more, and else 2",
            lambda indexes, src: indexes.element.bytes == (4 if src.element.bytes >= 4 else 2),
            "indexes src",
        ),
        must.same_valid("src indexes"),
        must.relate(
            "dst must have at least the valid shape of src",
            lambda dst, src: all(map(must.at_least, dst.valid, src.valid)),
            "dst src",
        ),
    ),
    attributes=[_PATTERN, _axis("ScatterAxis::SCATTER")],
    syntax=InsOuts(generic_with="maskPattern"),
    apart=clear_of("src indexes"),
    inner=lambda op, arch: PLAIN if arch is Arch.A5 or op.attr("maskPattern") == "P1111" else SCALAR_DETOUR,
)
