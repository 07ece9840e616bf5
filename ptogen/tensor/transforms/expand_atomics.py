"""Turns atomics into what the device has: a store that adds, and on A5 the atomics of threads.

A kernel that needs more is right all the same: its programs run one after another on one core, with plain loads and
stores.
"""

from collections.abc import Sequence
from dataclasses import replace

from ptogen.ir.dataflow import users_in
from ptogen.ir.nodes import Value
from ptogen.ir.types import BF16, F16, F32, I32, I64
from ptogen.tensor.block import ops
from ptogen.tensor.block.access import UNIT_AXIS
from ptogen.tensor.block.builder import Builder
from ptogen.tensor.block.declaration import Op
from ptogen.tensor.block.kernel import Kernel
from ptogen.tensor.block.ops import constant_of
from ptogen.tensor.block.rewriter import Rewriter
from ptogen.tensor.transforms.serial_updates import are_distinct, update_at_once, update_by_choice, update_in_steps

_ADDED_BY_STORE = (F32, F16, BF16, I32)


def expand_atomics(kernel: Kernel) -> None:
    if kernel.body.find(ops.Atomic):
        _Expander(kernel).apply()


def _suits_threads(op: ops.Atomic) -> bool:
    return op.result.dtype in (I32, I64) or (op.result.dtype is F32 and op.function in ("addf", "exchange", "cas"))


class _Expander(Rewriter):
    def __init__(self, kernel: Kernel) -> None:
        super().__init__(Builder(kernel))
        self.uses = users_in(kernel.body)
        self.has_threads = bool(kernel.threads) and not kernel.body.find(ops.Dot)
        if others := [op for op in kernel.body.find(ops.Atomic) if not self.is_sum(op)]:
            # Threads are slower than one transfer, so they pay where they let the programs run side by side.
            pays = kernel.threads == "all" or bool(kernel.body.find(ops.ProgramId))
            kernel.serial |= (
                not (self.has_threads and pays and all(map(_suits_threads, others))) or self.orders_programs()
            )
        self.done: dict[Op, Value] = {}

    def is_sum(self, op: ops.Atomic) -> bool:
        return op.function in ("addi", "addf") and op.result.dtype in _ADDED_BY_STORE and not self.uses[op.result]

    def orders_programs(self) -> bool:
        """Whether an atomic may be a lock or a signal, on which plain accesses of several programs rely."""
        kernel = self.b.kernel
        atomics, accesses = kernel.body.find(ops.Atomic), kernel.body.find(ops.MemoryOp)
        plain = [op for op in accesses if not isinstance(op, ops.Atomic)]
        if {op.buffer.memory for op in atomics} & {op.buffer.memory for op in plain}:
            return True
        read, written = [op for op in atomics if self.uses[op.result]], kernel.written()
        waits = any(op.result.size == 1 and isinstance(outer, ops.While) for op in read for outer in op.ancestors())
        return waits or (bool(read) and any(isinstance(op, ops.Load) and op.buffer.memory in written for op in plain))

    def rewrite(self, op: Op) -> Sequence[Value]:
        if not isinstance(op, ops.Atomic):
            return self.copy(op)
        b, access, operands = self.b, op.access.substituted(self.new), [self.new(operand) for operand in op.data]
        if op in self.done:
            return [self.done[op]]
        if self.is_sum(op):
            b.store(access, operands[0], adds=True)
            return operands[:1]
        on_threads = self.has_threads and _suits_threads(op)

        def in_any_case(atomic: ops.Atomic) -> Value:
            access = atomic.access.substituted(self.new)
            if not on_threads:
                return update_in_steps(b, atomic.function, access, operands)
            access = replace(access, axes=access.axes or (UNIT_AXIS,))
            return b.reshape(b.atomic(atomic.function, access, *operands), atomic.result.shape)

        if not b.kernel.serial:
            return [in_any_case(op)]
        distinct = are_distinct(b, access)
        if not (halves := _other_half(op)):
            return b.branch(
                distinct, lambda: [update_at_once(b, op.function, access, operands)], lambda: [in_any_case(op)]
            )
        other, common, condition = halves
        whole, choice = replace(access, mask=common and self.new(common)), self.new(condition)
        own, self.done[other] = b.branch(
            distinct,
            lambda: update_by_choice(b, (op.function, other.function), whole, operands[0], choice),
            lambda: [in_any_case(op), in_any_case(other)],
        )
        return [own]


def _other_half(op: ops.Atomic) -> tuple[ops.Atomic, Value | None, Value] | None:
    """Triton writes the maximum of floats as two atomics on their bits, one for each sign.

    Gives the second, the mask that they share, and where the second applies.
    """
    assert op.parent
    other, first = op.parent.ops[op.parent.ops.index(op) + 1], op.access
    if not (isinstance(other, ops.Atomic) and other.data == op.data and len(op.data) == 1):
        return None
    if not (first.mask and other.access.mask) or replace(other.access, mask=first.mask) != first:
        return None
    common, masks = None, [first.mask, other.access.mask]
    parts = [each.op.operands for each in masks if isinstance(each.op, ops.Map) and each.op.function == "andi"]
    if len(parts) == 2 and parts[0][0] is parts[1][0]:
        common, masks = parts[0][0], [parts[0][1], parts[1][1]]
    match masks[0].op:
        case ops.Map(function="xori", operands=[negated, one]) if negated is masks[1] and constant_of(one) == 1:
            return other, common, negated
    return None
