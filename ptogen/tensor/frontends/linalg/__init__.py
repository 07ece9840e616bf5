"""Linalg, HFusion and HIVM on whole tensors, to a program of fused kernels."""

from collections.abc import Mapping

from ptogen.ir.nodes import Module, Operation
from ptogen.tensor.frontends.linalg import computing, ordering, rearranging
from ptogen.tensor.frontends.linalg.evaluator import GraphEvaluator
from ptogen.tensor.graph.program import program_of
from ptogen.tensor.schedule import Tiling


def import_graph(module: Module, function: Operation, tilings: Mapping[str, Tiling]) -> tuple[Module, str]:
    """The program, and a report of its fusion, tiles and workspace."""
    handlers = computing.handlers | ordering.handlers | rearranging.handlers
    g = GraphEvaluator(module, handlers, computing.other_op)
    results = g.evaluate(function)
    if g.equal_sizes:  # Again with one name for the sizes that must be equal, so that more of the loops match.
        first, g = g, GraphEvaluator(module, handlers, computing.other_op)
        g.equal_sizes, g.plan.requirements = first.equal_sizes, first.plan.requirements
        results = g.evaluate(function)
    if g.narrowed:
        module.warn(g.narrowed, "no core has f64, so this graph's f64 tensors are computed in f32")
    return program_of(function.attrs["sym_name"], results, g.plan, module.arch, tilings)
