"""Moves what an access says in blocks of offsets and masks onto its axes, as far as that is exact."""

from dataclasses import replace
from functools import reduce

from ptogen.ir.nodes import Block, Value
from ptogen.ir.types import F32, I32, I64
from ptogen.tensor.addressing.layout import long_axes
from ptogen.tensor.addressing.linear import Linear, LinearForms
from ptogen.tensor.addressing.masks import Bound, conjuncts
from ptogen.tensor.block import ops
from ptogen.tensor.block.access import Access, Axis
from ptogen.tensor.block.builder import Builder
from ptogen.tensor.block.ops import repeated_scalar
from ptogen.tensor.block.types import Index


def structure_accesses(outer: LinearForms, region: Block) -> None:
    b, forms = outer.b, LinearForms(outer.b, outer)
    pending, region.ops = region.ops[:-1], region.ops[-1:]
    with b.inside(region):
        for op in pending:
            b.location = op.location
            if isinstance(op, ops.MemoryOp):
                op.access = _with_strides(forms, _with_bounds(forms, op.access))
            for inner in op.blocks:
                structure_accesses(forms, inner)
            b.append(op)


def _with_bounds(forms: LinearForms, access: Access) -> Access:
    if access.mask is None:
        return access
    b, axes, conditions = forms.b, list(access.axes), []
    for part in conjuncts(forms, access.mask):
        if isinstance(part, Bound):
            axes[part.axis] = _bounded(forms, axes[part.axis], part)
        elif ops.constant_of(part) != 1:
            conditions.append(part)
    mask = reduce(lambda left, right: b.map("andi", left, right), conditions) if conditions else None
    return replace(access, axes=tuple(axes), mask=mask)


def _bounded(forms: LinearForms, axis: Axis, bound: Bound) -> Axis:
    b = forms.b
    if not bound.is_upper:
        is_redundant = forms.integers.of(bound.limit).high <= 0
        return axis if is_redundant else replace(axis, low=b.index("maxsi", axis.low, bound.limit))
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
        axes.append(_indexed(forms, access, axis, terms) if terms else axis)
    structured = replace(
        access, offset=form.offset, axes=tuple(axes), offsets=_total(b, access, rest) if rest else None
    )
    is_gathered = rest or len(axes) > 2 or sum(bool(axis.indices) for axis in axes[-1:])
    if is_gathered and forms.has_wide_data(access.offsets):
        _check_reach(b, structured, form)
    return structured


def _check_reach(b: Builder, access: Access, form: Linear) -> None:
    """A gather keeps 32 bits of an address, which would make a stray index look like a sound one."""
    estimate = b.convert(b.as_value(form.offset), F32)
    for block, factor in form.irregular.items():
        estimate = b.map("addf", estimate, b.map("mulf", b.convert(block, F32), b.convert(b.as_value(factor), F32)))
    distances = b.map("select", b.live(access), b.map("absf", estimate), 0)
    while distances.shape:
        [distances] = b.reduce([distances], len(distances.shape) - 1, "maximumf")
    b.check(b.map("cmpf.ole", distances, 2.0**31), "a gather or scatter reaches past 2^31 elements")


def _indexed(forms: LinearForms, access: Access, axis: Axis, terms: dict[Value, Index]) -> Axis:
    """The axis with irregular terms that vary along it alone."""
    b = forms.b
    terms = {b.reshape(block, (axis.size,)): factor for block, factor in terms.items()}
    if axis.stride != 0:
        terms[b.iota(axis.size)] = axis.stride
    if len(terms) > 1:
        return replace(axis, stride=1, indices=_total(b, access, terms))
    [(indices, stride)] = terms.items()
    op = indices.op.operands[0].op if isinstance(indices.op, ops.Reshape) else indices.op
    if isinstance(op, ops.Map) and op.function == "remsi" and long_axes(op.result) == long_axes(op.operands[0]):
        counted, modulus = forms.of(op.operands[0]), repeated_scalar(op.operands[1])
        counts_up = not counted.irregular and list(counted.strides.values()) == [1]
        if (
            modulus
            and counts_up
            and len(long_axes(op.result)) == 1
            and _starts_from_zero_up(forms, access, counted.offset)
        ):
            for number in counted.offset, b.as_index(modulus):
                if forms.integers.of(number).low < 0:
                    b.check(b.compare("sge", number, 0), "an address is a remainder of or by a negative number")
            return replace(axis, stride=stride, first=counted.offset, modulus=b.as_index(modulus))
    return replace(axis, stride=stride, indices=indices)


def _total(b: Builder, access: Access, terms: dict[Value, Index]) -> Value:
    dtype = I64 if any(block.dtype is I64 for block in terms) else I32
    if dtype is I32:
        b.kernel.mark(access.buffer.parameter, "i32_offsets")
    products = [b.map("muli", b.convert(block, dtype), b.as_value(factor, dtype)) for block, factor in terms.items()]
    return reduce(lambda left, right: b.map("addi", left, right), products)


def _starts_from_zero_up(forms: LinearForms, access: Access, first: Index) -> bool:
    """Whether it is known, or at least nothing shows that the author means it to go below zero."""
    start = forms.integers.of(first)
    subtracts = any(factor < 0 for _, factor in start.monomials())
    return start.low >= 0 or not (subtracts or access.mask or any(axis.low != 0 for axis in access.axes))
