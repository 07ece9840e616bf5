"""Names for values that the input only numbers.

A number changes whenever the input is printed again, and a running count changes with every earlier value. So a name
says what the value is, and is counted only among its likes: an edit then renames little else.
"""

import re
from collections.abc import Mapping

from ptogen.ir.nodes import Operation, Value
from ptogen.ir.types import TileType, ViewType

_RESULTS = {"add": "sum", "sub": "difference", "mul": "product", "div": "quotient", "rem": "remainder"}
_RESULTS |= {"cmp": "holds", "select": "chosen", "and": "both", "or": "either", "xor": "differs", "addptr": "pointer"}
_RESULTS |= {"load_scalar": "loaded", "tgetval": "element", "for": "carried", "if": "merged", "while": "carried"}
_FAMILY = re.compile(r"(add|sub|mul|div|rem|min|max|cmp|and|or|xor|shl|shr)[su]?[if]")
_CASTS = ("index_cast", "index_castui", "extsi", "extui", "trunci", "extf", "truncf", "sitofp", "uitofp", "fptosi")
_ALIASING = ("pto.treshape", "pto.bitcast", "pto.subview")


def has_name(value: Value) -> bool:
    return value.name[:1] not in "0123456789"


def _tile(value: Value, first_users: Mapping[Value, Operation]) -> str:
    """After the instruction that fills it, and the address if the input gives one."""
    op, held = value.op, value
    if op and op.name in _ALIASING and has_name(op.operands[0]):
        return f"{op.operands[0].name}_{value.tile.rows}x{value.tile.cols}"
    while (user := first_users.get(held)) and user.name in _ALIASING:
        held = user.result
    role = user.roles[user.operands.index(held)] if user else ""
    word = user.name.removeprefix("pto.t") if user and role == "dst" else "scratch" if role == "tmp" else ""
    address = op and op.optional("addr")
    if address and address.name and address.constant is not None:  # the planner's constants have no names
        return f"{word or 'tile'}_at_{address.constant}"
    return word if word == "scratch" else f"{word}_tile"


def _view(value: Value) -> str:
    """After its array, and its place in it if that is constant."""
    source, op = value, value.op
    while not has_name(source) and source.op and source.op.operands:
        source = source.op.operands[0]
    array = source.name.removesuffix("_view") if has_name(source) else ""
    if not op or op.name != "pto.partition_view":
        return f"{array}_view"
    return f"{array}_part" + "".join(f"_at_{each.constant}" for each in op.many("offsets") if each.constant)


def _scalar(value: Value) -> str:
    op = value.op
    if op is None:
        owner = value.block and value.block.parent
        is_counter = owner and owner.name == "scf.for" and value is owner.body.arguments[0]
        return "i" if is_counter else "arg" if not owner or owner.name == "func.func" else "carried"
    verb = op.name.partition(".")[2]
    if verb in _CASTS and has_name(op.operands[0]):
        return f"{op.operands[0].name}_{value.type}"
    if family := _FAMILY.fullmatch(verb):
        verb = family[1]
    word = "converted" if verb in _CASTS else _RESULTS.get(verb) or verb.removeprefix("get_").replace("_idx", "")
    numbers = (each.constant for each in op.operands[:2] if not op.regions)
    return word + "".join(f"_{number}" for number in numbers if isinstance(number, int) and number > 0)


def stem_of(value: Value, first_users: Mapping[Value, Operation]) -> str:
    if isinstance(value.type, TileType):
        return _tile(value, first_users)
    return _view(value) if isinstance(value.type, ViewType) else _scalar(value)
