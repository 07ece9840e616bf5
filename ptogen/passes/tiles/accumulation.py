"""The cube adds to its result and never reads `acc_in`, so the two must be one tile."""

from ptogen.analysis.aliases import Aliases
from ptogen.common.diagnostics import note
from ptogen.dialects.pto.instructions.placement import start_of
from ptogen.ir.nodes import Module, Operation, Value
from ptogen.options import Options
from ptogen.passes.tiles.products import PRODUCTS


def accumulate_in_place(module: Module, options: Options) -> None:
    for function in module.functions:
        for op in function.find(PRODUCTS):
            if "acc_in" in op.roles and _are_apart(op["acc_in"], op["dst"]):
                _merge(op, function)


def _are_apart(first: Value, second: Value) -> bool:
    """By their addresses, or as two tiles that are yet to be placed."""
    (root, offset), (other_root, other_offset) = start_of(first), start_of(second)
    if root == other_root:
        return offset != other_offset
    return all(isinstance(each, Value) and each.op and each.op.name == "pto.alloc_tile" for each in (root, other_root))


def _merge(product: Operation, function: Operation) -> None:
    """The result takes the addend's place, if the product is the last use of the one and the first of the other."""
    addend, result, ops = product["acc_in"], product["dst"], function.walk()
    aliases = Aliases(ops)
    old, new = (
        [op for op in ops if not op.definition.pure and any(root in aliases.roots(each) for each in op.operands)]
        for root in (aliases.roots(addend)[0], aliases.roots(result)[0])
    )
    if all(op.optional("acc_in") is addend for op in old) and addend.op and "addr" not in addend.op.roles:
        return  # nothing ever writes it
    is_planned = all(
        each.op and each.op.name == "pto.alloc_tile" and "addr" not in each.op.roles for each in (addend, result)
    )
    if (
        is_planned
        and addend.op
        and result.op
        and addend.type == result.type
        and addend.op.operands == result.op.operands
    ):
        is_visible = addend.op.parent in (result.op.parent, function.body)
        is_visible &= not any(result in op.operands for op in ops[: ops.index(addend.op)])
        if is_visible and old[-1] is product is new[0] and old[0].parent is product.parent:
            function.replace_uses({result: addend})
            return
    raise product.error(
        f"the cube adds to {result} alone, so {addend} must be the same tile",
        *(note(op.location, f"{addend} is also used here") for op in old[-1:] if op is not product),
    )
