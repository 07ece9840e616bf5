"""How much of each array a kernel's views span, for tools that size test buffers from the C++."""

from collections.abc import Callable, Sequence
from math import inf
from typing import NamedTuple

from ptogen.emitter.ranges import BoundedRanges
from ptogen.emitter.spelling import spell
from ptogen.emitter.writer import FunctionWriter
from ptogen.ir.nodes import Operation, Value
from ptogen.ir.types import PointerType, ScalarType
from ptogen.symbolic.polynomials import Polynomial
from ptogen.symbolic.values import Computation

_READ = {"pto.addptr", "pto.make_tensor_view", "pto.partition_view", "pto.tstore"}


class Extent(NamedTuple):
    view: str  # one that is stored to, if the array is written
    element: str
    size: int
    pointer: str


class _SmallestLaunch(BoundedRanges):
    """One block, with 1 for every integer argument."""

    def definition(self, value: Value) -> Polynomial | Computation | None:
        if value.op is not None and value.op.name in ("pto.get_block_idx", "pto.get_block_num"):
            return Polynomial(int(value.op.name.endswith("num")))
        is_argument = value.block and value.block.parent and value.block.parent.name == "func.func"
        return Polynomial(1) if is_argument and isinstance(value.type, ScalarType) else super().definition(value)


class _Place(NamedTuple):
    array: Value
    offset: float  # the highest, in elements
    strides: Sequence[float] = ()


def _reach(counts: Sequence[float], strides: Sequence[float], less: int = 0) -> float:
    return sum(
        max(count - less, 0) * stride
        for count, stride in zip(counts, strides, strict=False)
        if stride > 0 < count - less
    )


def _place(op: Operation, source: _Place, highest: Callable[[Sequence[Value]], list[float]]) -> tuple[_Place, float]:
    """Where the op's result starts, and how far it reaches from there."""
    if op.name == "pto.addptr":
        return source._replace(offset=source.offset + _reach(highest([op["offset"]]), [1])), 0
    if op.name == "pto.make_tensor_view":
        strides = highest(op.many("strides"))
        return source._replace(strides=strides), _reach(highest(op.many("shape")), strides, 1)
    offset = source.offset + _reach(highest(op.many("offsets")), source.strides)
    return source._replace(offset=offset), _reach(highest(op.many("sizes")), source.strides, 1)


def extents_of(writer: FunctionWriter) -> list[Extent]:
    """What cannot be bounded, such as an offset that is read from memory, counts as 0."""
    ranges = _SmallestLaunch()

    def highest(values: Sequence[Value]) -> list[float]:
        numbers = [ranges[value].high if (number := value.constant) is None else number for value in values]
        return [0 if number >= 1 << 31 else number for number in numbers]

    arrays = [each for each in writer.function.body.arguments if isinstance(each.type, PointerType)]
    places, ends = {each: _Place(each, 0) for each in arrays}, dict.fromkeys(arrays, -inf)
    stored: dict[Value, Value] = {}
    whole: set[Value] = set()  # arrays with a view of a constant size, which says all
    for op in [op for op in writer.ops if op.name in _READ]:
        if op.name == "pto.tstore":
            if op["dst"] in places:
                stored.setdefault(places[op["dst"]].array, op["dst"])
        elif op.operands[0] in places:
            source = places[op.result] = places[op.operands[0]]
            if op.operands[0] in whole:
                whole.add(op.result)
                continue
            places[op.result], reach = _place(op, source, highest)
            if op.name != "pto.addptr":
                ends[source.array] = max(ends[source.array], places[op.result].offset + reach)
            if op.name == "pto.make_tensor_view" and all(each.constant is not None for each in op.operands[1:]):
                whole.add(op.result)
    names = writer.expressions
    views = {array: names[view].text for array, view in stored.items() if view in names}
    return [
        Extent(views.get(array, "view"), spell(array.type.element), int(end) + 1, names[array].text)
        for array, end in ends.items()
        if end >= 0 and isinstance(array.type, PointerType)
    ]
