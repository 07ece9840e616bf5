"""The table that tracing spells ops with: torch's own entries for whatever has no lowering, and a few of ours."""

import functools
import math
from collections.abc import Callable
from typing import Any

import torch
from torch._decomp import core_aten_decompositions, decomposition_table
from torch.utils._pytree import tree_leaves, tree_map_only

import ptogen.tensor.frontends.torch.lowerings  # noqa: F401 (fills the registry)
from ptogen.tensor.frontends.torch.registry import LOWERINGS, Function, aten, overloads

Table = dict[Any, Callable[..., Any]]
Pair = tuple[Any, Any]
_OURS: Table = {}
_ON_COMPLEX: Table = {}


def _adding_to(table: Table, *ops: Any) -> Callable[[Function], Function]:
    def register(function: Function) -> Function:
        table.update({each: function for op in ops for each in overloads(op)})
        return function

    return register


def decompositions(kept: frozenset[str] = frozenset()) -> Table:
    """Ops whose names are `kept` stay whole."""
    return {op: entry for op, entry in _table().items() if str(op.overloadpacket) not in kept}


@functools.cache
def _table() -> Table:
    core = core_aten_decompositions()
    table = {
        op: entry
        for op, entry in {**decomposition_table, **core}.items()
        if isinstance(op, torch._ops.OpOverload) and op.namespace == "aten" and op not in LOWERINGS
        if torch.Tag.nondeterministic_seeded not in op.tags and not op._schema.is_mutable
        if not op.is_view or (op in core and op.overloadpacket not in (aten.unfold, aten.diagonal))
    } | _OURS
    return table | {op: functools.partial(_if_complex, op, table.get(op)) for op in _ON_COMPLEX}


def _if_complex(op: Any, otherwise: Callable[..., Any] | None, *arguments: Any, **keywords: Any) -> Any:
    given = tree_leaves((arguments, keywords))
    if any(isinstance(each, complex) or getattr(each, "dtype", each) in _COMPLEX_TYPES for each in given):
        return _ON_COMPLEX[op](*arguments, **keywords)
    return otherwise(*arguments, **keywords) if otherwise else NotImplemented


@_adding_to(_OURS, aten._scaled_dot_product_flash_attention_for_cpu_backward)
def _attention_gradients(*tensors: Any, attn_mask: Any = None, scale: float | None = None) -> tuple[Any, ...]:
    gradient, queries, keys, values, result, log_sums, _, is_causal = tensors
    scale = 1 / math.sqrt(queries.shape[-1]) if scale is None else scale
    group = queries.shape[1] // keys.shape[1]
    g, q, out = gradient.float(), queries.float(), result.float()
    k, v = (each.float().repeat_interleave(group, 1) for each in (keys, values))
    scores = q @ k.mT * scale
    scores = scores if attn_mask is None else scores + attn_mask
    weights = (scores - log_sums.unsqueeze(-1)).exp()
    weights = weights.tril() if is_causal else weights
    of_scores = weights * (g @ v.mT - (g * out).sum(-1, keepdim=True)) * scale
    shared = (each.unflatten(1, (-1, group)).sum(2) for each in (of_scores.mT @ q, weights.mT @ g))
    # Later views count on the layout that torch's own kernel gives.
    return tuple(
        each.to(queries.dtype).transpose(1, 2).contiguous().transpose(1, 2) for each in (of_scores @ k, *shared)
    )


@_adding_to(_OURS, aten.gelu.default)
def _gelu(x: Any, approximate: str = "none") -> Any:
    wide = x.float()
    if approximate == "tanh":  # the same function, with one exponential and no choice of formula
        return (wide * torch.sigmoid(wide * (wide * wide * 0.044715 + 1) * math.sqrt(8 / math.pi))).to(x.dtype)
    return (wide * 0.5 * (torch.erf(wide * math.sqrt(0.5)) + 1)).to(x.dtype)


@_adding_to(_OURS, aten.as_strided_scatter.default)
def _strided_scatter(x: Any, source: Any, size: Any, stride: Any, storage_offset: Any = None) -> Any:
    if not x.is_contiguous() or x.storage_offset():
        return NotImplemented
    places = torch.arange(x.numel(), dtype=torch.int32).as_strided(size, stride, storage_offset or 0)
    return x.flatten().index_put((places,), source).view(x.shape)


@_adding_to(_OURS, aten.diagonal_scatter.default)
def _diagonal_scatter(x: Any, source: Any, offset: int = 0, dim1: int = 0, dim2: int = 1) -> Any:
    steps, moved = torch.arange(source.shape[-1], dtype=torch.int32), x.movedim((dim1, dim2), (-2, -1))
    indices = [*[None] * (x.ndim - 2), steps + max(-offset, 0), steps + max(offset, 0)]
    return aten.index_put(moved, indices, source.to(x.dtype)).movedim((-2, -1), (dim1, dim2))


@_adding_to(_OURS, aten.masked_scatter.default)
def _masked_scatter(x: Any, mask: Any, source: Any) -> Any:
    x, mask = torch.broadcast_tensors(x, mask)
    if not source.numel():
        return x.clone()
    ranks = (mask.flatten().cumsum(0, dtype=torch.int32) - 1).clamp(min=0).view(mask.shape)
    return torch.where(mask, source.flatten()[ranks], x)


@_adding_to(_OURS, aten.index_reduce.default)
def _index_reduce(x: Any, dim: int, index: Any, source: Any, reduce: str, include_self: bool = True) -> Any:
    along = [-1 if axis == dim % x.ndim else 1 for axis in range(x.ndim)]
    return x.scatter_reduce(dim, index.view(along).expand(source.shape), source, reduce, include_self=include_self)


@_adding_to(_OURS, aten.addbmm.default)
def _sum_of_products(x: Any, left: Any, right: Any, beta: Any = 1, alpha: Any = 1) -> Any:
    return torch.addmm(x, left.transpose(0, 1).flatten(1), right.flatten(0, 1), beta=beta, alpha=alpha)


@_adding_to(_OURS, aten._cdist_forward.default)
def _distances(x: Any, y: Any, power: float, compute_mode: int | None) -> Any:
    return torch.linalg.vector_norm(x.unsqueeze(-2) - y.unsqueeze(-3), power, -1)


# No core has complex numbers, so they are pairs of floats, and complex tensors are only ever views of real ones.

_COMPLEX_TYPES = (torch.complex32, torch.complex64, torch.complex128)


def _parts(x: Any) -> Pair:
    if not isinstance(x, torch.Tensor):
        return x.real, x.imag
    if not x.is_complex():
        return x, torch.zeros_like(x)
    real, imaginary = torch.view_as_real(x.conj() if x.is_conj() else x).unbind(-1)
    return real, -imaginary if x.is_conj() else imaginary


@_adding_to(_OURS, aten.complex.default)
def _joined(real: Any, imaginary: Any) -> Any:
    return torch.view_as_complex(torch.stack(torch.broadcast_tensors(real, imaginary), -1).contiguous())


@_adding_to(_OURS, aten.polar.default)
def _polar(radius: Any, angle: Any) -> Any:
    return _joined(radius * angle.cos(), radius * angle.sin())


def _times(x: Pair, y: Pair) -> Pair:
    return x[0] * y[0] - x[1] * y[1], x[0] * y[1] + x[1] * y[0]


def _sum(x: Any, y: Any, alpha: Any = 1) -> Any:
    (a, b), (c, d) = _parts(x), _parts(y) if alpha == 1 else _times(_parts(y), _parts(alpha))
    return _joined(a + c, b + d)


def _quotient(x: Any, y: Any) -> Any:
    c, d = _parts(y)
    size = torch.hypot(c, d) if isinstance(y, torch.Tensor) else abs(y)
    return _joined(*(each / size for each in _times(_parts(x), (c / size, -d / size))))


def _on_each_part(op: Any, *arguments: Any, **keywords: Any) -> Any:
    def part(number: int) -> Any:
        taken = tree_map_only(torch.Tensor, lambda x: _parts(x)[number] if x.is_complex() else x, arguments)
        return op(*taken, **keywords)

    return _joined(part(0), part(1))


def _converted(x: Any, dtype: torch.dtype | None = None, **_: Any) -> Any:
    dtype, (real, imaginary) = dtype or x.dtype, _parts(x)
    if dtype is torch.bool:
        return (real != 0) | (imaginary != 0)
    if not dtype.is_complex:
        return real.to(dtype, copy=True)
    return _joined(real.to(dtype.to_real()), imaginary.to(dtype.to_real()))


_adding_to(_ON_COMPLEX, aten.add.Tensor)(_sum)
_adding_to(_ON_COMPLEX, aten.sub.Tensor)(lambda x, y, alpha=1: _sum(x, y, -alpha))
_adding_to(_ON_COMPLEX, aten.mul.Tensor, aten.mul.Scalar)(lambda x, y: _joined(*_times(_parts(x), _parts(y))))
_adding_to(_ON_COMPLEX, aten.div.Tensor, aten.div.Scalar)(_quotient)
_adding_to(_ON_COMPLEX, aten.abs.default)(lambda x: torch.hypot(*_parts(x)))
_adding_to(_ON_COMPLEX, aten.angle.default)(lambda x: torch.atan2(*_parts(x)[::-1]))
_adding_to(_ON_COMPLEX, aten.exp.default)(lambda x: _polar(_parts(x)[0].exp(), _parts(x)[1]))
_adding_to(_ON_COMPLEX, aten._to_copy.default, aten.clone.default)(_converted)
_adding_to(_ON_COMPLEX, aten.cat.default)(
    lambda parts, dim=0: _joined(*(torch.cat(each, dim) for each in zip(*map(_parts, parts), strict=True)))
)
_adding_to(_ON_COMPLEX, aten.full.default)(
    lambda size, value, dtype=None, **_: _joined(
        *(torch.full(size, part, dtype=(dtype or torch.complex64).to_real()) for part in _parts(value))
    )
)
for _op in (
    *(aten.neg.default, aten.sum.default, aten.sum.dim_IntList, aten.flip.default, aten.repeat.default),
    *(aten.index.Tensor, aten.index_select.default, aten.gather.default),
    *(aten.slice_scatter.default, aten.select_scatter.default),
):
    _ON_COMPLEX[_op] = functools.partial(_on_each_part, _op)
