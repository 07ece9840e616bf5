"""Tells the emulator where a partition lies in its view, if its offset is not known to be at least 0.

The C++ otherwise holds only a pointer, which may well stay inside its array while it leaves its row.
"""

from ptogen.analysis.integers import Ranges
from ptogen.dialects.func import LOWERED
from ptogen.ir.nodes import Module, Operation, Value
from ptogen.options import Options
from ptogen.passes.index_builder import IndexBuilder

_CHECK = "pto.check_partition"


def check_partitions(module: Module, options: Options) -> None:
    if LOWERED in module.attrs:
        return
    ranges = Ranges()
    for function in module.functions:
        parts = function.find(("pto.partition_view", _CHECK))
        doubts = {op.result: axes for op in parts if op.results and (axes := _doubtful_axes(op, ranges))}
        if not doubts or any(op.name == _CHECK for op in parts):
            continue
        for op in function.walk():
            for view in dict.fromkeys(value for _, value, _ in op.definition.accesses(op) if value in doubts):
                b = IndexBuilder(op)
                for offset, size, extent in doubts[view]:
                    b.op(_CHECK, offset=offset, size=size, extent=extent)
                b.insert()


def _doubtful_axes(op: Operation, ranges: Ranges) -> list[tuple[Value, Value, Value]]:
    source = op["source"].op
    extents = source.many("shape") or source.many("sizes") if source else []
    axes = zip(op.many("offsets"), op.many("sizes"), extents, strict=False)
    return [axis for axis in axes if axis[0].constant is None and ranges[axis[0]].low < 0]
