"""The evaluator for kernels on memrefs."""

from collections.abc import Sequence
from typing import Any

from ptogen.ir.nodes import Module, Operation, Value
from ptogen.tensor.block.types import Index, Shape
from ptogen.tensor.frontends.memref.views import LocalView, Part, Slicing, Supplied, read
from ptogen.tensor.frontends.semantics.control import Cell
from ptogen.tensor.frontends.semantics.evaluator import Handler, Unsupported, kept_axes, sizes_of
from ptogen.tensor.frontends.semantics.kernel import KernelEvaluator


class MemrefEvaluator(KernelEvaluator):
    def __init__(self, module: Module, function: Operation, handlers: dict[str, Handler], other_op: Handler) -> None:
        super().__init__(module, function, handlers, other_op)
        self.sub_block: tuple[Index, int] = (0, 1)  # which vector core of how many
        self.loops: Shape = ()  # of the structured op whose body is being evaluated

    def step(self, op: Operation) -> None:
        if op.name != "annotation.mark" and any(isinstance(each, Supplied) for each in self.of(op.operands)):
            raise op.error("uses the runtime's workspace or lock, which is not supported; pass an array of your own")
        super().step(op)

    def accept(self, result: Value, meaning: Any) -> None:
        if isinstance(meaning, Part) and meaning.sizes == meaning.block.shape:
            meaning = meaning.block
        if isinstance(meaning, Value) and None in sizes_of(result.type):
            self.values[result] = meaning
        else:
            super().accept(result, meaning)

    def read(self, value: Value) -> Part:
        return read(self.b, self[value])

    def block(self, value: Value) -> Value:
        part = self.read(value)
        if part.sizes != part.block.shape:
            raise Unsupported("needs an operand of fixed shape")
        return part.block

    def slicing(self, op: Operation, part: Value) -> Slicing:
        offsets, sizes, steps = (tuple(self.indices(op, role)) for role in ("offsets", "sizes", "strides"))
        kept = kept_axes([size if isinstance(size, int) else None for size in sizes], sizes_of(part.type))
        return Slicing(offsets, sizes, steps, tuple(kept))

    def positions(self, values: Sequence[Value]) -> list[Index]:
        return [self.b.as_index(value) for value in self.of(values)]

    def local_buffer(self, contents: Value) -> LocalView:
        self.cells.append(cell := Cell(contents))
        return LocalView(cell, contents.shape, Slicing.whole(contents.shape))
