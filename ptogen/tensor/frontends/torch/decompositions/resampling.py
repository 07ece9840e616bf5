"""Interpolation with antialiasing, as a matrix product for each axis."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import torch

from ptogen.tensor.frontends.torch.registry import aten, decomposes

Filter = Callable[[Any], Any]


def _triangle(distance: Any) -> Any:
    return (1 - distance).clamp(min=0)


def _cubic(x: Any) -> Any:
    """Keys's, with a = -0.5."""
    return torch.where(x < 1, (1.5 * x - 2.5) * x * x + 1, torch.where(x < 2, -0.5 * (((x - 5) * x + 8) * x - 4), 0))


def _weights(shape: Filter, source: int, target: int, align_corners: bool, factor: float | None) -> Any:
    """Row i gives element i of the result."""
    if align_corners:
        step = (source - 1) / (target - 1) if target > 1 else 0.0
    else:
        step = 1 / factor if factor else source / target
    centres = (torch.arange(target, dtype=torch.float32) + 0.5) * step
    weights = shape((torch.arange(source, dtype=torch.float32) + 0.5 - centres[:, None]).abs() / max(step, 1.0))
    return weights / weights.sum(1, keepdim=True) if source != target else torch.eye(source, dtype=torch.float32)


def _matrices(shape: Filter, source: Sequence[int], target: Sequence[int], corners: bool, *factors: Any) -> list[Any]:
    sizes = zip(source[-2:], target, (*factors, None, None), strict=False)
    return [_weights(shape, old, new, corners, factor) for old, new, factor in sizes]


def _resampled(shape: Filter, x: Any, size: Sequence[int], *settings: Any) -> Any:
    if not x.is_floating_point():  # torch rounds bytes after each axis, with weights in fixed point
        return NotImplemented
    rows, columns = _matrices(shape, x.shape, size, *settings)
    return (
        (rows @ x.float() @ columns.T)
        .to(x.dtype)
        .contiguous(memory_format=torch._prims_common.suggest_memory_format(x))
    )


def _gradient(shape: Filter, gradient: Any, size: Sequence[int], source: Sequence[int], *settings: Any) -> Any:
    rows, columns = _matrices(shape, source, size, *settings)
    return (rows.T @ gradient.float() @ columns).to(gradient.dtype)


for _name, _shape in ("bilinear", _triangle), ("bicubic", _cubic):
    decomposes(getattr(aten, f"_upsample_{_name}2d_aa").default)(functools.partial(_resampled, _shape))
    decomposes(getattr(aten, f"_upsample_{_name}2d_aa_backward").default)(functools.partial(_gradient, _shape))
