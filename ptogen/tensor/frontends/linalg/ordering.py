"""Sorts and scans along one axis. No formula for one element gives them cheaply, so each is a kernel of its own."""

from dataclasses import replace
from functools import partial
from typing import NamedTuple

from ptogen.dialects.arith import predicate
from ptogen.ir.dataflow import post_order
from ptogen.ir.nodes import Operation, Value
from ptogen.ir.types import I32, ScalarType
from ptogen.symbolic.polynomials import ONE, Polynomial, polynomial, product
from ptogen.target import Core, core_count
from ptogen.tensor.block.access import Access, Axis, Buffer
from ptogen.tensor.block.builder import Body, Builder
from ptogen.tensor.block.machine_ops import ordered_length
from ptogen.tensor.block.types import Index, ceil_div, round_up
from ptogen.tensor.frontends.linalg.computing import replaced_index, taken
from ptogen.tensor.frontends.linalg.evaluator import GraphEvaluator, Indices
from ptogen.tensor.frontends.semantics.evaluator import Handlers, Unsupported, sizes_of
from ptogen.tensor.frontends.semantics.scalars import named
from ptogen.tensor.graph.expressions import Apply, Constant, Expression, Parameter, Tensor
from ptogen.tensor.graph.formulas import computed_in
from ptogen.tensor.transforms.sorting import LongSort, stretch

handlers = Handlers()
_TILE, _PIECE_OF_ANY_LENGTH = 2048, 512  # in elements


class _Rows(NamedTuple):
    """The rows of one program, in a tensor that is seen as (outer, length, inner). They are neighbours."""

    b: Builder
    outer: Index
    inner: Index
    height: int
    live: Index
    pitch: Index  # the tensor's `inner`

    def access(self, buffer: Buffer, length: Index, first: Index, size: int, count: Index) -> Access:
        b, pitch = self.b, self.pitch
        offset = b.advanced(self.inner, b.advanced(first, self.outer, length), pitch)
        return Access(
            buffer,
            offset,
            (Axis(self.height, length if pitch == 1 else 1, high=self.live), Axis(size, pitch, high=count)),
        )


class _Grid:
    """Shares out the rows along an axis, of which a program holds `width` elements at a time."""

    def __init__(self, g: GraphEvaluator, shape: Indices, axis: int, width: int) -> None:
        outer, inner = product(shape[:axis]), product(shape[axis + 1 :])
        self.sizes, across = [outer, inner], outer if inner == ONE else inner
        height = max(1, _TILE // round_up(width, 8))
        if inner != ONE:  # neighbours in memory make one transfer
            height = max(height, 8)
        elif across.number is not None:
            height = min(height, ceil_div(across.number, core_count(g.module.arch, Core.VECTOR)))
        self.height = max(1, min(height, across.number or height))
        self.programs = across.ceildiv(self.height) * (ONE if inner == ONE else outer)

    def rows(self, b: Builder, program: Index, outer: Index, inner: Index) -> _Rows:
        if inner == 1:
            first = b.index("muli", program, self.height)
            return _Rows(b, first, 0, self.height, b.index("subi", outer, first) if self.height > 1 else 1, 1)
        count = b.index("ceildivsi", inner, self.height)
        first = b.index("muli", b.index("remsi", program, count), self.height)
        return _Rows(b, b.index("divsi", program, count), first, self.height, b.index("subi", inner, first), inner)


@handlers.of("tm_tensor.sort")
def _sort(g: GraphEvaluator, op: Operation) -> list[Tensor]:
    """Stable, with NaN above all numbers. Results that are shorter than the operands hold the first elements."""
    (keys, *others), axis, (test, _) = g.of(op.operands), op.attrs["dimension"], op.body.ops
    order = predicate(test)[1:] if test.operands == op.body.arguments[:2] else None
    if order not in ("lt", "le", "gt", "ge"):
        raise Unsupported("a sort must compare its first operand, by one of <, <=, > and >=")
    signed, keep = test.name == "arith.cmpf" or predicate(test)[0] == "s", sizes_of(op.result.type)[axis]
    kept = keys.shape[axis] if keep is None else polynomial(keep)
    values, places = _Sort(g, axis, kept, order[0] == "g", signed).of(keys)
    return [values, *(taken(g, operand, places, axis) for operand in others)]


class _Sort(NamedTuple):
    g: GraphEvaluator
    axis: int
    keep: Polynomial
    descending: bool
    signed: bool

    def of(self, keys: Tensor) -> list[Tensor]:
        length, keep = keys.shape[self.axis].number, self.keep.number
        if not (length and keep) or (length > _TILE and keep > _TILE // 2):
            return self.by_merging(keys)
        values, places = self.by_pieces(keys, length, keep)
        if length <= _TILE:
            return [values, places]
        values, order = self.of(values)
        return [values, taken(self.g, places, order, self.axis)]

    def outputs(self, keys: Tensor, length: Polynomial) -> list[tuple[ScalarType, Indices]]:
        return [(dtype, replaced_index(keys.shape, self.axis, length)) for dtype in (computed_in(keys.dtype), I32)]

    def by_pieces(self, keys: Tensor, length: int, keep: int) -> list[Tensor]:
        """The first of each piece of a row, end to end."""
        width = min(length, _TILE)
        pieces, grid = ceil_div(length, width), _Grid(self.g, keys.shape, self.axis, ordered_length(width))
        total = (pieces - 1) * keep + min(keep, length - (pieces - 1) * width)

        def build(b: Builder, buffers: list[Buffer], sizes: list[Index]) -> Polynomial:
            rows = grid.rows(b, b.index("divsi", b.program_id(0), pieces), *sizes)
            piece = 0 if pieces == 1 else b.index("remsi", b.program_id(0), pieces)
            first = b.index("muli", piece, width)
            count = b.index("minsi", b.index("subi", length, first), width)
            block = b.load(rows.access(buffers[0], length, first, ordered_length(width), count))
            values, places = b.sort(block, keep, self.descending, self.signed, count)
            for buffer, each in zip(buffers[1:], (values, b.map("addi", places, b.as_value(first, I32))), strict=True):
                b.store(rows.access(buffer, total, b.index("muli", piece, keep), keep, count), each)
            return grid.programs * pieces

        return self.g.routine([keys], self.outputs(keys, polynomial(total)), grid.sizes, build)

    def by_merging(self, keys: Tensor) -> list[Tensor]:
        """A program for each row."""
        length, inner = keys.shape[self.axis], product(keys.shape[self.axis + 1 :])
        count = product(replaced_index(keys.shape, self.axis, ONE))
        window, padded = _TILE if length.number else _PIECE_OF_ANY_LENGTH, (length * 2).ceildiv(64) * 64

        def build(b: Builder, buffers: list[Buffer], sizes: list[Index]) -> Polynomial:
            (source, *results), work, (size, keep, pitch, room), row = buffers[:3], buffers[3:], sizes, b.program_id(0)

            def start(length: Index) -> Index:
                return b.advanced(
                    b.index("remsi", row, pitch), b.index("divsi", row, pitch), b.index("muli", length, pitch)
                )

            sort = LongSort(b, size, keep, window, self.descending, self.signed, work, b.index("muli", row, room))
            found = sort.run(source, start(size), pitch)

            def copy(first: Value) -> list[Value]:
                rest = b.index("subi", keep, first)
                for result, part in zip(results, work, strict=True):
                    block = b.load(stretch(part, b.index("addi", found, first), window, rest))
                    b.store(stretch(result, b.advanced(start(keep), first, pitch), window, rest, pitch), block)
                return []

            b.loop(0, keep, window, [], copy)
            return count

        outputs = [
            *self.outputs(keys, self.keep),
            *((dtype, [count, padded]) for dtype in (computed_in(keys.dtype), I32)),
        ]
        return self.g.routine([keys], outputs, [length, self.keep, inner, padded], build)[:2]


@handlers.of("tm_tensor.scan", "hfusion.cumsum", "hfusion.cumprod")
def _scan(g: GraphEvaluator, op: Operation) -> list[Tensor]:
    source, [axis] = g[op.operands[0]], op.attrs.get("cum_dims") or [op.attrs["dimension"]]
    if op.attrs.get("inclusive") is False:
        raise Unsupported("only inclusive scans are supported")
    extent, name = source.shape[axis], op.name.partition("cum")[2]
    pair = [Parameter(computed_in(source.dtype), g.f.location, each) for each in ("earlier", "later")]
    [joined] = g.run(op.body, pair) if op.regions else [named(g.f, name, pair)]

    def combiner(b: Builder, *values: Value) -> list[Value]:
        return [_computed(b, joined, dict(zip(pair, values, strict=True)))]

    running = _Scan(g, source, axis, combiner, bool(op.attrs.get("reverse")), int(name == "prod")).run()
    if len(op.results) == 1:
        return [running]
    shape = [*source.shape[:axis], *source.shape[axis + 1 :]]
    return [running, g.formula(shape, lambda at: g.element(running, [*at[:axis], extent - 1, *at[axis:]]))]


class _Scan:
    """Piece by piece. `neutral` fills the last, which matters only in reverse."""

    def __init__(
        self, g: GraphEvaluator, source: Tensor, axis: int, combiner: Body, reverse: bool = False, neutral: int = 0
    ) -> None:
        self.g, self.source, self.axis = g, source, axis
        self.combiner, self.reverse, self.neutral = combiner, reverse, neutral
        self.dtype, self.length = computed_in(source.dtype), source.shape[axis]
        longest = _TILE if product(source.shape[axis + 1 :]) == ONE else 64
        self.width = min(self.length.number or _PIECE_OF_ANY_LENGTH, longest)
        self.grid = _Grid(g, source.shape, axis, self.width)

    def run(self) -> Tensor:
        """A few long rows are shared out by pieces, each of which starts from a scan of their totals."""
        g, source, pieces = self.g, self.source, self.length.ceildiv(self.width)
        sizes, output = [*self.grid.sizes, self.length], (self.dtype, source.shape)
        is_shared = 4 * (self.grid.programs.number or _TILE) <= core_count(g.module.arch, Core.VECTOR)
        if self.reverse or not is_shared or (pieces.number or 0) < 4:
            return g.routine([source], [output], sizes, self.in_turn)[0]
        [totals] = g.routine(
            [source], [(self.dtype, replaced_index(source.shape, self.axis, pieces))], sizes, self.side_by_side
        )
        return g.routine(
            [source, _Scan(g, totals, self.axis, self.combiner).run()], [output], sizes, self.side_by_side
        )[0]

    def piece(self, b: Builder, access: Access, is_first: Value, before: Value) -> Value:
        [own] = b.scan([b.load(access, self.neutral)], 1, partial(self.combiner, b), self.reverse)
        return b.branch(is_first, lambda: [own], lambda: [b.broadcast(self.combiner(b, before, own)[0], own.shape)])[0]

    def in_turn(self, b: Builder, buffers: list[Buffer], sizes: list[Index]) -> Polynomial:
        rows, length, width = self.grid.rows(b, b.program_id(0), *sizes[:2]), sizes[2], self.width
        last = b.index("muli", b.index("divsi", b.index("subi", length, 1), width), width)

        def step(done: Value, before: Value) -> list[Value]:
            first = b.index("subi", last, done) if self.reverse else done
            read, written = (
                rows.access(each, length, first, width, b.index("subi", length, first)) for each in buffers
            )
            b.store(written, running := self.piece(b, read, b.compare("eq", done, 0), before))
            return [b.slice(running, 1, 0 if self.reverse else width - 1, 1)]

        nothing = b.constant(0, self.dtype, (rows.height, 1))
        if length == width:
            step(b.as_value(0), nothing)
        else:
            b.loop(0, length, width, [nothing], step)
        return self.grid.programs

    def side_by_side(self, b: Builder, buffers: list[Buffer], sizes: list[Index]) -> Polynomial:
        """Writes each piece's total, or with those summed up as a second input, the result."""
        (source, *starts, target), length, width = buffers, sizes[2], self.width
        pieces = b.index("ceildivsi", length, width)
        rows = self.grid.rows(b, b.index("divsi", b.program_id(0), pieces), *sizes[:2])
        number = b.index("remsi", b.program_id(0), pieces)
        first = b.index("muli", number, width)
        read = rows.access(source, length, first, width, b.index("subi", length, first))
        if starts:
            before = b.load(rows.access(starts[0], pieces, b.index("subi", number, 1), 1, number))
            b.store(replace(read, buffer=target), self.piece(b, read, b.compare("eq", number, 0), before))
        else:
            [own] = b.scan([b.load(read)], 1, partial(self.combiner, b))
            b.store(rows.access(target, pieces, number, 1, 1), b.slice(own, 1, width - 1, 1))
        return self.grid.programs * self.length.ceildiv(width)


def _computed(b: Builder, root: Expression, known: dict[Expression, Value]) -> Value:
    for each in post_order(root, lambda expression: expression.operands, known):
        if isinstance(each, Apply):
            known[each] = b.map(each.function, *(known[operand] for operand in each.operands), dtype=each.dtype)
        elif isinstance(each, Constant):
            known[each] = b.constant(each.number, each.dtype)
        else:
            raise Unsupported("a scan's function can use only its two operands and constants")
    return known[root]
