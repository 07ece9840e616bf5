"""A `torch.nn.Module` as one ATen graph, for the shapes and types of a launch."""

import inspect
import numbers
import sys
import traceback
import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch.export.graph_signature import InputKind, OutputKind
from torch.utils._pytree import tree_leaves

from ptogen.common.diagnostics import NOWHERE, Location, error
from ptogen.common.errors import ArgumentError
from ptogen.tensor.frontends.torch.decompositions import decompositions
from ptogen.tensor.frontends.torch.metadata import python_line
from ptogen.tensor.frontends.torch.registry import LOWERINGS, aten


@dataclass
class Exported:
    """The graph takes the `weights`, then the arrays among the first `input_count` arguments.

    It returns a new, contiguous tensor for each input or buffer that the module changes, and for each result.
    """

    graph: torch.fx.GraphModule
    weights: list[torch.Tensor]
    input_count: int


def is_array(value: Any) -> bool:
    return hasattr(value, "dtype") and not isinstance(value, numbers.Number)


def export(module: Any, arguments: Sequence[Any]) -> Exported:
    """`arguments` are those of `forward`, then an array for each result. Inputs that are no arrays are compiled in."""
    with warnings.catch_warnings(), torch.no_grad():
        warnings.simplefilter("ignore")
        program, count = _traced(module, arguments)
    stored, signature = program.state_dict | program.constants, program.graph_signature
    weights = [stored[each.target] for each in signature.input_specs if each.kind is not InputKind.USER_INPUT]
    _copy_results(program.graph)
    for node in program.graph.nodes:  # modules go by their names within the user's
        stack = node.meta.get("nn_module_stack", {})
        node.meta["nn_module_stack"] = {key: (path.partition(".")[2], kind) for key, (path, kind) in stack.items()}
    return Exported(program.graph_module, weights, count)


def _copy_results(graph: torch.fx.Graph) -> None:
    """So that a kernel writes each result, even one that is an input or a view."""
    end = graph.output_node()

    def apply(op: Any, node: torch.fx.Node, **keywords: Any) -> torch.fx.Node:
        new, traced = graph.call_function(op, (node,), keywords), node.meta["val"]
        with traced.fake_mode:
            new.meta = {"original_aten": op} | node.meta | {"val": op(traced, **keywords)}
        return new

    def copy(node: torch.fx.Node) -> torch.fx.Node:
        node = apply(aten.view_as_real.default, node) if node.meta["val"].is_complex() else node
        return apply(aten.clone.default, node, memory_format=torch.contiguous_format)

    with graph.inserting_before(end):
        end.args = (tuple(map(copy, end.args[0])),)


def _traced(module: Any, arguments: Sequence[Any]) -> tuple[Any, int]:
    """The exported program, and how many of the arguments are inputs: if it can be, all but one for each result."""
    name, signature, outcomes = type(module).__name__, inspect.signature(module.forward), list[Any]()
    takes_any = any(each.kind is each.VAR_POSITIONAL for each in signature.parameters.values())
    for count in range(len(arguments))[:: -1 if takes_any else 1]:
        try:
            signature.bind(*arguments[:count])
        except TypeError:
            continue
        try:
            program = _export(module, arguments[:count])
        except Exception as fault:  # Export runs the user's `forward`, which may raise anything.
            outcomes.append(error(_users_line(fault), f"torch cannot export {name}: {str(fault)[:600]}"))
            continue
        outputs = program.graph_signature.output_specs
        if count + len(outputs) == len(arguments):
            return program, count
        hint = " (is .eval() missing?)" * any(each.kind is not OutputKind.USER_OUTPUT for each in outputs)
        order = f"the inputs, then one for each input or buffer that it changes{hint}, then one for each result"
        outcomes.append(ArgumentError(f"{name} takes {count + len(outputs)} arguments, not {len(arguments)}: {order}"))
    raise outcomes[0] if outcomes else ArgumentError(f"{name} takes {signature}, then an array for each result")


def _export(module: Any, inputs: Sequence[Any]) -> Any:
    def on_tensors(*tensors: Any) -> tuple[Any, ...]:
        remaining = iter(tensors)
        results = module(*(next(remaining) if is_array(each) else each for each in inputs))
        return tuple(filter(torch.is_tensor, tree_leaves(results)))

    wrapper = torch.nn.Module()
    wrapper.inner, wrapper.forward = module, on_tensors
    examples = (
        torch.empty(tuple(each.shape), dtype=getattr(torch, str(each.dtype).removeprefix("torch.")))
        for each in filter(is_array, inputs)
    )
    program = torch.export.export(wrapper, tuple(examples), strict=False)
    table = {op: entry for op, entry in torch.export.default_decompositions().items() if op not in LOWERINGS}
    return program.run_decompositions(table | decompositions())


def _users_line(fault: Exception) -> Location:
    """The innermost line of the traceback that is neither torch's nor ours."""
    for frame, line in reversed(list(traceback.walk_tb(fault.__traceback__))):
        package = frame.f_globals.get("__name__", "").partition(".")[0]
        if package not in ("torch", "sympy", "ptogen", *sys.stdlib_module_names):
            location = python_line(frame.f_code.co_filename, line)
            if location.source.text.strip():
                return location
    return NOWHERE
