"""Builds the value of an expression for one tile."""

import math
from collections import ChainMap
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace

from ptogen.ir.dataflow import post_order
from ptogen.ir.nodes import Value
from ptogen.ir.types import I1, I32, I64, ScalarType
from ptogen.symbolic.polynomials import Atom, Compound, Polynomial, Variable, polynomial
from ptogen.tensor.block.access import Access, Axis, Buffer
from ptogen.tensor.block.builder import Builder
from ptogen.tensor.block.types import Index
from ptogen.tensor.frontends.semantics.scalars import identity
from ptogen.tensor.graph import expressions as e
from ptogen.tensor.graph.formulas import fits_i32
from ptogen.tensor.graph.nests import best_lane
from ptogen.tensor.graph.tiling import side_for
from ptogen.tensor.schedule import Tiling

_FUNCTIONS = {"//": "floordivsi", "min": "minsi", "max": "maxsi"}


@dataclass(frozen=True)
class Lane:
    """A variable that runs along an axis of the tile: `size` values from `first`, of which `live` exist."""

    axis: int
    size: int
    first: Index
    live: Index
    is_inside: bool = False  # all `size` values exist, though those past `live` are another tile's


Carried = Sequence[Value]


class Scalars:
    """Computes polynomials in the kernel's `numbers`."""

    def __init__(self, b: Builder, numbers: Mapping[str, Value]) -> None:
        self.b = b
        self.numbers = numbers

    def scalar(self, index: Polynomial) -> Index:
        """The value at the first element of the tile, if `index` is linear in the lanes."""
        total: Index = 0
        for atoms, factor in index.monomials():
            term: Index = factor
            for atom in atoms:
                term = self.b.index("muli", term, self._scalar_atom(atom))
            total = self.b.index("addi", total, term)
        return total

    def _scalar_atom(self, atom: Atom) -> Index:
        if isinstance(atom, Compound):
            return self.b.index(_FUNCTIONS[atom.function], *map(self.scalar, atom.parts))
        return self.numbers[atom.key]


class TileBuilder(Scalars):
    def __init__(
        self, b: Builder, tiling: Tiling, buffers: Mapping[e.Tensor, Buffer], numbers: Mapping[str, Value]
    ) -> None:
        super().__init__(b, numbers)
        self.tiling = tiling
        self.buffers = buffers
        self.bindings: dict[Variable, Index | Lane] = {}
        self._values: ChainMap[e.Expression, Value] = ChainMap()
        self._whole_lanes: dict[tuple[int, Polynomial], Variable] = {}

    def bind_lane(self, variable: Variable, axis: int, size: int, first: Index) -> None:
        extent = variable.extent.number
        is_even = extent is not None and extent % size == 0
        live = size if is_even else self.b.index("subi", self.scalar(variable.extent), first)
        self.bindings[variable] = Lane(axis, size, first, live)
        if first == 0:
            self._whole_lanes.setdefault((axis, variable.extent), variable)

    def sweep(
        self,
        variables: Sequence[Variable],
        lanes: Mapping[Variable, tuple[int, int]],
        carried: Carried,
        body: Callable[[Carried], Carried],
    ) -> Carried:
        """Loops over `variables`. Those in `lanes`, which gives an axis and a size, advance a tile at a time."""
        if not variables:
            return body(carried)
        variable, *inner = variables

        def iteration(counter: Index, *values: Value) -> Carried:
            with self.scope():
                if variable in lanes:
                    self.bind_lane(variable, *lanes[variable], counter)
                else:
                    self.bindings[variable] = counter
                return self.sweep(inner, lanes, values, body)

        step, extent = lanes[variable][1] if variable in lanes else 1, self.scalar(variable.extent)
        if isinstance(extent, int) and 0 < extent <= step:
            return iteration(0, *carried)
        return self.b.loop(0, extent, step, carried, iteration)

    @contextmanager
    def scope(self) -> Iterator[None]:
        outer, lanes, bindings = self._values, dict(self._whole_lanes), dict(self.bindings)
        self._values = outer.new_child()
        yield
        self._values, self._whole_lanes, self.bindings = outer, lanes, bindings

    def define(self, expression: e.Expression, value: Value) -> None:
        self._values[expression] = value

    def hoist(self, roots: Sequence[e.Expression], variables: Sequence[Variable]) -> None:
        """Builds, ahead of the loops over `variables`, what does not change in them."""
        seen, pending, changing = set(), list(roots), set(variables)
        while pending:
            if (expression := pending.pop()) in seen:
                continue
            seen.add(expression)
            if expression.variables.isdisjoint(changing):
                self.value(expression)
            else:
                changing.update(expression.bound)
                pending += expression.children

    def value(self, expression: e.Expression) -> Value:
        outer = self.b.location
        for each in post_order(
            expression, lambda each: each.operands if isinstance(each, e.Apply) else (), self._values
        ):
            if each not in self._values:
                self.b.location = each.location
                self._values[each] = self._built(each)
        self.b.location = outer
        return self._values[expression]

    def _built(self, expression: e.Expression) -> Value:
        b = self.b
        match expression:
            case e.Constant():
                return b.constant(expression.number, expression.dtype)
            case e.Parameter():
                return self.numbers[expression.name]
            case e.Position():
                [index] = expression.indices
                is_wide = expression.dtype is I64 and not fits_i32(index)
                return b.convert(self._integers(index, I64 if is_wide else I32), expression.dtype)
            case e.Read():
                return b.load(self.access(expression))
            case e.Apply():
                return b.map(expression.function, *map(self.value, expression.operands), dtype=expression.dtype)
            case e.Checked():
                condition, value = expression.operands
                holds = self.value(condition)
                for lane in self.lanes(condition.variables).values():
                    holds = b.map("select", self.live(lane), holds, 1)
                b.check(holds, expression.message)
                return self.value(value)
            case e.Reduction():
                return self._reduction(expression)
            case e.Product():
                dtype, location = expression.dtype, expression.location
                multiply, add = ("mulf", "addf") if dtype.is_float else ("muli", "addi")
                terms = e.Apply(dtype, location, multiply, operands=expression.operands)
                return self._reduction(e.Reduction(dtype, location, add, operands=(terms,), bound=expression.bound))
        assert isinstance(expression, e.Fold)
        return self._fold(expression)

    # Addresses

    def _scalar_atom(self, atom: Atom) -> Index:
        if isinstance(atom, e.Lookup):
            return self.b.reshape(self.value(atom.value), ())
        if not isinstance(atom, Variable):
            return super()._scalar_atom(atom)
        binding = self.bindings[atom]
        return binding.first if isinstance(binding, Lane) else binding

    def lanes(self, variables: frozenset[Variable]) -> dict[Variable, Lane]:
        return {each: lane for each in sorted(variables) if isinstance(lane := self.bindings[each], Lane)}

    def live(self, lane: Lane) -> Value:
        if lane.live == lane.size:
            return self.b.constant(1, I1)
        return self.b.map("cmpi.slt", self.b.iota(lane.size, lane.axis, 2), self.b.as_value(lane.live, I32))

    def _integers(self, index: Polynomial, dtype: ScalarType = I32) -> Value:
        """The value at every element of the tile."""
        b = self.b
        total = b.constant(0, dtype)
        for atoms, factor in index.monomials():
            term = b.constant(factor, dtype)
            for atom in atoms:
                term = b.map("muli", term, self._atom_integers(atom, dtype))
            total = b.map("addi", total, term)
        return total

    def _atom_integers(self, atom: Atom, dtype: ScalarType) -> Value:
        b = self.b
        if isinstance(atom, e.Lookup):
            return b.convert(self.value(atom.value), dtype)
        if isinstance(atom, Compound) and self.lanes(atom.variables):
            return b.map(_FUNCTIONS[atom.function], *(self._integers(part, dtype) for part in atom.parts))
        first = b.as_value(self._scalar_atom(atom), dtype)
        lane = self.bindings[atom] if isinstance(atom, Variable) else None
        return (
            b.map("addi", b.convert(b.iota(lane.size, lane.axis, 2), dtype), first) if isinstance(lane, Lane) else first
        )

    def access(self, read: e.Read, order: Sequence[Variable | None] = ()) -> Access:
        """`order` names the variables along the axes of a matrix for the cube, which is loaded whole if it can be."""
        lanes = self.lanes(read.variables)

        def is_regular(atoms: Sequence[Atom]) -> bool:
            moving = [atom for atom in atoms if not atom.variables.isdisjoint(lanes)]
            return len(moving) <= 1 and all(isinstance(atom, Variable) for atom in moving)

        regular = read.address - Polynomial(
            0, {atom: by for atom, by in read.address.terms.items() if not is_regular(atom.factors)}
        )
        axes = [Axis(1, 0), Axis(1, 0)]
        for variable, lane in lanes.items():
            axis = order.index(variable) if order else lane.axis
            axes[axis] = Axis(
                lane.size,
                self.scalar(e.stride(regular, variable)),
                high=None if order and lane.is_inside else lane.live,
            )
        # An index from data keeps all its bits until it is checked, or a stray one could pass for a sound one.
        rest = read.address - regular
        is_wild = any(isinstance(atom, e.Lookup) and not isinstance(atom.value, e.Checked) for atom in rest.atoms())
        offsets = None if rest == 0 else self._integers(rest, I64 if is_wild else I32)
        if offsets:
            self.b.kernel.mark(self.buffers[read.tensor].parameter, "i32_offsets")
        return Access(self.buffers[read.tensor], self.scalar(regular), tuple(axes) if lanes else (), offsets)

    # Folds

    def shape(self, expression: e.Expression) -> list[int]:
        shape = [1, 1]
        for lane in self.lanes(expression.variables).values():
            shape[lane.axis] = lane.size
        return shape

    def _reduction(self, reduction: e.Reduction) -> Value:
        b, [body], function = self.b, reduction.operands, reduction.function
        taken = {lane.axis for lane in self.lanes(reduction.variables).values()}
        axis = next((axis for axis in (1, 0) if axis not in taken and self.tiling.shape[axis] > 1), None)
        shape, neutral = self.shape(reduction), identity(function, reduction.dtype)
        variables, lanes = list(reduction.bound), {}
        if axis is not None:
            along = best_lane(reduction)
            variables.remove(along)
            shape[axis] = side_for(along, self.tiling.shape[axis])
            if (along.extent.number or math.inf) <= shape[axis]:
                body, along = self._on_whole_lane(body, along, axis, shape[axis])
                shape[axis] = self.lanes(along.variables)[along].size
            else:
                variables.append(along)
                lanes[along] = (axis, shape[axis])

        def terms() -> Value:
            value = b.broadcast(self.value(body), tuple(shape))
            lane = None if axis is None else self.bindings[along]
            return b.map("select", self.live(lane), value, neutral) if isinstance(lane, Lane) else value

        if variables:
            self.hoist([body], variables)
            first = b.constant(neutral, reduction.dtype, tuple(shape))
            [total] = self.sweep(variables, lanes, [first], lambda so_far: [b.map(function, so_far[0], terms())])
        else:
            total = terms()
        return total if axis is None else b.expand_dims(b.reduce([total], axis, function)[0], axis)

    def _on_whole_lane(
        self, body: e.Expression, variable: Variable, axis: int, size: int
    ) -> tuple[e.Expression, Variable]:
        """Rows that fit a tile share one variable, so that each is loaded and computed once for all its uses."""
        if (axis, variable.extent) not in self._whole_lanes:
            self.bind_lane(Variable(variable.extent), axis, size, 0)
        shared = self._whole_lanes[axis, variable.extent]
        return e.Rewriter({variable: polynomial(shared)})(body), shared

    def _fold(self, fold: e.Fold) -> Value:
        b, shape, count = self.b, tuple(self.shape(fold)), len(fold.operands) // 2
        firsts, nexts = fold.operands[:count], fold.operands[count:]
        positions = tuple(map(polynomial, fold.bound))

        def step(states: Carried) -> Carried:
            for number, state in enumerate(states):
                self._values[e.State(state.dtype, fold.location, number, indices=positions)] = state
            return [b.broadcast(self.value(each), shape) for each in nexts]

        self.hoist(nexts, fold.bound)
        results = self.sweep(fold.bound, {}, [b.broadcast(self.value(each), shape) for each in firsts], step)
        for number, result in enumerate(results):
            self._values[replace(fold, dtype=result.dtype, result=number)] = result
        return results[fold.result]
