"""Where a tile starts, as far as constants tell."""

from ptogen.ir.nodes import Value

Start = tuple[object, int]  # a memory, or the value that a tile is carved from, and a byte offset in it


def start_of(value: Value) -> Start:
    offset = 0
    while (op := value.op) is not None:
        if op.name == "pto.alloc_tile" and (address := op.optional("addr")):
            space, number = value.tile.space, address.constant
            return ((space, address), offset) if number is None else (space, offset + number)
        if op.name == "pto.subview":
            source, corner = op.operands[0].tile, [index.constant for index in op.many("offsets")]
            if None in corner or len(corner) != 2:
                break
            offset += (corner[0] * source.steps[0] + corner[1] * source.steps[1]) * source.element.bytes
        elif op.name not in ("pto.treshape", "pto.bitcast"):
            break
        value = op.operands[0]
    return value, offset


def same_start(first: Value, second: Value) -> bool:
    return first is second or start_of(first) == start_of(second)


def overlap(first: Value, second: Value) -> bool:
    """Whether the tiles are known to share bytes."""
    (root, start), (other_root, other_start) = start_of(first), start_of(second)
    return root == other_root and start < other_start + second.tile.bytes and other_start < start + first.tile.bytes
