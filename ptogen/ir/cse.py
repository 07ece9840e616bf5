"""Common subexpression elimination and loop-invariant code motion, in one walk."""

from collections.abc import Callable, Hashable
from typing import NamedTuple

from ptogen.ir.nodes import Block, Operation, Value


class _Scope(NamedTuple):
    is_loop: bool
    kept: list[Operation]
    known: dict[Hashable, Operation]


def eliminate_and_hoist(
    body: Block, may_merge: Callable[[Operation], bool], may_hoist: Callable[[Operation], bool]
) -> None:
    """Each op that `may_merge` stays once. Constants go to the top, and invariants that `may_hoist` leave their `for`.

    `may_hoist` is asked once about each op that would move.
    """
    scopes: list[_Scope] = []
    depths: dict[Value, int] = {}
    replacements: dict[Value, Value] = {}

    def outermost(op: Operation) -> int:
        if op.name.endswith(".constant"):
            return 0
        depth = here = len(scopes) - 1
        needed = max([depths.get(operand, 0) for operand in op.operands], default=0)
        while depth > needed and scopes[depth].is_loop:
            depth -= 1
        return depth if depth < here and may_hoist(op) else here

    def visit(block: Block, is_loop: bool) -> None:
        here = len(scopes)
        depths.update(dict.fromkeys(block.arguments, here))
        scopes.append(_Scope(is_loop, [], {}))
        for op in block.ops:
            op.operands[:] = [replacements.get(value, value) for value in op.operands]
            depth = here
            if op.regions:
                for inner in op.blocks:
                    visit(inner, op.name.endswith(".for"))
            elif op.results and may_merge(op):
                # repr tells 0.0 from -0.0 and makes NaNs equal.
                key = (op.name, repr(op.attrs) if op.attrs else "", op.results[0].type, *op.operands)
                if twin := next((scope.known[key] for scope in scopes if key in scope.known), None):
                    for old, new in zip(op.results, twin.results, strict=True):
                        replacements[old], new.name = new, new.name or old.name
                    continue
                depth = outermost(op)
                scopes[depth].known[key] = op
            scopes[depth].kept.append(op)
            for result in op.results:
                depths[result] = depth
        block.set_ops(scopes.pop().kept)

    visit(body, False)
