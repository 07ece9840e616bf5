"""Layers for which torch has kernels of its own but no decomposition."""

import math
from typing import Any

import torch
from torch.nn import functional

from ptogen.tensor.frontends.torch.registry import aten, decomposes

# Minimax fits of log(erfc(x / sqrt(2))) / x for x from 0. They give GELU within 7e-7 for 16 bits, and 2e-8 for more.
_LOG_TAIL = (
    (-0.797861039, -0.318409762, -0.0363126396, 5.06044564e-3, -3.48563496e-4),
    (
        *(-0.797885907, -0.318291994, -0.0364135263, 4.93996722e-3),
        *(-1.32879325e-4, -1.11800143e-4, 2.33852267e-5, -1.61845966e-6),
    ),
)


@decomposes(aten._scaled_dot_product_flash_attention_for_cpu_backward)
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


@decomposes(aten._safe_softmax.default)
def _softmax_of_masked_rows(x: Any, dim: int, dtype: Any = None) -> Any:
    """A row of nothing but -inf gives zeros. In this form the product after it is seen to be attention."""
    x = x.to(dtype or x.dtype)
    if x.numel() == 0:
        return x.clone()
    wide = x.to(torch.promote_types(x.dtype, torch.float32))
    largest = wide.amax(dim, keepdim=True)
    powers = (wide - largest.masked_fill(largest == -math.inf, 0)).exp()
    total = powers.sum(dim, keepdim=True)
    return (powers / total.masked_fill(total == 0, 1)).to(x.dtype)


@decomposes(aten.gelu.default)
def _gelu(x: Any, approximate: str = "none") -> Any:
    wide = x.float()
    if approximate == "tanh":  # the same function, with one exponential and no choice of formula
        return (wide * torch.sigmoid(wide * (wide * wide * 0.044715 + 1) * math.sqrt(8 / math.pi))).to(x.dtype)
    # The tail of the normal distribution is 0 from 15 on. Stopping there keeps +inf from being multiplied by it.
    size, (last, *others) = wide.clamp(max=15).abs(), reversed(_LOG_TAIL[x.element_size() > 2])
    exponent = size * last
    for coefficient in others:
        exponent = (exponent + coefficient) * size
    return (wide.relu() - size * (exponent - math.log(2)).exp()).to(x.dtype)


@decomposes(aten._native_multi_head_attention.default)
def _multi_head_attention(
    query: Any,
    key: Any,
    value: Any,
    embed_dim: int,
    num_head: int,
    qkv_weight: Any,
    qkv_bias: Any,
    proj_weight: Any,
    proj_bias: Any,
    mask: Any = None,
    need_weights: bool = True,
    average_attn_weights: bool = True,
    mask_type: int | None = None,
) -> tuple[Any, Any]:
    projections = zip((query, key, value), qkv_weight.chunk(3), qkv_bias.chunk(3), strict=True)
    q, k, v = (functional.linear(*each).unflatten(-1, (num_head, -1)).transpose(1, 2) for each in projections)
    scores = q @ k.mT / math.sqrt(embed_dim // num_head)
    if mask is not None:
        is_of_keys = mask_type == 1 and mask.ndim == 2
        scores = scores.masked_fill((mask[:, None, None] if is_of_keys else mask) != 0, -math.inf)
    weights = scores.softmax(-1)
    result = functional.linear((weights @ v).transpose(1, 2).flatten(2), proj_weight, proj_bias)
    return result, (weights.mean(1) if average_attn_weights else weights) if need_weights else query.new_empty(0)


@decomposes(aten._transformer_encoder_layer_fwd.default)
def _encoder_layer(x: Any, width: int, heads: int, *rest: Any) -> Any:
    projections, (uses_gelu, norms_first, epsilon), norms, linears = rest[:4], rest[4:7], rest[7:11], rest[11:15]
    mask, mask_type = (*rest[15:], None, None)[:2]

    def attention(y: Any) -> Any:
        return _multi_head_attention(y, y, y, width, heads, *projections, mask, False, False, mask_type)[0]  # type: ignore[call-arg]

    def feed_forward(y: Any) -> Any:
        activation = functional.gelu if uses_gelu else functional.relu
        return functional.linear(activation(functional.linear(y, *linears[:2])), *linears[2:])

    for block, (weight, bias) in (attention, norms[:2]), (feed_forward, norms[2:]):
        if norms_first:
            x = x + block(functional.layer_norm(x, [width], weight, bias, epsilon))
        else:
            x = functional.layer_norm(x + block(x), [width], weight, bias, epsilon)
    return x
