"""Loops, branches, calls and sections."""

from collections.abc import Iterator
from contextlib import contextmanager

from ptogen.dialects.control import branch_targets
from ptogen.dialects.func import WRITES_BACK
from ptogen.dialects.pto.sync import SECTIONS
from ptogen.dialects.pto.tiles import storage_type
from ptogen.emitter import carried, scalars
from ptogen.emitter.expressions import SUM, expression, unary
from ptogen.emitter.spelling import Unsupported, spell
from ptogen.emitter.statements import Branch, Jump, Loop, Scope, Section, Statement
from ptogen.emitter.sync import flush_cache
from ptogen.emitter.view_types import open_view
from ptogen.emitter.writer import FunctionWriter
from ptogen.ir.nodes import Block, Operation, Region, Value
from ptogen.ir.types import ScalarType, TileType, ViewType
from ptogen.target import Core

CORE_MACROS = {Core.CUBE: "__DAV_CUBE__", Core.VECTOR: "__DAV_VEC__"}
_MAX_BLOCKS = 200


@contextmanager
def core_code(writer: FunctionWriter, core: Core | None, *, has_braces: bool = False) -> Iterator[Section]:
    """Code that only one kind of core compiles, or with None, both."""
    with writer.section(CORE_MACROS[core] if core else "", has_braces=has_braces) as section:
        if core is Core.VECTOR:  # the mask outlives a kernel, so it may be in any state
            writer.call("set_mask_norm", [])
            writer.call("set_vector_mask", ["-1", "-1"])
        yield section


def _section(writer: FunctionWriter, op: Operation) -> None:
    with core_code(writer, SECTIONS[op.name], has_braces=True) as section:
        writer.block(op.body.ops)
    writer.statements.append(section)


def _body(writer: FunctionWriter, block: Block, targets: list[Value]) -> None:
    writer.block(block.ops[:-1])
    carried.assign(writer, targets, block.ops[-1].many("values"))


def _arm(writer: FunctionWriter, blocks: Region, targets: list[Value]) -> list[Statement]:
    with writer.nested() as statements:
        for block in blocks:
            _body(writer, block, targets)
    return statements


def _for(writer: FunctionWriter, op: Operation) -> None:
    counter, *variables = op.body.arguments
    for variable, first, result in zip(variables, op.many("inits"), op.results, strict=True):
        carried.declare(writer, variable, first)
        carried.unify(writer, result, variable)
    lower, upper, step = (expression(writer.size(value)) for value in op.operands[:3])
    type_text = spell(counter.type)
    with writer.nested() as body:
        name = writer.name(counter)
        _body(writer, op.body, variables)
    test = (
        f"u{type_text}({name}) < u{type_text}({upper.text})"
        if "unsignedCmp" in op.attrs
        else f"{name} < {upper.within(SUM)}"
    )
    writer.statements.append(Loop(writer.origin, body, type_text, name, lower.text, test, step.text))


def _if(writer: FunctionWriter, op: Operation) -> None:
    for result in op.results:
        carried.declare(writer, result)
    taken, otherwise = (_arm(writer, blocks, op.results) for blocks in op.regions)
    writer.statements.append(Branch(writer.origin, writer.value(op["condition"]), taken, otherwise))


def _while(writer: FunctionWriter, op: Operation) -> None:
    test, body = op.blocks
    for variable, first in zip(test.arguments, op.operands, strict=True):
        carried.declare(writer, variable, first)
    for result, argument in zip(op.results, body.arguments, strict=True):
        carried.declare(writer, result)
        carried.unify(writer, argument, result)
    with writer.nested() as statements:
        _body(writer, test, op.results)
        ends = unary("!", writer.expression(test.ops[-1]["condition"]))
        statements.append(Branch(writer.origin, ends.text, [Jump(writer.origin, "break")], []))
        _body(writer, body, test.arguments)
    writer.statements.append(Loop(writer.origin, statements))


def _select(writer: FunctionWriter, op: Operation) -> None:
    if not isinstance(op.result.type, TileType | ViewType):
        writer.define(op.result, scalars.select(writer, op))
        return
    carried.declare(writer, op.result, op["false_value"])
    with writer.nested() as taken:
        carried.assign(writer, op.results, [op["true_value"]])
    writer.statements.append(Branch(writer.origin, writer.value(op["condition"]), taken, []))


def _outgoing(writer: FunctionWriter, value: Value) -> str:
    """A value as a function takes or returns it."""
    if isinstance(value.type, ViewType):
        return carried.view_as(writer, value, open_view(value.type))
    if isinstance(value.type, TileType) and storage_type(value) != value.type:
        raise Unsupported(
            f"{value} keeps the strides of a wider tile, so it cannot pass between functions; copy it first"
        )
    return writer.value(value)


def _call(writer: FunctionWriter, op: Operation) -> None:
    function, arguments = (
        writer.shared.function_names[op.attrs["callee"]],
        [_outgoing(writer, each) for each in op.operands],
    )
    text = f"{function}({', '.join(arguments)})"
    if not op.results:
        writer.call(function, arguments)
    elif isinstance(op.result.type, ViewType):
        writer.views[op.result] = open_view(op.result.type).held_by(writer.declare(op.result, "auto", f" = {text}"))
    else:
        qualifier = "const " if isinstance(op.result.type, ScalarType) else ""
        writer.declare(op.result, qualifier + writer.type_of(op.result), f" = {text}")


def _return(writer: FunctionWriter, op: Operation) -> None:
    if WRITES_BACK in op.attrs:
        flush_cache(writer)
        writer.call("dsb", ["DSB_ALL"])
    if op.operands:
        writer.jump("return", _outgoing(writer, op.operands[0]))
    elif len(writer.function.blocks) > 1:
        writer.jump("return")


def _jump(writer: FunctionWriter, target: Block, values: list[Value]) -> None:
    carried.assign(writer, target.arguments, values)
    writer.jump("goto", writer.labels[target])


def _branch(writer: FunctionWriter, op: Operation) -> None:
    *conditional, last = branch_targets(op)
    for target in conditional:
        with writer.nested() as taken:
            _jump(writer, *target)
        writer.statements.append(Branch(writer.origin, writer.value(op["condition"]), taken, []))
    _jump(writer, *last)


def _dominators(region: Region) -> dict[Block, set[Block]]:
    """For each block that can be reached, the blocks that every path to it goes through."""
    dominators, pending = {region[0]: {region[0]}}, [region[0]]
    while pending:
        block = pending.pop()
        for target in block.ops[-1].successors:
            narrowed = (dominators.get(target, dominators[block]) & dominators[block]) | {target}
            if narrowed != dominators.get(target):
                dominators[target] = narrowed
                pending.append(target)
    return dominators


def region(writer: FunctionWriter, blocks: Region, results: list[Value] | None = None, end: str = "") -> None:
    """Writes each block inside the one that dominates it, so that no goto crosses a declaration."""
    if len(blocks) > _MAX_BLOCKS:
        raise writer.op.error(f"has more than the limit of {_MAX_BLOCKS} blocks")
    dominators = _dominators(blocks)
    if any(blocks[0] in block.ops[-1].successors for block in blocks):
        raise writer.op.error("no branch may lead to the first block")

    def write(block: Block) -> None:
        visible = set(writer.expressions) if block is not blocks[0] else None
        children = [each for each in blocks if each is not block and dominators.get(each) == dominators[block] | {each}]
        writer.block(block.ops[:-1])
        for child in children:
            writer.labels[child] = writer.names.fresh("block", lasting=True)
            for argument in child.arguments:
                carried.declare(writer, argument)
        if block.ops[-1].name == "scf.yield":
            carried.assign(writer, results or [], block.ops[-1].operands)
            writer.jump("goto", end)
        else:
            writer.block(block.ops[-1:])
        for child in children:
            with writer.nested() as body:
                write(child)
            writer.statements.append(Scope(writer.origin, body, writer.labels[child]))
        for value in set(writer.expressions) - visible if visible is not None else ():
            del writer.expressions[value]

    write(blocks[0])


def _execute(writer: FunctionWriter, op: Operation) -> None:
    for result in op.results:
        carried.declare(writer, result)
    end = writer.names.fresh("done", lasting=True)
    with writer.nested() as body:
        region(writer, op.regions[0], op.results, end)
    writer.statements += [Scope(writer.origin, body), Scope(writer.origin, [], end)]


HANDLERS = {
    "scf.for": _for,
    "scf.if": _if,
    "scf.while": _while,
    "scf.execute_region": _execute,
    "arith.select": _select,
    "func.call": _call,
    "func.return": _return,
    **dict.fromkeys(["cf.br", "cf.cond_br"], _branch),
    **dict.fromkeys(SECTIONS, _section),
}
