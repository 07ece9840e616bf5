"""Whether some ops take fewer cycles on threads than without them, by the cost table."""

import math
from collections.abc import Sequence

from ptogen.dialects.pto.threads import WARP_LANES
from ptogen.ir.dataflow import nested, reads
from ptogen.ir.nodes import Operation
from ptogen.target import REPEAT_BYTES, Arch, costs
from ptogen.tensor.block import functions, ops
from ptogen.tensor.block.types import Shape, ceil_div
from ptogen.tensor.transforms.threads.work import Users, is_slow

_COSTS = costs(Arch.A5)
_NOMINAL_TRIPS = 16
# For a warp. The vendor publishes neither.
_ARITHMETIC, _DIVISION = 1, 16


def pays(members: Sequence[Operation], shape: Shape, users: Users) -> bool:
    inside = {inner for op in members for inner in nested(op)}
    ins = {value for op in members for value in reads(op) if value.shape and value.op not in inside}
    outs = {value for op in members for value in op.results if not inside.issuperset(users[value])}
    size = math.prod(shape)
    return _launch(size, len(ins) + len(outs)) < sum(_saving(op, size, False) for op in members)


def counting_pays(values: int, bins: int) -> bool:
    """Against a comparison, a select and a sum for each bin. The bins are cleared and fetched in global memory."""
    dense = ceil_div(values * bins * 4, REPEAT_BYTES) * (2 * _COSTS["add_repeat"] + _COSTS["reduce_repeat"])
    return _launch(values, 2) + values * _COSTS["thread_atomic"] + 3 * _COSTS["gm_latency"] < dense


def _launch(size: int, tiles: int) -> float:
    return _COSTS["threads_fixed"] + ceil_div(size, WARP_LANES) * tiles * _COSTS["warp_access"]


def _saving(op: Operation, size: int, in_loop: bool) -> float:
    """What threads that run anyway spare by doing the op too."""
    if op.regions and not isinstance(op, ops.Reduce):
        bounds = [each for each in map(ops.constant_of, op.operands[:3]) if each is not None]
        is_counted = isinstance(op, ops.For) and len(bounds) == 3
        trips = (bounds[1] - bounds[0]) / bounds[2] if is_counted else 1 if isinstance(op, ops.If) else _NOMINAL_TRIPS
        return trips * sum(_saving(inner, size, True) for block in op.blocks for inner in block.ops)
    blocks = [value for value in (*op.operands, *op.results) if value.shape]
    if not blocks or isinstance(op, ops.Reshape | ops.Yield):
        return 0
    if isinstance(op, ops.MemoryOp):  # MGATHER and MSCATTER are threads too, with tiles for addresses and elements
        return _launch(size, 2)
    own = ceil_div(size, WARP_LANES) * (
        _DIVISION if isinstance(op, ops.Map) and op.function in functions.DIVISIONS else _ARITHMETIC
    )
    if is_slow(op):
        one_by_one = max(each.size for each in blocks) * len(blocks) * _COSTS["scalar_ub"] - own
        return min(one_by_one, _launch(size, len(blocks))) if in_loop else one_by_one
    repeats = ceil_div(max(each.size for each in blocks) * 4, REPEAT_BYTES)
    kind = "reduce" if isinstance(op, ops.Reduce) else "add"
    return _COSTS[f"{kind}_fixed"] + repeats * _COSTS[f"{kind}_repeat"] - own
