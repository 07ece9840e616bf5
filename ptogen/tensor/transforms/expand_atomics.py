"""Turns atomics into what the device has: a store that adds. It has no other, and none that returns the old value.

A kernel that needs more is right all the same: its programs run one after another on one core, with plain loads and
stores.
"""

from collections.abc import Sequence

from ptogen.ir.dataflow import users_in
from ptogen.ir.nodes import Value
from ptogen.ir.types import BF16, F16, F32, I32
from ptogen.tensor.block import ops
from ptogen.tensor.block.access import Access
from ptogen.tensor.block.builder import Builder
from ptogen.tensor.block.declaration import Op
from ptogen.tensor.block.kernel import Kernel
from ptogen.tensor.block.rewriter import Rewriter
from ptogen.tensor.block.types import integer_type

_ADDED_BY_STORE = (F32, F16, BF16, I32)


def expand_atomics(kernel: Kernel) -> None:
    if kernel.body.find(ops.Atomic):
        _Expander(kernel).apply()


class _Expander(Rewriter):
    def __init__(self, kernel: Kernel) -> None:
        super().__init__(Builder(kernel))
        self.uses = users_in(kernel.body)

    def rewrite(self, op: Op) -> Sequence[Value]:
        if not isinstance(op, ops.Atomic):
            return self.copy(op)
        access, operands = op.access.substituted(self.new), [self.new(operand) for operand in op.data]
        if op.function in ("addi", "addf") and op.result.dtype in _ADDED_BY_STORE and not self.uses[op.result]:
            self.b.store(access, operands[0], adds=True)
            return operands[:1]
        self.b.kernel.serial = True
        update = self.update_at_once if _has_distinct_addresses(access) else self.update_one_by_one
        return [update(op.function, access, operands)]

    def update_at_once(self, function: str, access: Access, operands: list[Value]) -> Value:
        b = self.b
        old = b.load(access)
        if function == "cas":
            bits = [b.map("bitcast", each, dtype=integer_type(old.dtype.bits)) for each in (old, operands[1])]
            b.store(access, b.map("select", b.map("cmpi.eq", *bits), operands[0], old))
        else:
            b.store(access, operands[0] if function == "exchange" else b.map(function, old, operands[0]))
        return old

    def update_one_by_one(self, function: str, access: Access, operands: list[Value]) -> Value:
        b, first = self.b, operands[0]
        blocks = (b.addresses(access), b.live(access), *operands)
        flat = [b.reshape(b.broadcast(block, first.shape), (first.size,)) for block in blocks]

        def update(position: Value, olds: Value) -> list[Value]:
            address, live, *elements = (b.extract(block, [position]) for block in flat)
            old = self.update_at_once(function, Access(access.buffer, address, mask=live), elements)
            is_here = b.map("cmpi.eq", b.iota(first.size), b.convert(position, I32))
            return [b.map("select", is_here, old, olds)]

        [olds] = b.loop(0, first.size, 1, [b.constant(0, first.dtype, (first.size,))], update)
        return b.reshape(olds, first.shape)


def _has_distinct_addresses(access: Access) -> bool:
    axes = [axis for axis in access.axes if axis.size > 1]
    if axes and access.offsets:
        return False
    return len(axes) <= 1 and all(axis.is_strided and isinstance(axis.stride, int) and axis.stride for axis in axes)
