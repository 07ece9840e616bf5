"""Puts each instruction that no section covers into one, in a function with work for both kinds of core."""

from ptogen.dialects.pto.sync import SECTIONS, make_section
from ptogen.ir.nodes import Block, Module, Operation, Value
from ptogen.ir.types import TileType
from ptogen.options import Options
from ptogen.passes.kernels import cores_of, declared_core
from ptogen.target import CORE_PIPES, Arch, Core

_SYNC = ("pto.set_flag", "pto.wait_flag", "pto.barrier", "pto.sync.")
_PIPE_ATTRIBUTES = ("src_pipe", "dst_pipe", "pipe")


def _own_core(op: Operation, arch: Arch) -> set[Core]:
    """A move between the cores' memories is done by the core that holds its source."""
    if op.definition.pipe(op, arch) is not None:
        spaces = (value.type.space for value in op.operands if isinstance(value.type, TileType))
        return {core} if (core := next((space.core for space in spaces), None)) else set()
    if op.name.startswith(_SYNC) and op.name != "pto.sync.wait":  # that wait's pipe means nothing
        pipes = {op.attrs[name] for name in _PIPE_ATTRIBUTES if name in op.attrs}
        able = {core for core in Core if pipes <= set(CORE_PIPES[core])}
        return able if len(able) == 1 else set()
    return set()


def _cores(op: Operation, arch: Arch) -> set[Core]:
    """Both for a section, or for an op that holds one: neither can go into another section."""
    return set().union(*(set(Core) if each.name in SECTIONS else _own_core(each, arch) for each in [op, *op.walk()]))


def _operands(ops: list[Operation]) -> set[Value]:
    return {value for op in ops for each in [op, *op.walk()] for value in each.operands}


def _wrap(run: list[Operation], core: Core, used_later: set[Value], arch: Arch) -> list[Operation]:
    """The section for a run of ops, after the computations that later code needs from it."""
    needed, hoisted = set(used_later), []
    for op in reversed(run):
        if not needed.isdisjoint(op.results):
            reads_data = op.definition.pipe(op, arch) is not None
            if not op.definition.pure or reads_data:
                raise op.error(f"its result is made on the {core} core and used beyond it; write the sections out")
            needed.update(op.operands)
            hoisted.append(op)
    section = make_section(core, run)
    section.body.set_ops(op for op in run if op not in hoisted)
    return [*reversed(hoisted), section]


def _cover(block: Block, arch: Arch) -> None:
    ops, covered, at = block.ops, [], 0
    cores = [_cores(op, arch) for op in ops]
    # Sync that either core could run belongs to the work before it, or else to the work after it.
    for index, op in enumerate(ops):
        if op.name.startswith(_SYNC) and not cores[index]:
            before, after = (next(filter(None, side), set(Core)) for side in (reversed(cores[:index]), cores[index:]))
            cores[index] = before if len(before) == 1 else after if len(after) == 1 else set()
    while at < len(ops):
        end = at + 1
        if len(cores[at]) == 1:
            while end < len(ops) and cores[end] <= cores[at] and not ops[end].definition.terminator:
                end += 1
            # What follows the run's last instruction stays in it as far as nothing later needs it.
            last, used_later = max(index for index in range(at, end) if cores[index]), _operands(ops[end:])
            end = next((i for i in range(last + 1, end) if not used_later.isdisjoint(ops[i].results)), end)
            covered += _wrap(ops[at:end], next(iter(cores[at])), _operands(ops[end:]), arch)
        else:
            for inner in () if ops[at].name in SECTIONS else ops[at].blocks:
                _cover(inner, arch)
            covered.append(ops[at])
        at = end
    block.set_ops(covered)


def cover_with_sections(module: Module, options: Options) -> None:
    for function in module.functions:
        if declared_core(function) or len(function.blocks) > 1:
            continue
        sections = function.find(SECTIONS)
        if not sections and len(cores_of(function)) == 1:
            continue
        covered = {inner for section in sections for inner in section.walk()}
        outside = (op for op in function.walk() if op not in covered)
        if any(op.definition.pipe(op, module.arch) and _own_core(op, module.arch) for op in outside):
            _cover(function.body, module.arch)
