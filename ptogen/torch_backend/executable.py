"""An ATen graph, ready to run: its segments as kernels, and between them what the host does."""

import operator
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import sympy
import torch
from torch.fx import GraphModule, Node
from torch.fx.node import map_arg

from ptogen.common.diagnostics import CompileError
from ptogen.runner.dtypes import Array, as_array
from ptogen.runner.kernel import Kernel
from ptogen.runner.report import KernelError, Report
from ptogen.tensor.frontends.torch.importer import Function, UnsupportedOp, import_segment, refusal, why_not_lowered
from ptogen.tensor.frontends.torch.metadata import SYMBOLIC, Layout, module_of, op_name, plain, span_of
from ptogen.tensor.frontends.torch.partition import (
    Segment,
    base_of,
    is_number,
    is_read,
    operands_of,
    partition,
    tensors_of,
)
from ptogen.torch_backend import f64
from ptogen.torch_backend.attribution import work_of
from ptogen.torch_backend.builds import build
from ptogen.torch_backend.config import Config, host_advice
from ptogen.torch_backend.summary import Work, attribute, record_host_op


class Frame:
    """The values of one call. A view or a size is worked out when it is asked for."""

    def __init__(self, graph: GraphModule, inputs: Sequence[Any]) -> None:
        self._graph = graph
        self.values: dict[Node, Any] = {}
        self._sizes: dict[sympy.Basic, Any] = {}
        for node, value in zip(graph.graph.find_nodes(op="placeholder"), inputs, strict=True):
            self.learn(node, value)

    def learn(self, node: Node, value: Any) -> None:
        """Takes a value from outside, and the symbols that it shows."""
        self.values[node] = value
        traced = node.meta.get("val")
        pairs = [(traced, value)]
        if isinstance(traced, torch.Tensor) and traced._has_symbolic_sizes_strides:
            pairs = list(zip((*traced.shape, *traced.stride()), (*value.shape, *value.stride()), strict=True))
        elif isinstance(traced, list | tuple):
            pairs = list(zip(traced, value, strict=True))
        for size, number in pairs:
            if isinstance(size, SYMBOLIC) and size.node.expr.is_Symbol:
                self._sizes.setdefault(size.node.expr, sympy.sympify(number))

    def number(self, size: Any) -> Any:
        if not isinstance(size, sympy.Basic):
            return size
        if size not in self._sizes:
            self._sizes[size] = size.xreplace(self._sizes)
        return plain(self._sizes[size])

    def numbers(self, sizes: Sequence[Any]) -> list[Any]:
        return [size if type(size) is int else self.number(size) for size in sizes]

    def __getitem__(self, node: Node) -> Any:
        if node in self.values:
            return self.values[node]
        if node.op == "get_attr":
            return torch.fx.graph_module._get_attr(self._graph, node.target)
        return self.number(plain(node.meta["val"])) if is_number(node) else self.call(node)

    def call(self, node: Node) -> Any:
        arguments, keywords = map_arg((node.args, node.kwargs), self.__getitem__)
        return node.target(*arguments, **keywords)

    def run(self, node: Node) -> None:
        """On the host."""
        self.learn(node, self.call(node))
        if isinstance(traced := node.meta.get("val"), torch.Tensor) and traced.layout is torch.strided:
            self.values[node] = self.in_layout(self.values[node], Layout.of(traced))

    def in_layout(self, tensor: torch.Tensor, layout: Layout) -> torch.Tensor:
        """Kernels and views count on the strides that tracing gave, which one of torch's own ops may not keep to."""
        strides = tuple(self.numbers(layout.strides))
        if strides == tensor.stride() or all(
            size == 1 or a == b for size, a, b in zip(tensor.shape, tensor.stride(), strides, strict=True)
        ):
            return tensor
        return torch.empty_strided(tensor.shape, strides, dtype=tensor.dtype).copy_(tensor)


@dataclass
class CompiledSegment:
    function: Function
    kernel: Kernel | None  # None if every result is empty

    @cached_property
    def work(self) -> list[Work]:
        assert self.kernel is not None
        return work_of(self.function, self.kernel)

    def inputs(self, frame: Frame) -> list[object]:
        arrays = [_spanned(frame.in_layout(frame[node], layout)) for node, layout in self.function.arrays]
        return [*arrays, *frame.numbers(self.function.numbers)]

    def check(self, arguments: Sequence[object], settings: Mapping[str, Any]) -> Report:
        assert self.kernel is not None
        report = self.kernel.check(*arguments, **settings)
        attribute(report, self.work)
        return report

    def run(self, frame: Frame, settings: Mapping[str, Any]) -> None:
        results = self.function.results
        tensors = [
            torch.empty_permuted(frame.numbers(layout.shape), layout.order, dtype=layout.dtype, device="cpu")
            for _, layout in results
        ]
        if self.kernel is not None:
            written = [
                as_array(x.permute(layout.order))
                for x, (_, layout) in zip(tensors, results, strict=True)
                if not layout.is_empty
            ]
            report = self.check([*self.inputs(frame), *written], settings)
            if not report.ok:
                failure, work = KernelError(report), self.work[len(report.runs) - 1]
                failure.add_note(f"in {work.op} at {work.place}{f' ({work.module})' * bool(work.module)}")
                raise failure
        for tensor, (node, layout) in zip(tensors, results, strict=True):
            frame.values[node] = frame.in_layout(tensor, layout)


class Executable:
    """It compiles at its first call, so that a refusal reaches the user as it is, and not wrapped by Dynamo."""

    def __init__(self, graph: GraphModule, config: Config, whole_name: str | None = None) -> None:
        self.graph = graph
        self._boxed_call = True  # AOTAutograd then passes one list, which may be cleared to free the inputs early
        self._config = config
        self._whole_name = whole_name
        self._refused: set[Node] = set()
        self.constants = f64.hoist_constants(graph.graph)

    def _is_chosen(self, node: Node) -> bool:
        names = {op_name(node), str(getattr(node.target, "overloadpacket", ""))}
        return not names.isdisjoint(self._config.host_ops)

    def _why_not_compiled(self, node: Node) -> str | None:
        return f64.REFUSAL if f64.needs_f64(node) and not self._config.options.narrow_f64 else why_not_lowered(node)

    def _on_host(self, node: Node) -> bool:
        falls_back = self._config.falls_back and (node in self._refused or self._why_not_compiled(node))
        return node in self.constants or self._is_chosen(node) or bool(falls_back)

    @cached_property
    def steps(self) -> list[CompiledSegment | Node]:
        while True:
            try:
                return self._compiled()
            except UnsupportedOp as failure:
                if not self._config.falls_back or failure.node in self._refused:
                    raise self._with_advice(failure) from None
                self._refused.add(failure.node)

    def _with_advice(self, failure: UnsupportedOp) -> CompileError:
        [first] = failure.diagnostics
        if self._whole_name or self._config.falls_back:
            return CompileError([first])
        return CompileError([first._replace(message=f"{first.message}; {host_advice(op_name(failure.node))}")])

    def _compiled(self) -> list[CompiledSegment | Node]:
        parts = partition(self.graph.graph, self._on_host, whole=self._whole_name is not None)
        for node in (node for part in parts if isinstance(part, Segment) for node in part.nodes):
            if node.target is not operator.getitem and (reason := self._why_not_compiled(node)):
                raise refusal(node, reason)
        functions = {part: import_segment(part, self._whole_name) for part in parts if isinstance(part, Segment)}
        working = {part: function for part, function in functions.items() if not function.is_idle}
        options = self._config.options._replace(narrow_f64=True)  # what is left of f64 may be narrowed
        built = build(list(working.values()), options, self._config.progress)
        kernels = dict(zip(working, built, strict=True))
        return [CompiledSegment(functions[part], kernels.get(part)) if part in functions else part for part in parts]

    @cached_property
    def _dead_after(self) -> list[list[Node]]:
        """For each step, the values that nothing needs once it is done."""
        last_reader: dict[Node, int] = {}
        for number, step in enumerate([*self.steps, self.graph.graph.output_node()]):
            nodes = [node for node, _ in step.function.arrays] if isinstance(step, CompiledSegment) else None
            read = operands_of(step) if nodes is None else map(base_of, nodes)
            last_reader |= dict.fromkeys(read, number)
        dead: list[list[Node]] = [[] for _ in range(len(self.steps) + 1)]
        for node, number in last_reader.items():
            dead[number].append(node)
        return dead

    def __call__(self, inputs: list[Any]) -> Any:
        frame = Frame(self.graph, inputs)
        inputs.clear()
        for step, dead in zip(self.steps, self._dead_after, strict=False):
            if isinstance(step, CompiledSegment):
                step.run(frame, self._config.settings)
            else:
                frame.run(step)
                if not (step in self.constants or is_read(step) or step.target is operator.getitem):
                    record_host_op(op_name(step), module_of(step))
            for node in dead:
                if node.op != "get_attr" and tensors_of(node):
                    del frame.values[node]
        return map_arg(self.graph.graph.output_node().args[0], frame.__getitem__)


def _spanned(tensor: torch.Tensor) -> Array:
    """Its memory from the first element to the last, which a kernel may only read."""
    length = span_of(tensor.shape, tensor.stride()) if tensor.numel() else 0
    array = as_array(tensor.as_strided((length,), (1,)).resolve_neg())
    assert array is not None
    array = array if array.flags.aligned else array.copy()  # weights that are mapped from a file may lie at any byte
    array.flags.writeable = False
    return array
