"""The choices that fit a kernel to the machine, as a value. Lowering is a pure function of a kernel and a schedule."""

from collections.abc import Collection
from typing import NamedTuple

from ptogen.target import MEMORY_BYTES, Arch, Space
from ptogen.tensor.block.types import ceil_div, round_up

# In elements. The first tries take blocks that might just fit: for the cube in L1, and for a vector core in UB.
_FIRST_LIMIT_WITH_DOTS, _FIRST_LIMIT = 65536, 16384
_SMALLEST_PIPELINED, _SMALLEST_LIMIT = 4096, 64


class Tiling(NamedTuple):
    """The part of a graph's kernel that one step computes."""

    shape: tuple[int, int]
    depth: int = 0  # of one step of a matrix product; 0 for a kernel that leaves the cube alone
    parts: int = 1  # the columns have this many accumulators, which the vector cores take one at a time
    keys: int = 0  # of one step of attention

    @property
    def part(self) -> int:
        """The columns of each accumulator but the last, in whole boxes."""
        return self.shape[1] if self.parts == 1 else round_up(ceil_div(self.shape[1], self.parts), 32)


class Schedule(NamedTuple):
    block_limit: int  # larger blocks are split; in elements on chip, padding included
    pipelined: bool = True  # whether cube and vector stages overlap
    tiling: Tiling | None = None  # for a graph's kernel; None takes the one with the fewest estimated cycles


def l0_step(arch: Arch, rows: int, depth: int, columns: int, element_bytes: int, side: int) -> int:
    """The longest step along a dot's shared axis, in whole boxes, that leaves L0A and L0B room for a second buffer."""
    room = MEMORY_BYTES[arch][Space.LEFT] // 2 // element_bytes // max(rows, columns)
    return max(step for step in range(side, max(side, min(room, depth)) + 1, side) if depth % step == 0)


def first_schedule(has_dots: bool, disabled: Collection[str]) -> Schedule:
    return Schedule(_FIRST_LIMIT_WITH_DOTS if has_dots else _FIRST_LIMIT, has_dots and "pipeline-cores" not in disabled)


def smaller_schedule(schedule: Schedule, largest_block: int, disabled: Collection[str]) -> Schedule | None:
    """The next to try after one that did not fit on chip."""
    can_split = largest_block > _SMALLEST_LIMIT and "split-blocks" not in disabled
    if schedule.pipelined and not (can_split and largest_block > _SMALLEST_PIPELINED):
        return schedule._replace(pipelined=False)
    return schedule._replace(block_limit=largest_block // 2) if can_split else None
