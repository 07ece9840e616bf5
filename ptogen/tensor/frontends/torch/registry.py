"""The ATen ops that have a lowering. Decompositions, which are mostly torch's, bring the others to these."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, TypeVar

import torch

from ptogen.tensor.frontends.torch.builder import LinalgBuilder
from ptogen.tensor.frontends.torch.metadata import Layout, Shape

aten, prims = torch.ops.aten, torch.ops.prims
Function = TypeVar("Function", bound=Callable[..., Any])


class Context(LinalgBuilder):
    """A builder that knows what the op in hand must give. `shape` and `dtype` are those of its first result."""

    results: Sequence[Layout | None] = ()

    @property
    def shape(self) -> Shape:
        return next(filter(None, self.results)).shape

    @property
    def dtype(self) -> torch.dtype:
        return next(filter(None, self.results)).dtype


class Lowering(NamedTuple):
    """`function` takes a `Context` and the op's arguments. Its results are then brought to the op's shapes and dtypes.

    A segment begins at each anchor: an op that is a kernel of its own, with the element-wise work after it.
    """

    function: Callable[..., Any]
    is_anchor: bool


Decompositions = dict[Any, Callable[..., Any]]
LOWERINGS: dict[Any, Lowering] = {}
DECOMPOSITIONS: Decompositions = {}


def overloads(op: Any) -> list[Any]:
    """Those of a packet that change no argument, or the one overload given."""
    if isinstance(op, torch._ops.OpOverload):
        return [op]
    return [each for name in op.overloads() if not (each := getattr(op, name))._schema.is_mutable]


def lowers(*ops: Any, anchor: bool = False) -> Callable[[Function], Function]:
    def register(function: Function) -> Function:
        LOWERINGS.update({each: Lowering(function, anchor) for op in ops for each in overloads(op)})
        return function

    return register


def decomposes(*ops: Any, table: Decompositions = DECOMPOSITIONS) -> Callable[[Function], Function]:
    """Registers a function that spells the ops in others while they are traced. It may return NotImplemented."""

    def register(function: Function) -> Function:
        table.update({each: function for op in ops for each in overloads(op)})
        return function

    return register
