"""Moves what an access says in blocks of offsets and masks onto its axes, as far as that is exact."""

from dataclasses import replace
from functools import reduce

from ptogen.ir.nodes import Block, Value
from ptogen.ir.types import I32, I64
from ptogen.tensor.addressing.layout import long_axes
from ptogen.tensor.addressing.linear import Linear, LinearForms
from ptogen.tensor.addressing.masks import Bound, conjuncts
from ptogen.tensor.block import ops
from ptogen.tensor.block.access import Access, Axis
from ptogen.tensor.block.builder import Builder
from ptogen.tensor.block.ops import repeated_scalar
from ptogen.tensor.block.types import Index


def structure_accesses(b: Builder, region: Block) -> None:
    pending, region.ops = region.ops[:-1], region.ops[-1:]
    with b.inside(region):
        for op in pending:
            b.location = op.location
            if isinstance(op, ops.MemoryOp):
                forms = LinearForms(b)
                op.access = _with_strides(forms, _with_bounds(forms, op.access))
            for inner in op.blocks:
                structure_accesses(b, inner)
            b.append(op)


def _with_bounds(forms: LinearForms, access: Access) -> Access:
    if access.mask is None:
        return access
    b, axes, conditions = forms.b, list(access.axes), []
    for part in conjuncts(forms, access.mask):
        if isinstance(part, Bound):
            axes[part.axis] = _bounded(b, axes[part.axis], part)
        elif ops.constant_of(part) != 1:
            conditions.append(part)
    mask = reduce(lambda left, right: b.map("andi", left, right), conditions) if conditions else None
    return replace(access, axes=tuple(axes), mask=mask)


def _bounded(b: Builder, axis: Axis, bound: Bound) -> Axis:
    if not bound.is_upper:
        is_idle = _is_non_negative(b.index("subi", 0, bound.limit))
        return axis if is_idle else replace(axis, low=b.index("maxsi", axis.low, bound.limit))
    high = bound.limit if axis.high is None else b.index("minsi", axis.high, bound.limit)
    return replace(axis, high=None if isinstance(high, int) and high >= axis.size else high)


def _with_strides(forms: LinearForms, access: Access) -> Access:
    if access.offsets is None or not all(axis.is_strided for axis in access.axes):
        return access
    b = forms.b
    given = {number: axis.stride for number, axis in enumerate(access.axes)}
    form = forms.sum(Linear(access.offset, given), forms.of(access.offsets))
    axes, rest = [], dict(form.irregular)
    for number, axis in enumerate(access.axes):
        axis = replace(axis, stride=form.strides.get(number, 0))
        terms = {block: rest.pop(block) for block in form.irregular if long_axes(block) == [number]}
        axes.append(_indexed(forms, axis, terms) if terms else axis)
    return replace(access, offset=form.offset, axes=tuple(axes), offsets=_total(b, rest) if rest else None)


def _indexed(forms: LinearForms, axis: Axis, terms: dict[Value, Index]) -> Axis:
    """The axis with irregular terms that vary along it alone."""
    b = forms.b
    terms = {b.reshape(block, (axis.size,)): factor for block, factor in terms.items()}
    if axis.stride != 0:
        terms[b.iota(axis.size)] = axis.stride
    if len(terms) > 1:
        return replace(axis, stride=1, indices=_total(b, terms))
    [(indices, stride)] = terms.items()
    op = indices.op.operands[0].op if isinstance(indices.op, ops.Reshape) else indices.op
    if isinstance(op, ops.Map) and op.function == "remsi" and long_axes(op.result) == long_axes(op.operands[0]):
        counted, modulus = forms.of(op.operands[0]), repeated_scalar(op.operands[1])
        counts_up = not counted.irregular and list(counted.strides.values()) == [1]
        if modulus and counts_up and len(long_axes(op.result)) == 1 and not _subtracts(counted.offset):
            if not _is_non_negative(counted.offset):
                b.check(b.compare("sge", counted.offset, 0), "an address is the remainder of a negative number")
            return replace(axis, stride=stride, first=counted.offset, modulus=b.as_index(modulus))
    return replace(axis, stride=stride, indices=indices)


def _total(b: Builder, terms: dict[Value, Index]) -> Value:
    dtype = I64 if any(block.dtype is I64 for block in terms) else I32
    products = [b.map("muli", b.convert(block, dtype), b.as_value(factor, dtype)) for block, factor in terms.items()]
    return reduce(lambda left, right: b.map("addi", left, right), products)


def _is_non_negative(index: Index, depth: int = 8) -> bool:
    if isinstance(index, int):
        return index >= 0
    op = index.op
    if isinstance(op, ops.Constant):
        return op.number >= 0
    if isinstance(op, ops.Map) and depth:
        if op.function in ("remsi", "extsi"):
            return _is_non_negative(op.operands[0], depth - 1)
        if op.function in ("addi", "muli", "divsi", "minsi", "maxsi"):
            return all(_is_non_negative(operand, depth - 1) for operand in op.operands)
    return isinstance(op, ops.ProgramId | ops.NumPrograms)


def _subtracts(index: Index, depth: int = 4) -> bool:
    """Whether a sum has a negative term, so that its author may well mean it to go below zero."""
    if isinstance(index, int):
        return index < 0
    op = index.op
    if isinstance(op, ops.Constant):
        return op.number < 0
    if not isinstance(op, ops.Map) or not depth:
        return False
    spreads = op.function in ("addi", "muli", "extsi")
    return op.function == "subi" or (spreads and any(_subtracts(operand, depth - 1) for operand in op.operands))
