"""Brings a convolution to the cube, by copying the windows of its input into a matrix (im2col)."""

import math
from collections.abc import Iterable, Sequence

from ptogen.symbolic.polynomials import ONE, Polynomial, Variable, polynomial, total
from ptogen.tensor.block.types import round_up
from ptogen.tensor.graph.domains import Domain
from ptogen.tensor.graph.estimates import BOX
from ptogen.tensor.graph.expressions import Bindings, Expression, Padded, Piece, Read, Rewriter, Tensor, stride
from ptogen.tensor.graph.formulas import Formulas
from ptogen.tensor.graph.nests import length

_FEWEST_CHANNELS = 32  # that make a step of the cube by themselves
_NONE: Bindings = {}


def windows_of(factor: Expression) -> list[Polynomial]:
    """The indices that do more than count one variable."""
    linear = (each for each in factor.indices if all(isinstance(atom, Variable) for atom in each.terms))
    return [index for index in linear if list(index.terms.values()) not in ([], [1])]


def unfolded(image: Read, weights: Read, bound: Domain) -> tuple[tuple[Read, Read], Domain]:
    """Factors with the same sum of products, whose addresses are those of matrices, and the variables of that sum."""
    windows, variables = windows_of(image), _variables(image)
    moving = [each for each in variables if any(each in index.variables for index in windows)]
    summed = [each for each in variables if each in bound]
    places = [each for each in moving if each not in bound]
    batch = [each for each in variables if each not in (*summed, *places)]
    last = max(sorted(next(each.variables for each in image.indices[::-1] if each.variables)), key=length)
    if last in bound:
        return (_copy(image, [*batch, *places, *summed]), weights), bound
    channels, taps = [each for each in summed if each not in moving], [each for each in summed if each in moving]
    first = sorted(windows[0].variables, key=lambda each: each in bound)
    slides = [each in bound for each in first] == [False, True] and stride(windows[0], first[0]) == ONE
    is_worth_reordering = _count(channels) >= _FEWEST_CHANNELS and 2 * _count(weights.variables) < _count(variables)
    if not (slides and stride(windows[0], first[1]).low > 0 and is_worth_reordering):
        return (_copy(image, [*batch, *summed, *places]), weights), bound
    # Whole rows of the result follow each other in the copy, so one step down the window is only another offset.
    place, tap = first
    step = stride(windows[0], tap)
    row = Variable(place.extent + (tap.extent - 1) * step)
    rows = Rewriter({place: polynomial(row), tap: polynomial(0)})(image)
    assert isinstance(rows, Read)
    taps_across, places_across = ([each for each in group if each not in first] for group in (taps, places))
    order = [*taps_across, *batch, *channels, row, *places_across]
    # Zeros fill the channels up to whole boxes, since the cube is slow to load part of one.
    filled = {
        each: Variable(polynomial(round_up(length(each), BOX)))
        for each in channels[-1:]
        if (each.extent.number or 0) % BOX
    }
    at = {old: polynomial(new) for old, new in filled.items()}
    sizes = {old: new.extent for old, new in filled.items()}
    matrix = _copy(rows, order, sizes, at | {row: polynomial(place) + polynomial(tap) * step})
    filters = [each for each in _variables(weights) if each not in bound]
    reordered = _copy(weights, [*taps, *filters, *channels], sizes, at)
    return (matrix, reordered), tuple(filled.get(each, each) for each in bound)


def _count(variables: Iterable[Variable]) -> int:
    return math.prod(map(length, variables))


def _variables(read: Read) -> list[Variable]:
    return list(dict.fromkeys(each for index in read.indices for each in sorted(index.variables)))


def _copy(read: Read, order: Sequence[Variable], sizes: Bindings = _NONE, at: Bindings = _NONE) -> Read:
    """An element of a new tensor that has an axis for each variable. The source's padding is made on the way.

    `sizes` makes some axes longer, and `at` gives some another index than their variable.
    """
    source, own = read.tensor, {each: Variable(sizes.get(each, each.extent)) for each in order}
    operands: tuple[Expression, ...] = read, Formulas(read.location).constant(0, read.dtype)
    margins: list[Polynomial] = []
    is_padded = len(source.pieces) == 1 and isinstance(source.pieces[0].value, Padded) and not source.overlaps
    if is_padded and all(isinstance(atom, Variable) for index in read.indices for atom in index.terms):
        padded = read.formula(source.pieces[0].value)
        operands, margins = padded.operands, list(padded.indices)
    # These margins always hold. They keep the variables of one window from becoming the two lanes of a tile.
    margins += [total(map(polynomial, sorted(index.variables))) for index in windows_of(read) if len(index.terms) > 1]
    margins += [each.extent - polynomial(each) - 1 for each in sizes]
    value = Padded(read.dtype, read.location, operands=operands, indices=tuple(margins))
    copy = Tensor(read.dtype, [each.extent for each in own.values()], "unfolded", read.location)
    renamed = Rewriter({each: polynomial(new) for each, new in own.items()})
    copy.pieces = [Piece(tuple(own.values()), tuple(map(polynomial, own.values())), renamed(value))]
    return Read(read.dtype, read.location, copy, indices=tuple(at.get(each, polynomial(each)) for each in order))
