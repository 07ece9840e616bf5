"""Holds an array to its reference."""

from typing import Any, NamedTuple

import numpy as np

from ptogen.common.errors import ArgumentError
from ptogen.runner.debugging.elements import shown, subscript
from ptogen.runner.dtypes import Array

# By the bytes of an element: a few roundings of the type, or in f32 of a long sum.
_RELATIVE = {1: 0.125, 2: 2e-3, 4: 1e-4, 8: 1e-9}
_RELATIVE_BF16 = 1.6e-2
_SAMPLE = 1 << 16


class Mismatch(NamedTuple):
    message: str
    first: tuple[int, ...]  # an index of the array


def compare(name: str, found: Array, reference: Array, rtol: float | None, atol: float | None) -> Mismatch | None:
    if reference.size != found.size or (reference.shape != found.shape and min(reference.ndim, found.ndim) > 1):
        raise ArgumentError(f"the reference for `{name}` has shape {reference.shape}, and the array {found.shape}")
    is_float = found.dtype.kind not in "iub"
    # NumPy saves bf16 and fp8 as raw bits, and MLIR's integers have no sign.
    same_bits = "uV" if _is_foreign(found) else "" if is_float else "iu"
    if reference.itemsize == found.itemsize and reference.dtype.kind in same_bits and not _is_foreign(reference):
        reference = reference.view(found.dtype)
    if not (
        np.can_cast(reference.dtype, np.float64, "same_kind") and np.can_cast(found.dtype, np.float64, "same_kind")
    ):
        raise ArgumentError(f"`{name}` of {found.dtype} cannot be compared with a reference of {reference.dtype}")
    wanted = reference.reshape(found.shape)
    if rtol is None:
        rtol = (_RELATIVE_BF16 if found.dtype.name == "bfloat16" else _RELATIVE[found.itemsize]) * is_float
    if atol is None:
        atol = rtol * _typical(wanted)
    with np.errstate(all="ignore"):
        if rtol or atol:
            wrong = ~np.isclose(found.astype(np.float64), wanted.astype(np.float64), rtol, atol, equal_nan=True)
        else:
            wrong = (found != wanted) & ((found == found) | (wanted == wanted))
        if not wrong.any():
            return None
        errors = np.abs(found[wrong].astype(np.float64) - wanted[wrong].astype(np.float64))
    indices = np.nonzero(np.atleast_1d(wrong))
    first = tuple(int(axis[0]) for axis in indices)[: found.ndim]
    message = f"{errors.size:,} of {found.size:,} elements of `{name}` differ from the reference"
    if errors.size > 1:
        message += f", within {name}{subscript(indices)}"
        message += f", by up to {np.nanmax(errors):.3g}" if np.isfinite(errors).any() else ""
    message += f"; {name}{list(first)} is {shown(found[first])}, not {shown(wanted[first])}"
    return Mismatch(message + f" (rtol {rtol:.3g}, atol {atol:.3g})" * bool(rtol or atol), first)


def _is_foreign(array: Array) -> bool:
    return bool(array.dtype.type.__module__ != "numpy")


def _typical(reference: Array) -> Any:
    """The median magnitude. An absolute tolerance that did not scale would pass any array of small numbers."""
    sample = np.abs(reference.flat[:: reference.size // _SAMPLE | 1].astype(np.float64))
    sample = sample[np.isfinite(sample) & (sample > 0)]
    return np.median(sample) if sample.size else 0.0
