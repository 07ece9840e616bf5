"""Which accesses of different programs a kernel's atomics may put in order, as a lock or a counter of arrivals does."""

from typing import NamedTuple

from ptogen.ir.dataflow import users_in
from ptogen.ir.nodes import Operation
from ptogen.tensor.block import ops
from ptogen.tensor.block.kernel import Kernel


class AtomicOrder(NamedTuple):
    """Accesses, by their offsets in the input."""

    atomic: set[int]
    before_release: set[int]
    after_acquire: set[int]

    def may_order(self, one: int, other: int) -> bool:
        return {one, other} <= self.atomic or any(
            first in self.before_release and second in self.after_acquire
            for first, second in [(one, other), (other, one)]
        )


def atomic_order(kernel: Kernel) -> AtomicOrder:
    """A program acquires by using an atomic's result or by polling, and releases by writing where another acquires."""
    accesses, atomics, users = kernel.body.find(ops.MemoryOp), kernel.body.find(ops.Atomic), users_in(kernel.body)
    if kernel.serial:  # it takes HIVM's lock, whose extent is not kept
        return AtomicOrder({op.location.offset for op in accesses}, set(), set())
    shared = {op.buffer.memory for op in atomics}
    polls = [op for loop in kernel.body.find(ops.While) for op in loop.walk() if isinstance(op, ops.Load)]
    acquires = [op for op in (*atomics, *polls) if op.buffer.memory in shared and users[op.result]]
    place = {op: number for number, op in enumerate(kernel.body.walk())}

    def step(op: Operation) -> int:
        """In a loop, each op comes before and after each other."""
        return min(place[each] for each in (op, *op.ancestors()) if each is op or isinstance(each, ops.For | ops.While))

    first, watched = min(map(step, acquires), default=len(place)), {op.buffer.memory for op in acquires}
    writes = [op for op in accesses if op.has_effect and op.buffer.memory in watched]
    last = max((step(op) for op in writes if isinstance(op, ops.Atomic) or step(op) >= first), default=-1)
    return AtomicOrder(
        {op.location.offset for op in atomics},
        {op.location.offset for op in accesses if step(op) <= last},
        {op.location.offset for op in accesses if step(op) >= first},
    )
