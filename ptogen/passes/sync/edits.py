"""Collects ops to insert beside others, and puts them all in with one pass over each block."""

from __future__ import annotations

from collections import defaultdict

from ptogen.analysis.flow import Flow, Node, Point
from ptogen.dialects.pto.sync import SECTIONS, make_section
from ptogen.ir.builder import make
from ptogen.ir.nodes import Block, Operation


class Edits:
    def __init__(self) -> None:
        self.before: dict[Operation, list[Operation]] = defaultdict(list)
        self.after: dict[Operation, list[Operation]] = defaultdict(list)

    def at(self, flow: Flow, point: Point, ops: list[Operation]) -> None:
        """Call in the order of the points."""
        owner = point.owner
        if isinstance(owner, Node):
            anchor, behind = owner.op, point.side == "after"
        elif owner.owner is None:
            behind = point.side != "head"
            anchor = owner.nodes[-1 if behind else 0].op
        else:
            behind = False
            block = _block_of(owner.owner.op, owner.region)
            anchor = block.ops[0 if point.side == "head" else -1]
        if flow.core and not any(outer.name in SECTIONS for outer in anchor.ancestors()):
            ops = [make_section(flow.core, ops)]
        (self.after if behind else self.before)[anchor] += ops

    def apply(self) -> None:
        before, after = self.before, self.after
        for block in {op.parent for op in (*before, *after)}:
            assert block
            ops: list[Operation] = []
            for op in block.ops:
                if op in before:
                    ops += before[op]
                ops.append(op)
                if op in after:
                    ops += after[op]
            block.set_ops(ops)


def _block_of(op: Operation, region: int) -> Block:
    if not op.regions[region]:
        op.regions[region].append(Block(op))
        op.regions[region][0].append(make("scf.yield", op.location))
    return op.regions[region][0]
