"""The operations of the block dialect. Make them with `Builder`, which checks shapes and types."""

from collections.abc import Sequence
from typing import Any, Self

from ptogen.common.diagnostics import NOWHERE
from ptogen.ir.nodes import Block, Operation, Value
from ptogen.tensor.block.access import Access, Buffer
from ptogen.tensor.block.declaration import Field, Op
from ptogen.tensor.block.functions import ARITY
from ptogen.tensor.block.types import Number

_DYNAMIC = "%"


class Yield(Op, name="yield"):
    """Ends each block, and hands its operands back."""


def new_block(arguments: Sequence[Value] = (), yields: Sequence[Value] = ()) -> Block:
    block = Block()
    block.arguments = list(arguments)
    for argument in arguments:
        argument.block = block
    block.append(Yield.create(list(yields), []))
    return block


def set_yields(block: Block, values: Sequence[Value]) -> None:
    block.ops[-1].operands, block.ops[-1].roles = list(values), ["values"] * len(values)


class Constant(Op, name="constant", arity=0):
    """A scalar. A constant block is a `Broadcast` of one."""

    number = Field[Number]((int, float))

    def result_hint(self) -> str:
        return "cst" if isinstance(self.number, float) else f"c{self.number}"


class ProgramId(Op, name="program_id", arity=0):
    """This program's place on one axis of the grid, as i32."""

    axis = Field(int)


class NumPrograms(Op, name="num_programs", arity=0):
    """The grid's size on one axis, as i32."""

    axis = Field(int)


class Iota(Op, name="iota", arity=0):
    """0, 1, 2, ... as a one-dimensional i32 block."""


class Map(Op):
    """`function` (see functions.py) on each element. Operands broadcast: each is a scalar, or has the result's rank
    with some axes of size 1."""

    nsw = Field(bool, False)  # it is known not to overflow

    @classmethod
    def of(cls, function: str, operands: list[Value], result: Value) -> "Map":
        return cls(_MAPS[function], NOWHERE).connected(operands, [result])

    @property
    def function(self) -> str:
        return self.name[6:]


_MAPS = {function: Map.declare(function) for function in ARITY}


class Broadcast(Op, name="broadcast", arity=1):
    """Repeats a scalar, or the axes of size 1 of a block of the same rank."""


class Reshape(Op, name="reshape", arity=1):
    """The same elements in row-major order. Reshaping a one-element block to `()` makes it a scalar."""


class Transpose(Op, name="transpose", arity=1):
    """Axis i of the result is axis `order[i]` of the operand."""

    order = Field[Sequence[int]]((tuple, list))


class Slice(Op, name="slice", arity=1):
    """Along `axis`, the elements at `start`, `start + step`, ..., as many as the result has."""

    axis = Field(int)
    start = Field(int)
    step = Field(int)


class Concat(Op, name="concat"):
    """The operands end to end along `axis`."""

    axis = Field(int)


class Take(Op, name="take", arity=2):
    """`numpy.take_along_axis(source, indices, axis)`. The indices are i32 and in range."""

    axis = Field(int)


class Reduce(Op, name="reduce"):
    """Folds `axis` away in each operand at once.

    The one region is an associative and commutative combiner on scalars: it takes one element of each operand, then
    a second of each, and yields one of each. It holds only `Constant` and `Map`, and may read outer scalars.
    """

    region_words = ("with",)
    axis = Field(int)


class Scan(Op, name="scan"):
    """Inclusive running fold along `axis`, with a combiner as for `Reduce` that need not be commutative."""

    region_words = ("with",)
    axis = Field(int)
    reverse = Field(bool, False)


class Sort(Op, name="sort", arity=2):
    """Of each row of a matrix, the first elements in order, and the column in i32 where each was.

    Only as many columns count as the second operand says, and results beyond that are unspecified. Ties keep their
    order, the two zeros tie, and NaN is the largest.
    """

    descending = Field(bool, False)
    signed = Field(bool, True)


class Dot(Op, name="dot"):
    """`left @ right`, plus a third operand if there is one. Leading axes are a batch."""


class MemoryOp(Op):
    """An op on global memory. Those of one program take effect in order.

    Its operands are its data, the array, and the values that stand for `%` in `address`.
    """

    address = Field[tuple[int | str | None, ...]](tuple)

    @classmethod
    def at(cls, access: Access, data: list[Value], results: list[Value], *attributes: Any) -> Self:
        op = cls.create(data, results, (), *attributes)
        op.access = access
        return op

    @property
    def data(self) -> list[Value]:
        return self.operands[: -1 - self.address.count(_DYNAMIC)] if self.address else self.operands

    @property
    def buffer(self) -> Buffer:
        return Buffer(self.operands[len(self.data)], self.operands[0].dtype)

    @property
    def access(self) -> Access:
        values = iter(self.operands[len(self.data) + 1 :])
        return Access.of_parts(self.buffer, [next(values) if part == _DYNAMIC else part for part in self.address])

    @access.setter
    def access(self, access: Access) -> None:
        self.connected([*self.data, access.buffer.parameter, *access.values()], self.results)
        self.address = tuple(_DYNAMIC if isinstance(part, Value) else part for part in access.parts())


def clash(first: Operation, second: Operation) -> bool:
    """Whether the two are accesses that must keep their order."""
    return (
        isinstance(first, MemoryOp)
        and isinstance(second, MemoryOp)
        and (first.has_effect or second.has_effect)
        and first.buffer.memory is second.buffer.memory
    )


class Load(MemoryOp, name="load", arity=1):
    """Elements that are not live take the first operand, a scalar."""


class Store(MemoryOp, name="store", arity=1):
    """Writes the live elements of the operand. Of several that go to one address, any one stays.

    With `adds`, they are added to memory atomically instead.
    """

    has_effect = True
    adds = Field(bool, False)


class Atomic(MemoryOp, name="atomic"):
    """Applies `function` (see `ATOMICS`) to memory and the first operand, and gives the old contents (0 if not live).

    For "cas" the first operand is the new value and the second is what memory must hold.
    """

    has_effect = True
    function = Field(str)


class Assert(Op, name="assert", arity=1):
    """Stops the kernel if the operand, a scalar i1, is false."""

    has_effect = True
    message = Field(str)


class Print(Op, name="print"):
    """Writes `format` as printf does, with a conversion for each operand, which are scalars."""

    has_effect = True
    format = Field(str)


class For(Op, name="for"):
    """Operands: start, stop, a positive step, then the first carried values. The one region takes the counter and
    the carried values, and yields the next. The results are the last."""

    region_words = ("do",)


class While(Op, name="while"):
    """Operands: the first carried values. As in `scf.while`, the first region takes them and yields a condition, then
    the values that go to the second region, or to the results once it is false. The second yields the next."""

    region_words = ("test", "do")


class If(Op, name="if", arity=1):
    """Runs the first or the second region, by a scalar i1. The results are what it yields."""

    region_words = ("then", "else")


CONTROL = (For, While, If)


def unstretched(value: Value) -> Value:
    """What `value` is a broadcast of, or else itself."""
    return value.op.operands[0] if isinstance(value.op, Broadcast) else value


def repeated_scalar(value: Value) -> Value | None:
    """The scalar that fills `value`, if one does."""
    while value.shape and isinstance(value.op, Broadcast | Reshape | Transpose):
        value = value.op.operands[0]
    return None if value.shape else value


def constant_of(value: Value) -> Number | None:
    """The number that every element of `value` is known to be."""
    op = value.op
    while isinstance(op, Broadcast | Reshape):
        op = op.operands[0].op
    return op.number if isinstance(op, Constant) else None
