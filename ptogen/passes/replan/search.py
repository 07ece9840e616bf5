"""Tries placements of each memory's webs, and keeps the least change that is estimated to be fastest."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from copy import copy
from typing import NamedTuple

from ptogen.analysis.flow import Access
from ptogen.passes.memory import packing
from ptogen.passes.memory.buffers import Buffer
from ptogen.passes.memory.packing import Memory
from ptogen.passes.replan.estimate import Estimator, Move
from ptogen.passes.replan.webs import Web
from ptogen.target import Pipe, Space

Plan = dict[Web, Move]  # empty where the tiles stay
_WORTHWHILE = 0.96  # the estimate must fall to this share
_NOISE = 1.003
_MOST_TRIED = 24  # webs whose second slot is questioned


class Grouping(NamedTuple):
    """One way to group a memory's tiles, and the bytes that those groups can take."""

    webs: list[Web]
    memory: Memory


def best_plan(groupings: dict[Space, list[Grouping]], estimator: Estimator) -> Plan:
    def cycles(plans: dict[Space, Plan]) -> float:
        moves: dict[Access, Move] = {
            each: move for plan in plans.values() for web, move in plan.items() for each in web.accesses
        }
        return estimator.cycles(moves)

    options = {space: [*(plan for each in ways for plan in _plans(each)), {}] for space, ways in groupings.items()}
    chosen = {space: plans[0] for space, plans in options.items()}
    best = cycles(chosen)

    def consider(space: Space, plan: Plan, slack: float) -> None:
        nonlocal best
        if plan is not chosen[space] and (found := cycles(chosen | {space: plan})) <= best * slack:
            chosen[space], best = plan, min(best, found)

    # Gains often need every stage to change, so the search starts from the boldest plan and takes things back.
    for space, plans in options.items():
        for plan in plans:
            consider(space, plan, 1 / _NOISE if plan else _NOISE)
    for space in chosen:
        for web in [web for web, move in chosen[space].items() if move.loop][:_MOST_TRIED]:
            consider(space, chosen[space] | {web: Move(chosen[space][web].shift)}, _NOISE)
    if best > _WORTHWHILE * cycles({}):
        return {}
    return {web: move for plan in chosen.values() for web, move in plan.items()}


def _plans(grouping: Grouping) -> Iterator[Plan]:
    shared = [web for web in grouping.webs if web.loop and len({each.pipe for each in web.accesses}) > 1]
    loaded = [web for web in shared if web.accesses[0].pipe is Pipe.MTE2]
    packers: list[Callable[[list[Buffer], Memory], dict[Buffer, int] | None]] = [
        packing.apart,
        packing.by_dependencies,
        packing.tightly,
    ]
    for doubled in dict.fromkeys(map(tuple, (shared, loaded, [each for each in shared if each not in loaded], []))):
        buffers = {_doubled(web) if web in doubled else web: web for web in grouping.webs}
        addresses = next(filter(None, (pack(list(buffers), grouping.memory) for pack in packers)), None)
        if addresses:
            yield {
                web: Move(addresses[each] - web.low, *((web.loop, 2, web.size) if web in doubled else ()))
                for each, web in buffers.items()
            }


def _doubled(web: Web) -> Buffer:
    assert web.loop
    slots = copy(web)
    slots.size, slots.start, slots.end = 2 * web.size, web.loop.before.order, web.loop.after.order
    return slots
