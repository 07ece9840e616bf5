"""Operations that passes bring in as a block program nears the machine. Importers never make them."""

from dataclasses import dataclass
from enum import Enum

from ptogen.tensor.block.builder import Builder
from ptogen.tensor.block.ops import Iota, Op
from ptogen.tensor.block.values import Value, round_up


class Route(Enum):
    TO_VECTOR = "cube to vector"
    TO_CUBE = "vector to cube"
    WITHIN_VECTOR = "vector to vector"


@dataclass(eq=False)
class Channel:
    """A queue of blocks with one `Send` and one `Receive`. With a depth of 1 the two cores meet at each block."""

    number: int
    route: Route
    depth: int = 1
    is_split: bool = False  # each vector core has half of the rows

    def __str__(self) -> str:
        return f"#{self.number} ({self.route.value}, depth {self.depth}{', split' * self.is_split})"


class ChannelOp(Op):
    fields = ("channel",)
    has_effect = True
    channel: Channel


class Send(ChannelOp):
    """Puts the operand into the channel."""


class Receive(ChannelOp):
    """Takes the oldest block from the channel."""


class VectorId(Op):
    """Which of a block's two vector cores this is, as i32."""


class UnsharedIota(Iota):
    """One that is never merged with another, so that what is made of it takes memory only for a short while."""


class Pick(Op):
    """For each i32 index i of the second operand, the first operand's element (i // pitch, i % pitch)."""

    fields = ("pitch",)
    pitch: int


def pitch_of(value: Value) -> int:
    """How many elements apart the rows of a `Pick`'s source lie on chip."""
    return round_up(value.shape[-1], 8)


def pick(b: Builder, source: Value, indices: Value) -> Value:
    return b.append(Pick([source, indices], [Value(source.dtype, indices.shape)], pitch_of(source))).result


def send(b: Builder, channel: Channel, value: Value) -> None:
    b.append(Send([value], [], channel))


def receive(b: Builder, channel: Channel, like: Value) -> Value:
    result = Value(like.dtype, like.shape, like.name, channel.route is Route.TO_CUBE)
    return b.append(Receive([], [result], channel)).result
