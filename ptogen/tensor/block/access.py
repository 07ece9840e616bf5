"""Which elements of global memory a load, store or atomic touches."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from ptogen.ir.nodes import Value
from ptogen.ir.types import ScalarType
from ptogen.tensor.block.types import Index, Shape

WIDEST_STEP = 4  # between the elements of a row that is loaded with its gaps; a gather is cheaper beyond it


class Buffer:
    """An array parameter, read as elements of `dtype`. It has no shape: an `Access` addresses it by element."""

    __slots__ = ("dtype", "parameter")

    def __init__(self, parameter: Value, dtype: ScalarType) -> None:
        self.parameter = parameter
        self.dtype = dtype

    def viewed_as(self, dtype: ScalarType) -> "Buffer":
        return Buffer(self.parameter, dtype)

    @property
    def memory(self) -> Value:
        """The same for any two buffers of a kernel that may share bytes."""
        body = self.parameter.block
        assert body and body.parent
        aliases = [body.arguments[at] for at in body.parent.attrs.get("may_alias", ())]
        return aliases[0] if self.parameter in aliases else self.parameter

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Buffer) and (self.parameter, self.dtype) == (other.parameter, other.dtype)

    def __hash__(self) -> int:
        return hash(self.parameter)


@dataclass(frozen=True)
class Axis:
    """One axis of an access. Position p in `range(size)` is live if `low <= p < high`, and adds to the address

    - `stride * p`, or
    - `stride * ((first + p) % modulus)` if there is a modulus (with `first >= 0` and `modulus > 0`), or
    - `stride * indices[p]` if there are indices, an integer value of shape `(size,)`.

    `low` and `high` may lie outside the axis or cross. A stride may be zero or negative.
    """

    size: int
    stride: Index
    low: Index = 0
    high: Index | None = None  # None: up to `size`
    first: Index = 0
    modulus: Index | None = None
    indices: Value | None = None

    @property
    def is_strided(self) -> bool:
        return self.modulus is None and self.indices is None

    @property
    def is_whole(self) -> bool:
        return self.low == 0 and self.high is None

    @property
    def end(self) -> Index:
        return self.size if self.high is None else self.high


UNIT_AXIS = Axis(1, 1)


@dataclass(frozen=True)
class Access:
    """Element p of the block is `buffer[offset + the term of each axis + offsets[p]]`.

    It is live if it is so on each axis and `mask[p]` holds. Elements that are not live are never touched.
    Say as much as possible with the axes, which become whole transfers; `offsets` and a `mask` that is not a scalar
    are the general case. Both may have any shape that broadcasts to the block's. No axes means one scalar.
    """

    buffer: Buffer
    offset: Index = 0
    axes: tuple[Axis, ...] = ()
    offsets: Value | None = None
    mask: Value | None = None

    @property
    def shape(self) -> Shape:
        return tuple(axis.size for axis in self.axes)

    def parts(self) -> list[Index | None]:
        """All that it holds but the buffer, in one list."""
        parts = [self.offset, self.offsets, self.mask]
        for axis in self.axes:
            parts += (axis.size, axis.stride, axis.low, axis.high, axis.first, axis.modulus, axis.indices)
        return parts

    @classmethod
    def of_parts(cls, buffer: Buffer, parts: Sequence[Any]) -> "Access":
        axes = tuple(Axis(*parts[at : at + 7]) for at in range(3, len(parts), 7))
        return cls(buffer, parts[0], axes, parts[1], parts[2])

    def values(self) -> list[Value]:
        return [part for part in self.parts() if isinstance(part, Value)]

    def substituted(self, new: Callable[[Value], Value]) -> "Access":
        return self.of_parts(self.buffer, [new(part) if isinstance(part, Value) else part for part in self.parts()])
