"""Products by groups of rows, as in a mixture of experts.

Every expert multiplies every row, since a kernel's work cannot depend on where the groups end.
"""

from typing import Any

import torch

from ptogen.tensor.frontends.torch.registry import Decompositions, aten, decomposes


def _groups(count: int, ends: Any) -> Any:
    """Of each row. Those past the last end are in none, and get the count of groups."""
    return (torch.arange(count, dtype=torch.int32)[:, None] >= ends).sum(1, dtype=torch.int32)


def _by_rows(x: Any, experts: Any, ends: Any) -> Any:
    count, groups = experts.shape[0], _groups(x.shape[0], ends)
    products = torch.bmm(x.expand(count, -1, -1), experts)
    chosen = products[groups.clamp(max=count - 1), torch.arange(x.shape[0], dtype=torch.int32)]
    return torch.where(groups[:, None] < count, chosen, 0)


def _by_terms(x: Any, y: Any, ends: Any) -> Any:
    """A product for each group of the summed axis."""
    is_own = _groups(y.shape[0], ends) == torch.arange(ends.shape[0], dtype=torch.int32)[:, None]
    return torch.bmm(torch.where(is_own[:, None], x, 0), torch.where(is_own[..., None], y, 0))


@decomposes(aten._grouped_mm.default)
def _grouped_product(x: Any, y: Any, offs: Any = None, bias: Any = None, out_dtype: Any = None) -> Any:
    if x.ndim != 2 or bias is not None or out_dtype not in (None, x.dtype):
        return NotImplemented
    return (_by_rows if y.ndim == 3 else _by_terms)(x, y, offs)


def _gradients(x: Any, experts: Any, ends: Any, gradient: Any) -> tuple[Any, Any]:
    """In the layouts of the operands, as later views expect."""
    return aten.copy(x, _by_rows(gradient, experts.mT, ends)), aten.copy(experts, _by_terms(x.T, gradient, ends))


def of_transformers() -> Decompositions:
    """That library's own ops for other types than bf16, which exist once it has loaded such a model."""
    own: Decompositions = {"grouped_mm_fallback": _by_rows, "grouped_mm_fallback_backward": _gradients}
    ops = torch.ops.transformers
    return {getattr(ops, name).default: function for name, function in own.items() if hasattr(ops, name)}
