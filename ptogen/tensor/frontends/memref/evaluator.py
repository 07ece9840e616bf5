"""The evaluator for kernels on memrefs."""

from collections.abc import Sequence
from typing import Any

from ptogen.ir.nodes import Module, Operation, Value
from ptogen.tensor.block.types import Index
from ptogen.tensor.frontends.memref.views import LocalView, Supplied, read
from ptogen.tensor.frontends.semantics.control import Cell
from ptogen.tensor.frontends.semantics.evaluator import Handler, sizes_of
from ptogen.tensor.frontends.semantics.kernel import KernelEvaluator
from ptogen.tensor.frontends.semantics.slices import Part, Slicing


class MemrefEvaluator(KernelEvaluator):
    def __init__(self, module: Module, function: Operation, handlers: dict[str, Handler], other_op: Handler) -> None:
        super().__init__(module, function, handlers, other_op)
        self.sub_block: tuple[Index, int] = (0, 1)  # which vector core of how many
        self.placed: dict[tuple[str, range], LocalView] = {}  # the buffers that have addresses, by memory and bytes

    def step(self, op: Operation) -> None:
        if op.name not in ("annotation.mark", "hivm.hir.create_sync_block_lock") and any(
            isinstance(each, Supplied) for each in self.of(op.operands)
        ):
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

    def positions(self, values: Sequence[Value]) -> list[Index]:
        return [self.b.as_index(value) for value in self.of(values)]

    def local_buffer(self, contents: Value) -> LocalView:
        self.cells.append(cell := Cell(contents))
        return LocalView(cell, contents.shape, Slicing.whole(contents.shape))
