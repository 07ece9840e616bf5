"""The table that tracing spells ops with: torch's own entries for whatever has no lowering, and a few of ours."""

import functools

import torch
from torch._decomp import core_aten_decompositions, decomposition_table

from ptogen.tensor.frontends.torch import lowerings
from ptogen.tensor.frontends.torch.decompositions import complex_numbers, experts, layers, resampling, tensors
from ptogen.tensor.frontends.torch.registry import DECOMPOSITIONS, LOWERINGS, Decompositions, aten

__all__ = ["decompositions", "layers", "lowerings", "resampling", "tensors"]  # importing these fills the registries


def decompositions(kept: frozenset[str] = frozenset()) -> Decompositions:
    """Ops whose names are `kept` stay whole."""
    table = _table() | experts.of_transformers()
    return {op: entry for op, entry in table.items() if str(op.overloadpacket) not in kept}


@functools.cache
def _table() -> Decompositions:
    core = core_aten_decompositions()
    table = {
        op: entry
        for op, entry in {**decomposition_table, **core}.items()
        if isinstance(op, torch._ops.OpOverload) and op.namespace == "aten" and op not in LOWERINGS
        if torch.Tag.nondeterministic_seeded not in op.tags
        if not op._schema.is_mutable or op is aten._native_batch_norm_legit.default  # which changes nothing in eval
        if not op.is_view or (op in core and op.overloadpacket not in (aten.unfold, aten.diagonal))
    }
    return complex_numbers.with_complex_numbers(table | DECOMPOSITIONS)
