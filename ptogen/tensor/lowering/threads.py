"""Lowers `block.threads`: each thread takes every so many elements, and reaches tiles through pointers."""

import math

from ptogen.dialects.pto.threads import MOST_THREADS, WARP_LANES
from ptogen.ir.nodes import Block, Value
from ptogen.ir.types import I32, PointerType
from ptogen.target import Space
from ptogen.tensor.block import ops
from ptogen.tensor.block.access import Buffer
from ptogen.tensor.block.declaration import Op
from ptogen.tensor.block.machine_ops import Element, Threads
from ptogen.tensor.block.types import round_up
from ptogen.tensor.lowering.core import CoreLowering
from ptogen.tensor.lowering.tiles import is_tile


def lower_threads(outer: CoreLowering[Value], op: Threads) -> None:
    """The results have their tiles already."""
    w, size, accesses = outer.w, math.prod(op.shape), op.body.find(ops.MemoryOp)
    arrays = {each.buffer: outer.pointer(each.buffer) for each in accesses}
    written = dict.fromkeys(arrays[each.buffer] for each in accesses if each.has_effect)
    ins = dict.fromkeys(filter(is_tile, (outer.blocks[each.operands[0]] for each in op.body.find(Element))))
    count, outs = min(round_up(size, WARP_LANES), MOST_THREADS), [outer.blocks[result] for result in op.results]
    read = dict.fromkeys(pointer for pointer in arrays.values() if pointer not in written)
    launch = w.op("pto.threads", ins=ins, reads=read, updates=written, outs=outs, count=count)
    launch.add_region([body := Block()])
    number = body.add_argument(I32, "thread")
    pointers = {
        each: body.add_argument(PointerType(each.dtype, Space.VEC), f"{each.name or 'tile'}_ub")
        if is_tile(each)
        else body.add_argument(each.type, each.name)
        for each in launch.operands
    }
    inner = _ThreadLowering(outer, pointers, arrays)
    with w.inside(body):
        if size == count:
            inner.lower_element(op, number)
            return
        loop = w.loop(number, w.constant(size, I32), w.constant(count, I32), name="element")
        with w.body(loop.body):
            inner.lower_element(op, loop.body.arguments[0])


class _ThreadLowering(CoreLowering[Value]):
    def __init__(self, outer: CoreLowering[Value], pointers: dict[Value, Value], arrays: dict[Buffer, Value]) -> None:
        super().__init__(outer.w, outer.parameters)
        self.scalars, self.blocks = outer.scalars, outer.blocks
        self.pointers, self.arrays = pointers, arrays

    def pointer(self, buffer: Buffer) -> Value:
        return self.pointers[self.arrays[buffer]]

    def leave(self, homes: list[Value | None], values: list[Value]) -> list[Value]:
        return []

    def enter(self, homes: list[Value | None], variables: list[Value], scalars: list[Value]) -> None:
        """A thread's variables are all scalars."""

    def lower_element(self, op: Threads, number: Value) -> None:
        w, position = self.w, [number][: len(op.shape)]
        if len(op.shape) == 2:
            columns = w.constant(op.shape[1], I32)
            position = [
                w.binary("arith.divsi", number, columns, "row"),
                w.binary("arith.remsi", number, columns, "column"),
            ]
        self.scalars.update(zip(op.body.arguments, position, strict=True))
        self.lower_region(op.body)
        w.location = op.location
        for result, value in zip(op.results, op.body.yields, strict=True):
            w.op("pto.thread_store", **self.place(self.blocks[result], position), value=self.scalars[value])

    def place(self, tile: Value, position: list[Value]) -> dict[str, Value]:
        w, offset = self.w, position[-1] if position else self.w.constant(0, I32)
        if len(position) == 2:
            offset = w.binary(
                "arith.addi", w.binary("arith.muli", position[0], w.constant(tile.tile.cols, I32)), offset
            )
        return {"ptr": self.pointers[tile], "offset": offset}

    def load_scalar(self, op: ops.Load) -> Value:
        return self.access_scalar("pto.thread_load", op, self.scalars[op.operands[0]])

    def lower_block_op(self, op: Op) -> None:
        w = self.w
        if isinstance(op, Element):
            element, position = self.blocks[op.operands[0]], [self.scalars[each] for each in op.operands[1:]]
            if is_tile(element):
                element = w.value("pto.thread_load", op.result.dtype, op.result.name, **self.place(element, position))
            self.scalars[op.result] = element
            return
        assert isinstance(op, ops.MemoryOp)
        value, *expected = (self.scalars[each] for each in op.data)
        if isinstance(op, ops.Atomic):
            fields = {"function": op.function, "value": value, "expected": expected[0] if expected else None}
            self.scalars[op.result] = self.access_scalar("pto.thread_atomic", op, w.constant(0, value.type), **fields)
            return
        for _ in w.when(self.condition(op.access.mask)):
            w.op(
                "pto.thread_store", ptr=self.pointer(op.buffer), offset=w.at(self.index(op.access.offset)), value=value
            )
