"""How many rows and columns of an operand an instruction really touches."""

from __future__ import annotations

import re

from ptogen.analysis.valid_shapes import ValidShapes
from ptogen.ir.nodes import Operation, Value
from ptogen.ir.types import TileType
from ptogen.symbolic.polynomials import ONE, Polynomial, product

Extent = tuple[Polynomial, ...]
# These go by indices, masks or packed results, not by the valid shape.
_UNEVEN = re.compile(
    r"pto\.(t(gather|scatter|.*sort|insert|concat|part|.*interleave|.*quant|cmp|sel|[gs]etval|.*mx)|m|comm)"
)
_REDUCTION = re.compile(r"pto\.t(row|col)(?!expand)")


def extent_of(op: Operation, tile: Value, shapes: ValidShapes) -> Extent | None:
    """From the tile's corner: a write fills just this, and a read stays inside it. None where that is not known."""
    valid = {each: shapes.at(each, op) for each in op.operands if isinstance(each.type, TileType)}
    known = {each: (size[0], size[1]) for each, size in valid.items() if size[0] and size[1]}
    if len(known) < len(valid) or tile not in known or tile is op.optional("tmp"):
        return None
    own, is_result = known[tile], tile is op.optional("dst")
    if op.name == "pto.tload":
        view = op["src"].op
        sizes = shapes.integers.each(view.many("sizes")) if view else ()
        return own if sizes and (product(sizes[:-1]), sizes[-1]) == own else None
    if op.name == "pto.textract" and not is_result and tile is op["src"]:
        corner = shapes.integers.each([op["indexRow"], op["indexCol"]])
        return tuple(first + size for first, size in zip(corner, known[op["dst"]], strict=True))
    if op.name == "pto.tfillpad" and is_result:
        return tuple(map(Polynomial, tile.tile.shape))
    if op.name in ("pto.textract", "pto.tfillpad") or (
        op.name == "pto.tgather" and "indices" in op.roles and is_result
    ):
        return own
    if _UNEVEN.match(op.name) or (op.name == "pto.tci" and own[0] != 1):
        return None
    if op.name.startswith("pto.tmatmul"):
        return (known[op["lhs"]][0], known[op["rhs"]][1]) if tile.tile.space is op["dst"].tile.space else own
    known.pop(op.optional("tmp"), None)  # type: ignore[arg-type]
    if op.name == "pto.ttrans":
        return own if known[op["src"]] == known[op["dst"]][::-1] else None
    for axis, word in enumerate(("pto.tcol", "pto.trow")):
        lengths = {size[axis] for size in known.values()}
        if len(lengths - {ONE} if op.name.startswith(word) else lengths) > 1:
            return None
        if is_result and op.name.startswith(word) and _REDUCTION.match(op.name) and own[axis] != 1:
            return None
    return own
