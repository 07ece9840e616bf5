"""The formula for one element of a tensor."""

from __future__ import annotations

import hashlib
import itertools
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, ClassVar

from ptogen.common.diagnostics import Location
from ptogen.ir.dataflow import post_order
from ptogen.ir.types import I64, ScalarType
from ptogen.launch_plan import KernelArgument
from ptogen.symbolic.polynomials import ONE, ZERO, Atom, Polynomial, Variable, polynomial, product
from ptogen.tensor.block.types import Number

if TYPE_CHECKING:
    from ptogen.tensor.graph.routines import Routine

_serials = itertools.count()
Bindings = Mapping[Variable, Polynomial]


class Keyed:
    """Equal and ordered by `key`, which keeps both cheap and the generated code the same from run to run."""

    key: str

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Keyed) and self.key == other.key

    def __lt__(self, other: Keyed) -> bool:
        return self.key < other.key

    def __hash__(self) -> int:
        return hash(self.key)

    def __repr__(self) -> str:
        return self.key


@dataclass(eq=False, repr=False)
class Expression(Keyed):
    """Immutable. Two that compute the same in the same way are equal, wherever they come from."""

    dtype: ScalarType
    location: Location
    operands: tuple[Expression, ...] = field(default=(), kw_only=True)
    indices: tuple[Polynomial, ...] = field(default=(), kw_only=True)
    bound: tuple[Variable, ...] = field(default=(), kw_only=True)

    def __post_init__(self) -> None:
        parts = [type(self).__name__, *(part for name, part in vars(self).items() if name != "location")]
        self.key = hashlib.blake2b(repr(parts).encode(), digest_size=12).hexdigest()
        used = [each.variables for each in self.operands] + [each.variables for each in self.indices]
        self.variables: frozenset[Variable] = frozenset().union(*used).difference(self.bound)
        lookups = [atom.value for index in self.indices for atom in index.atoms() if isinstance(atom, Lookup)]
        self.children: tuple[Expression, ...] = (*self.operands, *lookups)
        self.has_loop: bool = bool(self.bound) or any(each.has_loop for each in self.children)


@dataclass(eq=False, repr=False)
class Constant(Expression):
    number: Number


@dataclass(eq=False, repr=False)
class Parameter(Expression):
    """A number that the caller passes."""

    name: str


class Position(Expression):
    """The value of its one index."""


@dataclass(eq=False, repr=False)
class Read(Expression):
    """The element of `tensor` at the indices."""

    tensor: Tensor

    @cached_property
    def address(self) -> Polynomial:
        return flattened(self.indices, self.tensor.shape)

    def formula(self, value: Expression) -> Expression:
        """`value`, which is in the variables of the tensor's one piece, at these indices."""
        indices = [index for index, extent in zip(self.indices, self.tensor.shape, strict=True) if extent != ONE]
        return Rewriter(dict(zip(self.tensor.pieces[0].variables, indices, strict=True)))(value)


@dataclass(eq=False, repr=False)
class Apply(Expression):
    """One of the block program's element-wise functions."""

    function: str


@dataclass(eq=False, repr=False)
class Checked(Expression):
    """The second operand, once the first is seen to hold."""

    message: str


@dataclass(eq=False, repr=False)
class Reduction(Expression):
    """Its one operand at all values of the bound variables, joined by an associative and commutative function."""

    function: str


@dataclass(eq=False, repr=False)
class Product(Expression):
    """The sum, over the bound variables, of the product of two operands: work for the cube.

    `origin` tells copies of one matrix product, at whatever indices, from other products.
    """

    origin: Variable


@dataclass(eq=False, repr=False)
class Attention(Expression):
    """The sum, over the one bound variable, of the second operand weighted by the softmax of the first."""

    weights: ScalarType  # what the weights are rounded to
    spares_masked_rows: bool  # scores that are all -inf give 0, not NaN

    LOWEST: ClassVar = -3.4028234663852886e38  # as a first maximum, it keeps -inf from being taken from itself


class Padded(Expression):
    """The first operand where no index is negative, and elsewhere the second, which is one number.

    The indices are linear. It is only ever the whole value of a piece, whose tensor is stored.
    """


@dataclass(eq=False, repr=False)
class Fold(Expression):
    """Any other recurrence, taken in order. The operands are the first states, then the next; `result` picks one."""

    result: int


@dataclass(eq=False, repr=False)
class State(Expression):
    """State number `number` of the `Fold` that binds the variables among its indices."""

    number: int


class Lookup(Atom):
    """An index that depends on data."""

    def __init__(self, value: Expression) -> None:
        self.key = f"[{value.key}]"
        self.value = value
        self.variables = value.variables


@dataclass(frozen=True)
class Piece:
    """For all values of `variables`, the element at `indices` is `value`, or has it added if the piece `adds`."""

    variables: tuple[Variable, ...]
    indices: tuple[Polynomial, ...]
    value: Expression
    adds: bool = False

    @property
    def parts(self) -> tuple[Expression, ...]:
        """The value, and the data that the indices depend on."""
        return (self.value, *Position(I64, self.value.location, indices=self.indices).children)


class Tensor(Keyed):
    """Data from outside (`source`), pieces that are written in order, or the output of a `routine`."""

    def __init__(self, dtype: ScalarType, shape: Sequence[Polynomial], name: str, location: Location) -> None:
        self.key = f"t{next(_serials):09}"
        self.dtype = dtype
        self.shape = tuple(shape)
        self.name = name
        self.location = location
        self.source: KernelArgument | None = None
        self.pieces: list[Piece] = []
        self.routine: Routine | None = None
        self.is_formula = False  # one piece gives every element, so readers may compute it themselves
        self.overlaps = False  # later pieces write over earlier ones

    @property
    def size(self) -> Polynomial:
        return product(self.shape)

    @property
    def is_undefined(self) -> bool:
        return self.source is None and not self.pieces and not self.routine


def uncast(expression: Expression) -> Expression:
    while isinstance(expression, Apply) and expression.function in ("extf", "truncf"):
        expression = expression.operands[0]
    return expression


def stride(index: Polynomial, variable: Variable) -> Polynomial:
    """What multiplies `variable` where it stands by itself, outside any other atom."""
    is_linear = not any(atom.parts for atom in index.terms)
    return polynomial(index.terms.get(variable, 0)) if is_linear else index.split(variable)[0]


def fresh_indices(shape: Sequence[Polynomial]) -> tuple[tuple[Variable, ...], tuple[Polynomial, ...]]:
    """Variables that run over a shape, and the index on each axis. An axis of length 1 needs no variable."""
    variables = [None if extent == ONE else Variable(extent) for extent in shape]
    indices = tuple(ZERO if variable is None else polynomial(variable) for variable in variables)
    return tuple(variable for variable in variables if variable), indices


def flattened(indices: Sequence[Polynomial], shape: Sequence[Polynomial]) -> Polynomial:
    flat = ZERO
    for index, extent in zip(indices, shape, strict=True):
        flat = flat * extent + index
    return flat


def unflattened(flat: Polynomial, shape: Sequence[Polynomial]) -> list[Polynomial]:
    indices = []
    for extent in reversed(shape[1:]):
        indices.append(flat % extent)
        flat //= extent
    return [flat, *reversed(indices)][: len(shape)]


def walk(roots: Iterable[Expression]) -> Iterator[Expression]:
    """Each distinct expression once, parents first."""
    seen, pending = set(), list(roots)[::-1]
    while pending:
        if (expression := pending.pop()).key not in seen:
            seen.add(expression.key)
            yield expression
            pending += expression.children[::-1]


class Rewriter:
    """Rebuilds expressions from the leaves up, with `bindings` for variables and `finish` applied to each part."""

    def __init__(self, bindings: Bindings, finish: Callable[[Expression], Expression] | None = None) -> None:
        self._bindings = {old: new for old, new in bindings.items() if new != polynomial(old)}
        self._finish = finish
        self._done: dict[Expression, Expression] = {}

    def __call__(self, expression: Expression) -> Expression:
        done = self._done
        for each in post_order(expression, self._changing, done):
            if self._finish is None and each.variables.isdisjoint(self._bindings):
                done[each] = each
                continue
            operands, indices = tuple(done[part] for part in each.operands), tuple(map(self.index, each.indices))
            new = each
            if (operands, indices) != (each.operands, each.indices):
                new = replace(each, operands=operands, indices=indices)
            done[each] = self._finish(new) if self._finish else new
        return done[expression]

    def _changing(self, expression: Expression) -> tuple[Expression, ...]:
        return () if self._finish is None and expression.variables.isdisjoint(self._bindings) else expression.children

    def index(self, index: Polynomial) -> Polynomial:
        if index.variables.isdisjoint(self._bindings) and not any(isinstance(each, Lookup) for each in index.atoms()):
            return index
        return index.substitute(self._atom)

    def _atom(self, atom: Atom) -> Polynomial:
        if isinstance(atom, Lookup):
            value = self(atom.value)
            return value.indices[0] if isinstance(value, Position) else polynomial(Lookup(value))
        return self._bindings[atom] if isinstance(atom, Variable) and atom in self._bindings else polynomial(atom)
