"""Channels between the cube and vector cores: through a workspace on A2/A3, and on chip on A5.

Each has a ring of slots and one flag id, used in both directions. On reaching a `Receive`, the receiver signals that
it is done with the block before, and waits for the next; the sender waits for a free slot, fills it and signals. The
receiver starts by offering all slots but one, and the sender takes those offers back at the end.
"""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace

from ptogen.ir.nodes import Value
from ptogen.ir.types import I64, INDEX, MultiTileType, ShapedType, TileType
from ptogen.target import CROSS_CORE_IDS, Arch, Core, Pipe, Space
from ptogen.tensor.block.machine_ops import Channel, Route
from ptogen.tensor.block.types import Index, Shape, round_up, slot_elements
from ptogen.tensor.lowering import boxes, tiles
from ptogen.tensor.lowering.writer import PtoWriter

_SENDING_PIPES = {Route.TO_VECTOR: Pipe.FIX, Route.TO_CUBE: Pipe.MTE3}
_RECEIVING_PIPES_A5 = {Route.TO_VECTOR: Pipe.V, Route.TO_CUBE: Pipe.MTE1}


@dataclass
class Ring:
    """`storage` is a pointer to the workspace, or the slots on chip. `like` is the block as the cube has it."""

    channel: Channel
    like: Value
    flag: int
    storage: Value


def allocate_slots(w: PtoWriter, channel: Channel, like: Value) -> Value:
    element = like.dtype
    if channel.route is Route.WITHIN_VECTOR:
        type_ = tiles.tile_type(element, *tiles.stored_shape(like.shape))
    elif channel.route is Route.TO_CUBE:
        type_ = boxes.boxed_type(Space.MAT, element, like.shape[0], like.shape[1], w.arch)
    else:
        rows, columns = like.shape[0] // (1 + channel.is_split), round_up(like.shape[1], boxes.box_side(element))
        type_ = tiles.tile_type(element, rows, columns)
    name = f"channel{channel.number}"
    if channel.depth == 1:
        return w.allocate(type_, name)
    return w.value("pto.alloc_multi_tile", MultiTileType(type_, channel.depth), name)


class _Ends:
    """One core's ends of all channels."""

    def __init__(self, w: PtoWriter, rings: dict[Channel, Ring], core: Core) -> None:
        self.w, self.rings, self.core = w, rings, core
        self.incoming = Route.TO_CUBE if core is Core.CUBE else Route.TO_VECTOR
        self.cursors: dict[tuple[Channel, bool], Value] = {}  # by channel, and whether it is the sending end

    @contextmanager
    def opened(self) -> Iterator[None]:
        """Surrounds the core's whole program."""
        for channel in self.rings:
            is_local = channel.route is Route.WITHIN_VECTOR
            if is_local and self.core is Core.VECTOR:
                self.add_cursors(channel, True, False)
            elif channel.route is self.incoming:
                self.add_cursors(channel, False)
                self.spare_flags("set", channel)
            elif not is_local:
                self.add_cursors(channel, True)
        yield
        for channel in self.rings:
            if channel.route not in (self.incoming, Route.WITHIN_VECTOR):
                self.spare_flags("wait", channel)

    def add_cursors(self, channel: Channel, *sends: bool) -> None:
        w = self.w
        for end in sends if channel.depth > 1 else ():
            cursor = w.value("pto.declare_local_array", ShapedType("!pto.local_array", (1,), I64), "next_slot")
            w.op("pto.local_array_set", array=cursor, indices=[w.at(0)], value=w.constant(0, I64))
            self.cursors[channel, end] = cursor

    def spare_flags(self, verb: str, channel: Channel) -> None:
        for _ in range(channel.depth - 1):
            self.flag(verb, channel)

    def flag(self, verb: str, channel: Channel) -> None:
        w, route, flag = self.w, channel.route, self.rings[channel].flag
        if w.arch is Arch.A3:
            w.op(f"pto.sync.{verb}", pipe=Pipe.MTE2 if route is self.incoming else _SENDING_PIPES[route], event_id=flag)
            return
        pipe = (_RECEIVING_PIPES_A5 if route is self.incoming else _SENDING_PIPES)[route]
        for vector_core in range(2 if self.core is Core.CUBE else 1):
            w.op(f"pto.{verb}_intra_block", pipe=pipe, event_id=flag + CROSS_CORE_IDS * vector_core)

    def next_slot(self, channel: Channel, sends: bool) -> Index:
        w, cursor = self.w, self.cursors.get((channel, sends))
        if cursor is None:
            return 0
        slot = w.value("pto.local_array_get", I64, "slot", array=cursor, indices=[w.at(0)])
        following = w.binary("arith.addi", slot, w.constant(1, I64))
        following = w.binary("arith.remsi", following, w.constant(channel.depth, I64))
        w.op("pto.local_array_set", array=cursor, indices=[w.at(0)], value=following)
        return w.cast("index_cast", slot, INDEX)

    def next_tile(self, channel: Channel, sends: bool) -> Value:
        w, storage = self.w, self.rings[channel].storage
        if not isinstance(storage.type, MultiTileType):
            return storage
        slot = w.at(self.next_slot(channel, sends))
        return w.value("pto.multi_tile_get", storage.type.tile, storage.name, source=storage, slot=slot)

    def next_offset(self, channel: Channel, sends: bool) -> Index:
        w = self.w
        first = w.index("muli", w.as_index(w.value("pto.get_block_idx", I64)), channel.depth)
        slot = w.index("addi", first, self.next_slot(channel, sends))
        return w.index("muli", slot, slot_elements(self.rings[channel].like))

    @contextmanager
    def sending(self, channel: Channel) -> Iterator[None]:
        self.flag("wait", channel)
        yield
        self.flag("set", channel)

    def await_block(self, channel: Channel) -> None:
        self.flag("set", channel)
        self.flag("wait", channel)


class CubeEnds(_Ends):
    def __init__(self, w: PtoWriter, rings: dict[Channel, Ring], vector_cores: int) -> None:
        super().__init__(w, rings, Core.CUBE)
        self.vector_cores = vector_cores

    def send(self, channel: Channel, total: Value, shape: Shape) -> None:
        w, (rows, columns) = self.w, shape
        with self.sending(channel):
            if w.arch is Arch.A3:
                view = w.view(self.rings[channel].storage, self.next_offset(channel, True), rows, columns, columns)
                w.instruction("tstore", [w.corner(total, rows, columns)], view)
                return
            source, slot = w.corner(total, rows, total.tile.cols), self.next_tile(channel, True)
            whole = [f"single_mode_vec{core}" for core in range(self.vector_cores)]
            for mode in ["dual_mode_split_m"] if channel.is_split else whole:
                w.instruction("tmov", [source], slot, accToVecMode=mode)

    def receive(self, channel: Channel, type_: TileType, shape: Shape) -> Value:
        w, (rows, columns) = self.w, shape
        self.await_block(channel)
        if w.arch is Arch.A5:
            return self.next_tile(channel, False)
        tile, offset = w.allocate(type_, "received"), self.next_offset(channel, False)
        return boxes.load(w, tile, self.rings[channel].storage, offset, rows, columns, columns)


class VectorEnds(_Ends):
    """A core without work still takes part in the flags; it sends None, and only awaits blocks."""

    def __init__(self, w: PtoWriter, rings: dict[Channel, Ring]) -> None:
        super().__init__(w, rings, Core.VECTOR)

    def own_number(self) -> Index:
        return self.w.as_index(self.w.value("pto.get_subblock_idx", I64, "vector_core"))

    def own_view(self, channel: Channel, offset: Index, shape: tuple[int, int]) -> Value:
        w = self.w
        if channel.is_split:
            offset = w.advanced(offset, self.own_number(), math.prod(shape))
        return w.view(self.rings[channel].storage, offset, *shape, shape[1])

    def send(self, channel: Channel, tile: Value | None) -> None:
        w = self.w
        if channel.route is Route.WITHIN_VECTOR:
            assert tile
            tiles.copy(w, self.next_tile(channel, True), tile)
            return
        source = self.in_boxes(tile, channel.is_split) if tile and w.arch is Arch.A5 else tile
        with self.sending(channel):
            if source is None:
                return
            slot = self.next_tile(channel, True) if w.arch is Arch.A5 else self.next_offset(channel, True)
            for _ in w.when(channel.is_split or w.test("eq", self.own_number(), 0)):
                if w.arch is Arch.A3:
                    w.instruction("tstore", [source], self.own_view(channel, slot, tiles.valid_shape(source)))
                else:
                    row = w.index("muli", self.own_number(), source.tile.rows) if channel.is_split else 0
                    w.instruction("tinsert", [source, w.at(row), w.at(0)], w.at(slot))

    def in_boxes(self, tile: Value, is_half: bool) -> Value:
        """The block in the layout of L1, padded with zeros."""
        w, element, (rows, columns) = self.w, tile.tile.element, tiles.valid_shape(tile)
        side = boxes.box_side(element)
        padded = tiles.tile_type(element, rows if is_half else round_up(rows, side), round_up(columns, side))
        if padded.valid != (rows, columns):
            zeros = tiles.fill(w, w.allocate(padded, "padded"), w.constant(0.0 if element.is_float else 0, element))
            tile = w.instruction("tinsert", [tile, w.at(0), w.at(0)], zeros)
        boxed = replace(padded, blayout="col_major", slayout="row_major")
        return w.instruction("tmov", [tile], w.allocate(boxed, "boxes"))

    def receive(self, channel: Channel, type_: TileType, is_read_only_on_v: bool) -> Value:
        w, (rows, columns) = self.w, (type_.valid_rows or 0, type_.valid_cols or 0)
        if channel.route is Route.WITHIN_VECTOR:
            return self.next_tile(channel, False)
        self.await_block(channel)
        if w.arch is Arch.A3:
            view = self.own_view(channel, self.next_offset(channel, False), (rows, columns))
            return w.instruction("tload", [view], w.allocate(type_, "received"))
        slot = self.next_tile(channel, False)
        if is_read_only_on_v and slot.type == type_:  # the flags cover no other pipe
            return slot
        return tiles.copy(w, w.allocate(type_, "received"), w.corner(slot, rows, columns))
