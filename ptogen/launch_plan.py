"""What a host does to run a tensor-level program: which kernels, in which order, with which grids and arguments.

Grids, scratch sizes and size arguments are `Size` expressions over what the caller passes, so one plan serves
every shape. A Triton kernel is a plan of one launch whose grid comes from the caller.
"""

import operator
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Argument:
    """The caller's argument `name`, passed on as it is: an array's address, or a number."""

    name: str

    def __str__(self) -> str:
        return self.name


@dataclass(frozen=True)
class Dimension:
    """The length of one axis of the caller's array `name`."""

    name: str
    axis: int

    def __str__(self) -> str:
        return f"{self.name}.shape[{self.axis}]"


@dataclass(frozen=True)
class GridSize:
    """One of the three axes of the grid that the caller asks for; an axis left out is 1."""

    axis: int

    def __str__(self) -> str:
        return f"grid[{self.axis}]"


@dataclass(frozen=True)
class Formula:
    """Two sizes joined by one of `OPERATORS`. Build it with `formula`, which folds numbers."""

    operator: str
    left: "Size"
    right: "Size"

    def __str__(self) -> str:
        if self.operator.isalpha():
            return f"{self.operator}({self.left}, {self.right})"
        return f"({self.left} {self.operator} {self.right})"


Size = int | Argument | Dimension | GridSize | Formula

OPERATORS: dict[str, Callable[[int, int], int]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "//": operator.floordiv,
    "%": operator.mod,
    "ceildiv": lambda left, right: -(-left // right),
    "min": min,
    "max": max,
}


def formula(name: str, left: Size, right: Size) -> Size:
    if isinstance(left, int) and isinstance(right, int):
        return OPERATORS[name](left, right)
    if (name in ("+", "-") and right == 0) or (name in ("*", "//", "ceildiv") and right == 1):
        return left
    if (name == "+" and left == 0) or (name == "*" and left == 1):
        return right
    return Formula(name, left, right)


def size_product(sizes: Sequence[Size]) -> Size:
    return formula("*", size_product(sizes[:-1]), sizes[-1]) if sizes else 1


@dataclass(frozen=True)
class Call:
    """What a caller passed, as far as sizes depend on it."""

    shapes: Mapping[str, Sequence[int]] = field(default_factory=dict)
    numbers: Mapping[str, int | float] = field(default_factory=dict)
    grid: Sequence[int] = ()

    def evaluate(self, size: Size) -> int:
        match size:
            case int():
                return size
            case Argument(name):
                return int(self.numbers[name])
            case Dimension(name, axis):
                return self.shapes[name][axis]
            case GridSize(axis):
                return self.grid[axis] if axis < len(self.grid) else 1
            case Formula(name, left, right):
                return OPERATORS[name](self.evaluate(left), self.evaluate(right))


@dataclass(frozen=True)
class Scratch:
    """The address of the plan's scratch buffer number `index`."""

    index: int

    def __str__(self) -> str:
        return f"scratch[{self.index}]"


@dataclass(frozen=True)
class ConstantData:
    """The address of read-only bytes that belong to the program, such as a graph's weights."""

    data: bytes

    def __str__(self) -> str:
        return f"constant[{len(self.data)} bytes]"


KernelArgument = Size | Scratch | ConstantData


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


@dataclass
class LaunchPlan:
    parameters: list[HostParameter] = field(default_factory=list)
    launches: list[Launch] = field(default_factory=list)
    scratch_bytes: list[Size] = field(default_factory=list)
    requirements: list[Requirement] = field(default_factory=list)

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
