"""An integer block as a scalar, plus a stride on each axis, plus multiples of blocks that have no such form.

Like Triton's own analyses, this takes address arithmetic of 32 bits or more not to overflow.
"""

from collections import ChainMap
from dataclasses import dataclass, field

from ptogen.ir.dataflow import post_order
from ptogen.ir.nodes import Value
from ptogen.ir.types import I64
from ptogen.tensor.addressing.layout import moved, moved_axes
from ptogen.tensor.block import ops
from ptogen.tensor.block.builder import Builder
from ptogen.tensor.block.integers import Integers
from ptogen.tensor.block.types import Index


@dataclass(frozen=True)
class Linear:
    offset: Index = 0
    strides: dict[int, Index] = field(default_factory=dict)
    irregular: dict[Value, Index] = field(default_factory=dict)

    @property
    def is_uniform(self) -> bool:
        return not self.strides and not self.irregular


class LinearForms:
    """Builds the scalars of each form at the builder's place, which serve from there to the end of that block."""

    def __init__(self, b: Builder, outer: "LinearForms | None" = None) -> None:
        self.b = b
        self.integers: Integers = outer.integers if outer else Integers()
        self._known: ChainMap[Value, Linear] = outer._known.new_child() if outer else ChainMap()

    def of(self, value: Value) -> Linear:
        for each in post_order(value, _terms, self._known):
            form = self._analyse(each)
            if form is None:
                form = Linear(self.b.reshape(each, ())) if each.size == 1 else Linear(irregular={each: 1})
            self._known[each] = form
        return self._known[value]

    def has_wide_data(self, value: Value) -> bool:
        """Whether an irregular term has 64 bits, or is multiplied in 64 bits, so that it does not wrap at 32."""
        wide = [each for each in post_order(value, _terms) if each.dtype is I64 and self.of(each).irregular]
        return any(not _terms(each) or getattr(each.op, "function", "") in ("muli", "shli") for each in wide)

    def sum(self, left: Linear, right: Linear, function: str = "addi") -> Linear:
        b = self.b
        strides, irregular = dict(left.strides), dict(left.irregular)
        for axis, stride in right.strides.items():
            strides[axis] = b.index(function, strides.get(axis, 0), stride)
        for block, factor in right.irregular.items():
            irregular[block] = b.index(function, irregular.get(block, 0), factor)
        return _without_zeros(b.index(function, left.offset, right.offset), strides, irregular)

    def scaled(self, form: Linear, by: Index) -> Linear:
        b = self.b
        strides = {axis: b.index("muli", stride, by) for axis, stride in form.strides.items()}
        irregular = {block: b.index("muli", factor, by) for block, factor in form.irregular.items()}
        return _without_zeros(b.index("muli", form.offset, by), strides, irregular)

    def difference(self, left: Linear, right: Linear) -> Linear:
        return self.sum(left, right, "subi")

    def _analyse(self, value: Value) -> Linear | None:
        op = value.op
        if not value.shape:
            return Linear(self.b.as_index(value))
        if isinstance(op, ops.Iota):
            return Linear(strides={0: 1})
        if isinstance(op, ops.Map):
            return self._of_function(op) if _terms(value) else None
        axes = moved_axes(op)
        if op is None or axes is None:
            return None
        form = self.of(op.operands[0])
        strides = {axes[axis]: stride for axis, stride in form.strides.items()}
        irregular = {moved(self.b, block, op): factor for block, factor in form.irregular.items()}
        return Linear(form.offset, strides, irregular)

    def _of_function(self, op: ops.Map) -> Linear | None:
        if op.function == "extsi":
            return self.of(op.operands[0])
        if op.function == "trunci":  # it may well be meant to wrap
            form, b = self.of(op.operands[0]), self.b
            wrapped = [b.as_index(b.as_value(each, op.result.dtype)) for each in (form.offset, *form.strides.values())]
            return None if form.irregular else Linear(wrapped[0], dict(zip(form.strides, wrapped[1:], strict=True)))
        left, right = map(self.of, op.operands)
        if op.function == "addi":
            return self.sum(left, right)
        if op.function == "subi":
            return self.difference(left, right)
        if op.function == "shli":
            shift = ops.constant_of(op.operands[1])
            return self.scaled(left, 1 << int(shift)) if shift is not None and 0 <= shift < 31 else None
        if right.is_uniform:
            return self.scaled(left, right.offset)
        return self.scaled(right, left.offset) if left.is_uniform else None


def _terms(value: Value) -> list[Value]:
    """The operands that a block may be linear in."""
    op = value.op
    if op is None or not value.shape:
        return []
    if isinstance(op, ops.Map):
        is_wide = min(value.dtype.bits, op.operands[0].dtype.bits) >= 32
        return op.operands if is_wide and op.function in ("addi", "subi", "muli", "shli", "extsi", "trunci") else []
    return [] if moved_axes(op) is None else op.operands


def _without_zeros(offset: Index, strides: dict[int, Index], irregular: dict[Value, Index]) -> Linear:
    return Linear(
        offset,
        {axis: stride for axis, stride in strides.items() if stride != 0},
        {block: factor for block, factor in irregular.items() if factor != 0},
    )
