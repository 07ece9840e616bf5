"""The ops that make, measure, reshape, slice and join tensors."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

from ptogen.ir.nodes import Operation
from ptogen.launch_plan import ConstantData
from ptogen.symbolic.polynomials import ONE, ZERO, Polynomial, extreme, polynomial, product, total
from ptogen.tensor.frontends.linalg.evaluator import GraphEvaluator, Indices
from ptogen.tensor.frontends.semantics.evaluator import Handlers, Unsupported, dtype_of, kept_axes, sizes_of
from ptogen.tensor.frontends.syntax.affine import affine_map
from ptogen.tensor.frontends.syntax.dense import constant_bytes, listed_numbers, repeated_number
from ptogen.tensor.graph.expressions import Expression, Padded, Piece, Tensor, flattened, unflattened
from ptogen.tensor.graph.formulas import computed_in, is_known_at_launch

_LONGEST_SHAPE = 16
handlers = Handlers()


def _declared_shape(g: GraphEvaluator, op: Operation, operands: Sequence[Any] = ()) -> list[Polynomial]:
    """The result's shape, whose open sizes are the operands."""
    given = list(map(g.f.index, operands))
    return [given.pop(0) if size is None else polynomial(size) for size in sizes_of(op.result.type)]


@handlers.of("arith.constant")
def _constant(g: GraphEvaluator, op: Operation) -> Tensor | Expression:
    dtype, shape, number = dtype_of(op.result.type), _declared_shape(g, op), repeated_number(op)
    if number is not None:
        value = g.f.constant(number, dtype)
        return g.formula(shape, lambda _: value) if isinstance(op.attrs["value"], str) else value
    tensor = g.tensor(dtype, shape)
    tensor.source = ConstantData(constant_bytes(op))
    if len(shape) == 1 and not dtype.is_float and (shape[0].number or math.inf) <= _LONGEST_SHAPE:
        g.listed[tensor] = [g.f.constant(each, dtype) for each in listed_numbers(op)]
    return tensor


@handlers.of("tensor.empty", "bufferization.alloc_tensor")
def _empty(g: GraphEvaluator, op: Operation) -> Tensor:
    if op.many("copy"):
        raise Unsupported("a new tensor with a `copy` is not supported")
    return g.tensor(computed_in(dtype_of(op.result.type)), _declared_shape(g, op, g.of(op.operands)))


@handlers.of("tensor.cast", "bufferization.materialize_in_destination")
def _same(g: GraphEvaluator, op: Operation) -> Tensor:
    source: Tensor = g[op.operands[0]]
    return source


@handlers.of("tensor.splat")
def _splat(g: GraphEvaluator, op: Operation) -> Tensor:
    value, *sizes = g.of(op.operands)
    return g.formula(_declared_shape(g, op, sizes), lambda _: value)


@handlers.of("tensor.generate")
def _generate(g: GraphEvaluator, op: Operation) -> Tensor:
    return g.formula(_declared_shape(g, op, g.of(op.operands)), lambda at: _generated(g, op, at))


def _generated(g: GraphEvaluator, op: Operation, at: Indices) -> Expression:
    [value] = g.run(op.body, list(map(g.f.position, at)))
    assert isinstance(value, Expression)
    return value


@handlers.of("tensor.from_elements")
def _from_elements(g: GraphEvaluator, op: Operation) -> Tensor:
    f, shape, values = g.f, _declared_shape(g, op), g.of(op.operands)

    def element(at: Indices) -> Expression:
        chosen: Expression = values[0]
        for number, value in enumerate(values[1:], 1):
            chosen = f.map("select", f.map("cmpi.eq", f.position(flattened(at, shape)), number), value, chosen)
        return chosen

    tensor = g.formula(shape, element)
    if len(shape) == 1:
        g.listed[tensor] = values
    return tensor


@handlers.of("tensor.dim")
def _dimension(g: GraphEvaluator, op: Operation) -> Expression:
    tensor, axis = g.of(op.operands)
    if g.f.number(axis) not in range(len(tensor.shape)):
        raise Unsupported(f"needs a constant axis below {len(tensor.shape)}")
    return g.f.position(tensor.shape[axis.number])


@handlers.of("affine.apply", "affine.min", "affine.max")
def _affine(g: GraphEvaluator, op: Operation) -> Expression:
    result, *others = affine_map(op.attrs["map"])(list(map(g.f.index, g.of(op.operands))), polynomial)
    for other in others:
        result = extreme(op.name[-3:], result, other)
    return g.f.position(result)


@handlers.of("tensor.extract")
def _extract(g: GraphEvaluator, op: Operation) -> Expression:
    source, *indices = g.of(op.operands)
    return g.element(source, list(map(g.f.index, indices)))


def _regrouped(g: GraphEvaluator, source: Tensor, shape: Indices, groups: Sequence[tuple[slice, slice]]) -> Tensor:
    """A reshape. Each group pairs axes of the source with the axes of the result that hold the same elements."""
    for old, new in groups:
        g.require(product(source.shape[old]), product(shape[new]), "a reshape changes the number of elements")

    def element(at: Indices) -> Expression:
        parts = (unflattened(flattened(at[new], shape[new]), source.shape[old]) for old, new in groups)
        return g.element(source, [index for part in parts for index in part])

    return g.formula(shape, element)


_ALL = [(slice(None), slice(None))]


def _groups(op: Operation) -> list[tuple[slice, slice]]:
    """Each axis of the smaller rank, with its axes of the larger."""
    listed = enumerate(op.attrs["static_indices"])
    return [(slice(axis, axis + 1), slice(group[0], group[-1] + 1)) for axis, group in listed] or _ALL


@handlers.of("tensor.collapse_shape")
def _collapse(g: GraphEvaluator, op: Operation) -> Tensor:
    source = g[op.operands[0]]
    shape = [product(source.shape[many]) for _, many in _groups(op)][: len(sizes_of(op.result.type))]
    return _regrouped(g, source, shape, [(many, one) for one, many in _groups(op)])


@handlers.of("tensor.expand_shape")
def _expand(g: GraphEvaluator, op: Operation) -> Tensor:
    source, sizes = g[op.operands[0]], sizes_of(op.result.type)
    shape = g.indices(op, "output_shape") or [polynomial(size or 1) for size in sizes]
    if "static_output_shape" not in op.attrs:  # older MLIR leaves the one open size of a group to be worked out
        for one, many in _groups(op):
            if None in sizes[many]:
                shape[many.start + sizes[many].index(None)] = source.shape[one][0] // product(shape[many])
    return _regrouped(g, source, shape, _groups(op))


@handlers.of("tensor.reshape")
def _reshape(g: GraphEvaluator, op: Operation) -> Tensor:
    source, sizes = g.of(op.operands)
    declared = enumerate(sizes_of(op.result.type))
    shape = [
        g.f.index(g.element(sizes, [polynomial(axis)])) if size is None else polynomial(size) for axis, size in declared
    ]
    return _regrouped(g, source, shape, _ALL)


def _window(g: GraphEvaluator, op: Operation, whole: Tensor, part: Any) -> tuple[Indices, Callable[[Indices], Indices]]:
    """The shape of a slice, without the axes that its type drops, and the place of each element in `whole`."""
    offsets, sizes, steps = (g.indices(op, role) for role in ("offsets", "sizes", "strides"))
    for offset, size, step, extent in zip(offsets, sizes, steps, whole.shape, strict=True):
        spare = extent - offset - (size - 1) * step - 1
        if size != ZERO and min(offset.number or 0, spare.number or 0) < 0:
            raise Unsupported("the slice leaves its tensor")
    kept = kept_axes([size.number for size in sizes], sizes_of(part.type))

    def place(at: Indices) -> Indices:
        moved = dict(zip(kept, at, strict=True))
        return [offset + moved.get(axis, ZERO) * steps[axis] for axis, offset in enumerate(offsets)]

    return [sizes[axis] for axis in kept], place


@handlers.of("tensor.extract_slice")
def _slice(g: GraphEvaluator, op: Operation) -> Tensor:
    source = g[op.operands[0]]
    shape, place = _window(g, op, source, op.result)
    return g.formula(shape, lambda at: g.element(source, place(at)))


def _copied(g: GraphEvaluator, source: Tensor, place: Callable[[Indices], Indices]) -> Piece:
    return g.piece(source.shape, lambda at: g.element(source, at), place)


def _overwritten(g: GraphEvaluator, target: Tensor, piece: Piece) -> Tensor:
    is_undefined = target.is_undefined and not piece.adds
    before = target.pieces if target.overlaps or is_undefined else [_copied(g, target, tuple)]
    tensor = g.tensor(piece.value.dtype, target.shape, [*before, piece])
    tensor.overlaps = True
    return tensor


@handlers.of("tensor.insert_slice")
def _insert_slice(g: GraphEvaluator, op: Operation) -> Tensor:
    part, whole = g.of(op.operands[:2])
    shape, place = _window(g, op, whole, op.operands[0])
    for given, wanted in zip(part.shape, shape, strict=True):
        g.require(given, wanted, "a slice and what is put in it differ in size")
    background = whole.pieces[0].value if whole.is_formula else None
    is_dense = len(shape) == len(whole.shape) and all(step == ONE for step in g.indices(op, "strides"))
    offsets = g.indices(op, "offsets")
    if is_dense and background and not background.variables and all(map(is_known_at_launch, offsets)):
        return _padded(g, part, offsets, whole.shape, background)
    return _overwritten(g, whole, _copied(g, part, place))


def _padded(g: GraphEvaluator, source: Tensor, lows: Indices, shape: Indices, fill: Expression) -> Tensor:
    def element(at: Indices) -> Expression:
        inner = [index - low for index, low in zip(at, lows, strict=True)]
        margins = [each for index, size in zip(inner, source.shape, strict=True) for each in (index, size - index - 1)]
        sizes = [size for size in zip(shape, source.shape, strict=True) for _ in range(2)]
        indices = tuple(margin for margin, (new, old) in zip(margins, sizes, strict=True) if new != old)
        return Padded(fill.dtype, g.f.location, operands=(g.element(source, inner), fill), indices=indices)

    return g.tensor(fill.dtype, shape, [g.piece(shape, element, tuple)])


@handlers.of("tensor.insert")
def _insert(g: GraphEvaluator, op: Operation) -> Tensor:
    value, whole, *at = g.of(op.operands)
    return _overwritten(g, whole, Piece((), tuple(map(g.f.index, at)), value))


@handlers.of("tm_tensor.scatter")
def _scatter(g: GraphEvaluator, op: Operation) -> Tensor:
    (updates, places, whole), (new, old), (*steps, end) = g.of(op.operands), op.body.arguments, op.body.ops
    adds = [step.name[:-1] for step in steps] == ["arith.add"] and set(steps[0].operands) == {new, old}
    if end.operands != (steps[0].results if adds else [new]):
        raise Unsupported("a scatter may overwrite or add")

    def place(at: Indices) -> Indices:
        indices = [ZERO] * (len(whole.shape) + 1 - len(at)) + list(at[1:])
        for number, axis in enumerate(op.attrs["dimension_map"]):
            indices[axis] += g.f.index(g.element(places, [at[0], polynomial(number)]))
        return indices

    piece = replace(_copied(g, updates, place), adds=adds)
    if any(all(variable not in index.variables for index in piece.indices) for variable in piece.variables):
        raise Unsupported("a scatter of several updates to one constant place is not supported")
    return _overwritten(g, whole, piece)


@handlers.of("tensor.pad")
def _pad(g: GraphEvaluator, op: Operation) -> Tensor:
    source, lows, highs = g[op.operands[0]], g.indices(op, "low"), g.indices(op, "high")
    if any((margin.number or 0) < 0 for margin in (*lows, *highs)):
        raise Unsupported("negative padding is not supported; take a slice")
    shape = [total(sizes) for sizes in zip(lows, source.shape, highs, strict=True)]
    background = g.formula(shape, lambda at: _generated(g, op, at))
    if not (fill := background.pieces[0].value).variables:
        return _padded(g, source, lows, shape, fill)
    return _overwritten(g, background, _copied(g, source, lambda at: [a + b for a, b in zip(at, lows, strict=True)]))


@handlers.of("tensor.concat")
def _concatenate(g: GraphEvaluator, op: Operation) -> Tensor:
    axis, parts = op.attrs["dim"], g.of(op.operands)
    pieces, shape = [], [ZERO if each == axis else size for each, size in enumerate(parts[0].shape)]
    for part in parts:
        for each, (size, wanted) in enumerate(zip(part.shape, shape, strict=True)):
            if each != axis:
                g.require(wanted, size, "the parts of a concatenation differ in size")
        pieces.append(_copied(g, part, lambda at: [*at[:axis], at[axis] + shape[axis], *at[axis + 1 :]]))
        shape[axis] += part.shape[axis]
    return g.tensor(pieces[0].value.dtype, shape, pieces)


@handlers.of("hfusion.flip")
def _flip(g: GraphEvaluator, op: Operation) -> Tensor:
    source, axis = g[op.operands[0]], op.attrs["flip_axis"]
    last = source.shape[axis] - ONE
    return g.formula(source.shape, lambda at: g.element(source, [*at[:axis], last - at[axis], *at[axis + 1 :]]))


@handlers.of("hfusion.interleave")
def _interleave(g: GraphEvaluator, op: Operation) -> Tensor:
    parts = g.of(op.operands)

    def piece(number: int) -> Piece:
        return _copied(g, parts[number], lambda at: [*at[:-1], at[-1] * len(parts) + number])

    pieces = list(map(piece, range(len(parts))))
    return g.tensor(pieces[0].value.dtype, [*parts[0].shape[:-1], parts[0].shape[-1] * len(parts)], pieces)


@handlers.of("hfusion.deinterleave")
def _deinterleave(g: GraphEvaluator, op: Operation) -> list[Tensor]:
    source, [channel] = g[op.operands[0]], op.attrs["words"]

    def half(number: int) -> Tensor:
        shape = [*source.shape[:-1], source.shape[-1] // 2]
        return g.formula(shape, lambda at: g.element(source, [*at[:-1], at[-1] * 2 + number]))

    return [half(0), half(1)] if channel == "all" else [half(int(channel))]
