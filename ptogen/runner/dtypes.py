"""MLIR's element types in NumPy's terms, and other libraries' tensors as NumPy arrays."""

import functools
import re
import sys
from typing import Any

import ml_dtypes
import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]

_FLOATS: dict[str, type[Any]] = {
    "f16": np.float16,
    "f32": np.float32,
    "tf32": np.float32,
    "f64": np.float64,
    "bf16": ml_dtypes.bfloat16,
    "f8E4M3": ml_dtypes.float8_e4m3fn,
    "f8E4M3FN": ml_dtypes.float8_e4m3fn,
    "f8E5M2": ml_dtypes.float8_e5m2,
    "!pto.f8E8M0": ml_dtypes.float8_e8m0fnu,
    "f8E8M0FNU": ml_dtypes.float8_e8m0fnu,
}
_PAIRS = {"!pto.bf16x2": np.uint32, "!pto.hif8x2": np.uint16}


@functools.cache
def numpy_dtype(dtype: str | None) -> np.dtype[Any]:
    """A type that NumPy lacks, such as a pair of fp4, is held as raw bits."""
    if dtype in _FLOATS:
        return np.dtype(_FLOATS[dtype])
    if dtype == "i1":
        return np.dtype(np.bool_)
    if dtype in _PAIRS:
        return np.dtype(_PAIRS[dtype])
    integer = re.fullmatch(r"(u?)s?i(8|16|32|64)", "i64" if dtype == "index" else dtype or "")
    return np.dtype(f"{integer[1]}int{integer[2]}" if integer else np.uint8)


def is_float(dtype: str | None) -> bool:
    return dtype in _FLOATS


def holds(given: np.dtype[Any], dtype: str | None) -> bool:
    """Whether an array of `given` may stand for one of `dtype`."""
    if given.hasobject or not given.isnative:
        return False
    wanted = numpy_dtype(dtype)
    if dtype is None or given == wanted:
        return True
    if given.itemsize != wanted.itemsize:
        return False
    if wanted.kind in "iub":
        return given.kind in "iub" or not re.fullmatch(r"[us]?i\d+|index", dtype)
    is_raw = given.kind == "u" or given.type is np.void
    return is_raw and wanted.type.__module__ != "numpy"


def as_array(value: object) -> Array | None:
    """A view of the same memory, or None if the value is no array. Raises ValueError for a tensor out of reach."""
    if isinstance(value, np.ndarray):
        return value
    torch = sys.modules.get("torch")
    if torch is None or not isinstance(value, torch.Tensor):
        return None
    tensor = value.detach()
    if tensor.device.type != "cpu" or tensor.is_sparse:
        raise ValueError(f"it is not a dense tensor on the CPU (its device is {tensor.device})")
    name = str(tensor.dtype).removeprefix("torch.")
    if hasattr(ml_dtypes, name):
        bits = tensor.view(torch.int16 if tensor.element_size() == 2 else torch.uint8)
        return np.asarray(bits.numpy().view(getattr(ml_dtypes, name)))
    return np.asarray(tensor.numpy())
