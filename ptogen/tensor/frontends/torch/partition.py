"""Cuts an ATen graph into segments, each of which is compiled by itself.

A cut depends only on the ops just before it, so the layers of a model give equal segments, which share a build.
A view moves no data. It belongs to no segment, and is worked out wherever it is read.
"""

import operator
from collections.abc import Callable
from dataclasses import dataclass, field

import torch
from torch.fx import Graph, Node
from torch.utils._pytree import tree_leaves

from ptogen.tensor.frontends.torch.metadata import SYMBOLIC
from ptogen.tensor.frontends.torch.registry import LOWERINGS, aten

_MOST_NODES = 200
_PRODUCTS = {aten.mm.default, aten.bmm.default, aten.baddbmm.default}
_NOTHING_TO_DO = (aten._assert_tensor_metadata, aten.sym_constrain_range, aten.sym_constrain_range_for_size)
# These only read a value that a kernel has written, as a host of a real device does.
_READS = (aten._local_scalar_dense, aten._assert_scalar, aten._assert_async)


@dataclass(eq=False)
class Segment:
    nodes: list[Node] = field(default_factory=list)
    results: list[Node] = field(default_factory=list)  # those that something outside reads


def _packet(node: Node) -> object:
    return getattr(node.target, "overloadpacket", None)


def is_view(node: Node) -> bool:
    if node.target is operator.getitem:
        return is_view(node.all_input_nodes[0])
    return bool(getattr(node.target, "is_view", False)) or _packet(node) is aten._unsafe_view


def is_read(node: Node) -> bool:
    return _packet(node) in _READS


def is_number(node: Node) -> bool:
    """Arithmetic on sizes, which tracing has turned into an expression."""
    is_sized = _packet(node) in (aten.sym_size, aten.sym_stride, aten.sym_numel, aten.sym_storage_offset)
    is_python = node.op == "call_function" and not hasattr(node.target, "_schema")
    return (is_sized or is_python) and isinstance(node.meta.get("val"), (*SYMBOLIC, int, float))


def base_of(node: Node) -> Node:
    """The node whose memory this one has."""
    while is_view(node):
        node = node.all_input_nodes[0]
    return node


def operands_of(node: Node) -> list[Node]:
    """The nodes whose memory or value this one reads."""
    return [base_of(each) for each in node.all_input_nodes if not is_number(each)]


def tensors_of(node: Node) -> list[torch.Tensor]:
    return [each for each in tree_leaves(node.meta.get("val")) if isinstance(each, torch.Tensor)]


def is_anchor(node: Node) -> bool:
    return node.target in LOWERINGS and LOWERINGS[node.target].is_anchor


def _begins_segment(node: Node, current: Segment) -> bool:
    if len(current.nodes) >= _MOST_NODES:
        return True
    anchors = [each.target for each in current.nodes if is_anchor(each)] if is_anchor(node) else []
    if not anchors:
        return False
    has_softmax = any(_packet(each) is aten.amax for each in current.nodes)
    is_attention = has_softmax and len(anchors) == 1 and {*anchors, node.target} <= _PRODUCTS  # written out
    return not is_attention


def partition(graph: Graph, on_host: Callable[[Node], bool], whole: bool = False) -> list[Segment | Node]:
    """The segments and the host's ops, in order. With `whole`, only the host's ops cut."""
    steps: list[Segment | Node] = []
    homes: dict[Node, Segment] = {}
    working = [
        node
        for node in graph.nodes
        if node.op == "call_function" and not (is_view(node) or is_number(node) or _packet(node) in _NOTHING_TO_DO)
    ]
    for node in working:
        if node.target is operator.getitem and node.args[0] in homes:
            segment = homes[node.args[0]]
        elif node.target is operator.getitem or is_read(node) or on_host(node):
            steps.append(node)
            continue
        elif steps and isinstance(steps[-1], Segment) and (whole or not _begins_segment(node, steps[-1])):
            segment = steps[-1]
        else:
            steps.append(segment := Segment())
        segment.nodes.append(node)
        homes[node] = segment
    readers = [*working, graph.output_node()]
    read = {each for node in readers for each in operands_of(node) if homes.get(each) is not homes.get(node)}
    for node, segment in homes.items():
        if node in read:
            segment.results.append(node)
    return steps
