"""The `block` dialect: kernels that run once for each point of a grid, on immutable blocks of a fixed shape."""

from ptogen.tensor.block.syntax import lookup

__all__ = ["lookup"]
