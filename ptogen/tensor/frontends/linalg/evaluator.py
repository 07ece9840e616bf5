"""The evaluator for graphs: a tensor stands for a `Tensor`, and a scalar for an `Expression`."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from ptogen.common.diagnostics import Location
from ptogen.ir.nodes import Module, Operation, Value
from ptogen.ir.types import F32, F64, ScalarType, ShapedType
from ptogen.launch_plan import Argument, Dimension, Given, HostParameter, LaunchPlan, Requirement, as_size
from ptogen.symbolic.polynomials import ONE, ZERO, Atom, Polynomial, Variable, polynomial
from ptogen.tensor.frontends.semantics.evaluator import Evaluator, Handler, Unsupported, dtype_of, sizes_of
from ptogen.tensor.frontends.syntax.clauses import mixed_list
from ptogen.tensor.graph.expressions import (
    Apply,
    Constant,
    Expression,
    Parameter,
    Piece,
    Read,
    Rewriter,
    Tensor,
)
from ptogen.tensor.graph.formulas import Formulas, computed_in, is_known_at_launch
from ptogen.tensor.graph.routines import Build, Routine

Indices = Sequence[Polynomial]


def _require_known(*sizes: Polynomial) -> None:
    if not all(map(is_known_at_launch, sizes)):
        raise Unsupported("a shape that depends on the contents of a tensor, or on float arithmetic, is not supported")


class GraphEvaluator(Evaluator):
    def __init__(self, module: Module, handlers: dict[str, Handler], other_op: Handler) -> None:
        super().__init__(module, handlers, other_op)
        self.f = Formulas(module.location)
        self.plan = LaunchPlan()
        self.equal_sizes: dict[Atom, Polynomial] = {}
        self.listed: dict[Tensor, list[Expression]] = {}  # the elements of short vectors, which may be shapes
        self.loops: Indices = ()  # of the structured op whose body is being evaluated
        self.checks: list[tuple[Expression, str]] = []  # what that body asserts of the data
        self.narrowed: Operation | None = None
        self._variables: dict[tuple[int, Polynomial], Variable] = {}

    def locate(self, location: Location) -> None:
        self.f.location = location

    def accept(self, result: Value, meaning: Any) -> None:
        if isinstance(meaning, Tensor):
            meaning.name = meaning.name or result.name
            for size, extent in zip(sizes_of(result.type), meaning.shape, strict=True):
                if size is not None:
                    self.require(extent, polynomial(size), f"a size does not match {result.type}")
            if dtype_of(result.type) is F64:
                self.narrowed = self.narrowed or result.op
        if computed_in(meaning.dtype) is not computed_in(dtype_of(result.type)):
            raise Unsupported(f"its operands give {meaning.dtype}, not {result.type}")
        self.values[result] = meaning

    def evaluate(self, function: Operation) -> list[Tensor]:
        """Fills in the plan's parameters, and returns the results."""
        try:
            end = self.enter(function.body, [self._parameter(argument) for argument in function.body.arguments])
            if end.successors or not end.operands:
                raise Unsupported("a graph is one block that returns its results")
            if self.checks:
                raise Unsupported("an assertion on data is supported only inside a linalg.generic")
            return [self._result(number, value) for number, value in enumerate(end.operands)]
        except Unsupported as reason:
            raise function.error(str(reason)) from None

    def _parameter(self, argument: Value) -> Tensor | Expression:
        name, type_, dtype = argument.name, argument.type, dtype_of(argument.type)
        if isinstance(type_, ScalarType):
            self.plan.parameters.append(HostParameter(name, str(computed_in(dtype)), is_array=False))
            return Parameter(computed_in(dtype), self.f.location, name)
        if not isinstance(type_, ShapedType) or type_.kind != "tensor" or not type_.ranked:
            raise Unsupported(f"a graph takes ranked tensors and numbers, and %{name} is {type_}")
        sizes = tuple(
            polynomial(Dimension(name, axis)) if size is None else size for axis, size in enumerate(type_.shape)
        )
        self.plan.parameters.append(HostParameter(name, str(dtype), is_array=True, shape=sizes))
        shape = [self._canonical(polynomial(size)) for size in sizes]
        tensor = Tensor(dtype, shape, name, self.f.location)
        tensor.source = Argument(name)
        return tensor

    def _result(self, number: int, value: Value) -> Tensor:
        source, dtype, name = self[value], dtype_of(value.type), f"result{number}"
        while any(parameter.name == name for parameter in self.plan.parameters):
            name += "_"

        def element(indices: Indices) -> Expression:
            plain = self.element(source, indices)
            return plain if plain.dtype is dtype else Apply(dtype, self.f.location, "extf", operands=(plain,))

        result = self.formula(source.shape if isinstance(source, Tensor) else (), element)
        result.name, result.source = value.name, Argument(name)
        shape = tuple(as_size(extent) for extent in result.shape)
        self.plan.parameters.append(HostParameter(name, str(dtype), is_array=True, shape=shape, is_result=True))
        return result

    # Sizes

    def _canonical(self, size: Polynomial) -> Polynomial:
        known = self.equal_sizes
        return size.substitute(lambda atom: self._canonical(known[atom]) if atom in known else polynomial(atom))

    def require(self, left: Polynomial, right: Polynomial, message: str) -> None:
        """Two sizes are equal: checked now if they are numbers, else at each launch."""
        first, second = self._canonical(left), self._canonical(right)
        if first == second:
            return
        if (first - second).number is not None:
            raise Unsupported(f"{message}: {left} against {right}")
        _require_known(left, right)
        rule = Requirement(as_size(left), as_size(right), f"{self.f.location}: {message}")
        if rule not in self.plan.requirements:
            self.plan.requirements.append(rule)
        for size, other in ((second, first), (first, second)):
            atom = size.only_atom
            if isinstance(atom, Given) and size == polynomial(atom) and atom not in set(other.atoms()):
                self.equal_sizes[atom] = other
                return

    def indices(self, op: Operation, role: str) -> list[Polynomial]:
        return [
            polynomial(each) if isinstance(each, int) else self.f.index(self[each]) for each in mixed_list(op, role)
        ]

    # Tensors

    def tensor(self, dtype: ScalarType, shape: Indices, pieces: Sequence[Piece] = ()) -> Tensor:
        _require_known(*shape)
        if any((extent.number or 0) < 0 for extent in shape):
            raise Unsupported("a size is negative")
        tensor = Tensor(dtype, shape, "", self.f.location)
        tensor.pieces = list(map(self._with_common_variables, pieces))
        return tensor

    def _common(self, extents: Indices) -> tuple[Variable, ...]:
        """Tensors of one shape get the same variables, so that an element-wise chain is inlined without renaming."""
        return tuple(self._variables.setdefault(place, Variable(place[1])) for place in enumerate(extents))

    def _with_common_variables(self, piece: Piece) -> Piece:
        common = self._common([each.extent for each in piece.variables])
        if common == piece.variables:
            return piece
        renamed = Rewriter(dict(zip(piece.variables, map(polynomial, common), strict=True)))
        return Piece(common, tuple(map(renamed.index, piece.indices)), renamed(piece.value), piece.adds)

    def piece(
        self, shape: Indices, element: Callable[[Indices], Expression], place: Callable[[Indices], Indices]
    ) -> Piece:
        variables = self._common([extent for extent in shape if extent != ONE])
        remaining = map(polynomial, variables)
        indices = [ZERO if extent == ONE else next(remaining) for extent in shape]
        return Piece(variables, tuple(place(indices)), element(indices))

    def formula(self, shape: Indices, element: Callable[[Indices], Expression]) -> Tensor:
        piece = self.piece(shape, element, tuple)
        tensor = self.tensor(piece.value.dtype, shape, [piece])
        tensor.is_formula = True
        return tensor

    def routine(
        self, inputs: Sequence[Tensor], outputs: Sequence[tuple[ScalarType, Indices]], sizes: Indices, build: Build
    ) -> list[Tensor]:
        """A kernel of its own. `outputs` are the types and shapes of what it writes."""
        copies = tuple(self.formula(each.shape, partial(self.element, each)) for each in inputs)
        results = [self.tensor(dtype, shape) for dtype, shape in outputs]
        routine = Routine(copies, tuple(results), tuple(sizes), build, self.f.location)
        for result in results:
            result.routine = routine
        return results

    def element(self, source: Tensor | Expression, indices: Indices) -> Expression:
        if isinstance(source, Expression):
            return source
        if len(indices) != len(source.shape):
            raise Unsupported(f"a tensor of rank {len(source.shape)} is given {len(indices)} indices")
        if source in self.listed and indices[0].number is not None:
            return self.listed[source][indices[0].number]
        if source.is_formula and isinstance(source.pieces[0].value, Constant):
            return source.pieces[0].value
        if source.is_undefined:
            return self.f.constant(0, source.dtype)
        read = Read(source.dtype, self.f.location, source, indices=tuple(indices))
        return Apply(F32, self.f.location, "truncf", operands=(read,)) if source.dtype is F64 else read
