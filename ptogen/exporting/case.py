"""The project's test: a launch's memory before and after a run on the emulator."""

import ctypes
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ptogen.exporting.host import Host
from ptogen.runner.arguments import checked_number, region_of
from ptogen.runner.dtypes import Array, as_array, is_float, numpy_dtype
from ptogen.runner.kernel import Blocks, Kernel
from ptogen.runner.report import Report
from ptogen.runner.staging import overlapping

# By NumPy's name: the reader in main.cpp, and how far a device's math functions and order of sums may take a value.
_FLOATS = {"float64": ("f64", 1e-9), "float32": ("f32", 1e-4), "float16": ("f16", 4e-3), "bfloat16": ("bf16", 2e-2)}


@dataclass(frozen=True)
class Buffer:
    """Arrays that overlap are one. `after` is None if the launch leaves it as it was."""

    name: str
    before: bytes
    after: bytes | None
    element: str
    tolerance: float


@dataclass(frozen=True)
class Case:
    buffers: list[Buffer]
    arguments: list[str]  # as C++
    sizes: list[int]
    grid: tuple[int, ...]
    report: Report


def run_case(kernel: Kernel, host: Host, values: Sequence[object], blocks: Blocks, **settings: Any) -> Case:
    """Changes the arrays in place. Raises KernelError, since a kernel with findings is not fit for a device."""
    given = zip(kernel.parameters, map(as_array, values), strict=False)
    arrays = {n: array for n, (each, array) in enumerate(given) if each.is_array and array is not None}
    groups = overlapping([region_of(array, str(n)) for n, array in arrays.items()])
    before = [ctypes.string_at(group.begin, group.size) for group in groups]
    report = kernel.launch(*values, blocks=blocks, **settings)
    buffers, addresses = [], {}
    for number, (group, old) in enumerate(zip(groups, before, strict=True)):
        new, positions = ctypes.string_at(group.begin, group.size), [int(each.name) for each in group.regions]
        dtype = kernel.parameters[positions[0]].dtype
        element = numpy_dtype(dtype) if is_float(dtype) else group.regions[0].owner.dtype
        name = "_and_".join(host.parameters[each].name for each in sorted(positions))
        buffers.append(Buffer(name, old, None if new == old else new, *_FLOATS.get(element.name, ("byte", 0))))
        for position, region in zip(positions, group.regions, strict=True):
            offset = region.address - group.begin
            addresses[position] = f"buffers[{number}].device" + f" + {offset}" * bool(offset)
    arguments = [
        addresses.get(position, "nullptr")
        if each.is_array
        else _literal(checked_number(kernel.name, each, value), each.dtype)
        for position, (each, value) in enumerate(zip(kernel.parameters, values, strict=True))
    ]
    grid = tuple(map(int, blocks)) if isinstance(blocks, Sequence) else (1 if blocks is None else int(blocks),)
    sizes = [
        (*grid, 1, 1, 1)[each.axis] if each.argument is None else arrays[each.argument].shape[each.axis]
        for each in host.sizes
    ]
    return Case(buffers, arguments, sizes, grid, report)


def _literal(number: int | float, dtype: str | None) -> str:
    if isinstance(number, int):
        return str(number) if abs(number) < 1 << 31 else f"{number % (1 << 64)}ULL"
    with np.errstate(over="ignore"):
        stored: Array = np.array(number).astype(numpy_dtype(dtype))
    if stored.itemsize < 4:
        return hex(int(stored.view(f"u{stored.itemsize}")))
    return repr(float(stored)).replace("inf", "INFINITY").replace("nan", "NAN")
