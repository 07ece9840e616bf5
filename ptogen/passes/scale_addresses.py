"""Moves `pto.tget_scale_addr` before the copy that fills its tile.

Front ends write it after that copy, but it changes where the tile is, so the scales would stay behind.
"""

from ptogen.ir.nodes import Module, Operation
from ptogen.options import Options


def bind_scale_addresses(module: Module, options: Options) -> None:
    for op in module.find({"pto.tget_scale_addr"}):
        _hoist(op)


def _hoist(op: Operation) -> None:
    assert op.parent
    ops = op.parent.ops
    at = ops.index(op)
    for index in reversed(range(at)):
        earlier = ops[index]
        if op["src"] in earlier.results:
            return
        if any(op["dst"] in each.operands for each in (earlier, *earlier.walk())):
            if earlier.name == "pto.tmov" and earlier["dst"] is op["dst"]:
                ops.insert(index, ops.pop(at))
            return
