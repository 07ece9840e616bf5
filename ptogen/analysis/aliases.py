"""Which tiles, views and pointers are made from which: the graph that `places` puts addresses on."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator

from ptogen.dialects.control import branch_targets
from ptogen.dialects.func import MAY_ALIAS
from ptogen.ir.nodes import Operation, Value
from ptogen.ir.types import MultiTileType, PointerType, ShapedType, TileType, ViewType
from ptogen.target import Space

# Ops whose result is a window on their first operand.
WINDOWS = frozenset(
    {
        *(f"pto.{name}" for name in ("multi_tile_get", "subview", "treshape", "bitcast", "tile_buf_addr")),
        *(f"pto.{name}" for name in ("addptr", "castptr", "make_tensor_view", "partition_view")),
        "builtin.unrealized_conversion_cast",
    }
)
ALLOCATIONS = ("pto.alloc_tile", "pto.alloc_multi_tile")
_HANDLES = TileType | ViewType | PointerType | MultiTileType | ShapedType
_MERGING = frozenset({"arith.select", "scf.if", "scf.for", "scf.while", "scf.execute_region", "cf.br", "cf.cond_br"})


def is_handle(value: Value) -> bool:
    return isinstance(value.type, _HANDLES)


def is_array(value: Value) -> bool:
    """Whether it is a pointer to, or a view of, global memory."""
    return isinstance(value.type, ViewType) or (isinstance(value.type, PointerType) and value.type.space is Space.GM)


def source_of(value: Value) -> Value | None:
    op = value.op
    return op.operands[0] if op is not None and op.name in WINDOWS and is_handle(op.operands[0]) else None


def same_object(value: Value) -> Value:
    """`pto.tassign` gives back the very tile that it has moved."""
    while value.op is not None and value.op.name == "pto.tassign":
        value = value.op.operands[0]
    return value


def aliased_parameters(function: Operation, is_called: bool) -> set[Value]:
    """Those that may point into one another's arrays. A caller can pass anything."""
    listed = function.attrs.get(MAY_ALIAS, ())
    return {value for at, value in enumerate(function.body.arguments) if is_called or at in listed}


class Aliases:
    def __init__(self, ops: Iterable[Operation]) -> None:
        self.choices: dict[Value, list[Value]] = defaultdict(list)  # what a merged or carried value can be
        for op in ops:
            if op.name in _MERGING and (op.results or op.successors or op.name == "scf.while"):
                for targets, sources in _passed_on(op):
                    for target, source in zip(targets, sources, strict=True):
                        if is_handle(target):
                            self.choices[target].append(source)

    def candidates(self, value: Value) -> list[Value]:
        """The values that this one can be, none of them merged."""
        return self._ends(value, through_windows=False)

    def roots(self, value: Value) -> list[Value]:
        """The allocations, parameters and the like that this value can be a window on."""
        return self._ends(value, through_windows=True)

    def _ends(self, value: Value, through_windows: bool) -> list[Value]:
        seen = {value: None}
        pending, ends = [value], []
        while pending:
            value = pending.pop()
            source = (source_of(value) if through_windows else None) or same_object(value)
            sources = [source] if source is not value else self.choices.get(value)
            if not sources:
                ends.append(value)
            for source in sources or ():
                if source not in seen:
                    seen[source] = None
                    pending.append(source)
        return ends


def _passed_on(op: Operation) -> Iterator[tuple[list[Value], list[Value]]]:
    """Pairs of lists: values, and the values that they can take over."""
    if op.name == "arith.select":
        yield from ((op.results, [value]) for value in op.operands[1:])
    elif op.successors:
        yield from ((block.arguments, list(values)) for block, values in branch_targets(op))
    elif op.name == "scf.while":
        test, body = op.body, op.regions[1][0]
        yield from ((test.arguments, sources) for sources in (op.operands, body.ops[-1].operands))
        yield from ((targets, test.ops[-1].many("values")) for targets in (op.results, body.arguments))
    elif op.name == "scf.for":
        for sources in op.many("inits"), op.body.ops[-1].operands:
            yield from ((targets, sources) for targets in (op.results, op.body.arguments[1:]))
    else:
        yield from ((op.results, block.ops[-1].operands) for block in op.blocks if block.ops[-1].name == "scf.yield")
