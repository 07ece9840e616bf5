"""Rewrites ops that have a plainer equal, so that later passes meet fewer kinds."""

from collections.abc import Callable

from ptogen.dialects.arith import predicate, wrap
from ptogen.dialects.pto.sync import pipe_of
from ptogen.ir.attributes import float_bits, float_from_bits
from ptogen.ir.builder import Builder
from ptogen.ir.nodes import Block, Module, Operation, Region, Value
from ptogen.ir.types import ScalarType
from ptogen.options import Options
from ptogen.target import Arch, Pipe

Replacements = dict[Value, Value]
Rewrites = dict[str, Callable[[Operation, Builder], list[Value]]]


def _event(op: Operation, builder: Builder) -> list[Value]:
    name = "pto.set_flag" if op.name == "pto.record_event" else "pto.wait_flag"
    builder.op(name, src_pipe=pipe_of(op, "src_op"), dst_pipe=pipe_of(op, "dst_op"), event_id=str(op.attrs["event_id"]))
    return []


def _barrier(op: Operation, builder: Builder) -> list[Value]:
    builder.op("pto.barrier", pipe=pipe_of(op, "op_type"))
    return []


def _a5_barrier(op: Operation, builder: Builder) -> list[Value]:
    """A5's vector pipe keeps its own order, and the device's compiler refuses a barrier on it."""
    if pipe_of(op, "pipe" if op.name == "pto.barrier" else "op_type") is Pipe.V:
        return []
    return builder.block.append(op).results if op.name == "pto.barrier" else _barrier(op, builder)


def _constant(op: Operation, builder: Builder) -> list[Value]:
    """Gives the constant exactly the value that its type can hold."""
    type_, number = op.result.type, op.attrs["value"]
    if isinstance(type_, ScalarType) and type_.is_integer:
        op.attrs["value"] = wrap(number, type_)
    elif isinstance(type_, ScalarType) and type_.name in ("f16", "bf16", "f32", "f64"):
        op.attrs["value"] = float_from_bits(float_bits(number, type_), type_)
    return builder.block.append(op).results


def _comparison(op: Operation, builder: Builder) -> list[Value]:
    """The generic form gives the predicate as a number."""
    op.attrs["predicate"] = predicate(op)
    return builder.block.append(op).results


def _splice(block: Block, builder: Builder) -> list[Value]:
    for inner in block.ops[:-1]:
        builder.block.append(inner)
    return block.ops[-1].operands


def _execute_region(op: Operation, builder: Builder) -> list[Value]:
    if len(op.blocks) == 1 and op.body.ops[-1].name == "scf.yield":
        return _splice(op.body, builder)
    return builder.block.append(op).results


def _switch(op: Operation, builder: Builder) -> list[Value]:
    selector, types = op["selector"], [result.type for result in op.results]
    otherwise: Region = op.regions[0]
    for case, region in reversed(list(zip(op.attrs["cases"], op.regions[1:], strict=True))):
        inner = Builder(Block(), op.location)
        matches = inner.compare("eq", selector, inner.constant(wrap(case, selector.type), selector.type))
        branch = inner.op("scf.if", types, condition=matches)
        branch.add_region(region)
        branch.add_region(otherwise)
        inner.op("scf.yield", values=branch.results)
        otherwise = [inner.block]
    return _splice(otherwise[0], builder)


_REWRITES: Rewrites = {
    "pto.record_event": _event,
    "pto.wait_event": _event,
    "pto.barrier_sync": _barrier,
    "arith.constant": _constant,
    "arith.cmpi": _comparison,
    "arith.cmpf": _comparison,
    "scf.execute_region": _execute_region,
    "scf.index_switch": _switch,
}
_A5_REWRITES = _REWRITES | dict.fromkeys(["pto.barrier", "pto.barrier_sync"], _a5_barrier)


def _normalize_block(block: Block, rewrites: Rewrites, replacements: Replacements) -> None:
    ops, block.ops = block.ops, []
    builder = Builder(block)
    for op in ops:
        if replacements:
            op.operands = [replacements.get(value, value) for value in op.operands]
        for region in op.regions:
            for inner in region:
                _normalize_block(inner, rewrites, replacements)
        rewrite = rewrites.get(op.name)
        if rewrite is None:
            block.ops.append(op)
            continue
        builder.location = op.location
        if (results := rewrite(op, builder)) is not op.results:
            replacements.update(zip(op.results, results, strict=True))


def normalize(module: Module, options: Options) -> None:
    _normalize_block(module.body, _A5_REWRITES if module.arch is Arch.A5 else _REWRITES, {})
