"""Patterns of the cube core."""

import re
from collections.abc import Iterator

from ptogen.audit.pattern import Match, Pattern, flows, paths
from ptogen.audit.recording import Recording
from ptogen.audit.sketch import Sketch

MATMULS = " ".join(f"{stem}{form}" for stem in ("TMATMUL", "TGEMV") for form in ("", "_ACC", "_BIAS", "_MX"))
_ORDERS = re.compile(r"Tile<TileType::Mat, .*BLayout::(\w+).*SLayout::(\w+)")


def _accumulation(recording: Recording) -> Iterator[Match]:
    for statement in recording.named(*MATMULS.split()):
        chained = [each for each in statement.producers if each.name in MATMULS.split()]
        if chained:
            yield Match([*chained, statement])


def _transposing(recording: Recording) -> Iterator[Match]:
    for load, move in paths(recording, "TLOAD TPOP TMOV TINSERT", "TMOV TEXTRACT"):
        written, read = (_ORDERS.search(" ".join(types)) for types in (load.operand_types[:2], move.operand_types[1:2]))
        if written and read and written.groups() == read.groups()[::-1] != read.groups():
            yield Match([load, move])


def _hand_off(recording: Recording) -> Iterator[Match]:
    crossing = [each for each in recording.statements if any(event.crosses_cores for event in each.events)]
    if len({each.core for each in crossing}) == 2:
        yield Match(crossing)


def _resident(recording: Recording) -> Iterator[Match]:
    for load, move in paths(recording, "TLOAD", "TMOV TEXTRACT"):
        if load.core == "cube" and len(move.loops) > len(load.loops) and len(move.work) > len(load.work):
            yield Match([load, move])


def _chain(k: Sketch, present: bool) -> None:
    if present:
        k.store(k.product())
        return
    ones = k.op("texpands", k.tile("ones", 64, 64, "f16", "mat"), k.number(1.0, "f16"))
    left, right = (k.op("tmov", k.tile(side, 64, 64, "f16", side), ones) for side in ("left", "right"))
    k.store(k.op("tmatmul", k.tile("product", 64, 64, "f32", "acc"), left, right))


def _over_k(k: Sketch, present: bool) -> None:
    total = k.product()
    add = "{atomicType = #pto<atomic_type atomic_add>}"
    with k.loop(256, 64, 64) as depth:
        if present:
            k.op("tmatmul.acc", total, total, *k.operands(depth))
        else:
            k.store(total, attributes=add)
            k.op("tmatmul", total, *k.operands(depth))
    k.store(total, attributes=add)


def _drain(k: Sketch, present: bool) -> None:
    product = k.product()
    if present:
        k.store(product, "narrow")
    else:
        k.op("tmov", k.tile("next_operand", 64, 64, "f16", "mat"), product)


def _alias(k: Sketch, present: bool) -> None:
    left = k.op("tmov", k.tile("a_l0", 64, 64, "f16", "left"), k.load(k.tile("a_l1", 64, 64, "f16", "mat", at=0), "a"))
    b = k.load(k.tile("b_l1", 64, 64, "f16", "mat", at=8192), "b")
    if present:
        b = k.tile("b_transposed", 64, 64, "f16", "mat", ", slayout=col_major", at=8192)
    k.store(
        k.op(
            "tmatmul",
            k.tile("product", 64, 64, "f32", "acc"),
            left,
            k.op("tmov", k.tile("b_l0", 64, 64, "f16", "right"), b),
        )
    )


def mixed(k: Sketch, source: str = "y", both_cores: bool = True) -> None:
    """The cube core multiplies into y, and the vector cores take the exponential of `source`."""
    with k.region("pto.section.cube"):
        k.store(k.product(), "y")
        if source == "y":
            k.line("pto.sync.set <PIPE_FIX>, 0")
    with k.region("pto.section.vector"):
        if source == "y":
            k.line("pto.sync.wait <PIPE_MTE2>, 0")
        core = k.vector_core()
        with k.region(f"scf.if {k.arith('cmpi slt,', core, 2 if both_cores else 1).name}"):
            row, rows = k.arith("muli", core, 32), k.tile("rows", 32 if both_cores else 64, 256)
            k.store(k.op("texp", rows, k.load(rows, source, row)), row=row)


def _kept_in_l1(k: Sketch, present: bool) -> None:
    staged = k.tile("a_l1", 64, 64, "f16", "mat")
    if present:
        k.load(staged, "a")
    with k.loop(256, 64) as col:
        left = k.op("tmov", k.tile("a_l0", 64, 64, "f16", "left"), staged if present else k.load(staged, "a"))
        right = k.op(
            "tmov", k.tile("b_l0", 64, 64, "f16", "right"), k.load(k.tile("b_l1", 64, 64, "f16", "mat"), "b", 0, col)
        )
        k.store(k.op("tmatmul", k.tile("product", 64, 64, "f32", "acc"), left, right), col=col)


PATTERNS = (
    Pattern(
        "Load, extract, matmul",
        "high",
        flows("TLOAD TPOP", "TMOV TEXTRACT", MATMULS),
        _chain,
        meaning="An operand's only way to the cube: global memory to L1, L1 to L0A or L0B, then the product.",
        signature="A load feeds TMOV or TEXTRACT, which feeds a matmul.",
        variants="One large L1 tile cut into several L0 tiles; an operand popped from the vector cores.",
        look_alikes="An operand that is made on chip.",
        limits="Bias and scale operands are included without being told apart.",
        gaps="The best tile sizes are not searched for.",
        variation="the operands are constants made in L1",
    ),
    Pattern(
        "K accumulation in L0C",
        "high",
        _accumulation,
        _over_k,
        meaning="The partial products of a long inner dimension are added in the accumulator, and leave it once.",
        signature="A matmul that reads what a matmul wrote.",
        variants="A first plain product, peeled or under a branch, then TMATMUL_ACC.",
        look_alikes="Products that are each stored with an atomic add.",
        limits="It needs two steps of K in the run.",
        gaps="Phases could replace the flag to the fixpipe; their gain is not estimated.",
        variation="each partial product is added in global memory",
    ),
    Pattern(
        "Draining the accumulator",
        "high",
        flows(MATMULS, "TSTORE TSTORE_FP TPUSH"),
        _drain,
        meaning="The fixpipe carries a result out of L0C, converting it on the way.",
        signature="A store or a push of what a matmul wrote.",
        variants="With narrowing, quantisation or ReLU.",
        look_alikes="A result that is moved to L1 for the next product.",
        limits="Which conversion is done is not reported.",
        gaps="With a second accumulator the next product could start during the store.",
        variation="the result is moved to L1",
    ),
    Pattern(
        "Transposing by alias",
        "high",
        _transposing,
        _alias,
        meaning="The bytes of an NZ matrix are the ZN form of its transpose, so a second type transposes it.",
        signature="A tile in L1 is written in one of the two layouts and read in the other.",
        variants="Two tiles at one address, or TRESHAPE.",
        look_alikes="A move between tiles of two layouts; a load from a view by columns.",
        limits="The types are read from the call, so a call inside a template does not match.",
        gaps="On a device the two layouts may leave L1 at different speeds.",
        variation="the operand is read as it was written",
    ),
    Pattern(
        "Operand kept in L1",
        "high",
        _resident,
        _kept_in_l1,
        meaning="An operand is loaded once and used by many products.",
        signature="A move to L0 in a deeper loop than the load that feeds it.",
        variants="The whole operand each time, or one slice of it.",
        look_alikes="A load in the same loop, which may be reloading a loop invariant.",
        limits="An inner loop that is unrolled does not match.",
        gaps="Keeping the other operand instead may move fewer bytes.",
        variation="the load stands inside the loop",
    ),
    Pattern(
        "Cube and vector hand-off",
        "high",
        _hand_off,
        lambda k, present: mixed(k, "y" if present else "x"),
        meaning="One kind of core signals that data is ready for the other.",
        signature="Signals between cores, on both kinds of core.",
        variants="Explicit signals, or TPUSH and TPOP; through global memory, or on chip on A5.",
        look_alikes="A mixed kernel whose two sides share nothing; a barrier among vector cores.",
        limits="All hand-offs of a kernel make one match.",
        gaps="The best depth of the ring is not searched for.",
        variation="the vector cores read an input instead",
    ),
)
