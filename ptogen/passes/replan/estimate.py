"""A rough count of cycles, only for comparing placements of one function's tiles. It takes sync to be ideal."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable, Mapping
from math import prod
from typing import NamedTuple

from ptogen.analysis.flow import Access, Branch, Flow, Loop, Sequence, Step
from ptogen.analysis.hazards import ordered_pipes, valid_shape
from ptogen.analysis.lag import Lag
from ptogen.ir.types import TileType
from ptogen.passes.replan.webs import possible_arms
from ptogen.target import REPEAT_BYTES, Pipe, Space, costs

_MOST_STEPS = 1500
_ON_CHIP = frozenset(Space) - {Space.GM}
_RATES = {
    (Pipe.MTE2, Space.VEC): "gm_to_ub",
    (Pipe.MTE2, Space.MAT): "gm_to_l1",
    (Pipe.MTE3, Space.VEC): "ub_to_gm",
    (Pipe.MTE1, Space.LEFT): "l1_to_l0a",
    (Pipe.MTE1, Space.RIGHT): "l1_to_l0b",
    (Pipe.FIX, Space.ACC): "l0c_to_gm",
}


class Move(NamedTuple):
    """The bytes go `shift` further, and in iteration i of `loop` another `stride * (i % slots)`."""

    shift: int
    loop: Loop | None = None
    slots: int = 1
    stride: int = 0


class _Cost(NamedTuple):
    pipe: Pipe
    busy: float
    latency: float  # from then until its result is there


class Estimator:
    def __init__(self, flow: Flow) -> None:
        self.flow = flow
        self.table = costs(flow.arch)
        self.costs: dict[Step, _Cost] = {}
        self.trace: list[tuple[Step, dict[Loop, int]]] = []
        for trips in 8, 6, 4, 3, 2:
            self.trace = []
            if self._unroll(flow.body, {}, trips):
                break

    def _unroll(self, sequence: Sequence, iterations: dict[Loop, int], trips: int) -> bool:
        """False once it is too long. Both arms of a branch count, unless the counters decide it."""
        for node in sequence.nodes:
            if isinstance(node, Step):
                self.trace.append((node, iterations))
                if node not in self.costs:
                    self.costs[node] = self._cost(node)
            elif isinstance(node, Branch):
                for arm in possible_arms(node, [Lag.into(loop.counter, at) for loop, at in iterations.items()]):
                    self._unroll(arm, iterations, trips)
            elif isinstance(node, Loop):
                for iteration in range(int(min(node.most_trips, trips))):
                    self._unroll(node.body, iterations | {node: iteration}, trips)
            if len(self.trace) > _MOST_STEPS and trips > 2:
                return False
        return True

    def _cost(self, step: Step) -> _Cost:
        table, pipe = self.table, step.accesses[-1].pipe
        shapes = {
            each.value.tile: [
                size or full
                for size, full in zip(valid_shape(each.value, self.flow), each.value.tile.shape, strict=True)
            ]
            for each in step.accesses
            if each.value and isinstance(each.value.type, TileType) and each.value is not step.op.optional("tmp")
        }
        sizes = {tile: prod(shape) * tile.element.bytes for tile, shape in shapes.items()}
        if pipe is Pipe.S:
            return _Cost(pipe, table["scalar_ub" if sizes else "scalar_gm"], 0)
        if pipe is Pipe.M:
            rows = max(shape[0] for tile, shape in shapes.items() if tile.space is Space.ACC)
            boxes = max(size for tile, size in sizes.items() if tile.space is Space.RIGHT) / 512 * -(-rows // 16)
            return _Cost(pipe, table["matmul_fixed"] + boxes, 0)
        if pipe is Pipe.V:
            kind = "reduce" if step.op.name.endswith(("sum", "rowmax", "rowmin")) else "add"
            repeats = max(sizes.values(), default=0) / REPEAT_BYTES
            return _Cost(pipe, table[f"{kind}_fixed"] + repeats * table[f"{kind}_repeat"], 0)
        busy = sum(
            size / table[_RATES[pipe, tile.space]] for tile, size in sizes.items() if (pipe, tile.space) in _RATES
        )
        return _Cost(pipe, busy, table["gm_latency"] if len(sizes) == 1 else 0)

    def cycles(self, moves: Mapping[Access, Move]) -> float:
        free: dict[Pipe, float] = defaultdict(float)
        # For each memory, the ranges in use: when each was last written and read, and by which pipe.
        history: dict[Hashable, dict[tuple[float, float, bool], tuple[float, Pipe]]] = defaultdict(dict)
        in_order, wait, end = ordered_pipes(self.flow.arch), self.table["flag_latency"], 0.0
        for step, iterations in self.trace:
            pipe, busy, latency = self.costs[step]
            start, touched = max(free[pipe], free[Pipe.S]), []
            for access in step.accesses:
                memory = access.footprint.memory
                # In global memory, one pipe's transfers are mostly apart though their bounds meet.
                is_free_to_follow = pipe in in_order or pipe is Pipe.M or memory not in _ON_CHIP
                low, high, writes = access.footprint.low, access.footprint.high, access.writes
                if move := moves.get(access):
                    shift = move.shift + (iterations[move.loop] % move.slots * move.stride if move.loop else 0)
                    low, high = low + shift, high + shift
                for (first, last, wrote), (done, by) in history[memory].items():
                    if first < high and low < last and (writes or wrote) and not (by is pipe and is_free_to_follow):
                        start = max(start, done + wait)
                touched.append((history[memory], (low, high, writes)))
            free[pipe] = start + busy
            end = max(end, start + busy + latency)
            for ranges, key in touched:
                ranges[key] = start + busy + latency, pipe
        return end
