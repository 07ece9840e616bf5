"""Rebuilds a kernel op by op. A pass overrides `rewrite` for the ops that it changes."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from ptogen.tensor.block import ops
from ptogen.tensor.block.builder import Builder
from ptogen.tensor.block.ops import Op, Region
from ptogen.tensor.block.program import Kernel
from ptogen.tensor.block.values import Value


class Rewriter:
    """The old ops stay as they are, so an analysis of them holds throughout."""

    def __init__(self, builder: Builder) -> None:
        self.b = builder
        self.values: dict[Value, Value] = {}

    def rebuilt(self) -> Kernel:
        kernel = self.b.kernel
        return replace(kernel, body=self.region(kernel.body))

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
        twin.regions = [self.region(region) for region in op.regions]
        return self.b.append(twin).results

    def region(self, old: Region) -> Region:
        with self.b.inside(Region([self.fresh(argument) for argument in old.arguments])) as region:
            region.yields = self.inline(old, region.arguments)
        return region

    def inline(self, old: Region, arguments: Sequence[Value]) -> list[Value]:
        """Builds the region's ops at the current place, and returns what stands for its yields."""
        self.values.update(zip(old.arguments, arguments, strict=True))
        self.run(old.ops)
        return [self.new(value) for value in old.yields]

    def run(self, old_ops: Iterable[Op]) -> None:
        for op in old_ops:
            self.b.location = op.location
            for result, value in zip(op.results, self.rewrite(op), strict=True):
                self.values[result] = value
                value.name = value.name or result.name


class _Combiner(Rewriter):
    def rewrite(self, op: Op) -> Sequence[Value]:
        if isinstance(op, ops.Map):
            return [self.b.map(op.function, *map(self.new, op.operands), dtype=op.result.dtype)]
        return self.copy(op)


def combine(outer: Rewriter, combiner: Region, earlier: Sequence[Value], later: Sequence[Value]) -> list[Value]:
    """Applies the combiner of an old `Reduce` or `Scan` to whole blocks."""
    inner = _Combiner(outer.b)
    inner.values = dict(outer.values)
    shape = outer.b.common_shape([*earlier, *later])
    return [outer.b.broadcast(value, shape) for value in inner.inline(combiner, [*earlier, *later])]
