"""One core's program, cut down to control flow, memory accesses and the kernel's own sync.

Accesses are numbered in textual order, and a set of them is an int with one bit for each.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property
from itertools import count
from typing import Literal

from ptogen.analysis.footprint import Footprint
from ptogen.ir.definition import Use
from ptogen.ir.nodes import Operation, Value
from ptogen.symbolic.polynomials import Polynomial, Unknown
from ptogen.symbolic.values import Condition
from ptogen.target import Arch, Core, Pipe

Side = Literal["before", "after", "head", "tail", "exit"]
SignalKind = Literal["set", "wait", "barrier", "acquire", "release"]
_NO_ACCESSES = dict.fromkeys(Pipe, 0)


class Access:
    """One pipe's use of one footprint. `value` is None for the library's hidden scratch."""

    __slots__ = ("footprint", "number", "pipe", "step", "use", "value", "writes")

    def __init__(
        self, step: Step, number: int, pipe: Pipe, value: Value | None, use: Use, footprint: Footprint
    ) -> None:
        self.step = step
        self.number = number
        self.pipe = pipe
        self.value = value
        self.use = use
        self.writes = use is not Use.READ
        self.footprint = footprint


class Point:
    """A place for sync: before or after a node, or in a sequence at its head, its tail, or the exit behind that."""

    __slots__ = ("order", "owner", "side")

    def __init__(self, owner: Node | Sequence, side: Side, order: int) -> None:
        self.owner = owner
        self.side = side
        self.order = order  # grows along the text

    @property
    def accesses_before(self) -> int:
        return self.owner.first if self.side in ("before", "head") else self.owner.end

    @property
    def sequence(self) -> Sequence:
        return self.owner if isinstance(self.owner, Sequence) else self.owner.parent


class Span:
    """A part of the program, which holds the accesses numbered from `first` up to `end`."""

    __slots__ = ("end", "first")
    first: int
    end: int

    @property
    def mask(self) -> int:
        return (1 << self.end) - (1 << self.first)

    def holds(self, access: Access) -> bool:
        return self.first <= access.number < self.end


class Sequence(Span):
    """The body of the function or a loop, or an arm of a branch: region `region` of the owner's op."""

    __slots__ = ("exit", "head", "nodes", "owner", "region", "tail")
    head: Point
    tail: Point
    exit: Point

    def __init__(self, owner: Branch | Loop | None, region: int = 0) -> None:
        self.owner = owner
        self.region = region
        self.nodes: list[Node] = []

    @property
    def loop(self) -> Loop | None:
        """The innermost one around it."""
        owner = self.owner
        while isinstance(owner, Branch):
            owner = owner.parent.owner
        return owner

    def outwards(self) -> Iterator[Sequence]:
        """This sequence, then those around it."""
        sequence = self
        while sequence.owner:
            yield sequence
            sequence = sequence.owner.parent
        yield sequence


class Node(Span):
    __slots__ = ("after", "before", "op", "parent")
    before: Point
    after: Point

    def __init__(self, op: Operation, parent: Sequence) -> None:
        self.op = op
        self.parent = parent

    def ancestor_in(self, sequence: Sequence) -> Node:
        """The node of that sequence which is or holds this one."""
        node = self
        while node.parent is not sequence:
            assert node.parent.owner
            node = node.parent.owner
        return node


class Step(Node):
    """An instruction."""

    __slots__ = ("accesses",)
    accesses: list[Access]


class Signal(Node):
    """The kernel's own set, wait, barrier, or use of a buffer id. A flag goes from `pipe` to `target`."""

    __slots__ = ("id", "kind", "pipe", "target")

    def __init__(
        self, op: Operation, parent: Sequence, kind: SignalKind, pipe: Pipe, target: Pipe | None, id_: Polynomial | None
    ) -> None:
        super().__init__(op, parent)
        self.kind = kind
        self.pipe = pipe
        self.target = target
        self.id = id_


class Branch(Node):
    """Exactly one arm runs."""

    __slots__ = ("arms", "condition")
    arms: list[Sequence]
    condition: Condition | None  # picks the first of two arms


class Loop(Node):
    __slots__ = ("body", "counter", "counts_trips", "fewest_trips", "most_trips", "period")
    body: Sequence
    counter: Unknown  # grows by at least 1 an iteration
    counts_trips: bool  # by exactly 1, from 0
    fewest_trips: float
    most_trips: float
    period: int  # iterations after which every slot number in it repeats; 1 where that is unknown


class Flow:
    def __init__(
        self, function: Operation, ops: list[Operation], arch: Arch, core: Core | None, resized: set[Value]
    ) -> None:
        self.function = function
        self.arch = arch
        self.core = core  # set where the function has sections
        self.body = Sequence(None)
        self.accesses: list[Access] = []
        self.loops: list[Loop] = []  # each after those inside it
        self.signals: list[Signal] = []
        self.library_flags: list[tuple[Node, tuple[Pipe, Pipe, int]]] = []  # used inside instructions
        self.irregular: list[Operation] = []  # control flow that is modelled as a loop over optional blocks
        self.textual_order = dict(zip(ops, count(1)))
        self.resized = resized  # tiles whose valid shape is changed after they are made
        self.is_cube = core is Core.CUBE or function.attrs.get("pto.kernel_kind") == Core.CUBE

    @cached_property
    def on_pipe(self) -> dict[Pipe, int]:
        """The accesses of each pipe."""
        digits: dict[Pipe, bytearray] = defaultdict(lambda: bytearray(b"0" * len(self.accesses)))
        for access in self.accesses:
            digits[access.pipe][~access.number] = ord("1")
        return _NO_ACCESSES | {pipe: int(text, 2) for pipe, text in digits.items()}

    def is_available(self, value: Value | None, point: Point) -> bool:
        """Whether code at the point can use the value."""
        if value is None:
            return False
        owner = point.owner
        user = owner.op if isinstance(owner, Node) else owner.owner.op if owner.owner else self.function
        if value.op and self.textual_order[value.op] >= self.textual_order.get(user, 0):
            return False
        home = value.op.parent if value.op else value.block
        return any(op.parent is home for op in (user, *user.ancestors()))


def common_sequence(first: Node, second: Node) -> Sequence:
    if first.parent is second.parent:
        return first.parent
    around_first = set(first.parent.outwards())
    return next(sequence for sequence in second.parent.outwards() if sequence in around_first)
