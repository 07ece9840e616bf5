"""The valid shape that a tile has where an op uses it."""

from __future__ import annotations

from collections import defaultdict

from ptogen.analysis.aliases import Aliases, same_object
from ptogen.analysis.integers import ValueRanges
from ptogen.dialects.pto.tiles import VALID_ROLES
from ptogen.ir.nodes import Operation, Value
from ptogen.symbolic.polynomials import Polynomial

Valid = tuple[Polynomial | None, ...]  # rows and columns; None where it depends on the path taken
_UNKNOWN = (None, None)


class ValidShapes:
    def __init__(self, ops: list[Operation], aliases: Aliases) -> None:
        self.aliases = aliases
        self.integers = ValueRanges()
        # For each tile, the ops that change its valid shape or hold one that does.
        self.changes: dict[Value, set[Operation]] = defaultdict(set)
        for op in ops:
            if op.name in ("pto.set_validshape", "pto.tpop"):
                for tile in aliases.candidates(op.operands[0]):
                    self.changes[tile].update([op, *op.ancestors()])

    def numbers(self, tile: Value, user: Operation) -> list[int | None]:
        return [None if size is None else size.number for size in self.at(tile, user)]

    def at(self, tile: Value, user: Operation) -> Valid:
        static = tile.tile.valid
        found = self._dynamic(same_object(tile), user) if None in static else _UNKNOWN
        return tuple(size if fixed is None else Polynomial(fixed) for size, fixed in zip(found, static, strict=True))

    def _dynamic(self, tile: Value, user: Operation) -> Valid:
        if tile in self.aliases.choices:
            candidates = self.aliases.candidates(tile)
            if any(each in self.changes for each in candidates):
                return _UNKNOWN
            axes = [set(sizes) for sizes in zip(*map(self.initial, candidates), strict=True)]
            return tuple(
                size if len(sizes) == 1 and (size := min(sizes)) and not size.depth else None for sizes in axes
            )
        changes = self.changes.get(tile, set())
        for inner in (user, *user.ancestors()) if changes else ():
            if inner.parent is None:
                break
            if inner is not user and inner in changes and inner.name in ("scf.for", "scf.while"):
                return _UNKNOWN
            for op in reversed(inner.parent.ops[: inner.parent.ops.index(inner)]):
                if op is tile.op:
                    return self.initial(tile)
                if op in changes:
                    is_plain = op.name == "pto.set_validshape" and same_object(op["source"]) is tile
                    return self.integers.each(op.operands[1:]) if is_plain else _UNKNOWN
        return _UNKNOWN if changes else self.initial(tile)

    def initial(self, tile: Value) -> Valid:
        op = tile.op
        if op is not None and op.name == "pto.multi_tile_get":
            op = op["source"].op
        if op is None or op.name in ("pto.bitcast", "func.call"):
            return _UNKNOWN
        return tuple(
            self.integers[op[role]] if role in op.roles else Polynomial(size if fixed is None else fixed)
            for role, size, fixed in zip(VALID_ROLES, tile.tile.shape, tile.tile.valid, strict=True)
        )
