"""The op table: the element types and limits of each instruction on each generation.

The facts are those of the vendor's device library, pto-isa at 3186c381. The verifier, legalisation, lowering and the op
reference ask this module, and `include/pto/common/op_table.hpp` is generated from it.
"""

from collections.abc import Mapping
from enum import Flag, auto
from functools import cache
from typing import NamedTuple

from ptogen.ir.types import ScalarType
from ptogen.target import KIB, Arch, Space

# What the fields of A2/A3's machine instructions hold.
MAX_REPEATS = 255  # of a vector instruction
MAX_PITCH = 255  # blocks from one repeat to the next
MAX_BURSTS = 4095  # runs of a transfer
MAX_GAP = 65535  # between runs on the way to or from L1: in blocks, or in elements where the load makes boxes
# How A2/A3's library works.
SPREAD_ROWS = 240  # a batch of a row broadcast that has more than MAX_REPEATS rows
RAMP_SCRATCH_BYTES = 2560  # what a TCI of 64 or more 32-bit integers overwrites
EXACT_IN_F32 = 2**24  # TSUBS passes an integer scalar through f32
# The element-wise instructions that share each of its three nests of loops.
UNARY_LOOPS = "tabs", "trelu", "texp", "tlog", "tsqrt", "trsqrt", "tnot"
SCALAR_LOOPS = (
    "tadds",
    "tsubs",
    "tmuls",
    "tdivs",
    "tmaxs",
    "tmins",
    "tlrelu",
    "tshls",
    "tshrs",
    "tneg",
    "trecip",
    "taxpy",
)
BINARY_LOOPS = "tadd", "tsub", "tmul", "tdiv", "tmax", "tmin", "tand", "tor"
MAX_EXTENT = 4095  # of a matrix that the cube unit or the fixpipe handles
UNSET_MASK_ELEMENTS = 4096  # a flat MX quantisation of a multiple of so many 16-bit floats gets wrong scales on A5
# How far A5's tiles may reach beside an instruction that runs as threads, and if the launch states the size.
SIMT_UB_BYTES = 128 * KIB
SIMT_STATED_UB_BYTES = 216 * KIB


class DType(Flag):
    """An element type as C++ sees it, or a set of them."""

    I4 = auto()
    I8 = auto()
    UI8 = auto()
    I16 = auto()
    UI16 = auto()
    I32 = auto()
    UI32 = auto()
    I64 = auto()
    UI64 = auto()
    F16 = auto()
    BF16 = auto()
    F32 = auto()
    FP8E4M3 = auto()
    FP8E5M2 = auto()
    HIF8 = auto()
    E8M0 = auto()
    FP4E2M1 = auto()
    FP4E1M2 = auto()
    OTHER = auto()

    def __str__(self) -> str:
        return " ".join(str(member.name).lower() for member in self)


I4, I8, UI8, I16, UI16, I32, UI32, I64, UI64, F16, BF16, F32, E4M3, E5M2, HIF8, E8M0, E2M1, E1M2, _OTHER = DType
NONE = DType(0)
INT8, INT16, INT32, INT64 = I8 | UI8, I16 | UI16, I32 | UI32, I64 | UI64
INTEGERS = INT8 | INT16 | INT32
FLOATS = F16 | F32
FP8, FP4 = E4M3 | E5M2, E2M1 | E1M2
LOW_PRECISION = FP8 | HIF8 | E8M0 | FP4
BASIC = I16 | I32 | FLOATS  # what A2/A3's vector unit computes in
NUMBERS = INTEGERS | FLOATS | BF16
NUMBERS_64 = NUMBERS | INT64
_WIDE = INT16 | INT32 | FLOATS
_ATOMIC = BASIC | I8 | BF16
_CUBE_INPUTS = I8 | FLOATS | BF16
_UNSIGNED = UI16 | UI32
_PREFIXES = {"f8E4M3": E4M3, "f8E5M2": E5M2, "f8E8M0": E8M0, "f4E2": E2M1, "f4E1": E1M2}


@cache
def dtype_of(element: ScalarType) -> DType:
    name = element.name.removeprefix("!pto.").removeprefix("s")
    by_prefix = (dtype for prefix, dtype in _PREFIXES.items() if name.startswith(prefix))
    return DType.__members__.get(name.upper()) or next(by_prefix, _OTHER)


def either_sign(dtypes: DType) -> DType:
    for pair in INT8, INT16, INT32, INT64:
        if pair & dtypes:
            dtypes |= pair
    return dtypes


class Types(NamedTuple):
    """The element types of some operands of an instruction."""

    operands: tuple[str, ...]
    a3: DType
    a5: DType
    form: str  # the form of the instruction that this row is for; empty for all forms
    tolerated: DType  # ptoas takes these too, so they get a warning
    rewritten: DType  # the library lacks these, and legalisation reads them as a type that it has
    exact_sign: bool  # else ptoas also takes an integer of the other sign
    cpp_only: tuple[DType, DType]  # the library of each generation takes these too, but the dialect does not

    @property
    def key(self) -> str:
        return self.form or self.operands[0]

    def in_cpp(self, arch: Arch) -> DType:
        return self.on(arch) | self.cpp_only[arch is Arch.A5]

    def on(self, arch: Arch) -> DType:
        return self.a5 if arch is Arch.A5 else self.a3


TYPES: dict[str, list[Types]] = {}  # by the op's name without `pto.`; its first row is for its data


def _types(
    ops: str,
    a3: DType,
    a5: DType | None = None,
    *,
    of: str = "dst",
    form: str = "",
    tolerated: DType = NONE,
    rewritten: DType = NONE,
    exact_sign: bool = False,
    cpp_only: tuple[DType, DType] = (NONE, NONE),
) -> None:
    for op in ops.split():
        TYPES.setdefault(op, []).append(
            Types(tuple(of.split()), a3, a3 if a5 is None else a5, form, tolerated, rewritten, exact_sign, cpp_only)
        )


_types("tabs", FLOATS, BASIC | I8)
_types("trelu", I32 | FLOATS)
_types("texp tlog tsqrt trsqrt tlrelu tprelu", FLOATS)
_types("tprelu", UI8, ~NONE, of="tmp")
_types("taxpy", FLOATS, tolerated=BF16)
_types("trecip", FLOATS, cpp_only=(BASIC, _WIDE | INT64))
_types("tadd tsub tadds tsubs", BASIC, NUMBERS_64, rewritten=_UNSIGNED)
_types("tmax tmin tmaxs tmins", BASIC, NUMBERS_64)
_types("taddc tsubc taddsc tsubsc", BASIC, NUMBERS_64, tolerated=~NONE)
_types("taddrelu", I16 | FLOATS, NONE)
_types("tmul", BASIC, _WIDE | INT64 | BF16, rewritten=_UNSIGNED)
_types("tmuls tneg", BASIC, _WIDE | INT64 | BF16, tolerated=INT8, rewritten=_UNSIGNED)
_types("tdiv", FLOATS, _WIDE | INT64)
_types("tdivs", BASIC, _WIDE | INT64, tolerated=INT8)
_types("tfmod tfmods", F32, _WIDE, tolerated=_WIDE)
_types("trem trems", I32 | F32, _WIDE | INT64)
_types("tpow tpows", INTEGERS | F32, NUMBERS)
_types("tpow tpows", INTEGERS | F32, INTEGERS | FLOATS, form="default")
_types("tpow tpows", NONE, FLOATS | BF16, form="high_precision")
_types("tnot txor txors", INTEGERS)
_types("tand tor tands tors", INTEGERS, cpp_only=(NUMBERS, NUMBERS))
_types("tshl tshr", INTEGERS, INTEGERS | INT64)
_types("tshls tshrs", INT16 | INT32, INTEGERS | INT64, tolerated=INT8 | INT64)
_types("tsubrelu tfusedmuladd tfusedmuladdrelu tmuladddst tpairreducesum", FLOATS)
_types("taddreluconv tsubreluconv", I8 | F16)

_types("texpands", NUMBERS, NUMBERS_64)
_types("trowexpand tcolexpand", NUMBERS, NUMBERS_64, cpp_only=(LOW_PRECISION, LOW_PRECISION))
for _axis in "trowexpand", "tcolexpand":
    _types(f"{_axis}add {_axis}sub {_axis}mul {_axis}max {_axis}min", BASIC, NUMBERS)
    _types(f"{_axis}div", FLOATS, NUMBERS)
    _types(f"{_axis}expdif", FLOATS)

_types("trowsum", BASIC, BASIC | INT64, of="src")
_types("trowprod", BASIC, of="src")
_types("trowmax trowmin", BASIC, BASIC | INT8 | INT64, of="src")
_types("tcolsum tcolmax tcolmin", BASIC, NUMBERS_64, of="src")
_types("tcolsum", BASIC, NUMBERS, of="src", form="tmp", tolerated=INT64)
_types("tcolprod", BASIC, _WIDE | BF16, of="src")
_types("trowargmax trowargmin", FLOATS, _WIDE, of="src", tolerated=BASIC)
_types("tcolargmax tcolargmin", UI16 | UI32 | FLOATS, NUMBERS, of="src", tolerated=NUMBERS)
_types("trowargmax trowargmin tcolargmax tcolargmin", INT32)
_types("trowargmax trowargmin tcolargmax tcolargmin", INT16 | INT32, form="with values")
_types("tpartadd tpartmax tpartmin", BASIC, NUMBERS_64)
_types("tpartmul", BASIC, NUMBERS)
_types("tpartargmax tpartargmin", FLOATS, tolerated=NUMBERS)
_types("tpartargmax tpartargmin", INT16 | INT32, of="dstIdx")

_types("tcmp", I32 | FLOATS, NUMBERS_64, of="src0")
_types("tcmp", INT8, INT8 | UI32)
_types("tcmps", BASIC | UI16, NUMBERS_64, of="src")
_types("tsel", _WIDE | BF16, NUMBERS_64, cpp_only=(NONE, LOW_PRECISION))
_types("tsel", INT32 | F32, ~NONE, of="tmp", cpp_only=(~NONE, NONE))
_types("tsels", _WIDE, INTEGERS | INT64 | FLOATS, cpp_only=(BF16, NONE))

_types("tci", INT16 | INT32, cpp_only=(FLOATS, NONE))
_types("tci", F32, ~NONE, of="tmp", rewritten=INT32)
_types("ttri", _WIDE, NUMBERS_64)
_types("trandom", NONE, INT32)
_types("ttrans", NUMBERS, of="src", cpp_only=(LOW_PRECISION, LOW_PRECISION))
_types("tconcat tconcatidx", NUMBERS)
_types("tinterleave tdeinterleave", NONE, NUMBERS)
_types("tconcatidx", INTEGERS, of="src0Idx")

_types("tgather", _WIDE | BF16, NUMBERS_64 | FP8 | HIF8, of="src dst", form="copy")
_types("tgather", INT32, INT16 | INT32, of="indices")
_types("tgather", I32 | FLOATS, INTEGERS | FLOATS, of="src", form="compare")
_types("tgather", INT32, of="cdst")
_types("tgatherb", NUMBERS, cpp_only=(LOW_PRECISION, LOW_PRECISION))
_types("tgatherb", INT32, of="offsets", tolerated=~NONE)
_types("tscatter", NUMBERS, NUMBERS_64, of="src")
_types("tscatter", INT16 | INT32, of="indexes")
_types("tsort32 tmrgsort", FLOATS)
_types("tsort32", UI32, of="idx")
_types("thistogram", NONE, UI16 | UI32, of="src")
_types("thistogram", NONE, UI8, of="idx")
_types("thistogram", NONE, UI32)

_types("tquant", F32, of="src offset tmp")
_types("tquant", I8, form="INT8_SYM")
_types("tquant", UI8, form="INT8_ASYM")
_types("tdequant", I8 | I16, of="src")
_types("tdequant", F32, of="dst scale offset")
_types("tquant.mx", NONE, FLOATS | BF16, of="src")
_types("tquant.mx", NONE, INT8 | E8M0, of="exp exp_zz")
_types("tquant.mx", NONE, INT8 | E4M3, form="MXFP8")
_types("tquant.mx", NONE, F16 | BF16, of="src", form="narrow")
_types("tquant.mx", NONE, F32, of="src", form="exponent rows")
_types("tquant.mx", NONE, E2M1, form="MXFP4_E2M1")

_types("tload tprefetch", NUMBERS_64, NUMBERS_64 | LOW_PRECISION, of="src dst")
_types("tstore", NUMBERS_64, NUMBERS_64 | LOW_PRECISION, of="src dst", form="plain")
_types("tstore", I32 | F32, of="src", form="acc")
_types("tstore", I32 | FLOATS | BF16, form="unquantised")
_types("tstore", _ATOMIC, form="atomic", tolerated=~NONE)
_types("tmov", NUMBERS_64, ~NONE, of="src dst", form="copy")
_types("tmov", I32 | F32, of="src", form="acc")
_types("tmov", ~NONE, _CUBE_INPUTS | LOW_PRECISION, form="to the cube unit", tolerated=~NONE)
_types("textract", _CUBE_INPUTS, _CUBE_INPUTS | LOW_PRECISION, form="to the cube unit", tolerated=~NONE)
_types(
    "textract", NUMBERS | I4, _CUBE_INPUTS | LOW_PRECISION | I32, form="within UB", tolerated=~NONE, rewritten=INTEGERS
)
_types("tmov", NONE, UI8 | HIF8 | E8M0, of="src", form="repack", exact_sign=True)
_types("mgather", NUMBERS, NUMBERS | FP8 | HIF8)
_types("mscatter", NUMBERS, NUMBERS | FP8 | HIF8, of="src")
_types("mgather mscatter", INT32, of="idx")
_types("mscatter", _ATOMIC, INT32 | FLOATS | BF16, of="src", form="add")
_types("mscatter", NONE, INT32 | F32, of="src", form="extreme", tolerated=INT32 | F32)
_types("tprint", INTEGERS | FLOATS, of="src", form="tile")
_types("set_quant_vector", INT64, INT64 | FLOATS | BF16, of="scaling_tile")
_types("comm.tnotify comm.twait comm.ttest", I32, of="signal")
_types("comm.build_async_session make_prefetch_async_context", INT8, of="workspace")
_types("syncall", I32, of="gm_workspace")
# The row that decides which type an instruction's data is read as.
REINTERPRETED = {
    **{op: (op, "") for op, rows in TYPES.items() if rows[0].rewritten and not rows[0].form},
    **dict.fromkeys(["textract", "tinsert"], ("textract", "within UB")),
}


class Conversions(NamedTuple):
    """For each type of the source, those that it can become."""

    a3: Mapping[DType, DType]
    a5: Mapping[DType, DType]
    tolerated: DType = NONE  # as a target, which ptoas takes as it does integers of the other sign

    def on(self, arch: Arch) -> Mapping[DType, DType]:
        return self.a5 if arch is Arch.A5 else self.a3


_FROM_F32, _FROM_F16 = BASIC | BF16 | I64, F32 | I32 | I16 | INT8
_SCALED_ON_A5 = {F32: INT8 | FLOATS | BF16 | HIF8 | E4M3, I32: INT8 | F16 | BF16}
CONVERSIONS = {
    "tcvt": Conversions(
        {
            F32: _FROM_F32,
            F16: _FROM_F16 | I4,
            BF16: F32 | I32,
            I64: F32 | I32,
            I32: FLOATS | I16 | I64,
            I16: FLOATS,
            **dict.fromkeys(INT8 | I4, F16),
        },
        {
            F32: _FROM_F32 | FP8 | HIF8,
            F16: _FROM_F16 | HIF8,
            BF16: FLOATS | I32 | FP4,
            I64: F32 | I32,
            I32: F32 | UI8 | INT16 | I64,
            UI32: UI8 | INT16,
            I16: FLOATS | UI8 | INT32,
            I8: F16 | I16 | I32,
            UI8: F16 | UI16,
            **dict.fromkeys(FP8 | HIF8, F32),
            **dict.fromkeys(FP4, BF16),
        },
    ),
    "taxpy": Conversions({F16: FLOATS, F32: F32}, {F16: FLOATS, F32: F32, BF16: BF16}),
    # Out of the accumulator.
    "scaled store": Conversions({F32: INT8, I32: INT8 | F16}, _SCALED_ON_A5),
    "scaled move": Conversions({F32: I8, I32: INT8 | I16 | F16}, _SCALED_ON_A5, tolerated=E5M2),
    "plain move": Conversions({F32: F16 | BF16}, {F32: FLOATS | BF16, I32: I32}),
}

_PRODUCTS = [(I8, I32), (F16, F32), (BF16, F32), (F32, F32)]
PRODUCTS = {Arch.A3: _PRODUCTS, Arch.A5: [*_PRODUCTS, (HIF8, F32), (FP8, F32)]}  # both factors' types, and the sum's

Route = tuple[Space, Space]
_VEC, _MAT, _ACC = Space.VEC, Space.MAT, Space.ACC
_INSERTS = [(_VEC, _VEC), (_ACC, _MAT)]
_EXTRACTS = [*_INSERTS, (_MAT, Space.LEFT), (_MAT, Space.RIGHT)]
_MOVES = [*_EXTRACTS, (_MAT, Space.BIAS), (_MAT, Space.SCALING), (_ACC, _VEC)]
ROUTES: dict[str, dict[Arch, list[Route]]] = {
    "tmov": {Arch.A3: _MOVES, Arch.A5: [*_MOVES, (_VEC, _MAT)]},
    "textract": {Arch.A3: _EXTRACTS, Arch.A5: [*_EXTRACTS, (_MAT, Space.SCALING), (_VEC, _MAT), (_ACC, _VEC)]},
    "tinsert": {Arch.A3: _INSERTS, Arch.A5: [*_INSERTS, (_VEC, _MAT), (_ACC, _VEC)]},
}


def types_of(op: str, key: str = "") -> Types:
    """An op's row for the form or operand that `key` names, or else the row for its data."""
    rows = TYPES[op.removeprefix("pto.")]
    return next(row for row in rows if key == row.key) if key else rows[0]


def supports(op: str, arch: Arch, element: ScalarType, key: str = "") -> bool:
    """Whether the instruction takes this element type. `key` is as for `types_of`."""
    return dtype_of(element) in types_of(op, key).on(arch)


def converts(arch: Arch, source: ScalarType, target: ScalarType) -> bool:
    """Whether one `pto.tcvt` does it."""
    return dtype_of(target) in CONVERSIONS["tcvt"].on(arch).get(dtype_of(source), NONE)
