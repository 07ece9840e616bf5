"""Importing this package fills the registry."""

from ptogen.tensor.frontends.torch.lowerings import indexing, pointwise, products, reductions, shapes, windows

__all__ = ["indexing", "pointwise", "products", "reductions", "shapes", "windows"]
