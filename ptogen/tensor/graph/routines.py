"""Kernels that are written by hand, for what has no good formula for one element."""

from collections.abc import Callable
from dataclasses import dataclass

from ptogen.common.diagnostics import Location
from ptogen.symbolic.polynomials import Polynomial
from ptogen.tensor.block.access import Buffer
from ptogen.tensor.block.builder import Builder
from ptogen.tensor.block.types import Index
from ptogen.tensor.graph.expressions import Tensor
from ptogen.tensor.graph.nests import Bundle, Nest

# Takes the buffers of the inputs and then of the outputs, and the sizes. Returns how many programs to run.
Build = Callable[[Builder, list[Buffer], list[Index]], Polynomial]


@dataclass(frozen=True, eq=False)
class Routine:
    """Its tensors lie in memory, dense and row-major. An output may serve as scratch."""

    inputs: tuple[Tensor, ...]
    outputs: tuple[Tensor, ...]
    sizes: tuple[Polynomial, ...]
    build: Build
    location: Location

    def reads(self) -> list[Tensor]:
        return list(dict.fromkeys(self.inputs))

    def writes(self) -> list[Tensor]:
        return list(self.outputs)


Step = Nest | Bundle | Routine  # what one launch does
