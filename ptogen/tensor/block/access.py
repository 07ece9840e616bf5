"""Which elements of global memory a load, store or atomic touches."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

from ptogen.tensor.block.values import Buffer, Index, Shape, Value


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

    def values(self) -> Iterator[Value]:
        parts = [self.offset, self.offsets, self.mask]
        for axis in self.axes:
            parts += (axis.stride, axis.low, axis.high, axis.first, axis.modulus, axis.indices)
        return (part for part in parts if isinstance(part, Value))

    def substituted(self, new: Callable[[Value], Value]) -> "Access":
        def index(part: Index) -> Index:
            return new(part) if isinstance(part, Value) else part

        axes = tuple(
            Axis(
                axis.size,
                index(axis.stride),
                index(axis.low),
                None if axis.high is None else index(axis.high),
                index(axis.first),
                None if axis.modulus is None else index(axis.modulus),
                axis.indices and new(axis.indices),
            )
            for axis in self.axes
        )
        offsets, mask = self.offsets and new(self.offsets), self.mask and new(self.mask)
        return Access(self.buffer, index(self.offset), axes, offsets, mask)
