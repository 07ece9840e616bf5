"""A tile that a loop allocates is a new one in each iteration. Where the loop still carries an earlier one, the
allocation gets several slots, and takes one that nothing holds."""

from __future__ import annotations

from dataclasses import replace

from ptogen.analysis.aliases import ALLOCATIONS, Aliases, is_handle, source_of
from ptogen.dialects.pto.tiles import VALID_ROLES
from ptogen.ir.definition import Use
from ptogen.ir.nodes import Block, Module, Operation, Value
from ptogen.ir.types import INDEX, MultiTileType, TileType
from ptogen.options import Options
from ptogen.passes.fold import fold_function
from ptogen.passes.index_builder import Index, IndexBuilder
from ptogen.target import Arch, Pipe

_LOOPS = ("scf.for", "scf.while")
_NO_SLOT = -1


def rotate_carried_tiles(module: Module, options: Options) -> None:
    for function in module.functions:
        carried = [each for loop in function.find(_LOOPS) for block in loop.blocks for each in block.arguments]
        if not (carried := [each for each in carried if isinstance(each.type, TileType)]):
            continue
        for allocation in function.find(ALLOCATIONS):
            loops = [op for op in allocation.ancestors() if op.name in _LOOPS]
            candidates = [each for each in carried if each.block and each.block.parent in loops]
            aliases = Aliases(function.walk() if candidates else ())
            holders = [each for each in candidates if allocation.result in aliases.roots(each)]
            clobbers = _Clobbers(allocation.result, holders, aliases, module.arch)
            for block in loops[-1].blocks if holders else ():
                clobbers.block(block, set())
            if clobbers.users:
                _rotate(allocation, holders, clobbers.users[0], aliases, module)
        fold_function(function)


class _Clobbers:
    """Finds the ops that may use an earlier iteration's tile after this iteration's is written."""

    def __init__(self, tile: Value, holders: list[Value], aliases: Aliases, arch: Arch) -> None:
        self.tile = tile
        self.aliases = aliases
        self.arch = arch
        self.old = set(holders)
        self.users: list[Operation] = []

    def _is_new(self, value: Value) -> bool:
        return value not in self.old and self.tile in self.aliases.roots(value)

    def _writes(self, op: Operation) -> bool:
        written = [value for _, value, use in op.definition.accesses(op) if use is not Use.READ]
        return any(map(self._is_new, op.operands if op.name == "func.call" else written))

    def block(self, block: Block, lost: set[Value]) -> set[Value]:
        """`lost` holds the old tiles whose bytes are gone on some path."""
        for op in block.ops:
            writes, old = self._writes(op), self.old.intersection(op.operands)
            if old & lost or (old and writes and not _works_in_place(op, {self.tile, *old}, self.arch)):
                self.users.append(op)
            if writes or (op.name in _LOOPS and any(map(self._writes, op.walk()))):
                lost = lost | {each for each in self.old if not (each.block and each.block.parent is op)}
            self._pass_on([value for inner in op.blocks for value in inner.arguments])
            lost = lost.union(*[self.block(inner, lost) for inner in op.blocks])
            self._pass_on(op.results)
        return lost

    def _pass_on(self, values: list[Value]) -> None:
        self.old.update(each for each in values if self.old & {source_of(each), *self.aliases.choices.get(each, ())})


def _works_in_place(op: Operation, tiles: set[Value], arch: Arch) -> bool:
    if "acc_in" in op.roles:
        return True
    ours = [each for each in op.operands if each in tiles]
    apart = {value for pair in op.definition.apart(op, arch) for role in pair for value in op.many(role)}
    is_plain = all(each.type == ours[0].type and not source_of(each) for each in ours) and apart.isdisjoint(ours)
    return op.definition.pipe(op, arch) is Pipe.V and is_plain


def _rotate(allocation: Operation, holders: list[Value], user: Operation, aliases: Aliases, module: Module) -> None:
    tile, loops = allocation.result, [op for op in allocation.ancestors() if op.name in _LOOPS]
    clash = f"this overwrites the tile of the iteration before, which line {user.location.line} still uses"
    if "addr" in allocation.roles:
        others = [root.op for each in holders for root in aliases.roots(each) if root is not tile]
        is_meant = any(op and op.optional("addr") is allocation["addr"] for op in others)  # one tile by two names
        if allocation["addr"].constant is not None and not is_meant:
            raise allocation.error(f"{clash}; leave the address out, or alternate between two")
        return
    if not isinstance(tile.type, TileType):
        return  # its author picks the slots
    accumulates = any("acc_in" in op.roles and op["dst"] is tile for op in loops[0].walk())
    if tile.type.compact == 2 or accumulates or any(op.name == "scf.while" for op in loops):
        raise allocation.error(f"{clash}; copy that into a tile from outside the loop")
    whole = replace(tile.type, valid_rows=tile.type.rows, valid_cols=tile.type.cols)
    outside = IndexBuilder(loops[-1])
    ring = outside.value("pto.alloc_multi_tile", MultiTileType(whole, len(holders) + 1), tile.name)
    slots = _Slots(tile, aliases, outside.constant(_NO_SLOT))
    outside.insert()
    held = [slots.of(each) for each in holders]
    b = IndexBuilder(allocation)
    slot: Index = 0
    for number in range(len(holders)):
        is_taken = b.all(b.test("eq", slot, number), b.any(*(b.test("eq", each, number) for each in held)))
        slot = b.value(
            "arith.select",
            INDEX,
            "slot",
            condition=is_taken,
            true_value=b.constant(number + 1),
            false_value=b.as_value(slot),
        )
    current = b.value("pto.multi_tile_get", whole, tile.name, source=ring, slot=slot)
    if whole != tile.type:
        valid = [
            allocation[role] if size is None else size for role, size in zip(VALID_ROLES, tile.type.valid, strict=True)
        ]
        current = b.subview(current, tile.type, (0, 0), valid)
    b.insert(replace=True)
    module.replace_uses({tile: current, slots.own: b.as_value(slot)})


class _Slots:
    """Passes, beside each merged tile, the number of the slot that it holds."""

    def __init__(self, tile: Value, aliases: Aliases, none: Value) -> None:
        self.tile = tile
        self.aliases = aliases
        self.none = none
        self.own = Value(INDEX)  # stands for the slot that the allocation takes
        self.known = {tile: self.own}

    def of(self, value: Value) -> Value:
        while source := source_of(value):
            value = source
        if value not in self.known:
            is_ours = is_handle(value) and self.tile in self.aliases.roots(value)
            self.known[value] = self._merged(value) if is_ours else self.none
        return self.known[value]

    def _merged(self, value: Value) -> Value:
        op = value.op or (value.block and value.block.parent)
        assert op
        if op.name == "arith.select":
            b, (chosen, other) = IndexBuilder(op), map(self.of, op.operands[1:])
            slot = b.value("arith.select", INDEX, condition=op["condition"], true_value=chosen, false_value=other)
            b.insert()
            return slot
        if op.name not in ("scf.for", "scf.if"):
            raise op.error(f"cannot follow {self.tile}, which a loop allocates and carries, through this op")
        at = op.results.index(value) if value.op else op.body.arguments.index(value) - 1
        position = len(op.results)
        self.known[op.results[at]] = op.add_result(INDEX, "slot")
        ends = [(block.ops[-1], "values", 0) for block in op.blocks]
        if op.name == "scf.for":
            self.known[op.body.arguments[1 + at]] = op.body.add_argument(INDEX, "held")
            ends.append((op, "inits", 3))
        for end, role, _ in ends:
            end.add(role, self.none)
        for end, _, first in ends:  # which may come back here, for another tile
            end.operands[first + position] = self.of(end.operands[first + at])
        return self.known[value]
