"""Cuts a very long flow into pieces, so that sets of accesses stay small and the work grows only with the length."""

from __future__ import annotations

from collections.abc import Iterator
from copy import copy

from ptogen.analysis.flow import Branch, Flow, Loop, Node, Point, Sequence

MOST_ACCESSES = 4096


def segments(flow: Flow) -> Iterator[Flow]:
    """The flow itself, or else its pieces, which uses it up. A piece is right only with a full barrier at its start."""
    if len(flow.accesses) <= MOST_ACCESSES:
        yield flow
    else:
        yield from (_piece(flow, nodes) for nodes in list(_runs(flow.body)))


def _runs(sequence: Sequence) -> Iterator[list[Node]]:
    run: list[Node] = []
    for node in sequence.nodes:
        if run and node.end - run[0].first > MOST_ACCESSES:
            yield run
            run = []
        if node.end - node.first > MOST_ACCESSES and (inner := _sequences_in(node)):
            for each in inner:
                yield from _runs(each)
        else:
            run.append(node)
    if run:
        yield run


def _sequences_in(node: Node) -> list[Sequence]:
    return node.arms if isinstance(node, Branch) else [node.body] if isinstance(node, Loop) else []


def _piece(flow: Flow, nodes: list[Node]) -> Flow:
    piece, body, base = copy(flow), Sequence(None), nodes[0].first
    vars(piece).pop("on_pipe", None)
    piece.body, piece.loops, piece.accesses = body, [], flow.accesses[base : nodes[-1].end]
    body.nodes, body.first, body.end = nodes, base, nodes[-1].end
    body.head = Point(body, "head", nodes[0].before.order - 1)
    body.tail, body.exit = (
        Point(body, "tail", nodes[-1].after.order + 1),
        Point(body, "exit", nodes[-1].after.order + 2),
    )
    for node in nodes:
        node.parent = body
    for access in piece.accesses:
        access.number -= base
    _renumber(body, base, piece.loops)
    return piece


def _renumber(sequence: Sequence, base: int, loops: list[Loop]) -> None:
    for span in sequence, *sequence.nodes:
        span.first, span.end = span.first - base, span.end - base
    for node in sequence.nodes:
        for inner in _sequences_in(node):
            _renumber(inner, base, loops)
        if isinstance(node, Loop):
            loops.append(node)
