"""Builds index arithmetic, in which a known number stays a Python int."""

from __future__ import annotations

from collections.abc import Sequence

from ptogen.ir.builder import Builder
from ptogen.ir.nodes import Block, Operation, Value
from ptogen.ir.types import I1, INDEX, TileType
from ptogen.symbolic import folding

Index = int | Value


class IndexBuilder(Builder):
    """Collects ops that are to stand beside `anchor`."""

    def __init__(self, anchor: Operation) -> None:
        super().__init__(Block(), anchor.location)
        self.anchor = anchor

    def insert(self, *, after: bool = False, replace: bool = False) -> None:
        block = self.anchor.parent
        assert block
        at = block.ops.index(self.anchor) + after
        block.ops[at : at + replace] = self.block.ops
        for op in self.block.ops:
            op.parent = block

    def as_value(self, index: Index) -> Value:
        return self.constant(index) if isinstance(index, int) else index

    def index(self, function: str, lhs: Index, rhs: Index) -> Index:
        """`function` is one of `folding.BINARY`."""
        folded = folding.fold(function, (lhs, rhs), [each if isinstance(each, int) else None for each in (lhs, rhs)])
        return self.binary(f"arith.{function}", self.as_value(lhs), self.as_value(rhs)) if folded is None else folded

    def round_up(self, index: Index, multiple: int) -> Index:
        return self.index("muli", self.index("ceildivsi", index, multiple), multiple)

    def test(self, predicate: str, lhs: Index, rhs: Index) -> Index:
        if isinstance(lhs, int) and isinstance(rhs, int):
            return folding.evaluate(f"cmpi.{predicate}", (lhs, rhs)) or 0
        return self.compare(predicate, self.as_value(lhs), self.as_value(rhs))

    def any(self, *tests: Index) -> Index:
        return self._logic("arith.ori", tests, decisive=1)

    def all(self, *tests: Index) -> Index:
        return self._logic("arith.andi", tests, decisive=0)

    def _logic(self, name: str, tests: Sequence[Index], decisive: int) -> Index:
        if decisive in tests:
            return decisive
        result: Index = 1 - decisive
        for test in tests:
            if isinstance(test, Value):
                result = test if isinstance(result, int) else self.value(name, I1, lhs=result, rhs=test)
        return result

    def require(self, test: Index, message: str) -> None:
        """An error if it is known to fail, else a check at run time."""
        if isinstance(test, Value):
            self.op("cf.assert", condition=test, msg=message)
        elif not test:
            raise self.anchor.error(message)

    def subview(self, source: Value, type_: TileType, offsets: Sequence[Index], valid: Sequence[Index]) -> Value:
        offsets, (rows, cols) = list(map(self.as_value, offsets)), map(self.as_value, valid)
        sizes = list(type_.shape)
        return self.value(
            "pto.subview",
            type_,
            source.name,
            source=source,
            offsets=offsets,
            sizes=sizes,
            valid_row=rows,
            valid_col=cols,
        )

    def valid_shape(self, tile: Value, known: Sequence[int | None]) -> list[Index]:
        """As it is at this place."""
        asked = self.op("pto.get_validshape", [INDEX, INDEX], source=tile).results if None in known else ()
        return [asked[axis] if size is None else size for axis, size in enumerate(known)]
