"""Rebuilds a kernel op by op. A pass overrides `rewrite` for the ops that it changes."""

from collections.abc import Iterable, Sequence

from ptogen.ir.nodes import Block, Operation, Value
from ptogen.tensor.block import ops
from ptogen.tensor.block.builder import Builder
from ptogen.tensor.block.declaration import Op
from ptogen.tensor.block.ops import new_block, set_yields


class Rewriter:
    """The old ops stay as they are, so an analysis of them holds throughout."""

    def __init__(self, builder: Builder) -> None:
        self.b = builder
        self.values: dict[Value, Value] = {}

    def apply(self) -> None:
        """Replaces the ops of the builder's kernel. Its parameters stay."""
        self.b.kernel.body.set_ops(self.rebuilt().ops)

    def rebuilt(self) -> Block:
        with self.b.inside(new_block()) as body:
            self.run(self.b.kernel.body.ops[:-1])
        return body

    def rewrite(self, op: Op) -> Sequence[Value]:
        """Builds what stands for the old `op`, and returns what stands for its results."""
        return self.copy(op)

    def new(self, value: Value) -> Value:
        """What stands for an old value."""
        return self.values.get(value, value)

    def fresh(self, value: Value) -> Value:
        """The result or region argument that a copied op gets for an old one."""
        return value.like()

    def copy(self, op: Op) -> list[Value]:
        twin = op.copied(self.new, self.fresh)
        twin.set_blocks([self.region(region) for region in op.blocks])
        return self.b.append(twin).results

    def region(self, old: Block) -> Block:
        with self.b.inside(new_block([self.fresh(argument) for argument in old.arguments])) as region:
            set_yields(region, self.inline(old, region.arguments))
        return region

    def inline(self, old: Block, arguments: Sequence[Value]) -> list[Value]:
        """Builds the region's ops at the current place, and returns what stands for its yields."""
        self.values.update(zip(old.arguments, arguments, strict=True))
        self.run(old.ops[:-1])
        return [self.new(value) for value in old.yields]

    def run(self, old_ops: Iterable[Operation]) -> None:
        for op in old_ops:
            assert isinstance(op, Op)
            self.b.location = op.location
            for result, value in zip(op.results, self.rewrite(op), strict=True):
                self.values[result] = value
                while result.name and not value.name:  # a reshape has no tile of its own to bear the name
                    value.name = result.name
                    value = value.op.operands[0] if isinstance(value.op, ops.Reshape) else value


class Nested(Rewriter):
    """Rewrites some ops once more, and takes the values from outside them from `outer`."""

    def __init__(self, outer: Rewriter) -> None:
        super().__init__(outer.b)
        self.outer = outer

    def new(self, value: Value) -> Value:
        return self.values.get(value) or self.outer.new(value)


class _Combiner(Nested):
    def rewrite(self, op: Op) -> Sequence[Value]:
        if isinstance(op, ops.Map):
            return [self.b.map(op.function, *map(self.new, op.operands), dtype=op.result.dtype)]
        return self.copy(op)


def combine(outer: Rewriter, combiner: Block, earlier: Sequence[Value], later: Sequence[Value]) -> list[Value]:
    """Applies the combiner of an old `Reduce` or `Scan` to whole blocks."""
    inner = _Combiner(outer)
    shape = outer.b.common_shape([*earlier, *later])
    return [outer.b.broadcast(value, shape) for value in inner.inline(combiner, [*earlier, *later])]
