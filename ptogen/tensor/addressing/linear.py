"""An integer block as a scalar, plus a stride on each axis, plus multiples of blocks that have no such form.

Like Triton's own analyses, this takes address arithmetic of 32 bits or more not to overflow.
"""

from dataclasses import dataclass, field

from ptogen.ir.nodes import Value
from ptogen.tensor.addressing.layout import moved, moved_axes
from ptogen.tensor.block import ops
from ptogen.tensor.block.builder import Builder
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
    """Builds the scalars of each form at the builder's place, so one instance serves one place."""

    def __init__(self, b: Builder) -> None:
        self.b = b
        self._known: dict[Value, Linear] = {}

    def of(self, value: Value) -> Linear:
        if value not in self._known:
            form = self._analyse(value)
            if form is None:
                form = Linear(self.b.reshape(value, ())) if value.size == 1 else Linear(irregular={value: 1})
            self._known[value] = form
        return self._known[value]

    def sum(self, left: Linear, right: Linear) -> Linear:
        b = self.b
        strides, irregular = dict(left.strides), dict(left.irregular)
        for axis, stride in right.strides.items():
            strides[axis] = b.index("addi", strides.get(axis, 0), stride)
        for block, factor in right.irregular.items():
            irregular[block] = b.index("addi", irregular.get(block, 0), factor)
        return _without_zeros(b.index("addi", left.offset, right.offset), strides, irregular)

    def scaled(self, form: Linear, by: Index) -> Linear:
        b = self.b
        strides = {axis: b.index("muli", stride, by) for axis, stride in form.strides.items()}
        irregular = {block: b.index("muli", factor, by) for block, factor in form.irregular.items()}
        return _without_zeros(b.index("muli", form.offset, by), strides, irregular)

    def difference(self, left: Linear, right: Linear) -> Linear:
        return self.sum(left, self.scaled(right, -1))

    def _analyse(self, value: Value) -> Linear | None:
        op = value.op
        if not value.shape:
            return Linear(self.b.as_index(value))
        if isinstance(op, ops.Iota):
            return Linear(strides={0: 1})
        if isinstance(op, ops.Map):
            return self._of_function(op) if value.dtype.bits >= 32 else None
        axes = moved_axes(op)
        if op is None or axes is None:
            return None
        form = self.of(op.operands[0])
        strides = {axes[axis]: stride for axis, stride in form.strides.items()}
        irregular = {moved(self.b, block, op): factor for block, factor in form.irregular.items()}
        return Linear(form.offset, strides, irregular)

    def _of_function(self, op: ops.Map) -> Linear | None:
        if op.function in ("extsi", "trunci"):
            return self.of(op.operands[0]) if op.operands[0].dtype.bits >= 32 else None
        if op.function not in ("addi", "subi", "muli", "shli"):
            return None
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


def _without_zeros(offset: Index, strides: dict[int, Index], irregular: dict[Value, Index]) -> Linear:
    return Linear(
        offset,
        {axis: stride for axis, stride in strides.items() if stride != 0},
        {block: factor for block, factor in irregular.items() if factor != 0},
    )
