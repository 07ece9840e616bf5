"""Brings a convolution to the cube, by copying the windows of its input into a matrix (im2col)."""

import math
from collections.abc import Iterable, Sequence

from ptogen.symbolic.polynomials import ONE, Polynomial, Variable, polynomial, total
from ptogen.tensor.graph.domains import Domain
from ptogen.tensor.graph.expressions import Bindings, Expression, Padded, Piece, Read, Rewriter, Tensor, stride
from ptogen.tensor.graph.formulas import Formulas
from ptogen.tensor.graph.nests import length

_FEWEST_CHANNELS = 32  # that make a step of the cube by themselves


def windows_of(factor: Expression) -> list[Polynomial]:
    """The indices that do more than count one variable."""
    linear = (each for each in factor.indices if all(isinstance(atom, Variable) for atom in each.terms))
    return [index for index in linear if list(index.terms.values()) not in ([], [1])]


def unfolded(image: Read, weights: Read, bound: Domain) -> tuple[Read, Read]:
    """Factors with the same elements, whose addresses are those of matrices."""
    windows, variables = windows_of(image), _variables(image)
    moving = [each for each in variables if any(each in index.variables for index in windows)]
    summed = [each for each in variables if each in bound]
    places = [each for each in moving if each not in bound]
    batch = [each for each in variables if each not in (*summed, *places)]
    last = max(sorted(next(each.variables for each in image.indices[::-1] if each.variables)), key=length)
    if last in bound:
        return _copy(image, [*batch, *places, *summed]), weights
    channels, taps = [each for each in summed if each not in moving], [each for each in summed if each in moving]
    first = sorted(windows[0].variables, key=lambda each: each in bound)
    slides = [each in bound for each in first] == [False, True] and stride(windows[0], first[0]) == ONE
    is_worth_reordering = _count(channels) >= _FEWEST_CHANNELS and 2 * _count(weights.variables) < _count(variables)
    if not (slides and stride(windows[0], first[1]).low > 0 and is_worth_reordering):
        return _copy(image, [*batch, *summed, *places]), weights
    # Whole rows of the result follow each other in the copy, so one step down the window is only another offset.
    place, tap = first
    step = stride(windows[0], tap)
    row = Variable(place.extent + (tap.extent - 1) * step)
    rows = Rewriter({place: polynomial(row), tap: polynomial(0)})(image)
    assert isinstance(rows, Read)
    taps_across, places_across = ([each for each in group if each not in first] for group in (taps, places))
    order = [*taps_across, *batch, *channels, row, *places_across]
    matrix = _copy(rows, order, {row: polynomial(place) + polynomial(tap) * step})
    return matrix, _copy(weights, [*taps, *(each for each in _variables(weights) if each not in bound), *channels])


def _count(variables: Iterable[Variable]) -> int:
    return math.prod(map(length, variables))


def _variables(read: Read) -> list[Variable]:
    return list(dict.fromkeys(each for index in read.indices for each in sorted(index.variables)))


def _copy(read: Read, order: Sequence[Variable], at: Bindings | None = None) -> Read:
    """The element in a new tensor that has an axis for each variable. The source's padding is made on the way."""
    source, own = read.tensor, {each: Variable(each.extent) for each in order}
    operands: tuple[Expression, ...] = read, Formulas(read.location).constant(0, read.dtype)
    margins: list[Polynomial] = []
    is_padded = len(source.pieces) == 1 and isinstance(source.pieces[0].value, Padded) and not source.overlaps
    if is_padded and all(isinstance(atom, Variable) for index in read.indices for atom in index.terms):
        padded = read.formula(source.pieces[0].value)
        operands, margins = padded.operands, list(padded.indices)
    # These margins always hold. They keep the variables of one window from becoming the two lanes of a tile.
    margins += [total(map(polynomial, sorted(index.variables))) for index in windows_of(read) if len(index.terms) > 1]
    value = Padded(read.dtype, read.location, operands=operands, indices=tuple(margins))
    copy = Tensor(read.dtype, [each.extent for each in order], "unfolded", read.location)
    renamed = Rewriter({each: polynomial(new) for each, new in own.items()})
    copy.pieces = [Piece(tuple(own.values()), tuple(map(polynomial, own.values())), renamed(value))]
    return Read(
        read.dtype, read.location, copy, indices=tuple((at or {}).get(each, polynomial(each)) for each in order)
    )
