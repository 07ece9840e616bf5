"""Spills blocks to global memory where an op would otherwise need a whole dimension on chip at once."""

from collections.abc import Sequence
from dataclasses import replace

from ptogen.ir.dataflow import Flow, flows, remove_flows
from ptogen.ir.nodes import Block, Operation, Value
from ptogen.ir.types import I32
from ptogen.tensor.block import ops
from ptogen.tensor.block.access import Access, Axis
from ptogen.tensor.block.builder import Builder
from ptogen.tensor.block.declaration import Op
from ptogen.tensor.block.kernel import Kernel
from ptogen.tensor.block.machine_ops import Order
from ptogen.tensor.block.ops import new_block
from ptogen.tensor.block.rewriter import Rewriter
from ptogen.tensor.block.types import Shape, dense_strides, slot_elements


def new_slot(b: Builder, like: Value) -> Access:
    """Room for one block, of this core's own."""
    size = slot_elements(like)
    return Access(b.kernel.add_workspace(like.dtype, size), b.index("muli", b.program_id(0), size), _dense(like.shape))


def _dense(shape: Shape) -> tuple[Axis, ...]:
    return tuple(map(Axis, shape, dense_strides(shape)))


def spill_around(kernel: Kernel, chosen: set[Operation]) -> None:
    """Afterwards, no axis of a chosen op's operands is tied to one of its results."""
    _Spiller(kernel, chosen).apply()


class _Spiller(Rewriter):
    def __init__(self, kernel: Kernel, chosen: set[Operation]) -> None:
        super().__init__(Builder(kernel))
        self.chosen = chosen

    def stored(self, value: Value) -> Access:
        slot = new_slot(self.b, value)
        self.b.store(slot, self.new(value))
        return slot

    def reloaded(self, new: Value) -> Value:
        if not new.shape:
            return new
        self.b.store(slot := new_slot(self.b, new), new)
        return self.b.load(slot)

    def rewrite(self, op: Op) -> Sequence[Value]:
        b = self.b
        if op not in self.chosen:
            return self.copy(op)
        if isinstance(op, ops.Concat):
            return [self.concatenated(op)]
        if isinstance(op, ops.Reduce):
            return [self.reloaded(result) for result in self.copy(op)]
        if isinstance(op, ops.MemoryOp):
            twin = op.copied(self.new, self.fresh)
            fresh = (replace(axis, indices=axis.indices and self.reloaded(axis.indices)) for axis in twin.access.axes)
            twin.access = replace(twin.access, axes=tuple(fresh))
            return b.append(twin).results
        if isinstance(op, ops.Dot):
            left, right, *addend = (b.load(self.stored(operand)) for operand in op.operands)
            return [b.dot(left, right, addend[0] if addend else None, op.result.dtype)]
        if isinstance(op, Order):
            return [self.reloaded(b.append(op.copied(lambda operand: b.load(self.stored(operand)))).result)]
        slot, shape = self.stored(op.operands[0]), op.result.shape
        axes = list(slot.axes)
        match op:
            case ops.Reshape():
                axes = list(_dense(shape))
            case ops.Transpose():
                axes = [axes[axis] for axis in op.order]
            case ops.Slice():
                stride = axes[op.axis].stride
                slot = replace(slot, offset=b.advanced(slot.offset, stride, op.start))
                axes[op.axis] = Axis(shape[op.axis], b.index("muli", stride, op.step))
            case ops.Take():
                stride = b.as_value(axes[op.axis].stride, I32)
                slot = replace(slot, offsets=b.map("muli", self.new(op.operands[1]), stride))
                axes[op.axis] = Axis(shape[op.axis], 0)
        return [b.load(replace(slot, axes=tuple(axes)))]

    def concatenated(self, op: ops.Concat) -> Value:
        b = self.b
        whole = new_slot(b, op.result)
        offset = whole.offset
        for part in op.operands:
            axes = tuple(Axis(size, axis.stride) for size, axis in zip(part.shape, whole.axes, strict=True))
            b.store(Access(whole.buffer, offset, axes), self.new(part))
            offset = b.advanced(offset, axes[op.axis].stride, part.shape[op.axis])
        return b.load(whole)


def spill_variables(kernel: Kernel, region: Block, chosen: set[Value]) -> None:
    """Makes each variable of a loop or branch that defines a chosen value live in global memory."""
    b = Builder(kernel)
    old_ops, region.ops = region.ops[:-1], region.ops[-1:]
    for op in old_ops:
        for inner in op.blocks:
            spill_variables(kernel, inner, chosen)
        moved = [flow for flow in flows(op) if flow.targets[0].value in chosen]
        after = new_block()
        b.location = op.location
        for flow in moved:
            _move_flow(b, flow, region, after)
        remove_flows(moved)
        with b.inside(region):
            for each in op, *after.ops[:-1]:
                b.append(each)


def _move_flow(b: Builder, flow: Flow, before: Block, after: Block) -> None:
    with b.inside(before):
        slot = new_slot(b, flow.targets[0].value)
    for port in flow.sources:
        with b.inside(port.block or before):
            b.store(slot, port.value)
    for port in flow.targets:
        with b.inside(new_block()) as loading:
            b.append(ops.Load.at(slot, [b.constant(0, slot.buffer.dtype)], [port.value]))
        block = port.block or after
        block.set_ops([*loading.ops[:-1], *block.ops])
