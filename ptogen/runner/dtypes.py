"""MLIR's element types in NumPy's terms, and other libraries' tensors as NumPy arrays."""

import functools
import re
import sys
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]

_FLOATS = {"f16": "float16", "f32": "float32", "tf32": "float32", "f64": "float64"}
# Each with its name in ml_dtypes, and the raw bits that may stand for it.
_EXTRA_FLOATS = {
    "bf16": ("bfloat16", "uint16"),
    "f8E4M3": ("float8_e4m3fn", "uint8"),
    "f8E4M3FN": ("float8_e4m3fn", "uint8"),
    "f8E5M2": ("float8_e5m2", "uint8"),
    "f8E8M0FNU": ("float8_e8m0fnu", "uint8"),
    "!pto.f8E8M0": ("float8_e8m0fnu", "uint8"),
}
_OTHERS = {"i1": "bool", "index": "int64", "!pto.bf16x2": "uint32", "!pto.hif8x2": "uint16"}
_INTEGER = re.compile(r"(u?)s?i(8|16|32|64)")


@functools.cache
def numpy_dtype(dtype: str | None) -> np.dtype[Any]:
    """A type that NumPy lacks, such as a pair of fp4, is held as raw bits."""
    if dtype in _EXTRA_FLOATS:
        return _extra_float(_EXTRA_FLOATS[dtype][0])
    if integer := _INTEGER.fullmatch(dtype or ""):
        return np.dtype(f"{integer[1]}int{integer[2]}")
    return np.dtype((_FLOATS | _OTHERS).get(dtype or "", "uint8"))


def is_float(dtype: str | None) -> bool:
    return dtype in _FLOATS or dtype in _EXTRA_FLOATS


@functools.cache
def holds(given: np.dtype[Any], dtype: str | None) -> bool:
    """Whether an array of `given` may stand for one of `dtype`."""
    if given.hasobject or not given.isnative:
        return False
    if dtype is None:
        return True
    if dtype in _EXTRA_FLOATS:
        name, raw = _EXTRA_FLOATS[dtype]
        return given.name in (name, raw, raw.replace("uint", "void"))
    wanted = numpy_dtype(dtype)
    if dtype in _FLOATS:
        return given == wanted
    is_integer = dtype in ("i1", "index") or _INTEGER.fullmatch(dtype)
    return given.itemsize == wanted.itemsize and (given.kind in "iub" or not is_integer)


def _extra_float(name: str) -> np.dtype[Any]:
    import ml_dtypes  # this can take longer than all else in a short run

    found: np.dtype[Any] = np.dtype(getattr(ml_dtypes, name))
    return found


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
    if name.startswith(("bfloat16", "float8")):
        bits = tensor.view(torch.int16 if tensor.element_size() == 2 else torch.uint8)
        return np.asarray(bits.numpy().view(_extra_float(name)))
    return np.asarray(tensor.numpy())
