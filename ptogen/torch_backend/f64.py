"""No core has f64. The host evaluates constants in it, and the rest is refused unless it may be narrowed.

Dynamo passes a Python float as a tensor of f64 with no axes, and torch spells some ops, such as `linspace`, in f64.
"""

import torch
from torch.fx import Graph, Node

from ptogen.tensor.frontends.torch.partition import base_of, is_number, tensors_of

REFUSAL = "no core has f64; use f32, or give narrow_f64=True to compute it in f32"
_WIDE = (torch.float64, torch.complex128)


def _wide_tensors(*nodes: Node) -> list[torch.Tensor]:
    return [tensor for node in nodes for tensor in tensors_of(node) if tensor.dtype in _WIDE]


def hoist_constants(graph: Graph) -> set[Node]:
    """Returns the ops that the host evaluates. Each is moved up to its operands, so that it cuts no segment."""
    returned = {base_of(node) for node in graph.output_node().all_input_nodes}
    constants: dict[Node, None] = {}
    for node in graph.nodes:
        if _is_constant(node, constants) and not (node in returned and any(x.ndim for x in _wide_tensors(node))):
            constants[node] = None
    folded = {node for node in constants if _wide_tensors(node, *node.all_input_nodes)}
    for node in reversed(constants):
        if node in folded and not is_number(node):
            folded.update(node.all_input_nodes)
    inputs = graph.find_nodes(op="placeholder")
    for node in (each for each in constants if each in folded and each.op != "placeholder"):
        if earlier := [*inputs[-1:], *node.all_input_nodes]:
            max(earlier).append(node)
        elif node is not (first := next(iter(graph.nodes))):
            first.prepend(node)
    return {node for node in folded if node.op == "call_function"}


def _is_constant(node: Node, constants: dict[Node, None]) -> bool:
    if node.op == "placeholder":
        return all(tensor.dtype in _WIDE and not tensor.ndim for tensor in tensors_of(node))
    is_random = torch.Tag.nondeterministic_seeded in getattr(node.target, "tags", ())
    has_known_operands = is_number(node) or all(each in constants for each in node.all_input_nodes)
    return node.op != "output" and has_known_operands and not is_random


def needs_f64(node: Node) -> bool:
    """A single number beside a narrower tensor does not, since eager torch rounds it too."""
    return bool(_wide_tensors(node)) or any(tensor.ndim for tensor in _wide_tensors(*node.all_input_nodes))
