"""Register fusion for A5: instructions over the same elements become one loop. docs/fusion.md tells how."""

from collections.abc import Callable, Iterator

from ptogen.analysis.aliases import ALLOCATIONS, WINDOWS, Aliases, is_handle
from ptogen.analysis.calls import Calls
from ptogen.analysis.flow import Flow
from ptogen.analysis.footprint import Footprint, anywhere
from ptogen.analysis.places import bytes_of, space_of
from ptogen.analysis.reading import read_flows
from ptogen.analysis.rings import TAKES_ENTRY
from ptogen.dialects.func import LOWERED
from ptogen.ir.nodes import Block, Module, Operation, Value
from ptogen.options import Options
from ptogen.passes.fusion.estimate import pays
from ptogen.passes.fusion.groups import Grouping
from ptogen.passes.fusion.liveness import Liveness
from ptogen.passes.fusion.loops import RegisterLoop
from ptogen.passes.fusion.members import member_of
from ptogen.passes.fusion.recipes import recipe_of
from ptogen.passes.memory.buffers import needs_address
from ptogen.passes.thread_share import default_share, shortage_within
from ptogen.target import KIB, Arch, Core, Space

_SURELY_FITS = 128 * KIB
_MAKES_TILES = {*ALLOCATIONS, *WINDOWS}


def fuse_registers(module: Module, options: Options) -> None:
    """With `op_fusion`, every group is fused. Otherwise only those are that the estimate favours."""
    if module.arch is not Arch.A5:
        if options.op_fusion:
            module.warn(module, "--enable-op-fusion has no effect, since only A5 has vector registers")
        return

    def accept(loop: RegisterLoop) -> bool:
        return bool(options.op_fusion and len(loop.members) > 1) or pays(loop)

    calls = Calls(module)
    for function in module.functions:
        if any(map(recipe_of, calls.ops[function])):
            _fuse(module, function, calls, accept, options)


def _fuse(
    module: Module, function: Operation, calls: Calls, accept: Callable[[RegisterLoop], bool], options: Options
) -> None:
    ops = calls.ops[function]
    flow = next(each for each in read_flows(function, calls, only_contested=True) if each.core is not Core.CUBE)
    steps = {access.step.op: access.step for access in flow.accesses}
    moved = _moved_tiles(ops)
    members = {op: member for op, step in steps.items() if (member := member_of(step, flow, moved))}
    liveness = Liveness(flow, members, _lasting(flow, calls))
    original = {block: block.ops for op in (function, *ops) for block in op.blocks}
    accesses = {op: step.accesses for op, step in steps.items()}
    # An instruction that moves down keeps its sources longer, which can take more UB than its result frees.
    for in_place in False, True:
        grouping = Grouping(accesses, liveness, accept, in_place=in_place)
        blocks = dict.fromkeys(op.parent for op in members if op.parent)
        for block, loops in [(block, list(grouping.loops_in(block))) for block in blocks]:
            _replace(block, loops)
        _drop_unused_tiles(function)
        if _fits(module, function, options):
            return
        for block, earlier in original.items():
            block.set_ops(earlier)


def _moved_tiles(ops: list[Operation]) -> set[Value]:
    aliases = Aliases(ops)
    targets = [op.operands[0] for op in ops if op.name == "pto.tassign" or op.name in TAKES_ENTRY]
    roots = {root for value in targets for root in aliases.roots(value)}
    tiles = (value for op in ops if roots for value in op.operands if is_handle(value))
    return {value for value in tiles if roots.intersection(aliases.roots(value))}


def _lasting(flow: Flow, calls: Calls) -> Iterator[Footprint]:
    """What other functions, or code that has a tile's address, can read."""
    function, ops = flow.function, calls.ops[flow.function]
    takes_tiles = any(is_handle(each) and space_of(each) is Space.VEC for each in function.body.arguments)
    escaping = [value for op in ops if op.name in ("pto.tile_buf_addr", "func.return") for value in op.operands]
    if takes_tiles or escaping or function in calls.called or calls.sites[function]:
        yield anywhere(Space.VEC)
    aliases = Aliases(ops)
    yield from (anywhere(root.op) for value in escaping for root in aliases.roots(value) if root.op)


def _replace(block: Block, loops: list[RegisterLoop]) -> None:
    replacements: dict[Operation, list[Operation]] = {member.op: [] for loop in loops for member in loop.members}
    replacements |= {loop.members[-1].op: loop.ops() for loop in loops}
    block.set_ops(new for op in block.ops for new in replacements.get(op, [op]))


def _drop_unused_tiles(function: Operation) -> None:
    ops, used, unused = function.walk(), set[Value](), set[Operation]()
    for op in reversed(ops):
        if op.name in _MAKES_TILES and used.isdisjoint(op.results):
            unused.add(op)
        else:
            used.update(op.operands)
    for block in {op.parent for op in unused if op.parent}:
        block.set_ops(op for op in block.ops if op not in unused)


def _fits(module: Module, function: Operation, options: Options) -> bool:
    planned = [op.result for op in function.find(ALLOCATIONS) if needs_address(op) and space_of(op.result) is Space.VEC]
    if sum(map(bytes_of, planned)) <= _SURELY_FITS and (not planned or not function.find({"pto.reserve_buffer"})):
        return True
    share = default_share(function, module.arch) if LOWERED in module.attrs else None
    return not shortage_within(share, module, function, options.sync != "none")
