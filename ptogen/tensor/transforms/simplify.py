"""Canonicalises (delays broadcasts, narrows i64), then runs CSE, LICM of small values, and dead code elimination."""

from collections import defaultdict
from collections.abc import Sequence

from ptogen.ir.cse import eliminate_and_hoist
from ptogen.ir.dataflow import post_order, remove_dead
from ptogen.ir.nodes import Block, Operation, Value
from ptogen.ir.types import I1, I64, ScalarType
from ptogen.tensor.block import functions, machine_ops, ops
from ptogen.tensor.block.builder import Builder
from ptogen.tensor.block.declaration import Op
from ptogen.tensor.block.kernel import Kernel
from ptogen.tensor.block.ops import constant_of, unstretched
from ptogen.tensor.block.rewriter import Rewriter
from ptogen.tensor.block.types import squeezed

# In elements, of one block and of all. A hoisted block holds its memory through the whole loop.
_LARGEST_HOISTED, _MOST_HOISTED = 1024, 16384
_MAY_TRAP = frozenset({"divsi", "divui", "remsi", "remui", "floordivsi", "ceildivsi"})
_KEEP_LOW_BITS = frozenset({"addi", "subi", "muli", "andi", "ori", "xori"})


def simplify(kernel: Kernel) -> None:
    _Simplifier(kernel).apply()
    cse_licm_dce(kernel)


def cse_licm_dce(kernel: Kernel) -> None:
    """Leaves each op in the form that it has."""
    hoisted = 0  # elements so far

    def may_merge(op: Operation) -> bool:
        # An accumulator is changed in place, so the cube's blocks are never shared.
        return op.definition.pure and not (isinstance(op, ops.Load | machine_ops.UnsharedIota) or op.result.on_cube)

    def may_hoist(op: Operation) -> bool:
        nonlocal hoisted
        size = op.result.size if op.result.shape else 0
        may_trap = isinstance(op, ops.Map) and op.function in _MAY_TRAP and not constant_of(op.operands[1])
        is_costly = isinstance(op, ops.Dot | ops.Take | machine_ops.Pick)
        if may_trap or is_costly or size > min(_LARGEST_HOISTED, _MOST_HOISTED - hoisted):
            return False
        hoisted += size
        return True

    eliminate_and_hoist(kernel.body, may_merge, may_hoist)
    remove_dead(kernel.body)


class _Simplifier(Rewriter):
    def __init__(self, kernel: Kernel) -> None:
        super().__init__(Builder(kernel))
        self.truncations: dict[tuple[ScalarType, Block], dict[Value, Value]] = defaultdict(dict)
        self.fixed: dict[Value, Value] = {}

    def rewrite(self, op: Op) -> Sequence[Value]:
        b = self.b
        if isinstance(op, ops.If) and (known := constant_of(self.new(op.operands[0]))) is not None:
            return self.inline(op.blocks[0 if known else 1], [])
        if isinstance(op, ops.For):
            return self.loop(op)
        if not op.operands or not op.results or op.result.on_cube:
            return self.copy(op)
        source, result = self.new(op.operands[0]), op.result
        match op:
            case ops.Map(nsw=False):
                operands = [unstretched(self.new(operand)) for operand in op.operands]
                if op.function in functions.WITHOUT_SCALAR_FORM and not operands[0].shape:
                    operands[0] = b.broadcast(operands[0], (1,) * len(result.shape))
                if op.function == "trunci":
                    return [b.broadcast(self.truncated(operands[0], result.dtype), result.shape)]
                return [b.broadcast(b.map(op.function, *operands, dtype=result.dtype), result.shape)]
            case ops.Broadcast():
                return [b.broadcast(source, result.shape)]
            case ops.Reshape() | ops.Transpose() | ops.Slice() if not unstretched(source).shape:
                return [b.broadcast(unstretched(source), result.shape)]
            case ops.Reshape():
                return [b.reshape(source, result.shape)]
            case ops.Transpose() if isinstance(source.op, ops.Transpose):
                return [b.transpose(source.op.operands[0], [source.op.order[axis] for axis in op.order])]
            case ops.Transpose():
                return [b.transpose(source, op.order)]
        return self.copy(op)

    def loop(self, op: ops.For) -> list[Value]:
        """A variable that the loop hands on unchanged is its first value."""
        [body], firsts = op.blocks, op.operands[3:]
        fixed = [argument is yielded for argument, yielded in zip(body.arguments[1:], body.yields, strict=True)]
        self.fixed.update(
            (argument, self.new(first))
            for argument, first, is_fixed in zip(body.arguments[1:], firsts, fixed, strict=True)
            if is_fixed
        )
        results = zip(firsts, self.copy(op), fixed, strict=True)
        return [self.new(first) if is_fixed else result for first, result, is_fixed in results]

    def new(self, value: Value) -> Value:
        return self.fixed.get(value) or self.values.get(value, value)

    def truncated(self, value: Value, dtype: ScalarType) -> Value:
        """The low bits, computed in the narrow type where that gives the same: the vector unit has no i64."""
        b, done = self.b, self.truncations[dtype, self.b.block]
        for each in post_order(value, _low_bit_sources, done):
            op, sources = each.op, [done[source] for source in _low_bit_sources(each)]
            if isinstance(op, ops.Map) and sources:
                done[each] = b.map(op.function, *sources)
            elif sources:
                done[each] = (b.broadcast if isinstance(op, ops.Broadcast) else b.reshape)(sources[0], each.shape)
            elif isinstance(op, ops.Map) and op.function in ("extsi", "extui") and op.operands[0].dtype is not I1:
                done[each] = b.convert(op.operands[0], dtype, signed=op.function == "extsi")
            else:
                done[each] = b.convert(each, dtype)
        return done[value]


def _low_bit_sources(value: Value) -> list[Value]:
    """The operands of an i64 block, if their low bits decide its own."""
    op = value.op
    if op is None or value.dtype is not I64 or not value.shape:
        return []
    is_reshape = isinstance(op, ops.Reshape) and squeezed(op.operands[0].shape) == squeezed(value.shape)
    keeps_low_bits = isinstance(op, ops.Broadcast) or (isinstance(op, ops.Map) and op.function in _KEEP_LOW_BITS)
    return op.operands if is_reshape or keeps_low_bits else []
