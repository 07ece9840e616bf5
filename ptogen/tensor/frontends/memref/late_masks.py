"""Puts masks back on accesses. Where triton-ascend cannot make a box of one, it loads everything and then selects,
and for a store it loads, selects and writes everything back. Both would touch elements outside the array."""

from collections import Counter
from dataclasses import replace

from ptogen.ir.dataflow import has_effect, nested, users_in
from ptogen.ir.nodes import Block, Operation, Value
from ptogen.tensor.block import ops
from ptogen.tensor.block.builder import Builder
from ptogen.tensor.block.ops import repeated_scalar


def restore_masks(b: Builder) -> None:
    regions = [b.kernel.body, *(region for op in b.kernel.body.walk() for region in op.blocks)]
    uses = Counter({value: len(each) for value, each in users_in(b.kernel.body).items()})
    for region in regions:
        movable: set[Operation] = set()  # loads that nothing with an effect has followed yet
        for op in list(region.ops):
            if isinstance(op, ops.Load) and op.access.mask is None and uses[op.result] == 1:
                movable.add(op)
            elif isinstance(op, ops.Store):
                _mask_store(region, op, movable, uses)
            elif (parts := _selected(op.results[0]) if op.results else None) and parts[1].op in movable:
                movable = movable - {parts[1].op}
                _mask_load(region, op, *parts)
            if any(map(has_effect, nested(op))):
                movable.clear()


def _selected(value: Value) -> list[Value] | None:
    return value.op.operands if isinstance(value.op, ops.Map) and value.op.function == "select" else None


def _mask_load(region: Block, select: Operation, mask: Value, loaded: Value, other: Value) -> None:
    load, fill = loaded.op, repeated_scalar(other)
    assert isinstance(load, ops.Load)
    if loaded.shape != select.result.shape:
        return
    region.ops.remove(load)
    region.ops.insert(region.ops.index(select), load)
    load.access = replace(load.access, mask=mask)
    if fill and all(axis.is_whole for axis in load.access.axes):
        load.connected([fill, *load.operands[1:]], select.results)
        region.ops.remove(select)


def _mask_store(region: Block, store: ops.Store, movable: set[Operation], uses: Counter[Value]) -> None:
    [stored] = store.data
    parts = _selected(stored)
    if not parts or uses[stored] > 1 or stored.op not in region.ops or parts[1].shape != stored.shape:
        return
    mask, new, old = parts
    if isinstance(old.op, ops.Load) and old.op in movable and old.op.access == store.access:
        region.ops = [op for op in region.ops if op not in (old.op, stored.op)]
        store.operands[0], store.access = new, replace(store.access, mask=mask)
