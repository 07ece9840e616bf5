"""No core has complex numbers, so they are pairs of floats, and complex tensors are only ever views of real ones."""

import functools
from collections.abc import Callable
from typing import Any

import torch
from torch.utils._pytree import tree_leaves, tree_map_only

from ptogen.tensor.frontends.torch.registry import Decompositions, Function, aten, decomposes

Pair = tuple[Any, Any]
_COMPLEX_TYPES = (torch.complex32, torch.complex64, torch.complex128)
_ON_COMPLEX: Decompositions = {}


def with_complex_numbers(table: Decompositions) -> Decompositions:
    return table | {op: functools.partial(_if_complex, op, table.get(op)) for op in _ON_COMPLEX}


def _if_complex(op: Any, otherwise: Callable[..., Any] | None, *arguments: Any, **keywords: Any) -> Any:
    given = tree_leaves((arguments, keywords))
    if any(isinstance(each, complex) or getattr(each, "dtype", each) in _COMPLEX_TYPES for each in given):
        return _ON_COMPLEX[op](*arguments, **keywords)
    return otherwise(*arguments, **keywords) if otherwise else NotImplemented


def _on_complex(*ops: Any) -> Callable[[Function], Function]:
    return decomposes(*ops, table=_ON_COMPLEX)


def _parts(x: Any) -> Pair:
    if not isinstance(x, torch.Tensor):
        return x.real, x.imag
    if not x.is_complex():
        return x, torch.zeros_like(x)
    real, imaginary = torch.view_as_real(x.conj() if x.is_conj() else x).unbind(-1)
    return real, -imaginary if x.is_conj() else imaginary


@decomposes(aten.complex.default)
def _joined(real: Any, imaginary: Any) -> Any:
    return torch.view_as_complex(torch.stack(torch.broadcast_tensors(real, imaginary), -1).contiguous())


@decomposes(aten.polar.default)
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


_on_complex(aten.add.Tensor)(_sum)
_on_complex(aten.sub.Tensor)(lambda x, y, alpha=1: _sum(x, y, -alpha))
_on_complex(aten.mul.Tensor, aten.mul.Scalar)(lambda x, y: _joined(*_times(_parts(x), _parts(y))))
_on_complex(aten.div.Tensor, aten.div.Scalar)(_quotient)
_on_complex(aten.abs.default)(lambda x: torch.hypot(*_parts(x)))
_on_complex(aten.angle.default)(lambda x: torch.atan2(*_parts(x)[::-1]))
_on_complex(aten.exp.default)(lambda x: _polar(_parts(x)[0].exp(), _parts(x)[1]))
_on_complex(aten._to_copy.default, aten.clone.default)(_converted)
_on_complex(aten.cat.default)(
    lambda parts, dim=0: _joined(*(torch.cat(each, dim) for each in zip(*map(_parts, parts), strict=True)))
)
_on_complex(aten.full.default)(
    lambda size, value, dtype=None, **_: _joined(
        *(torch.full(size, part, dtype=(dtype or torch.complex64).to_real()) for part in _parts(value))
    )
)
for _op in (
    *(aten.neg.default, aten.sum.default, aten.sum.dim_IntList, aten.flip.default, aten.repeat.default),
    *(aten.index.Tensor, aten.index_select.default, aten.gather.default),
    *(aten.slice_scatter.default, aten.select_scatter.default),
):
    _on_complex(_op)(functools.partial(_on_each_part, _op))
