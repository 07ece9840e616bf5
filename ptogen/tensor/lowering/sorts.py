"""Selects the sorting instructions. They work on records of an f32 and its index, which count as two elements."""

from ptogen.ir.attributes import tagged
from ptogen.ir.nodes import Value
from ptogen.ir.types import F32, I16, I32, ShapedType, scalar_type
from ptogen.tensor.block.machine_ops import SORTED_RUN
from ptogen.tensor.lowering.tiles import regrouped, tile_type
from ptogen.tensor.lowering.writer import PtoWriter

_COUNTS = ShapedType("vector", (4,), I16)


def order(w: PtoWriter, numbers: Value, places: Value, result: Value) -> Value:
    """All rows lie end to end, so one instruction merges each four runs of them all."""
    (rows, length), run = numbers.tile.shape, SORTED_RUN

    def new_records() -> Value:
        return w.allocate(tile_type(F32, 1, 2 * rows * length), "records")

    indices = w.reinterpret(regrouped(w, places, 1), element=scalar_type("ui32"))
    records = w.instruction("tsort32", [regrouped(w, numbers, 1), indices], new_records())
    while 4 * run <= length:
        merged = new_records()
        w.op("pto.tmrgsort", srcs=[records], blockLen=w.constant(2 * run, I32), dst=merged)
        records, run = merged, 4 * run
    if run < length:
        runs, merged = regrouped(w, records, rows * length // run), regrouped(w, new_records(), rows)
        counts = w.value("arith.constant", _COUNTS, value=tagged("0", "dense", f"dense<0> : {_COUNTS}"))
        with w.counting(0, rows, name="row") as row:
            lists = [w.row(runs, w.advanced(each, row, length // run), 2 * run) for each in range(length // run)]
            w.op("pto.tmrgsort", srcs=lists, dst=w.row(merged, row, 2 * length), excuted=counts)
        records = regrouped(w, merged, 1)
    w.instruction("tgather", [w.reinterpret(records, element=I32)], regrouped(w, result, 1), maskPattern="P1010")
    return result
