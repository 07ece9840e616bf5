"""Structured ops, scans and other computations on the blocks of a kernel."""

import re
from collections.abc import Sequence
from typing import Any

from ptogen.ir.nodes import Operation, Value
from ptogen.ir.types import F32, I1, I32, I64
from ptogen.tensor.block import ops
from ptogen.tensor.block.builder import Builder
from ptogen.tensor.block.types import Index, Number
from ptogen.tensor.frontends.memref.evaluator import MemrefEvaluator
from ptogen.tensor.frontends.memref.transfers import update
from ptogen.tensor.frontends.memref.views import write
from ptogen.tensor.frontends.semantics.evaluator import Handlers, Unsupported, dtype_of, shape_of
from ptogen.tensor.frontends.semantics.kernel import elementwise_op, inline_call
from ptogen.tensor.frontends.semantics.libdevice import library_function
from ptogen.tensor.frontends.semantics.scalars import function_name, identity, named
from ptogen.tensor.frontends.semantics.slices import Part, fitted
from ptogen.tensor.frontends.semantics.structured import Structured, loop_of, structured
from ptogen.tensor.frontends.syntax.affine import AffineMap

_HELPER = re.compile(r"triton_(cumsum|cumprod|gather)(_\d+)?")
handlers = Handlers()


def other_op(k: MemrefEvaluator, op: Operation) -> Any:
    if "GenericAtomicRMW" in op.attrs:
        target, *olds = k.of(op.many("outs"))
        old = update(k, op.attrs["GenericAtomicRMW"], target, *map(k.read, reversed(op.many("ins")[1:])))
        for view in olds:
            write(k.b, view, old)
        return None
    if op.name == "hivm.hir.vreduce" and "with_index" in op.attrs["words"][0]:
        return _extreme_with_index(k, op)
    form = structured(op)
    if form is None:
        return elementwise_op(k, op)
    compute = _product if form.is_product else _reduction if form.reduced else _parallel
    return delivered(k, op, compute(k, op, form))


def delivered(k: MemrefEvaluator, op: Operation, parts: Sequence[Part]) -> list[Part]:
    """As results, or written to the op's memrefs."""
    if not op.results:
        for target, part in zip(k.of(op.many("outs")), parts, strict=True):
            write(k.b, target, part)
    return list(parts)


def _aligned(b: Builder, block: Value, mapping: AffineMap, loops: Sequence[int]) -> Value:
    """The operand with one axis for each of `loops`, of size 1 where it does not vary."""
    dimensions = mapping.dimensions
    if not block.shape:
        return block
    if any(size > 1 and loop not in loops for loop, size in zip(dimensions, block.shape, strict=True)):
        raise Unsupported("inside a kernel, each axis of an operand must simply be one of the loops")
    order = sorted(
        range(len(dimensions)),
        key=lambda axis: [None, *loops].index(dimensions[axis]) if dimensions[axis] in loops else 0,
    )
    sizes = dict(zip(dimensions, block.shape, strict=True))
    return b.reshape(b.transpose(block, order), tuple(sizes.get(loop, 1) for loop in loops))


def _evaluated(k: MemrefEvaluator, op: Operation, form: Structured, elements: Sequence[Value]) -> list[Value]:
    if form.body:
        return form.body(k.b, list(elements))
    return k.run_elementwise(op.body, elements[: len(op.body.arguments)])


def _parallel(k: MemrefEvaluator, op: Operation, form: Structured) -> list[Part]:
    b, loops = k.b, list(range(form.rank))
    parts = [k.read(each) for each in (*form.inputs, *form.outputs)]
    targets = parts[len(form.inputs) :]
    if any(mapping.dimensions != loops for mapping in form.maps[len(form.inputs) :]):
        raise Unsupported("inside a kernel, the axes of an output must be the loops in order")
    shape, blocks = targets[0].block.shape, []
    for part, mapping in zip(parts, form.maps, strict=True):
        block = _aligned(b, part.block, mapping, loops)
        for axis, size in enumerate(block.shape):
            block = fitted(b, block, axis, shape[axis]) if size > 1 else block
        blocks.append(block)
    k.loops = shape
    values = _evaluated(k, op, form, blocks)
    k.loops = ()
    return [Part(b.broadcast(value, shape), target.sizes) for value, target in zip(values, targets, strict=True)]


def _padded(b: Builder, block: Value, axis: int, size: Index, filler: Number) -> Value:
    if size == block.shape[axis]:
        return block
    live = b.map("cmpi.slt", b.iota(block.shape[axis], axis, len(block.shape)), b.as_value(size, I32))
    return b.map("select", live, block, filler)


def _reduction(k: MemrefEvaluator, op: Operation, form: Structured) -> list[Part]:
    b, inputs, targets = k.b, list(map(k.read, form.inputs)), list(map(k.read, form.outputs))
    if op.name == "linalg.generic" or len(inputs) != len(targets):
        raise Unsupported("inside a kernel, write a reduction as linalg.reduce with one output for each input")
    blocks = [part.block for part in inputs]
    for axis in sorted(form.reduced, reverse=True):
        if inputs[0].sizes[axis] != blocks[0].shape[axis]:
            if op.name != "hivm.hir.vreduce":
                raise Unsupported("the reduced axis must have a fixed size")
            filler = identity(function_name(op.attrs["words"][0], blocks[0].dtype), blocks[0].dtype)
            blocks = [_padded(b, blocks[0], axis, inputs[0].sizes[axis], filler)]
        blocks = b.reduce(blocks, axis, lambda *elements: _evaluated(k, op, form, elements))
    blocks = [b.reshape(block, target.block.shape) for block, target in zip(blocks, targets, strict=True)]
    if not form.ignores_outputs and not _starts_from_identity(op, targets[0].block):
        blocks = _evaluated(k, op, form, blocks + [target.block for target in targets])
    return [Part(block, target.sizes) for block, target in zip(blocks, targets, strict=True)]


def _extreme_with_index(k: MemrefEvaluator, op: Operation) -> list[Part]:
    b, word, block, [axis] = k.b, op.attrs["words"][0], k.block(op["ins"]), op.attrs["reduce_dims"]
    order = "gt" if word.startswith("max") else "lt"
    tie = "gt" if word.endswith("right") or op.attrs.get("tie_break_left") is False else "lt"
    positions = k.block(op["indices"]) if op.many("indices") else b.iota(block.shape[axis], axis, len(block.shape))

    def better(first: Value, at: Value, second: Value, other: Value) -> list[Value]:
        wins = b.map(
            "select", named(b, "eq", [first, second]), named(b, tie, [at, other]), named(b, order, [first, second])
        )
        return [b.map("select", wins, first, second), b.map("select", wins, at, other)]

    pairs = zip(b.reduce([block, positions], axis, better), op.many("outs"), strict=True)
    blocks = [b.convert(b.expand_dims(each, axis), dtype_of(target.type)) for each, target in pairs]
    return delivered(k, op, [Part(each, each.shape) for each in blocks])


def _starts_from_identity(op: Operation, first: Value) -> bool:
    body = op.body.ops if op.regions else []
    function = body[0].name.removeprefix("arith.") if len(body) == 2 else ""
    return function.startswith(("add", "max", "min")) and ops.constant_of(first) == identity(function, first.dtype)


def _product(k: MemrefEvaluator, op: Operation, form: Structured) -> list[Part]:
    b, (left, right), target = k.b, map(k.read, form.inputs), k.read(form.outputs[0])
    kept, [inner] = [loop for loop in form.maps[2].dimensions if loop is not None], form.reduced
    rows, columns = [*kept[:-1], inner], [*kept[:-2], inner, *kept[-1:]]
    if len(kept) < 2 or op.attrs.get("cast") == "cast_unsigned" or "ui" in str(form.inputs[0].type):
        raise Unsupported("inside a kernel, only products of signed matrices are supported")
    is_first, depth = b.constant(form.ignores_outputs, I1), left.sizes[form.maps[0].dimensions.index(inner)]
    if "madL1" in op.name:
        is_first, [depth] = k[op.many("ins")[2]], k.positions(op.many("ins")[4:5])
    first = _padded(b, _aligned(b, left.block, form.maps[0], rows), len(kept) - 1, depth, 0)
    second = _padded(b, _aligned(b, right.block, form.maps[1], columns), len(kept) - 2, depth, 0)
    wide = F32 if target.block.dtype.is_float else I32
    [total] = b.branch(
        is_first,
        lambda: [b.dot(first, second, dtype=wide)],
        lambda: [b.dot(first, second, b.convert(target.block, wide) if ops.constant_of(target.block) != 0 else None)],
    )
    return [Part(b.convert(total, target.block.dtype), target.sizes)]


@handlers.of("linalg.index")
def _index(k: MemrefEvaluator, op: Operation) -> Value:
    loop = loop_of(op, len(k.loops))
    return k.b.convert(k.b.iota(k.loops[loop], loop, len(k.loops)), I64)


@handlers.of("hfusion.arange", "hivm.hir.varange")
def _range(k: MemrefEvaluator, op: Operation) -> list[Part]:
    b, type_ = k.b, op["outs"].type
    shape, total = shape_of(type_), b.as_value(next(iter(k.indices(op, "offset")), 0), I32)
    for axis, (size, step) in enumerate(zip(shape, k.indices(op, "strides"), strict=True)):
        total = b.map("addi", total, b.map("muli", b.iota(size, axis, len(shape)), b.as_value(step, I32)))
    return delivered(k, op, [Part(b.broadcast(b.convert(total, dtype_of(type_)), shape), shape)])


@handlers.of("hfusion.cumsum", "hfusion.cumprod", "hivm.hir.vcumsum", "hivm.hir.vcumprod")
def _scan(k: MemrefEvaluator, op: Operation) -> list[Part]:
    block, [axis] = k.block(op.operands[0]), op.attrs["cum_dims"]
    function = function_name(op.name.partition("cum")[2], block.dtype)
    return delivered(k, op, [Part(k.b.scan([block], axis, function, bool(op.attrs.get("reverse")))[0], block.shape)])


@handlers.of("hfusion.flip", "hivm.hir.vflip")
def _flip(k: MemrefEvaluator, op: Operation) -> list[Part]:
    block, axis = k.block(op.operands[0]), op.attrs["flip_axis"]
    return delivered(k, op, [Part(k.b.slice(block, axis, block.shape[axis] - 1, block.shape[axis], -1), block.shape)])


@handlers.of("hfusion.gather", "hivm.hir.vgather")
def _gather(k: MemrefEvaluator, op: Operation) -> list[Part]:
    source, picks = map(k.block, op.operands[:2])
    axis = (op.attrs["axis"] if "axis" in op.attrs else op.attrs.get("gather_axis", -1)) % len(source.shape)
    return delivered(k, op, [Part(k.b.take(source, picks, axis), picks.shape)])


@handlers.of("hfusion.isnan", "hfusion.isinf", "hfusion.isfinite")
def _test(k: MemrefEvaluator, op: Operation) -> Any:
    return named(k.b, op.name.partition(".")[2], k.of(op.operands))


@handlers.of("hivm.hir.bitcast")
def _bitcast(k: MemrefEvaluator, op: Operation) -> Value:
    if not isinstance(source := k[op.operands[0]], Value):
        raise Unsupported("only a tensor can be read as another type")
    return k.b.map("bitcast", source, dtype=dtype_of(op.result.type))


@handlers.of("func.call")
def _call(k: MemrefEvaluator, op: Operation) -> Any:
    """triton-ascend leaves scans, gathers and libdevice as calls to functions that it only declares."""
    name, operands = op.attrs["callee"], k.of(op.operands)
    if name.startswith("__hmf_"):
        return library_function(k.b, name, operands, dtype_of(op.result.type))
    helper = _HELPER.fullmatch(name)
    if helper is None:
        return inline_call(k, op)
    if helper[1] == "gather":
        return k.b.take(operands[0], operands[1], int(k.b.number(operands[2]) or 0))
    block, (axis, reverse) = operands[0], (int(k.b.number(each) or 0) for each in operands[1:])
    return k.b.scan([block], axis, function_name(helper[1][3:], block.dtype), bool(reverse))
