"""The SIMT partition: irregular work on blocks becomes scalar code for A5's threads. docs/threads.md tells how."""

from collections.abc import Iterable, Sequence

from ptogen.ir.dataflow import has_effect, nested, reads, remove_dead, users_in
from ptogen.ir.nodes import Operation, Value
from ptogen.ir.types import I64
from ptogen.tensor.block import ops
from ptogen.tensor.block.builder import Builder
from ptogen.tensor.block.kernel import Kernel
from ptogen.tensor.block.machine_ops import Pick, Threads
from ptogen.tensor.block.rewriter import Rewriter
from ptogen.tensor.block.types import Shape
from ptogen.tensor.transforms.threads.estimate import pays
from ptogen.tensor.transforms.threads.scalarise import as_threads
from ptogen.tensor.transforms.threads.work import ELEMENTWISE, domain_of, is_irregular, is_slow

_MOST_RECOMPUTED = 32


def partition_threads(kernel: Kernel) -> None:
    if kernel.threads and any(map(is_irregular, kernel.body.walk())):
        _Partitioner(kernel).apply()
        remove_dead(kernel.body)
        while _drop_unused_results(kernel):
            remove_dead(kernel.body)


def _drop_unused_results(kernel: Kernel) -> bool:
    users = users_in(kernel.body)
    unused = [(op, result) for op in kernel.body.find(Threads) for result in op.results if not users[result]]
    for op, result in unused:
        at = op.results.index(result)
        del op.results[at], op.body.yields[at], op.body.ops[-1].roles[at]
    return bool(unused)


class _Partitioner(Rewriter):
    """Holds back irregular ops of one shape, with those that follow from them, until something else needs them."""

    def __init__(self, kernel: Kernel) -> None:
        super().__init__(Builder(kernel))
        self.is_forced = kernel.threads == "all"
        self.users = users_in(kernel.body)
        self.order = {op: number for number, op in enumerate(kernel.body.walk())}

    def run(self, old_ops: Iterable[Operation]) -> None:
        held: list[Operation] = []
        made: set[Value] = set()
        shape: Shape = ()
        for op in old_ops:
            domain = domain_of(op, self.users)
            is_seed = domain is not None and self.is_seed(op)
            follows = not made.isdisjoint(reads(op))
            waits = bool(held) and any(_must_wait(inner, held, made) for inner in nested(op))
            joins = held and domain == shape and not waits and (is_seed or (follows and isinstance(op, ELEMENTWISE)))
            if not joins and (is_seed or follows or waits):
                self.release(held, shape)
                held, made, shape = [], set(), domain or ()
            if joins or is_seed:
                held.append(op)
                made.update(op.results)
            else:
                super().run([op])
        self.release(held, shape)

    def is_seed(self, op: Operation) -> bool:
        if isinstance(op, ops.Store) and not op.adds and not self.is_forced:
            return False  # MSCATTER is as quick, and lets equal elements share an address
        return not isinstance(op, ops.If) and any(map(is_irregular, nested(op)))

    def release(self, held: Sequence[Operation], shape: Shape) -> None:
        """What follows the last irregular op is dense again."""
        members: list[Operation] = []
        needed: set[Value] = set()
        for op in reversed(held):
            if self.is_seed(op) or not needed.isdisjoint(op.results) or op.operands[0].dtype is I64:
                members.insert(0, op)
                needed.update(reads(op))
        recomputed = self.recomputed(members)
        is_required = any(isinstance(op, ops.Atomic) for op in members)
        if members and (self.is_forced or is_required or pays([*recomputed, *members], shape, self.users)):
            self.values.update(as_threads(self, members, recomputed, shape))
            held = [op for op in held if op not in members]
        super().run(held)

    def recomputed(self, members: Sequence[Operation]) -> set[Operation]:
        """The earlier ops that the threads do for themselves: what only moves elements, and their own addresses."""
        inside = {inner for op in members for inner in nested(op)}
        pending = {value.op for op in members for value in reads(op) if value.op and value.shape} - inside
        found: set[Operation] = set()
        while pending and len(found) < _MOST_RECOMPUTED:
            pending.remove(op := max(pending, key=self.order.__getitem__))
            is_free = isinstance(op, ops.Iota | ops.Broadcast | ops.Reshape)
            is_integer = isinstance(op, ops.Map) and not any(each.dtype.is_float for each in (op.result, *op.operands))
            is_own = is_integer and op.parent is members[0].parent and inside.issuperset(self.users[op.result])
            if (
                is_free
                or (is_integer and op.result.dtype is I64 is not op.operands[-1].dtype)
                or (is_own and not is_slow(op))
            ):
                found.add(op)
                inside.add(op)
                pending.update(value.op for value in op.operands if value.op and value.shape)
        return found


def _must_wait(op: Operation, held: Sequence[Operation], made: set[Value]) -> bool:
    """Whether the op needs what every thread of the held ops does."""
    if isinstance(op, ops.MemoryOp):
        return any(ops.clash(op, inner) for each in held for inner in nested(each))
    return op.operands[0] in made if isinstance(op, Pick) else has_effect(op) and not isinstance(op, ops.Assert)
