"""One segment of an ATen graph as a function in Linalg.

The function takes each tensor from outside as the flat stretch of memory that it spans, then the run-time sizes, then
an array for each result, whose axes are in the order that tracing gave them in memory. So no view is ever copied.
"""

import operator
import re
from dataclasses import dataclass
from typing import Any

import torch
from torch.fx import Node
from torch.fx.node import map_aggregate

from ptogen.common.diagnostics import CompileError, Source, error
from ptogen.tensor.frontends.semantics.evaluator import Unsupported
from ptogen.tensor.frontends.torch.builder import Line, Tensor
from ptogen.tensor.frontends.torch.lowerings.shapes import converted, permuted, reshaped, strided
from ptogen.tensor.frontends.torch.metadata import Layout, Size, frame_of, location_of, op_name, plain
from ptogen.tensor.frontends.torch.partition import Segment, base_of, is_view, tensors_of
from ptogen.tensor.frontends.torch.registry import LOWERINGS, Context
from ptogen.tensor.frontends.torch.scalars import element_types

_MOST_NAMED_OPS = 3


class UnsupportedOp(CompileError):
    """The refusal of one node, which a host could run instead."""

    node: Node


@dataclass
class Function:
    """`lines` hold no place in Python, so equal segments have equal `key`s."""

    name: str
    lines: list[Line]
    nodes: list[Node]  # the owners of the lines
    arrays: list[tuple[Node, Layout]]
    numbers: list[Size]
    results: list[tuple[Node, Layout]]

    @property
    def key(self) -> str:
        return "\n".join(line.text for line in self.lines[1:]) + self.lines[0].text.partition("(")[2]

    @property
    def is_idle(self) -> bool:
        return all(layout.is_empty for _, layout in self.results)

    def source(self) -> Source:
        places = [_loc(node) for node in self.nodes]
        lines = (
            line.text + (places[line.owner] if line.ends_op and line.owner is not None else "") for line in self.lines
        )
        return Source(f"{self.name}.mlir", "\n".join(lines) + "\n")

    def node_at(self, line: int) -> Node | None:
        owner = self.lines[line - 1].owner if 0 < line <= len(self.lines) else None
        return None if owner is None else self.nodes[owner]


def _loc(node: Node) -> str:
    frame = frame_of(node)
    return ' loc("{}":{}:1)'.format(re.sub(r'["\\]', r"\\\g<0>", frame[0]), frame[1]) if frame else ""


def refusal(node: Node, reason: str) -> UnsupportedOp:
    name, own = op_name(node), str(getattr(node.target, "overloadpacket", op_name(node)))
    what = name if own == name else f"{name}, through {own}"
    failure = UnsupportedOp(error(location_of(node), f"cannot compile {what}: {reason}").diagnostics)
    failure.node = node
    return failure


def why_not_lowered(node: Node) -> str | None:
    """A reason that shows without lowering the node."""
    if node.target in LOWERINGS:
        return None
    tags = getattr(node.target, "tags", ())
    if torch.Tag.nondeterministic_seeded in tags:
        return "it draws random numbers; for a dropout, call .eval() first"
    if torch.Tag.dynamic_output_shape in tags:
        return "the size of its result depends on data"
    return "it has no lowering"


def import_segment(segment: Segment, name: str | None = None) -> Function:
    importer = _Importer(segment)
    for node in segment.nodes:
        importer.value_of(node)
    results = [(node, Layout.of(node.meta["val"])) for node in segment.results]
    stored = [importer.in_memory_order(node) for node, layout in results if not layout.is_empty]
    name = name or _name_of(segment)
    return Function(
        name, importer.g.function(name, stored), importer.nodes, importer.arrays, importer.g.numbers, results
    )


def _name_of(segment: Segment) -> str:
    nodes = (node for node in segment.nodes if node.target is not operator.getitem)
    names = dict.fromkeys(
        re.sub(r"\W|^(_|native|scaled_dot_product)+", "", op_name(node).rpartition(".")[2]) for node in nodes
    )
    return "_".join(["fused", *list(names)[:_MOST_NAMED_OPS]])


class _Importer:
    def __init__(self, segment: Segment) -> None:
        self.g = Context()
        self.members = set(segment.nodes)
        self.nodes: list[Node] = []
        self.arrays: list[tuple[Node, Layout]] = []
        self._values: dict[Node, Any] = {}

    def value_of(self, node: Node) -> Any:
        if node not in self._values:
            self._values[node] = self._lowered(node) if base_of(node) in self.members else self._from_outside(node)
        return self._values[node]

    def in_memory_order(self, node: Node) -> Tensor:
        self.g.owner = self.nodes.index(node)
        return permuted(self._values[node], Layout.of(node.meta["val"]).order)

    def _from_outside(self, node: Node) -> Any:
        traced = node.meta["val"]
        if not isinstance(traced, torch.Tensor):
            return plain(traced)
        layout, self.g.owner = Layout.of(traced), None
        element_types(layout.dtype)
        if traced.layout is not torch.strided or traced.device.type != "cpu":
            raise Unsupported(f"it takes dense tensors on the CPU, not {traced.layout} on {traced.device}")
        if layout.is_empty:
            return self.g.empty(layout.shape, layout.dtype)
        self.arrays.append((node, layout))
        return strided(self.g.array(layout.span, layout.dtype), layout.shape, layout.strides)

    def _lowered(self, node: Node) -> Any:
        try:
            return self._call(node)
        except Unsupported as reason:
            if is_view(node):  # the op that reads it is what a host could run instead
                raise
            raise refusal(node, str(reason)) from None

    def _call(self, node: Node) -> Any:
        g, traced = self.g, node.meta["val"]
        if node.target is operator.getitem and not self._needs_strides(node):
            [source] = node.all_input_nodes
            parts = self.value_of(source)
            self._own(node)
            return parts[node.args[1]]
        if is_view(node) and self._needs_strides(node):
            return self._through_strides(node)
        if reason := why_not_lowered(node):
            raise Unsupported(reason)
        arguments, keywords = map_aggregate(
            (_with_defaults(node), node.kwargs), lambda each: self.value_of(each) if isinstance(each, Node) else each
        )
        keywords = {key: keywords[key] for key in keywords if key not in _positional_names(node)}
        self._own(node)
        is_single = isinstance(traced, torch.Tensor)
        g.results = [None if each is None else Layout.of(each) for each in ([traced] if is_single else traced)]
        if any(isinstance(each, complex) for each in (*arguments, *keywords.values())):
            raise Unsupported("it is not supported on complex numbers")
        if all(layout is None or layout.is_empty for layout in g.results):
            made: Any = [layout and g.empty(layout.shape, layout.dtype) for layout in g.results]
        else:
            made = LOWERINGS[node.target].function(g, *arguments, **keywords)
            made = [made] if is_single else made
        fitted = [
            layout and converted(reshaped(each, layout.shape), layout.dtype)
            for each, layout in zip(made, g.results, strict=True)
        ]
        return fitted[0] if is_single else fitted

    def _own(self, node: Node) -> None:
        self.g.owner = len(self.nodes)
        self.nodes.append(node)

    def _needs_strides(self, node: Node) -> bool:
        source = node.all_input_nodes[0]
        if node.target is operator.getitem:
            return is_view(node) and self._needs_strides(source)
        return node.target not in LOWERINGS or any(each.is_complex() for each in tensors_of(source))

    def _through_strides(self, node: Node) -> Tensor:
        traced, base = node.meta["val"], base_of(node)
        layout, whole = Layout.of(traced), Layout.of(base.meta["val"])
        if layout.dtype is not whole.dtype or traced.is_neg():
            raise Unsupported(f"it is not supported on {layout.dtype}")
        stored = self.in_memory_order(base)
        self._own(node)
        if layout.is_empty:
            return self.g.empty(layout.shape, layout.dtype)
        flat = reshaped(stored, [plain(base.meta["val"].numel())])
        if not torch._prims_common.is_non_overlapping_and_dense_or_false(base.meta["val"]):
            raise Unsupported("it views a computed tensor that has gaps")
        offset = plain(traced.storage_offset()) - plain(base.meta["val"].storage_offset())
        return strided(flat, layout.shape, layout.strides, offset)


def _positional_names(node: Node) -> list[str]:
    return [each.name for each in node.target._schema.arguments if not each.kwarg_only]


def _with_defaults(node: Node) -> list[Any]:
    """Every argument that may go by position."""
    rest = [each for each in node.target._schema.arguments if not each.kwarg_only][len(node.args) :]
    return [*node.args, *(node.kwargs.get(each.name, each.default_value) for each in rest)]
