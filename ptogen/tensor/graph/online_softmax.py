"""Builds attention: it takes the keys a tile at a time, and rescales its sums whenever a row's maximum has grown."""

import math

from ptogen.ir.nodes import Value
from ptogen.ir.types import F32, I64
from ptogen.symbolic.polynomials import Polynomial, extreme, polynomial
from ptogen.target import Arch, Core, core_count
from ptogen.tensor.block.types import Index
from ptogen.tensor.graph import expressions as e
from ptogen.tensor.graph.formulas import Formulas
from ptogen.tensor.graph.grid import Programs
from ptogen.tensor.graph.nests import Nest, unwidened
from ptogen.tensor.graph.products import accumulated, dot
from ptogen.tensor.graph.stores import write_stores
from ptogen.tensor.graph.tiles import Carried, TileBuilder


class OnlineSoftmax:
    def __init__(self, tiles: TileBuilder, nest: Nest, attention: e.Attention, programs: Programs) -> None:
        self.tiles, self.b = tiles, tiles.b
        self.nest, self.attention, self.programs = nest, attention, programs
        [self.key], self.keys = attention.bound, tiles.tiling.keys

    def write(self, arch: Arch) -> Polynomial:
        """Returns the size of the grid."""
        b, programs = self.b, self.programs
        if 0 < (self.key.extent.number or 0) <= self.keys:
            programs.bind(b.program_id(0))
            self._finish(*self._step(0, b.constant(e.Attention.LOWEST, F32))[1:])
            return programs.count
        # One loop takes the steps of all of a core's programs, so that the cores' pipeline is filled only once.
        program, zero = b.as_value(b.program_id(0)), b.constant(0, I64)

        def counted(number: Value, so_far: Value) -> Carried:
            with self.tiles.scope():
                programs.bind(number)
                return [b.as_value(b.index("addi", so_far, self._steps()))]

        [steps] = b.loop(program, self.tiles.scalar(programs.count), b.num_programs(0), [zero], counted)
        b.loop(0, steps, 1, [program, zero, *self._first_rows(), self._first_sums()], self._iteration)
        return extreme("min", programs.count, polynomial(core_count(arch, Core.CUBE)))

    def _first_rows(self) -> Carried:
        """The maxima and the sums of weights."""
        return [self.b.constant(each, F32, (self.tiles.tiling.shape[0], 1)) for each in (e.Attention.LOWEST, 0)]

    def _first_sums(self) -> Value:
        return self.b.constant(0, F32, self.tiles.tiling.shape)

    def _iteration(self, _: Value, program: Value, step: Value, *old: Value) -> Carried:
        b = self.b
        self.programs.bind(program)
        largest, *parts = self._step(b.index("muli", step, self.keys), old[0])
        faded = b.map("exp", b.map("subf", old[0], largest))
        total, sums = (
            b.map("addf", b.map("mulf", so_far, faded), new) for so_far, new in zip(old[1:], parts, strict=True)
        )
        following = b.map("addi", step, 1)
        is_last = b.compare("eq", following, self._steps())

        def finished() -> Carried:
            self._finish(total, sums)
            return [self._first_sums()]

        # The rows' numbers have a branch of their own, since they are needed a stage earlier than the sums.
        return [
            b.map("select", is_last, b.as_value(b.index("addi", program, b.num_programs(0))), program),
            b.map("select", is_last, 0, following),
            *b.branch(is_last, self._first_rows, lambda: [largest, total]),
            *b.branch(is_last, finished, lambda: [sums]),
        ]

    def _step(self, first: Index, largest: Value) -> Carried:
        """For one tile of keys: the new maxima, and the sums of its weights and of its weighted values."""
        tiles, b, key, (row, column) = self.tiles, self.b, self.key, self.nest.lanes
        score, values = self.attention.operands[0], unwidened(self.attention.operands[1])
        assert isinstance(values, e.Read)
        tiles.bind_lane(key, 1, self.keys, first)
        [lane] = tiles.lanes(frozenset([key])).values()
        for product in (each for each in e.walk([score]) if isinstance(each, e.Product)):
            tiles.define(product, *accumulated(tiles, product, (row, key), [lane]))
        scores = b.broadcast(b.convert(tiles.value(score), F32), (tiles.tiling.shape[0], self.keys))
        b.location = self.attention.location
        scores = b.map("select", tiles.live(lane), scores, -math.inf)
        largest = b.map("maximumf", b.expand_dims(b.reduce([scores], 1, "maximumf")[0], 1), largest)
        powers = b.map("exp", b.map("subf", scores, largest))
        # In this order the cube loads the values while it waits for the weights, and gets those before their sum.
        matrix = b.load(tiles.access(values, (key, column)))
        sums = dot(b, b.convert(powers, self.attention.weights), matrix, F32)
        return [largest, b.expand_dims(b.reduce([powers], 1, "addf")[0], 1), sums]

    def _finish(self, total: Value, sums: Value) -> None:
        if self.attention.spares_masked_rows:  # any other row's sum holds the 1 of its largest score
            total = self.b.map("maximumf", total, 1.0)
        self.tiles.define(self.attention, self.b.map("divf", sums, total))
        write_stores(self.tiles, self.nest.stores)

    def _steps(self) -> Index:
        """Of the program in hand. A causal mask ends them at the last key that one of its rows sees."""
        tiles, b, margin = self.tiles, self.b, _visible(e.uncast(self.attention.operands[0]))
        end = tiles.scalar(self.key.extent)
        if margin is not None and margin.terms.get(self.key) == -1 and _is_linear(margin):
            limit = margin + polynomial(self.key) + 1
            seen = tiles.scalar(limit)
            for variable, lane in tiles.lanes(limit.variables).items():
                seen = b.index("addi", seen, max(0, limit.terms[variable]) * (lane.size - 1))
            end = b.index("minsi", end, seen)
        return b.index("ceildivsi", b.index("maxsi", end, 1), self.keys)


def _visible(score: e.Expression) -> Polynomial | None:
    """What is negative where the score is -inf."""
    if not (isinstance(score, e.Apply) and score.function == "select"):
        return None
    f, (test, *choices) = Formulas(score.location), score.operands
    hidden = [f.number(e.uncast(each)) == -math.inf for each in choices]
    if not (any(hidden) and isinstance(test, e.Apply) and test.function[:6] == "cmpi.s"):
        return None
    if not all(isinstance(each, e.Position | e.Constant) and not each.children for each in test.operands):
        return None
    left, right = map(f.index, test.operands)
    margin = (right - left if test.function[6] == "l" else left - right) - (test.function[7] == "t")
    return -margin - 1 if hidden[0] else margin


def _is_linear(index: Polynomial) -> bool:
    return not any(atom.parts and atom.variables for atom in index.terms)
