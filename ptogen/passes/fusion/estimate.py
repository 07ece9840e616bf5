"""Whether a register loop takes fewer cycles than its instructions, by the target's cost table."""

from ptogen.dialects.pto.fused import LOADS, REDUCTIONS, STORES, Step, accumulators, lanes_of
from ptogen.passes.fusion.loops import RegisterLoop
from ptogen.passes.fusion.members import Member, leader
from ptogen.target import REPEAT_BYTES, Arch, costs

_COST = costs(Arch.A5)
_SPECIAL_FUNCTIONS = ("vdiv", "vexp", "vln", "vsqrt")


def _largest(member: Member) -> tuple[int, int]:
    """A size that is known only at run time is taken to be the tile's."""
    tile = (member.write if member.write.spread == "tile" else member.reads[0]).value.tile
    rows, cols = (size if isinstance(size, int) else most for size, most in zip(member.domain, tile.shape, strict=True))
    return rows, cols


def _alone(member: Member) -> float:
    rows, cols = _largest(member)
    widest = max(each.value.tile.element.bytes for each in (member.write, *member.reads))
    repeats = -(-rows * cols * widest // REPEAT_BYTES)
    return repeats * _COST[f"{member.recipe.cost}_repeat"] + _COST[f"{member.recipe.cost}_fixed"]


def _use(step: Step) -> tuple[float, float, float]:
    """Its time on the ports to UB and on the arithmetic units, and until its result is ready."""
    if step.action in ("scalar", "vbr", "load_row_value"):
        return 0, 0, 0
    if step.action in (*LOADS, "store"):
        return _COST["register_store" if step.action in STORES else "register_access"], 0, _COST["access_latency"]
    if step.action in _SPECIAL_FUNCTIONS:
        return 0, _COST["register_sfu"] * 4 / step.element.bytes, _COST["sfu_latency"]
    return 0, _COST["register_alu"], _COST["alu_latency"]


def _fused(loop: RegisterLoop) -> float:
    steps, (rows, cols) = loop.live_steps(), _largest(leader(loop.members))
    if loop.is_dense:
        rows, cols = 1, rows * cols
    repeats, uses = -(-cols // lanes_of(steps)), list(map(_use, steps))
    ready: list[float] = []
    for step, (_, _, latency) in zip(steps, uses, strict=True):
        ready.append(latency + max((ready[each] for each in step.sources), default=0))
    each_row = repeats * max(sum(use[0] for use in uses), sum(use[1] for use in uses))
    if reductions := sum(step.action in REDUCTIONS for step in steps):  # each sum waits for the one before
        each_row = (
            max(each_row, repeats * _COST["alu_latency"] / accumulators(steps, repeats))
            + reductions * _COST["register_reduce"]
        )
    return _COST["scope_fixed"] + max(ready) + rows * each_row


def pays(loop: RegisterLoop) -> bool:
    """Alone, an instruction gains only if it reduces long rows: the library does that across each register."""
    first, *others = loop.members
    if not others and not (first.recipe.reduction and _largest(first)[1] > lanes_of(loop.steps)):
        return False
    return _fused(loop) < sum(map(_alone, loop.members))
