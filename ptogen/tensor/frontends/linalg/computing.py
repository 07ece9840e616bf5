"""The ops that compute: structured ops, element-wise ops and assertions."""

from collections.abc import Callable, Sequence
from typing import Any

from ptogen.ir.nodes import Operation
from ptogen.ir.types import ShapedType
from ptogen.symbolic.polynomials import ONE, ZERO, Polynomial, Variable, polynomial
from ptogen.tensor.frontends.linalg.evaluator import GraphEvaluator, Indices
from ptogen.tensor.frontends.semantics.evaluator import Handlers, Unsupported
from ptogen.tensor.frontends.semantics.scalars import elementwise, named
from ptogen.tensor.frontends.semantics.structured import Structured, loop_of, structured
from ptogen.tensor.graph.expressions import Apply, Checked, Expression, Piece, Tensor, fresh_indices
from ptogen.tensor.graph.folds import folded, states_of
from ptogen.tensor.graph.formulas import is_known_at_launch

handlers = Handlers()


def other_op(g: GraphEvaluator, op: Operation) -> Any:
    if form := structured(op):
        return _structured(g, op, form)
    operands = g.of(op.operands)
    if op.name.startswith(("arith.", "math.")) and isinstance(op.result.type, ShapedType):
        return _mapped(g, operands, lambda elements: elementwise(g.f, op, elements))
    return elementwise(g.f, op, operands)


def _mapped(g: GraphEvaluator, operands: Sequence[Any], function: Callable[[list[Expression]], Expression]) -> Tensor:
    first, *others = (each for each in operands if isinstance(each, Tensor))
    for other in others:
        for size, wanted in zip(other.shape, first.shape, strict=True):
            g.require(wanted, size, "the operands differ in size")
    return g.formula(first.shape, lambda at: function([g.element(each, at) for each in operands]))


def _extents(g: GraphEvaluator, form: Structured) -> list[Polynomial]:
    extents: dict[int, Polynomial] = {}
    for operand, mapping in zip(g.of([*form.inputs, *form.outputs]), form.maps, strict=True):
        for loop, size in zip(mapping.dimensions, getattr(operand, "shape", ()), strict=True):
            if loop is not None:
                g.require(extents.setdefault(loop, size), size, "the operands differ in size")
    return [extents[loop] for loop in range(form.rank)]


def _structured(g: GraphEvaluator, op: Operation, form: Structured) -> list[Tensor]:
    f, extents = g.f, _extents(g, form)
    variables, loops = fresh_indices(extents)
    bound = tuple(each for each in variables if polynomial(each) in [loops[loop] for loop in form.reduced])
    places = [mapping(loops, polynomial) for mapping in form.maps]
    elements = [g.element(*each) for each in zip(g.of([*form.inputs, *form.outputs]), places, strict=True)]
    given, olds = elements[: len(form.inputs)], elements[len(form.inputs) :]
    if "madL1" in op.name:
        olds = [_cube_start(g, op, [*extents[-3:-2], *extents[:-3:-1]], olds[0])]
    arguments = given + (states_of(f, bound, [old.dtype for old in olds]) if form.reduced else olds)
    g.loops, g.checks = loops, []
    values = form.body(f, arguments) if form.body else g.run(op.body, arguments[: len(op.body.arguments)])
    g.locate(op.location)
    if form.reduced:
        values = folded(f, bound, [None if form.ignores_outputs else old for old in olds], values)
    for condition, message in g.checks:
        if not condition.variables.isdisjoint(bound):
            raise Unsupported("an assertion inside a reduction is not supported")
        values = [Checked(value.dtype, op.location, message, operands=(condition, value)) for value in values]
    g.loops, g.checks = (), []
    parallel = tuple(each for each in variables if each not in bound)
    outputs = zip(g.of(form.outputs), places[len(form.inputs) :], values, strict=True)
    return [_written(g, target, parallel, place, value) for target, place, value in outputs]


def _cube_start(g: GraphEvaluator, op: Operation, extents: Indices, old: Expression) -> Expression:
    is_first, *sizes = g.of(op.many("ins")[2:])
    for size, extent in zip(sizes, extents, strict=True):
        g.require(g.f.index(size), extent, "in a graph, the real sizes of a product must be those of its operands")
    return g.f.map("select", is_first, 0, old)


def _written(g: GraphEvaluator, target: Tensor, loops: Sequence[Variable], place: Indices, value: Expression) -> Tensor:
    axes = [index for index in place if index != ZERO]
    by_index = {polynomial(variable): variable for variable in loops}
    if sorted(axes) != sorted(by_index):
        raise Unsupported("each parallel loop must index one axis of each output, and each axis needs a loop")
    shape = [by_index[index].extent if index in by_index else ONE for index in place]
    for size, extent in zip(target.shape, shape, strict=True):
        g.require(extent, size, "the loops do not cover an output")
    tensor = g.tensor(value.dtype, shape, [Piece(tuple(by_index[index] for index in axes), tuple(place), value)])
    tensor.is_formula = True
    return tensor


@handlers.of("linalg.index")
def _index(g: GraphEvaluator, op: Operation) -> Expression:
    return g.f.position(g.loops[loop_of(op, len(g.loops))])


@handlers.of("cf.assert")
def _assert(g: GraphEvaluator, op: Operation) -> None:
    condition, message = g[op.operands[0]], op.attrs["msg"]
    truth = g.f.index(condition)
    if not is_known_at_launch(truth):
        g.checks.append((condition, message))
    elif isinstance(condition, Apply) and condition.function == "cmpi.eq" and condition.operands[0].dtype.bits > 1:
        g.require(g.f.index(condition.operands[0]), g.f.index(condition.operands[1]), message)
    else:
        g.require(truth, ONE, message)


@handlers.of("annotation.mark")
def _hint(g: GraphEvaluator, op: Operation) -> None:
    """Hints change no value."""


@handlers.of("ml_program.global_load")
def _state(g: GraphEvaluator, op: Operation) -> None:
    raise Unsupported("a graph keeps no state, such as the seed of random numbers; for a dropout, call .eval() first")


@handlers.of("func.call")
def _call(g: GraphEvaluator, op: Operation) -> list[Any]:
    return g.call(op, lambda callee, arguments: g.run(callee.body, arguments))


@handlers.of("hfusion.isnan", "hfusion.isinf", "hfusion.isfinite")
def _test(g: GraphEvaluator, op: Operation) -> Tensor:
    return _mapped(g, g.of(op.operands), lambda elements: named(g.f, op.name.partition(".")[2], elements))


@handlers.of("hfusion.arange", "hivm.hir.varange")
def _range(g: GraphEvaluator, op: Operation) -> Tensor:
    [target], steps, first = g.of(op.many("outs")), g.indices(op, "strides"), sum(g.indices(op, "offset"), ZERO)

    def element(at: Indices) -> Expression:
        position = sum((index * step for index, step in zip(at, steps, strict=True)), first)
        return g.f.convert(g.f.position(position), target.dtype)

    return g.formula(target.shape, element)


@handlers.of("hfusion.gather")
def _gather(g: GraphEvaluator, op: Operation) -> Tensor:
    source, picks = g.of(op.many("ins"))
    return taken(g, source, picks, op.attrs["axis"])


def taken(g: GraphEvaluator, source: Tensor, picks: Tensor, axis: int) -> Tensor:
    return g.formula(
        picks.shape, lambda at: g.element(source, replaced_index(at, axis, g.f.index(g.element(picks, at))))
    )


def replaced_index(indices: Indices, axis: int, index: Polynomial) -> Indices:
    return [*indices[:axis], index, *indices[axis + 1 :]]


def _along(g: GraphEvaluator, source: Tensor, axis: int, function: str) -> Tensor:
    """A reduction that keeps its axis, with length 1."""

    def element(at: Indices) -> Expression:
        bound, [step] = fresh_indices([source.shape[axis]])
        term = g.element(source, replaced_index(at, axis, step))
        return folded(g.f, bound, [None], [named(g.f, function, [*states_of(g.f, bound, [term.dtype]), term])])[0]

    return g.formula(replaced_index(source.shape, axis, ONE), element)


@handlers.of("linalg.softmax")
def _softmax(g: GraphEvaluator, op: Operation) -> Tensor:
    [source], axis = g.of(op.many("ins")), op.attrs["dimension"]

    def against(tensor: Tensor, function: str, reduction: str) -> Tensor:
        total = _along(g, tensor, axis, reduction)
        return g.formula(
            tensor.shape,
            lambda at: g.f.map(function, g.element(tensor, at), g.element(total, replaced_index(at, axis, ZERO))),
        )

    return against(_mapped(g, [against(source, "subf", "max")], lambda x: g.f.map("exp", *x)), "divf", "add")
