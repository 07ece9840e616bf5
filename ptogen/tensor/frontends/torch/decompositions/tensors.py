"""Scatters, sums, counts and ranges for which torch has no decomposition that a core can run."""

from typing import Any

import torch

from ptogen.tensor.frontends.torch.registry import aten, decomposes


@decomposes(aten.as_strided_scatter.default)
def _strided_scatter(x: Any, source: Any, size: Any, stride: Any, storage_offset: Any = None) -> Any:
    if not x.is_contiguous() or x.storage_offset():
        return NotImplemented
    places = torch.arange(x.numel(), dtype=torch.int32).as_strided(size, stride, storage_offset or 0)
    return x.flatten().index_put((places,), source).view(x.shape)


@decomposes(aten.diagonal_scatter.default)
def _diagonal_scatter(x: Any, source: Any, offset: int = 0, dim1: int = 0, dim2: int = 1) -> Any:
    steps, moved = torch.arange(source.shape[-1], dtype=torch.int32), x.movedim((dim1, dim2), (-2, -1))
    indices = [*[None] * (x.ndim - 2), steps + max(-offset, 0), steps + max(offset, 0)]
    return aten.index_put(moved, indices, source.to(x.dtype)).movedim((-2, -1), (dim1, dim2))


@decomposes(aten.masked_scatter.default)
def _masked_scatter(x: Any, mask: Any, source: Any) -> Any:
    x, mask = torch.broadcast_tensors(x, mask)
    if not source.numel():
        return x.clone()
    ranks = (mask.flatten().cumsum(0, dtype=torch.int32) - 1).clamp(min=0).view(mask.shape)
    return torch.where(mask, source.flatten()[ranks], x)


@decomposes(aten.index_reduce.default)
def _index_reduce(x: Any, dim: int, index: Any, source: Any, reduce: str, include_self: bool = True) -> Any:
    along = [-1 if axis == dim % x.ndim else 1 for axis in range(x.ndim)]
    return x.scatter_reduce(dim, index.view(along).expand(source.shape), source, reduce, include_self=include_self)


@decomposes(aten.addbmm.default)
def _sum_of_products(x: Any, left: Any, right: Any, beta: Any = 1, alpha: Any = 1) -> Any:
    return torch.addmm(x, left.transpose(0, 1).flatten(1), right.flatten(0, 1), beta=beta, alpha=alpha)


@decomposes(aten._cdist_forward.default)
def _distances(x: Any, y: Any, power: float, compute_mode: int | None) -> Any:
    return torch.linalg.vector_norm(x.unsqueeze(-2) - y.unsqueeze(-3), power, -1)


@decomposes(aten.histc.default)
def _histogram(x: Any, bins: int = 100, min: float = 0, max: float = 0) -> Any:
    if min >= max:  # the range is then that of the data
        return NotImplemented
    values = x.flatten().float()
    places = ((values - min) * bins / (max - min)).clamp(-1, bins - 1).int()
    counted = (places == torch.arange(bins, dtype=torch.int32)[:, None]) & (values >= min) & (values <= max)
    return counted.sum(1, dtype=torch.int32).to(x.dtype)


@decomposes(aten.linspace.default)
def _even_steps(start: Any, end: Any, steps: int, dtype: torch.dtype | None = None, **_: Any) -> Any:
    """In f64, which makes it a constant for the host. Torch's own decomposition rounds integers through f32."""
    dtype = dtype or torch.get_default_dtype()
    start, end = (each if dtype.is_floating_point or dtype.is_complex else int(each) for each in (start, end))
    return torch._refs.linspace(start, end, steps, dtype=torch.promote_types(dtype, torch.float64)).to(dtype)


@decomposes(aten.linspace.Tensor_Tensor, aten.linspace.Tensor_Scalar, aten.linspace.Scalar_Tensor)
def _steps_between(start: Any, end: Any, steps: int, dtype: torch.dtype | None = None, **_: Any) -> Any:
    """Ends that depend on data. Torch's own decomposition takes them to f64, which only integers need."""
    if dtype and not dtype.is_floating_point:
        return NotImplemented
    share = torch.linspace(0, 1, steps, dtype=torch.promote_types(dtype or torch.float32, torch.float32))
    return torch.lerp(*(each + torch.zeros_like(share) for each in (start, end)), share).to(dtype or share.dtype)


@decomposes(aten.logspace.Tensor_Tensor, aten.logspace.Tensor_Scalar, aten.logspace.Scalar_Tensor)
def _powers(start: Any, end: Any, steps: int, base: float = 10, dtype: torch.dtype | None = None, **_: Any) -> Any:
    if dtype and not dtype.is_floating_point:
        return NotImplemented
    exponents = _steps_between(start, end, steps, torch.promote_types(dtype or torch.float32, torch.float32))
    return (base**exponents).to(dtype or exponents.dtype)
