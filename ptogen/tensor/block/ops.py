"""The operations of a block program. Make them with `Builder`, which checks shapes and types."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, ClassVar, Self, TypeVar

from ptogen.tensor.block.access import Access
from ptogen.tensor.block.values import Number, Value

if TYPE_CHECKING:
    from ptogen.diagnostics import Location


Kind = TypeVar("Kind", bound="Op")


class Region:
    """Ops in order. They see `arguments` and the values of enclosing regions, and hand back `yields`."""

    def __init__(self, arguments: list[Value] | None = None) -> None:
        self.arguments: list[Value] = arguments or []
        self.ops: list[Op] = []
        self.yields: list[Value] = []

    def walk(self) -> Iterator[Op]:
        """Every op inside, parents before their children."""
        for op in self.ops:
            yield op
            for region in op.regions:
                yield from region.walk()

    def find(self, kind: type[Kind]) -> list[Kind]:
        return [op for op in self.walk() if isinstance(op, kind)]


class Op:
    """Subclasses name their attributes in `fields`, which is all that copying and printing need to know."""

    fields: ClassVar[tuple[str, ...]] = ()
    has_effect: ClassVar[bool] = False
    location: Location

    def __init__(self, operands: list[Value], results: list[Value], *attributes: object) -> None:
        self.operands = operands
        self.results = results
        self.regions: list[Region] = []
        for result in results:
            result.op = self
        for name, attribute in zip(self.fields, attributes, strict=True):
            setattr(self, name, attribute)

    @property
    def result(self) -> Value:
        return self.results[0]

    def inputs(self) -> list[Value]:
        """The values that the op itself reads; its regions may read more."""
        return self.operands

    def substitute(self, new: Callable[[Value], Value]) -> None:
        self.operands = [new(operand) for operand in self.operands]

    def copied(self, new: Callable[[Value], Value], fresh: Callable[[Value], Value] = Value.like) -> Self:
        """The same op on other inputs, with fresh results and without its regions."""
        twin = object.__new__(type(self))
        twin.__dict__.update(self.__dict__)
        twin.substitute(new)
        twin.regions = []
        twin.results = [fresh(result) for result in self.results]
        for result in twin.results:
            result.op = twin
        return twin


class Constant(Op):
    """A scalar. A constant block is a `Broadcast` of one."""

    fields = ("number",)
    number: Number


class ProgramId(Op):
    """This program's place on one axis of the grid, as i32."""

    fields = ("axis",)
    axis: int


class NumPrograms(Op):
    """The grid's size on one axis, as i32."""

    fields = ("axis",)
    axis: int


class Iota(Op):
    """0, 1, 2, ... as a one-dimensional i32 block."""


class Map(Op):
    """`function` (see functions.py) on each element. Operands broadcast: each is a scalar, or has the result's rank
    with some axes of size 1."""

    fields = ("function",)
    function: str


class Broadcast(Op):
    """Repeats a scalar, or the axes of size 1 of a block of the same rank."""


class Reshape(Op):
    """The same elements in row-major order. Reshaping a one-element block to `()` makes it a scalar."""


class Transpose(Op):
    """Axis i of the result is axis `order[i]` of the operand."""

    fields = ("order",)
    order: tuple[int, ...]


class Slice(Op):
    """Along `axis`, the elements at `start`, `start + step`, ..., as many as the result has."""

    fields = ("axis", "start", "step")
    axis: int
    start: int
    step: int


class Concat(Op):
    """The operands end to end along `axis`."""

    fields = ("axis",)
    axis: int


class Take(Op):
    """`numpy.take_along_axis(source, indices, axis)`. The indices are i32 and in range."""

    fields = ("axis",)
    axis: int


class Reduce(Op):
    """Folds `axis` away in each operand at once.

    The one region is an associative and commutative combiner on scalars: it takes one element of each operand, then
    a second of each, and yields one of each. It holds only `Constant` and `Map`, and may read outer scalars.
    """

    fields = ("axis",)
    axis: int


class Scan(Op):
    """Inclusive running fold along `axis`, with a combiner as for `Reduce` that need not be commutative."""

    fields = ("axis", "reverse")
    axis: int
    reverse: bool


class Dot(Op):
    """`left @ right`, plus a third operand if there is one. Leading axes are a batch."""


class MemoryOp(Op):
    """An op on global memory. Those of one program take effect in order."""

    fields: ClassVar[tuple[str, ...]] = ("access",)
    access: Access

    def inputs(self) -> list[Value]:
        return [*self.operands, *self.access.values()]

    def substitute(self, new: Callable[[Value], Value]) -> None:
        super().substitute(new)
        self.access = self.access.substituted(new)


class Load(MemoryOp):
    """Elements that are not live take the one operand, a scalar."""


class Store(MemoryOp):
    """Writes the live elements of the operand. Of several that go to one address, any one stays.

    With `adds`, they are added to memory atomically instead.
    """

    fields = ("access", "adds")
    has_effect = True
    adds: bool


class Atomic(MemoryOp):
    """Applies `function` (see `ATOMICS`) to memory and the first operand, and gives the old contents (0 if not live).

    For "cas" the first operand is the new value and the second is what memory must hold.
    """

    fields = ("access", "function")
    has_effect = True
    function: str


class Assert(Op):
    """Stops the kernel if the operand, a scalar i1, is false."""

    fields = ("message",)
    has_effect = True
    message: str


class Print(Op):
    """Writes `format` as printf does, with a conversion for each operand, which are scalars."""

    fields = ("format",)
    has_effect = True
    format: str


class For(Op):
    """Operands: start, stop, a positive step, then the first carried values. The one region takes the counter and
    the carried values, and yields the next. The results are the last."""


class While(Op):
    """Operands: the first carried values. As in `scf.while`, the first region takes them and yields a condition, then
    the values that go to the second region, or to the results once it is false. The second yields the next."""


class If(Op):
    """Runs the first or the second region, by a scalar i1. The results are what it yields."""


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
