"""What a host does to run a tensor-level program: which kernels, in which order, with which grids and arguments.

Grids, scratch sizes and size arguments are `Size` expressions over what the caller passes, so one plan serves
every shape. A Triton kernel is a plan of one launch whose grid comes from the caller.
"""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import reduce
from typing import Any

from ptogen.symbolic.polynomials import Atom, Compound, Polynomial, extreme, polynomial


class Given(Atom):
    """A number that the launcher reads off the call."""


class Argument(Given):
    """The caller's argument `name`, passed on as it is: an array's address, or a number."""

    def __init__(self, name: str) -> None:
        self.key = self.name = name


class Dimension(Given):
    """The length of one axis of the caller's array `name`."""

    low = 0

    def __init__(self, name: str, axis: int) -> None:
        self.key, self.name, self.axis = f"{name}.shape[{axis}]", name, axis


class GridSize(Given):
    """One of the three axes of the grid that the caller asks for; an axis left out is 1."""

    low = 0

    def __init__(self, axis: int) -> None:
        self.key, self.axis = f"grid[{axis}]", axis


Size = int | Polynomial  # in `Given` atoms


def as_size(number: Polynomial | Given | int) -> Size:
    """An int where it is known."""
    number = polynomial(number)
    return number if number.terms else number.constant


@dataclass(frozen=True)
class Call:
    """What a caller passed, as far as sizes depend on it."""

    shapes: Mapping[str, Sequence[int]] = field(default_factory=dict)
    numbers: Mapping[str, int | float] = field(default_factory=dict)
    grid: Sequence[int] = ()

    def evaluate(self, size: Size) -> int:
        return size if isinstance(size, int) else size.evaluate(self._given)

    def _given(self, atom: Atom) -> int:
        if isinstance(atom, Dimension):
            return self.shapes[atom.name][atom.axis]
        if isinstance(atom, GridSize):
            return self.grid[atom.axis] if atom.axis < len(self.grid) else 1
        return int(self.numbers[atom.key])


@dataclass(frozen=True)
class Scratch:
    """The address of the plan's scratch buffer number `index`."""

    index: int
    per_block: int = field(default=0, compare=False)  # its bytes for each block, if they grow with the blocks

    def __str__(self) -> str:
        return f"scratch[{self.index}]"


@dataclass(frozen=True)
class ConstantData:
    """The address of read-only bytes that belong to the program, such as a graph's weights."""

    data: bytes

    def __str__(self) -> str:
        return f"constant[{len(self.data)} bytes]"


KernelArgument = Size | Argument | Scratch | ConstantData


class BadEncoding(ValueError):
    pass


def encoded(value: KernelArgument | Atom) -> Any:
    """As numbers, lists and dictionaries: the form that both the launch list and the attributes of block IR have."""
    match value:
        case Argument(name=name):
            return {"argument": name}
        case Dimension(name=name, axis=axis):
            return {"argument": name, "axis": axis}
        case GridSize(axis=axis):
            return {"grid": axis}
        case Scratch(index):
            return {"scratch": index}
        case ConstantData(data):
            return {"constant": data}
        case Compound(function=function, parts=parts):
            return [function, *map(encoded, parts)]
        case Polynomial():
            terms = [
                _joined("*", [factor] * (factor != 1 or not atoms) + list(map(encoded, atoms)))
                for atoms, factor in value.monomials()
            ]
            return _joined("+", terms or [0])
    return value


def _joined(operator: str, parts: list[Any]) -> Any:
    return reduce(lambda left, right: [operator, left, right], parts)


def decoded(form: Any) -> KernelArgument:
    match form:
        case {"argument": str(name), **rest} if not rest:
            return Argument(name)
        case {"scratch": int(index)}:
            return Scratch(index)
        case {"constant": bytes(data)}:
            return ConstantData(data)
        case {"constant": str(text)} if re.fullmatch("0x([0-9a-f]{2})*", text):
            return ConstantData(bytes.fromhex(text[2:]))
    return decoded_size(form)


def decoded_size(form: Any) -> Size:
    match form:
        case int():
            return form
        case {"argument": str(name), "axis": int(axis)}:
            return polynomial(Dimension(name, axis))
        case {"argument": str(name)}:
            return polynomial(Argument(name))
        case {"grid": int(axis)}:
            return polynomial(GridSize(axis))
        case ["+" | "*" | "//" | "min" | "max" as operator, left, right]:
            x, y = polynomial(decoded_size(left)), polynomial(decoded_size(right))
            if operator.isalpha():
                return as_size(extreme(operator, x, y))
            return as_size(x + y if operator == "+" else x * y if operator == "*" else x // y)
    raise BadEncoding(f"{str(form)[:60]} is no size")


@dataclass(frozen=True)
class HostParameter:
    """One of the caller's arguments. `dtype` is spelled as in MLIR; an `i1` array has a byte for each element.

    `shape` is None for a number and for an array of any shape. Otherwise the array is dense and row-major, and each
    entry is the length that its axis must have: a free axis is the `Dimension` of itself.
    """

    name: str
    dtype: str
    is_array: bool
    shape: tuple[Size, ...] | None = None
    is_result: bool = False

    def encoded(self) -> dict[str, Any]:
        shape = {} if self.shape is None else {"shape": list(map(encoded, self.shape))}
        return {"name": self.name, "dtype": self.dtype, "array": self.is_array, "result": self.is_result} | shape

    @classmethod
    def decoded(cls, form: Any) -> "HostParameter":
        match form:
            case {"name": str(name), "dtype": str(dtype), "array": bool(is_array), "result": bool(is_result)}:
                shape = tuple(map(decoded_size, form["shape"])) if isinstance(form.get("shape"), list) else None
                return cls(name, dtype, is_array, shape, is_result)
        raise BadEncoding(f"{str(form)[:60]} is no parameter")


@dataclass(frozen=True)
class Requirement:
    """Two sizes that a call must make equal, and what to tell the caller otherwise."""

    left: Size
    right: Size
    message: str


@dataclass(frozen=True)
class Launch:
    """One kernel run to its end. It is skipped if the grid is empty.

    `arguments` follow the kernel's parameters, leaving out the FFTS address, which the launcher supplies.
    After lowering, `grid` has one entry: the number of blocks.
    """

    kernel: str
    grid: tuple[Size, ...]
    arguments: tuple[KernelArgument, ...]
    programs: Size = 0  # how many of the source's its blocks share out; it is right with any number of blocks
    is_data_dependent: bool = False  # what it loads decides where it reads or writes
    written: tuple[int, ...] = ()  # the positions of the arrays that it may write
    i32_offsets: tuple[int, ...] = ()  # and of those that it addresses in 32 bits
    lines: frozenset[int] = frozenset()  # of the input, whose work it does; its kernel may serve other lines too


@dataclass
class LaunchPlan:
    parameters: list[HostParameter] = field(default_factory=list)
    launches: list[Launch] = field(default_factory=list)
    scratch_bytes: list[Size] = field(default_factory=list)
    requirements: list[Requirement] = field(default_factory=list)
    may_alias: frozenset[str] = frozenset()  # arrays that may overlap each other; no other that is written may
    in_place: list[tuple[str, str]] = field(default_factory=list)  # an input and a result that may be one array

    def disjoint(self) -> list[tuple[str, str]]:
        """The pairs of arrays that the kernels take not to overlap, the written one first."""
        written = {str(launch.arguments[at]) for launch in self.launches for at in launch.written}
        arrays = [each.name for each in self.parameters if each.is_array]
        return [
            (one, other)
            for at, one in enumerate(arrays)
            if one in written
            for other in arrays
            if other != one and not {one, other} <= self.may_alias and not (other in written and other in arrays[:at])
        ]

    def add_scratch(self, size: Size) -> Scratch:
        """A new buffer that lives through all launches and starts with arbitrary contents."""
        self.scratch_bytes.append(size)
        return Scratch(len(self.scratch_bytes) - 1)

    def __str__(self) -> str:
        lines = [f"require {rule.left} == {rule.right}" for rule in self.requirements]
        lines += [f"{Scratch(index)}: {size} bytes" for index, size in enumerate(self.scratch_bytes)]
        for launch in self.launches:
            grid, arguments = ", ".join(map(str, launch.grid)), ", ".join(map(str, launch.arguments))
            lines.append(f"launch {launch.kernel}[{grid}]({arguments})")
        return "\n".join(lines)
