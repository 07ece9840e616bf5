"""A recipe for a kernel's arguments, and the seeded arrays made from it."""

import functools
import math
import mmap
import zlib
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

import numpy as np

from ptogen.common.diagnostics import printable
from ptogen.common.errors import ArgumentError
from ptogen.cxx.signature import Parameter
from ptogen.runner.dtypes import Array, numpy_dtype

_POOL = 65521  # a prime, so that no two rows of an array repeat
_UNREACHED_BYTES_FILLED = 1 << 20
_NO_RESERVE = getattr(mmap, "MAP_NORESERVE", 0x4000)


@dataclass(frozen=True)
class Fill:
    """Random reals, random integers from `low` to `high`, a count in steps of `high`, or one that ends there."""

    kind: Literal["reals", "integers", "steps", "cycle"]
    low: int = 0
    high: int = 0

    def pattern(self, dtype: str | None, random: "np.random.Generator") -> Array:
        # Without a type, reals go in as f16, whose bytes are finite as bf16 and f32 too.
        stored = numpy_dtype(dtype or ("f16" if self.kind == "reals" else "i32"))
        if self.kind == "steps":
            return (np.arange(_POOL) * self.high).astype(stored)
        if self.kind == "cycle":
            return np.resize(np.arange(self.high + 1), _POOL).astype(stored)
        if self.kind == "integers":
            return random.integers(self.low, self.high + 1, _POOL).astype(stored)
        lowest = 0.25 if "e8m0" in stored.name else -1.0  # a scale has no sign
        return random.uniform(lowest, 1, _POOL).astype(stored)

    def __str__(self) -> str:
        if self.kind == "steps":
            return f"0, {self.high}, {2 * self.high}, ..."
        if self.kind == "cycle":
            return f"0 to {self.high} over and over"
        if self.kind == "reals":
            return "random from -1 to 1"
        return f"all {self.low}" if self.low == self.high else f"random from {self.low} to {self.high}"


@dataclass(frozen=True)
class ArrayRecipe:
    """`reached` bytes are filled at least. Beyond them a large array stays zero, and so takes no memory."""

    shape: tuple[int, ...]
    fill: Fill
    reached: int
    remark: str = ""


@dataclass(frozen=True)
class Inputs:
    """What was chosen for a launch. `arguments()` makes the same data each time."""

    parameters: tuple[Parameter, ...]
    scalars: Mapping[str, int | float]
    arrays: Mapping[str, ArrayRecipe]
    blocks: int | tuple[int, ...] | None
    seed: int

    def arguments(self) -> dict[str, object]:
        return {each.name: self._array(each) if each.is_array else self._scalar(each) for each in self.parameters}

    def _scalar(self, parameter: Parameter) -> object:
        return self.scalars[parameter.name] if parameter.dtype else bytes(parameter.size)

    def _array(self, parameter: Parameter) -> Array:
        recipe, dtype = self.arrays[parameter.name], numpy_dtype(parameter.dtype)
        size = math.prod(recipe.shape) * dtype.itemsize
        memory = untouched_memory(size, parameter.name)
        fill_start(memory[: recipe.reached + _UNREACHED_BYTES_FILLED], parameter, recipe.fill, self.seed)
        return memory.view(dtype).reshape(recipe.shape)

    def describe(self) -> dict[str, str]:
        chosen = {name: str(value) for name, value in self.scalars.items()}
        for each in self.parameters:
            if recipe := self.arrays.get(each.name):
                size = f"{'x'.join(map(str, recipe.shape)) or 1} {each.dtype or 'bytes'}"
                chosen[each.name] = ", ".join(filter(None, [size, str(recipe.fill), recipe.remark]))
        return {each.name: chosen.get(each.name, "zero bytes") for each in self.parameters}

    def to_json(self) -> dict[str, object]:
        return {"seed": self.seed, "blocks": self.blocks, "arguments": self.describe()}

    def __str__(self) -> str:
        blocks = "" if self.blocks is None else f", blocks {self.blocks}"
        lines = [printable(f"  {name} = {text}") for name, text in self.describe().items()]
        return "\n".join([f"no data given, so these were generated (seed {self.seed}{blocks}):", *lines])


def untouched_memory(size: int, name: str) -> Array:
    """Zero bytes that cost nothing until they are written."""
    try:
        pages = mmap.mmap(-1, max(size, 1), mmap.MAP_PRIVATE | mmap.MAP_ANONYMOUS | _NO_RESERVE)
    except (OSError, OverflowError):
        raise ArgumentError(f"there is no room for {size:,} bytes of `{name}`; give its size or its data") from None
    return np.frombuffer(pages, np.uint8, size)


def fill_start(memory: Array, parameter: Parameter, fill: Fill, seed: int) -> None:
    pattern = _pattern(parameter, fill, seed)
    whole, rest = divmod(len(memory), len(pattern))
    memory[: len(memory) - rest].reshape(whole, len(pattern))[:] = pattern
    memory[len(memory) - rest :] = pattern[:rest]


@functools.lru_cache(maxsize=64)
def _pattern(parameter: Parameter, fill: Fill, seed: int) -> Array:
    """Each array has its own stream of numbers, so one choice does not disturb the others' data."""
    random = np.random.default_rng([seed, zlib.crc32(parameter.name.encode())])
    return fill.pattern(parameter.dtype, random).view(np.uint8)
