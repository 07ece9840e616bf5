"""Updates memory as an atomic would, in a kernel that one core runs alone. Each update gives the old contents."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import reduce

from ptogen.ir.nodes import Value
from ptogen.ir.types import F32, I1, I32
from ptogen.tensor.block.access import UNIT_AXIS, Access, Axis
from ptogen.tensor.block.builder import Builder
from ptogen.tensor.block.types import dense_strides, integer_type, slot_elements

_MATCHED = 64  # the elements whose addresses are compared with each other at once
_AS_SIGNED = {"minui": "minsi", "maxui": "maxsi"}
_NEUTRAL = {"addi": 0, "addf": -0.0, "ori": 0, "xori": 0, "andi": -1, "maxsi": -(2**31), "minsi": 2**31 - 1}
_NEUTRAL |= {"maxui": 0, "minui": -1}


def are_distinct(b: Builder, access: Access) -> Value:
    """Whether no two live elements share an address: in some order, each stride steps over the axes before it."""
    axes = [axis for axis in access.axes if axis.size > 1]
    if axes and (access.offsets or not all(axis.is_strided for axis in axes)):
        return b.constant(0, I1)
    axes.sort(key=lambda axis: abs(axis.stride) if isinstance(axis.stride, int) else math.inf)

    def steps_over(order: Sequence[Axis]) -> Value:
        holds, span = b.constant(1, I1), b.as_index(0)
        for axis in order:
            step = b.index("maxsi", axis.stride, b.index("subi", 0, axis.stride))
            holds = b.map("andi", holds, b.compare("sgt", step, span))
            span = b.advanced(span, step, b.index("subi", b.clamp(axis.end, 1, axis.size), 1))
        return holds

    # Without the bounds, it may be known now. Of two run-time strides, either may be the smaller.
    known = [axis for axis in axes if isinstance(axis.stride, int)]
    orders = [replace(axis, high=None) for axis in axes], axes, [*known, *axes[len(known) :][::-1]]
    return reduce(lambda either, order: b.map("ori", either, steps_over(order)), orders, b.constant(0, I1))


def update_by_choice(b: Builder, functions: Sequence[str], access: Access, value: Value, choice: Value) -> list[Value]:
    """Two atomics on distinct addresses, the second where `choice` holds and the first elsewhere."""
    old = b.load(access)
    first, second = (_updated(b, function, old, [value]) for function in functions)
    b.store(access, b.map("select", choice, second, first))
    return [b.map("select", choice, 0, old), b.map("select", choice, old, 0)]


def _as_signed(b: Builder, function: str, apply: Callable[..., Value], *values: Value) -> Value:
    """The vector unit compares only signed integers, so the top bit of unsigned ones is flipped there and back."""
    if function not in _AS_SIGNED or values[0].dtype is not I32:
        return apply(function, *values)
    return b.map("addi", apply(_AS_SIGNED[function], *(b.map("addi", each, 2**31) for each in values)), 2**31)


def _updated(b: Builder, function: str, old: Value, operands: Sequence[Value]) -> Value:
    if function == "cas":
        bits = [b.map("bitcast", each, dtype=integer_type(old.dtype.bits)) for each in (old, operands[1])]
        return b.map("select", b.map("cmpi.eq", *bits), operands[0], old)
    return operands[0] if function == "exchange" else _as_signed(b, function, b.map, old, operands[0])


def update_at_once(b: Builder, function: str, access: Access, operands: Sequence[Value]) -> Value:
    old = b.load(access)
    b.store(access, _updated(b, function, old, operands))
    return old


def update_in_steps(b: Builder, function: str, access: Access, operands: Sequence[Value]) -> Value:
    """Row by row if each is one transfer, else some elements at a time. The operands wait in a workspace."""
    *leading, last = access.axes
    by_rows = last.size > 1 and last.stride == 1 and last.is_strided and not access.offsets
    by_rows = by_rows and not (access.mask and access.mask.shape[-1:] not in ((), (1,)))
    is_matched = not by_rows and function in _NEUTRAL and operands[0].dtype in (I32, F32)
    width, size = last.size if by_rows else _MATCHED if is_matched else 1, operands[0].size
    starts = replace(access, axes=(*leading, UNIT_AXIS)) if by_rows else access
    addresses = b.broadcast(b.map("select", b.live(starts), b.addresses(starts), -1), starts.shape)
    *slots, olds = (_slot(b, each) for each in (addresses, *operands, operands[0]))
    for slot, block in zip(slots, (addresses, *operands), strict=True):
        b.store(slot, block)

    def step(first: Value) -> list[Value]:
        axes = (Axis(width, 1, high=b.index("subi", size, first) if size % width else None),)
        values = [b.load(Access(slot.buffer, first, axes)) for slot in slots[1:]]
        if is_matched:
            places = b.load(Access(slots[0].buffer, first, axes), -1)
            old = _matched(b, function, Access(access.buffer, 0, (Axis(width, 0),), places), values[0])
        else:
            start = b.load(Access(slots[0].buffer, b.index("divsi", first, width)))
            row = Access(access.buffer, start, (last if by_rows else UNIT_AXIS,), mask=b.map("cmpi.sge", start, 0))
            old = update_at_once(b, function, row, values)
        b.store(Access(olds.buffer, first, axes), old)
        return []

    b.loop(0, size, width, [], step)
    return b.load(olds)


def _slot(b: Builder, like: Value) -> Access:
    buffer = b.kernel.add_workspace(like.dtype, slot_elements(like))
    return Access(buffer, 0, tuple(map(Axis, like.shape, dense_strides(like.shape))))


def _matched(b: Builder, function: str, access: Access, values: Value) -> Value:
    """Each element sees what the earlier ones with its address bring, and the last of them writes."""
    places = access.offsets
    assert places
    is_live, others, own = b.map("cmpi.sge", places, 0), b.iota(places.size, 0, 2), b.iota(places.size, 1, 2)
    is_same = b.map("cmpi.eq", b.along(places, 0, 2), b.along(places, 1, 2))
    precedes = b.map("andi", is_same, b.map("cmpi.slt", others, own))
    terms = b.map("select", precedes, b.along(values, 0, 2), _NEUTRAL[function])
    earlier = _as_signed(b, function, lambda name, block: b.reduce([block], 0, name)[0], terms)
    old = _updated(b, function, b.load(replace(access, mask=is_live)), [earlier])
    [last] = b.reduce([b.map("select", is_same, others, 0)], 0, "maxsi")
    writes = b.map("andi", is_live, b.map("cmpi.eq", last, b.iota(places.size)))
    b.store(replace(access, mask=writes), _updated(b, function, old, [values]))
    return b.map("select", is_live, old, 0)
