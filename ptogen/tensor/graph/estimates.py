"""How long a kernel takes with a given tile, and whether that fits on chip: the emulator's cost model in closed form.

A kernel is described by plain numbers here, so equal kernels share one search. Axes number the sides of a tile.
"""

import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from ptogen.passes.multi_buffer import slots_for_loads
from ptogen.passes.occupancy import room
from ptogen.target import BLOCK_BYTES, REPEAT_BYTES, Arch, Core, Space, core_count, costs
from ptogen.tensor.block.access import WIDEST_STEP
from ptogen.tensor.block.types import ceil_div, round_up
from ptogen.tensor.schedule import Tiling, l0_step

ROW, COLUMN, DEPTH, KEY = range(4)
BOX = 16  # the side of what the cube multiplies in one cycle
_COSTS = {arch: costs(arch) for arch in Arch}
_REDUCED_BY_BLOCKS = [(8, 1024), (16, 512), (32, 256), (64, 128)]  # A2/A3 has a quicker way for these shapes

Sides = Sequence[int]


class Stream(NamedTuple):
    """A load or a store. `strides` has each axis that it moves along with its stride, the shortest first."""

    width: int  # bytes
    strides: tuple[tuple[int, int], ...]
    distinct: int  # elements, in the whole launch

    def held(self, sides: Sides) -> int:
        run, *rows = [sides[axis] for axis, _ in self.strides] or [1]
        return round_up(run * self.width, BLOCK_BYTES) * math.prod(rows)

    def moved(self, sides: Sides, granule: float) -> float:
        """Bytes, in the whole granules that each burst takes."""
        (run, step), (rows, stride), *_ = *((sides[axis], by) for axis, by in self.strides), (1, 0), (1, 0)
        if step > WIDEST_STEP:
            return run * rows * granule
        size = run * max(step, 1) * self.width
        if stride * self.width == size:
            size, rows, stride = size * rows, 1, 0
        lead = granule / 2 if stride * self.width % granule or size % granule else 0
        return rows * math.ceil((lead + size) / granule) * granule


class Instructions(NamedTuple):
    """`number` vector instructions of one `kind` in the cost table, on blocks with these axes."""

    kind: str
    axes: tuple[int, ...]
    number: int


class VectorWork(NamedTuple):
    """What the vector unit does to one tile."""

    loads: tuple[Stream, ...]
    stores: tuple[Stream, ...]
    instructions: tuple[Instructions, ...]
    temporaries: int  # the most whole tiles of 32-bit elements that are alive at once

    def held(self, sides: Sides, elements: int, slots: int) -> int:
        return 4 * self.temporaries * elements + slots * sum(each.held(sides) for each in self.loads + self.stores)

    def cycles(self, sides: Sides, arch: Arch) -> float:
        cost, total = _COSTS[arch], 0.0
        for kind, axes, count in self.instructions:
            *rows, columns = [sides[axis] for axis in axes] or [1]
            repeats = math.prod(rows) * round_up(4 * columns, BLOCK_BYTES) / REPEAT_BYTES
            if kind == "reduce" and (*rows, columns) in _REDUCED_BY_BLOCKS and arch is Arch.A3:
                kind, repeats, count = "add", repeats / 4, 4 * count
            total += count * (cost[f"{kind}_fixed"] + math.ceil(repeats) * cost[f"{kind}_repeat"])
        return total


class Grid(NamedTuple):
    """The length of each axis, and how often all of that is done."""

    arch: Arch
    extents: tuple[int, ...]
    batches: int

    def count(self, sides: Sides, *axes: int) -> int:
        return math.prod(ceil_div(self.extents[axis], sides[axis]) for axis in axes)

    def moved(self, streams: Iterable[Stream], sides: Sides) -> float:
        sides = list(map(min, sides, self.extents))
        return sum(each.moved(sides, _COSTS[self.arch]["gm_granule"]) for each in streams)

    def with_shared_memory(self, cores: float, loaded: float, loading: float, streams: Iterable[Stream]) -> float:
        """`cores` is the time if the cores had L2 to themselves, in which each spends `loading` on its loads."""
        cost, distinct = _COSTS[self.arch], sum(each.distinct * each.width for each in streams)
        memory = distinct / cost["memory_bandwidth"] + loading * max(0, 1 - distinct / max(loaded, 1))
        return max(cores, loaded / cost["l2_bandwidth"], memory) + cores / 64  # the last term only breaks ties


class VectorKernel(NamedTuple):
    grid: Grid
    work: VectorWork
    swept: tuple[int, ...]  # the axes that one program covers
    passes: int  # over a swept axis that is longer than the tile

    def fits(self, tiling: Tiling, slots: int = 1) -> bool:
        rows, columns = tiling.shape
        elements = rows * (round_up(columns, BOX) if self.grid.extents[COLUMN] > 1 else 1)
        return self.work.held(tiling.shape, elements, slots) <= room(self.grid.arch, Space.VEC)

    def cycles(self, tiling: Tiling) -> float:
        grid, work, sides, cost = self.grid, self.work, tiling.shape, _COSTS[self.grid.arch]
        steps = grid.count(sides, *self.swept)
        programs = grid.batches * grid.count(sides, ROW, COLUMN) // steps
        steps *= self.passes if steps > 1 else 1
        turns = steps * ceil_div(programs, core_count(grid.arch, Core.VECTOR))
        loaded, latency = grid.moved(work.loads, sides), cost["gm_latency"] + cost["flag_latency"]
        loading, working = loaded / cost["gm_to_ub"], work.cycles(sides, grid.arch)
        storing = grid.moved(work.stores, sides) / cost["ub_to_gm"] + latency  # each waits for the last to its array
        first = loading + latency + working + storing
        if self.fits(tiling, slots=2):
            pace = max(loading, working, storing, (loading + latency + working) / 2)
        else:  # a transfer takes turns with the one instruction that shares its tile
            count = sum(each.number for each in work.instructions)
            pace = max(working, max(loading + latency, storing) + working / count) if count else first
        cores = first + (turns - 1) * pace
        return grid.with_shared_memory(cores, programs * steps * loaded, turns * loading, work.loads + work.stores)


def _multiplying(arch: Arch, rows: int, depth: int, columns: int, width: int, parts: int = 1) -> tuple[float, float]:
    """The cycles that a dot takes to move its operands from L1, and to multiply them."""
    cost, (rows, depth, columns) = _COSTS[arch], (round_up(side, BOX) for side in (rows, depth, columns))
    steps = depth // l0_step(arch, rows, depth, columns, width, BOX)
    moving = depth * width * (rows / cost["l1_to_l0a"] + columns / cost["l1_to_l0b"]) + 2 * steps * cost["l1_fixed"]
    boxes = rows * depth * columns * width / (BOX * BOX * BLOCK_BYTES)
    multiplying = boxes * (2 if width == 4 else 1) + steps * cost["matmul_fixed"]
    # L0 holds the operands of two steps. With more in one dot, moving and multiplying wait for each other.
    return parts * moving, parts * (multiplying + moving / 2 * (steps > 1 and steps * parts > 2))


def _halved(rows: int, multiple: int) -> int:
    """The rows of one vector core."""
    return rows if rows % multiple else rows // 2


class ProductKernel(NamedTuple):
    grid: Grid
    factors: tuple[Stream, ...]  # two for each product
    taps: int  # the loops around the depth
    tail: VectorWork  # without instructions or loads, the cube stores the result by itself

    @property
    def has_tail(self) -> bool:
        return bool(self.tail.instructions or self.tail.loads)

    def _sums(self, tiling: Tiling) -> int:
        return 4 * len(self.factors) // 2 * round_up(tiling.shape[ROW], BOX) * tiling.shape[COLUMN]

    def _tail_fits(self, tiling: Tiling, arriving: int, slots: int) -> bool:
        part = _halved(tiling.shape[ROW], BOX), tiling.part
        sums = 4 * len(self.factors) // 2 * math.prod(part)
        return self.tail.held(part, math.prod(part), slots) + arriving * sums <= room(self.grid.arch, Space.VEC)

    def fits(self, tiling: Tiling) -> bool:
        arch, (rows, columns) = self.grid.arch, tiling.shape
        operands = sum(each.held((round_up(rows, BOX), columns, tiling.depth)) for each in self.factors)
        slots = 2 * tiling.parts if arch is Arch.A5 else 1  # of channels, in UB
        fits_vector = self._tail_fits(tiling, slots, 1) if self.has_tail else tiling.parts == 1
        return fits_vector and self._sums(tiling) <= room(arch, Space.ACC) and 2 * operands <= room(arch, Space.MAT)

    def cycles(self, tiling: Tiling) -> float:
        grid, arch, cost = self.grid, self.grid.arch, _COSTS[self.grid.arch]
        (rows, columns), parts, latency = tiling.shape, tiling.parts, cost["gm_latency"] + cost["flag_latency"]
        sides, products, width = (rows, columns, tiling.depth), len(self.factors) // 2, self.factors[0].width
        programs, steps = grid.batches * grid.count(sides, ROW, COLUMN), self.taps * grid.count(sides, DEPTH)
        waves, loaded = ceil_div(programs, core_count(arch, Core.CUBE)), grid.moved(self.factors, sides)
        # An operand that a step only partly fills is cleared first, which waits for the loads before it.
        clearings: float = sum(round_up(sides[axis], BOX) > grid.extents[axis] for axis in (ROW, COLUMN))
        clearings = max(clearings, 2 * (grid.extents[DEPTH] % tiling.depth > 0) / grid.count(sides, DEPTH))
        loading = loaded / cost["gm_to_l1"] + products * clearings * latency
        moving, multiplying = (
            products * each for each in _multiplying(arch, rows, tiling.depth, ceil_div(columns, parts), width, parts)
        )
        stored = self._sums(tiling) if self.has_tail else grid.moved(self.tail.stores, sides)
        draining = stored / cost["l0c_to_gm"]
        stall = 0 if 2 * self._sums(tiling) <= room(arch, Space.ACC) else draining + latency
        step = loading + latency + moving + multiplying
        slots = slots_for_loads([each.held(sides) for each in self.factors])
        pace = max(loading, moving, multiplying, (loading + latency + moving / parts) / slots)
        # While a single accumulator is drained, the loads run ahead by their slots.
        between = stall and max(0, step - loading + stall - (slots + 0.5) * pace, steps * (multiplying - pace) + stall)
        cores = step + (waves * steps - 1) * pace + (waves - 1) * between + draining + latency
        if self.has_tail:
            part = _halved(rows, BOX), tiling.part
            arriving = (4 * products * math.prod(part) + grid.moved(self.tail.loads, part)) / cost["gm_to_ub"]
            working = self.tail.cycles((part[ROW], columns // parts), arch)
            # Sums arrive during the work on the last part if they need not share its memory.
            overlaps = self._tail_fits(tiling, parts, parts)
            turn = max(working, arriving + latency) if overlaps else working + arriving + latency
            last = arriving + latency + working + (parts - 1) * turn
            first = cores - (waves - 1) * (steps * pace + between)
            cores = max(cores, first + (waves - 1) * parts * turn) + last + cost["cross_core_latency"]
        loaded = programs * (steps * loaded + self.has_tail * stored)
        return grid.with_shared_memory(cores, loaded, waves * steps * loading, self.factors)


class AttentionKernel(NamedTuple):
    grid: Grid
    factors: tuple[Stream, ...]  # the queries and keys, unless the scores are loaded
    values: Stream
    step: VectorWork  # for one tile of scores

    def _sides(self, tiling: Tiling) -> tuple[Sides, Sides]:
        """For the cube, and for one vector core."""
        rows, *others = *tiling.shape, tiling.depth, tiling.keys
        return (rows, *others), (_halved(rows, 2 * BOX), *others)

    def fits(self, tiling: Tiling) -> bool:
        arch, (sides, half) = self.grid.arch, self._sides(tiling)
        scores, sums = half[ROW] * half[KEY], half[ROW] * half[COLUMN]
        slots = 2 if arch is Arch.A5 else 1  # of a channel in UB; and of the weights, which A5 copies into boxes
        held = self.step.held(half, scores, 1) + slots * (4 + self.values.width) * scores + 4 * (1 + slots) * sums
        operands = sum(each.held(sides) for each in (*self.factors, self.values)) + 4 * sides[ROW] * sides[KEY]
        fits_cube = 4 * round_up(sides[ROW], BOX) * (sides[KEY] + sides[COLUMN]) <= room(arch, Space.ACC)
        return fits_cube and held <= room(arch, Space.VEC) and 2 * operands <= room(arch, Space.MAT)

    def cycles(self, tiling: Tiling) -> float:
        grid, arch, cost, (sides, half) = self.grid, self.grid.arch, _COSTS[self.grid.arch], self._sides(tiling)
        programs, steps = grid.batches * grid.count(sides, ROW, COLUMN), grid.count(sides, KEY)
        rows, columns, depth, keys = sides
        depths, width = grid.count(sides, DEPTH), self.values.width
        loaded = depths * grid.moved(self.factors, sides) + grid.moved([self.values], sides) + rows * keys * width
        first, second = _multiplying(arch, rows, depth, keys, width), _multiplying(arch, rows, keys, columns, width)
        cube = max(depths * one + other for one, other in zip(first, second, strict=True))
        crossing = 4 * (keys + columns)
        stages = (
            max(loaded / cost["gm_to_l1"], cube),
            rows * crossing / cost["l0c_to_gm"],
            (half[ROW] * crossing + grid.moved(self.step.loads, half)) / cost["gm_to_ub"],
            self.step.cycles(half, arch),
        )
        round_trip = 3 * (cost["cross_core_latency"] + 2 * cost["gm_latency"])
        turns = steps * ceil_div(programs, core_count(arch, Core.CUBE))
        cores = sum(stages) + cube + round_trip + (turns - 1) * max(*stages, round_trip / 4)
        return grid.with_shared_memory(cores, programs * steps * (loaded + rows * crossing), 0, self.factors)
