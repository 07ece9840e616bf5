"""Operations that passes bring in as a block program nears the machine. Importers never make them."""

from collections.abc import Sequence
from enum import StrEnum
from typing import NamedTuple

from ptogen.ir.nodes import Value
from ptogen.tensor.block.builder import Builder
from ptogen.tensor.block.declaration import Field, Op
from ptogen.tensor.block.ops import Iota
from ptogen.tensor.block.types import block_value, round_up

SORTED_RUN = 32


class Route(StrEnum):
    TO_VECTOR = "to_vector"
    TO_CUBE = "to_cube"
    WITHIN_VECTOR = "within_vector"


class Channel(NamedTuple):
    """A queue of blocks with one `Send` and one `Receive`. With a depth of 1 the two cores meet at each block."""

    number: int
    route: Route
    depth: int = 1
    is_split: bool = False  # each vector core has half of the rows


class ChannelOp(Op):
    has_effect = True
    number = Field(int)
    route = Field(str)
    depth = Field(int, 1)
    split = Field(bool, False)

    @property
    def channel(self) -> Channel:
        return Channel(self.number, Route(self.route), self.depth, self.split)


class Send(ChannelOp, name="send", arity=1):
    """Puts the operand into the channel."""


class Receive(ChannelOp, name="receive", arity=0):
    """Takes the oldest block from the channel."""


class VectorId(Op, name="vector_id", arity=0):
    """Which of a block's two vector cores this is, as i32."""


class UnsharedIota(Iota, name="unshared_iota", arity=0):
    """One that is never merged with another, so that what is made of it takes memory only for a short while."""


class Pick(Op, name="pick", arity=2):
    """For each i32 index i of the second operand, the first operand's element (i // pitch, i % pitch)."""

    pitch = Field(int)


class Order(Op, name="order", arity=2):
    """In each row, the second operand's i32 in descending order of the first's f32, which are no NaN.

    Ties keep their order. The rows have an `ordered_length`.
    """


def ordered_length(length: int) -> int:
    """The least that the instructions take: they sort runs, merge those by fours, and at last two or three."""
    run = SORTED_RUN
    while 3 * run < length:
        run *= 4
    return round_up(length, run)


class Threads(Op, name="threads", arity=0):
    """Runs its region, which is scalar code, for each element of `shape` in any order, on A5's threads.

    The region takes the element's position on each axis in i32, and yields that element of each result. The results
    have the shape, apart from axes of size 1.
    """

    region_words = ("each",)
    shape = Field[Sequence[int]]((tuple, list))


class Element(Op, name="element"):
    """In `Threads`, one element of the first operand. The others are its position on each axis longer than 1."""


def pitch_of(value: Value) -> int:
    """How many elements apart the rows of a `Pick`'s source lie on chip."""
    return round_up(value.shape[-1], 8)


def pick(b: Builder, source: Value, indices: Value) -> Value:
    return b.append(Pick.create([source, indices], [block_value(source.dtype, indices.shape)], pitch_of(source))).result


def send(b: Builder, channel: Channel, value: Value) -> None:
    b.append(Send.create([value], [], *channel))


def receive(b: Builder, channel: Channel, like: Value) -> Value:
    result = block_value(like.dtype, like.shape, like.name, channel.route is Route.TO_CUBE)
    return b.append(Receive.create([], [result], *channel)).result
