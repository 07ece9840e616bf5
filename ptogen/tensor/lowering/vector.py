"""Lowers what a vector core does."""

from collections.abc import Iterator
from dataclasses import replace

from ptogen.dialects.pto.op_table import RAMP_SCRATCH_BYTES
from ptogen.ir.dataflow import users_in
from ptogen.ir.nodes import Block, Value
from ptogen.ir.types import F32, I32, TileType
from ptogen.target import Arch
from ptogen.tensor.block import machine_ops, ops
from ptogen.tensor.block.access import Access
from ptogen.tensor.block.declaration import Op
from ptogen.tensor.lowering import sorts, tiles, transfers
from ptogen.tensor.lowering.channels import VectorEnds
from ptogen.tensor.lowering.core import CoreLowering, Parameters
from ptogen.tensor.lowering.elementwise import Elementwise, Input
from ptogen.tensor.lowering.threads import lower_threads
from ptogen.tensor.lowering.variables import assign, passed_through
from ptogen.tensor.lowering.writer import PtoWriter


class VectorLowering(CoreLowering[Value]):
    """A block is a tile, or the scalar that all its elements are."""

    def __init__(
        self, w: PtoWriter, parameters: Parameters, body: Block, ends: VectorEnds, written: set[Value]
    ) -> None:
        super().__init__(w, parameters)
        self.ends = ends
        self.written = written
        self.uses = users_in(body)

    def operand(self, value: Value) -> Input:
        return Input(self.blocks[value] if value.shape else self.scalars[value], value.shape)

    def maker(self, value: Value) -> Elementwise:
        return Elementwise(self.w, value.shape, value.dtype, value.name)

    def tile(self, value: Value) -> Value:
        return self.maker(value).whole(self.operand(value))

    def type_of(self, value: Value) -> TileType:
        return tiles.tile_type(value.dtype, *tiles.stored_shape(value.shape))

    def home(self, variable: Value) -> Value:
        dying = passed_through(variable, self.uses)
        tile = self.blocks[dying] if dying else None
        if tile and tile.op and tile.op.name == "pto.alloc_tile":
            return tile
        return self.w.allocate(self.type_of(variable), variable.name)

    def leave(self, homes: list[Value | None], values: list[Value]) -> list[Value]:
        assign(self.w, [home for home in homes if home], [self.blocks[value] for value in values])
        return []

    def enter(self, homes: list[Value | None], variables: list[Value], scalars: list[Value]) -> None:
        self.blocks.update(zip(variables, filter(None, homes), strict=True))

    def lower_block_op(self, op: Op) -> None:
        if isinstance(op, ops.Store):
            self.store(op)
        elif isinstance(op, machine_ops.Send):
            self.ends.send(op.channel, self.tile(op.operands[0]) if op.operands else None)
        elif isinstance(op, machine_ops.Receive):
            self.receive(op)
        elif isinstance(op, machine_ops.Threads):
            self.blocks.update((result, self.maker(result).new()) for result in op.results)
            lower_threads(self, op)
        elif op.result.shape:
            self.blocks[op.result] = self.compute(op)
        else:
            source = self.blocks[op.operands[0]]
            self.scalars[op.result] = self.w.get(source, 0) if tiles.is_tile(source) else source

    def receive(self, op: machine_ops.Receive) -> None:
        if not op.results:
            self.ends.await_block(op.channel)
            return
        users = [user for user in self.uses[op.result] if not isinstance(user, ops.Yield)]
        is_arithmetic = all(isinstance(user, ops.Map | ops.Reduce) and _stays_float(user) for user in users)
        self.blocks[op.result] = self.ends.receive(op.channel, self.type_of(op.result), is_arithmetic)

    def compute(self, op: Op) -> Value:
        w, maker = self.w, self.maker(op.result)
        operands = [self.operand(operand) for operand in op.data]
        match op:
            case ops.Map():
                return maker.apply(op.function, operands)
            case ops.Reshape():
                return operands[0].value
            case ops.Broadcast():
                return maker.whole(operands[0]) if tiles.is_tile(operands[0].value) else operands[0].value
            case ops.Iota():
                scratch = Elementwise(w, (), F32).scratch(1, RAMP_SCRATCH_BYTES // 4 if op.result.size >= 64 else 192)
                return w.instruction("tci", [w.constant(0, I32), scratch], maker.new())
            case ops.Reduce():
                function = op.body.yields[0].op
                assert isinstance(function, ops.Map)
                return maker.reduce(function.function, self.tile(op.operands[0]), op.axis)
            case ops.Transpose():
                return w.instruction(
                    "ttrans", [self.tile(op.operands[0]), maker.scratch(maker.rows, maker.columns)], maker.new()
                )
            case machine_ops.Order():
                return sorts.order(w, self.tile(op.operands[0]), self.tile(op.operands[1]), maker.new())
            case machine_ops.Pick():
                return maker.pick(self.tile(op.operands[0]), operands[1])
        assert isinstance(op, ops.Load), op
        return self.load(op)

    def rows(self, access: Access) -> transfers.Rows:
        w, (rows, columns) = self.w, access.axes
        return transfers.Rows(
            self.pointer(access.buffer),
            self.index(access.offset),
            self.index(rows.stride) if rows.size > 1 else columns.size,
            w.clamp(self.index(rows.low), rows.size),
            w.clamp(self.index(rows.end), rows.size),
            w.clamp(self.index(columns.end), columns.size),
            self.condition(access.mask),
            self.tile(rows.indices) if rows.indices else None,
            self.tile(access.mask) if access.mask and access.mask.shape else None,
        )

    def scattered_parts(self, access: Access, tile: Value) -> Iterator[tuple[Value, Value]]:
        """The addresses for the whole tile, or for each row in a loop, with that part of the tile."""
        assert access.offsets
        w, maker, flags = self.w, Elementwise(self.w, access.offsets.shape, I32), None
        offsets = maker.whole(self.operand(access.offsets))
        if access.mask:
            mask = self.operand(access.mask)
            flags = maker.whole(mask if access.mask.shape else Input(w.cast("extui", mask.value, I32), ()))
        if access.offsets.shape == access.shape:
            yield transfers.live_addresses(w, offsets, 0, flags), tile
            return
        for row, start in transfers.live_rows(w, self.rows(replace(access, mask=None))):
            yield transfers.live_addresses(w, offsets, start, flags), w.row(tile, row, access.shape[1])

    def load(self, op: ops.Load) -> Value:
        w, access, fill = self.w, op.access, self.scalars[op.operands[0]]
        if not access.offsets:
            return transfers.load_rows(w, self.rows(access), self.type_of(op.result), fill, op.result.name)
        tile = self.maker(op.result).new()
        if not access.axes[0].is_whole:
            tiles.fill(w, tile, fill)
        if w.arch is Arch.A3 and access.buffer.memory in self.written:
            w.op("pto.cmo.cacheinvalid")  # the gather reads through the scalar cache, which transfers go past
        for addresses, part in self.scattered_parts(access, tile):
            transfers.gather(w, self.pointer(access.buffer), addresses, part)
        return tile

    def store(self, op: ops.Store) -> None:
        w, access, tile = self.w, op.access, self.tile(op.operands[0])
        if not access.offsets:
            transfers.store_rows(w, self.rows(access), tile, op.adds)
            return
        for addresses, part in self.scattered_parts(access, tile):
            transfers.scatter(w, self.pointer(access.buffer), addresses, part, op.adds)


def _stays_float(op: Op) -> bool:
    return all(value.dtype.is_float for value in (op.operands[-1], op.result))
