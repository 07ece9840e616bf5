"""A mask as a conjunction of bounds on single axes, and of conditions that are not such bounds."""

from dataclasses import dataclass, replace

from ptogen.ir.dataflow import post_order
from ptogen.ir.nodes import Value
from ptogen.tensor.addressing.layout import moved, moved_axes
from ptogen.tensor.addressing.linear import Linear, LinearForms
from ptogen.tensor.block import ops
from ptogen.tensor.block.builder import Builder
from ptogen.tensor.block.types import Index

_LONGEST_STEP = 1 << 16  # a longer one, as in a hash, may well be meant to wrap
_OPPOSITE = {"cmpi.slt": "cmpi.sge", "cmpi.sle": "cmpi.sgt", "cmpi.ne": "cmpi.eq"}
_OPPOSITE |= {second: first for first, second in _OPPOSITE.items()}


@dataclass(frozen=True)
class Bound:
    """Positions on `axis` are below `limit` if it is an upper bound, else at least `limit`."""

    axis: int
    limit: Index
    is_upper: bool


_Condition = tuple[Value, bool]  # a mask, and whether it is negated


def conjuncts(forms: LinearForms, mask: Value) -> list[Bound | Value]:
    found: dict[_Condition, list[Bound | Value]] = {}
    for condition in post_order((mask, False), _parts):
        parts = list(dict.fromkeys(part for each in _parts(condition) for part in found[each]))
        op = condition[0].op
        if op and (axes := moved_axes(op)) is not None:
            parts = [
                replace(part, axis=axes[part.axis])
                if isinstance(part, Bound)
                else moved(forms.b, part, op)
                if part.shape
                else part
                for part in parts
            ]
        found[condition] = parts or _single(forms, *condition)
    return found[mask, False]


def _parts(condition: _Condition) -> list[_Condition]:
    """The conditions of which this one is a conjunction or a rearrangement."""
    mask, negated = condition
    op = mask.op
    if op is None or not mask.shape:
        return []
    if not isinstance(op, ops.Map):
        return [] if moved_axes(op) is None else [(op.operands[0], negated)]
    if op.function == "xori" and ops.constant_of(op.operands[1]) == 1:
        return [(op.operands[0], not negated)]
    is_conjunction = op.function in (("ori",) if negated else ("andi", "muli"))
    return [(operand, negated) for operand in op.operands] if is_conjunction else []


def _single(forms: LinearForms, mask: Value, negated: bool) -> list[Bound | Value]:
    b, op = forms.b, mask.op
    if mask.shape and isinstance(op, ops.Map) and op.function in _OPPOSITE and op.operands[0].dtype.bits >= 32:
        function = _OPPOSITE[op.function] if negated else op.function
        if bounds := _compared(forms, function, forms.difference(*map(forms.of, op.operands))):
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
    if not isinstance(stride, int) or abs(stride) > _LONGEST_STEP:
        return []

    def negative(sign: int, slack: int) -> Bound:
        """Where `sign * difference < slack`."""
        room = _minus(b, slack, difference.offset) if sign > 0 else b.index("addi", slack, difference.offset)
        steps = b.index("ceildivsi", room, abs(stride))
        return Bound(axis, steps, True) if sign * stride > 0 else Bound(axis, b.index("subi", 1, steps), False)

    tests = {"slt": [(1, 0)], "sle": [(1, 1)], "sgt": [(-1, 0)], "sge": [(-1, 1)], "eq": [(1, 1), (-1, 1)], "ne": []}
    return [negative(*test) for test in tests[function.removeprefix("cmpi.")]]


def _minus(b: Builder, left: int, right: Index) -> Index:
    """`at < n` gives the bound n, not `0 - (0 - n)`."""
    op = right.op if isinstance(right, Value) else None
    if isinstance(op, ops.Map) and op.function == "subi":
        return b.index("subi", b.index("addi", op.operands[1], left), op.operands[0])
    return b.index("subi", left, right)
