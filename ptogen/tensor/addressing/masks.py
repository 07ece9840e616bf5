"""A mask as a conjunction of bounds on single axes, and of conditions that are not such bounds."""

from dataclasses import dataclass, replace

from ptogen.ir.nodes import Value
from ptogen.ir.types import I1
from ptogen.tensor.addressing.layout import moved, moved_axes
from ptogen.tensor.addressing.linear import Linear, LinearForms
from ptogen.tensor.block import ops
from ptogen.tensor.block.types import Index

_OPPOSITE = {"cmpi.slt": "cmpi.sge", "cmpi.sle": "cmpi.sgt", "cmpi.ne": "cmpi.eq", "andi": "ori"}
_OPPOSITE |= {second: first for first, second in _OPPOSITE.items()}


@dataclass(frozen=True)
class Bound:
    """Positions on `axis` are below `limit` if it is an upper bound, else at least `limit`."""

    axis: int
    limit: Index
    is_upper: bool


def conjuncts(forms: LinearForms, mask: Value, negated: bool = False) -> list[Bound | Value]:
    b, op = forms.b, mask.op
    if mask.shape and op is not None and (axes := moved_axes(op)) is not None:

        def rearranged(part: Bound | Value) -> Bound | Value:
            if isinstance(part, Bound):
                return replace(part, axis=axes[part.axis])
            return moved(b, part, op) if part.shape else part

        return list(map(rearranged, conjuncts(forms, op.operands[0], negated)))
    if mask.shape and isinstance(op, ops.Map):
        if op.function == "xori" and ops.constant_of(op.operands[1]) == 1:
            return conjuncts(forms, op.operands[0], not negated)
        function = _OPPOSITE.get(op.function) if negated else op.function
        if function == "andi" or (function == "muli" and mask.dtype is I1):
            return [part for operand in op.operands for part in conjuncts(forms, operand, negated)]
        if function in _OPPOSITE and function != "ori" and op.operands[0].dtype.bits >= 32:
            bounds = _compared(forms, function, forms.difference(*map(forms.of, op.operands)))
            if bounds:
                return bounds
    if mask.size == 1:
        mask = b.reshape(mask, ())
    return [b.map("xori", mask, 1) if negated else mask]


def _compared(forms: LinearForms, function: str, difference: Linear) -> list[Bound | Value]:
    """What `difference` compared with zero says, or nothing if that is more than bounds."""
    b = forms.b
    if difference.is_uniform:
        return [b.compare(function.removeprefix("cmpi."), difference.offset, 0)]
    if difference.irregular or len(difference.strides) > 1:
        return []
    [(axis, stride)] = difference.strides.items()
    if not isinstance(stride, int):
        return []

    def negative(sign: int, slack: int) -> Bound:
        """Where `sign * difference < slack`."""
        room = b.index("subi", slack, b.index("muli", difference.offset, sign))
        steps = b.index("ceildivsi", room, abs(stride))
        return Bound(axis, steps, True) if sign * stride > 0 else Bound(axis, b.index("subi", 1, steps), False)

    tests = {"slt": [(1, 0)], "sle": [(1, 1)], "sgt": [(-1, 0)], "sge": [(-1, 1)], "eq": [(1, 1), (-1, 1)], "ne": []}
    return [negative(*test) for test in tests[function.removeprefix("cmpi.")]]
