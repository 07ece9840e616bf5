"""The ops that make views, and move data between global memory, local buffers and tensors."""

import math
from dataclasses import replace
from typing import Any

from ptogen.ir.nodes import Operation, Value
from ptogen.tensor.block.types import Index, dense_strides
from ptogen.tensor.frontends.memref.evaluator import MemrefEvaluator
from ptogen.tensor.frontends.memref.views import (
    GlobalView,
    LocalView,
    View,
    access_of,
    load_into,
    narrowed,
    read,
    write,
)
from ptogen.tensor.frontends.semantics.evaluator import Handlers, Unsupported, dtype_of, shape_of, sizes_of
from ptogen.tensor.frontends.semantics.kernel import plain_branch
from ptogen.tensor.frontends.semantics.scalars import atomic_function
from ptogen.tensor.frontends.semantics.slices import Part, Slicing
from ptogen.tensor.frontends.semantics.structured import COPIES
from ptogen.tensor.frontends.syntax.affine import affine_map

handlers = Handlers()


@handlers.of("memref.alloc", "memref.alloca")
def _allocate(k: MemrefEvaluator, op: Operation) -> LocalView:
    buffer = k.local_buffer(k.b.constant(0, dtype_of(op.result.type), shape_of(op.result.type)))
    buffer.cell.unwritten = buffer.cell.contents
    return buffer


@handlers.of("memref.dealloc")
def _free(k: MemrefEvaluator, op: Operation) -> None:
    """Memory is planned from the uses."""


@handlers.of("memref.cast", "memref.memory_space_cast", "tensor.cast")
def _same(k: MemrefEvaluator, op: Operation) -> Any:
    return k[op.operands[0]]


@handlers.of("builtin.unrealized_conversion_cast")
def _retype(k: MemrefEvaluator, op: Operation) -> GlobalView:
    source, dtype = k[op.operands[0]], dtype_of(op.result.type)
    if not isinstance(source, GlobalView) or source.buffer.dtype.bytes != dtype.bytes:
        raise Unsupported("only global memory can be read as another type, and one of the same width")
    return replace(source, buffer=source.buffer.viewed_as(dtype))


@handlers.of("memref.reinterpret_cast")
def _reinterpret(k: MemrefEvaluator, op: Operation) -> View:
    source, [offset] = k[op.operands[0]], k.indices(op, "offset")
    sizes, strides = (tuple(k.indices(op, role)) for role in ("sizes", "strides"))
    limits = tuple(size if isinstance(size, int) else None for size in sizes)
    if isinstance(source, GlobalView):
        return GlobalView(offset, source.buffer, sizes, strides, limits)
    shape = shape_of(op.result.type)
    if offset != 0 or any(size > 1 and a != b for size, a, b in zip(shape, strides, dense_strides(shape), strict=True)):
        raise Unsupported("a local buffer can be seen only in another dense shape")
    return LocalView(source.cell, shape, Slicing.whole(shape))


@handlers.of("memref.subview")
def _subview(k: MemrefEvaluator, op: Operation) -> View:
    return narrowed(k.b, k[op.operands[0]], k.slicing(op, op.result))


@handlers.of("memref.collapse_shape", "memref.expand_shape", "memref.reshape")
def _regroup(k: MemrefEvaluator, op: Operation) -> View:
    source, shape = k[op.operands[0]], shape_of(op.result.type)
    if isinstance(source, LocalView) and source.slicing == Slicing.whole(source.shape):
        return LocalView(source.cell, shape, Slicing.whole(shape))
    if isinstance(source, GlobalView) and source.strides == dense_strides(source.limits):
        return GlobalView(source.offset, source.buffer, shape, dense_strides(shape), shape)
    raise Unsupported("only a whole buffer or a dense view can be reshaped")


@handlers.of("memref.dim", "tensor.dim")
def _dimension(k: MemrefEvaluator, op: Operation) -> Value:
    source, [axis] = k[op.operands[0]], k.positions(op.operands[1:])
    if not (isinstance(axis, int) and 0 <= axis < len(sizes_of(op.operands[0].type))):
        raise Unsupported("needs a constant axis that its operand has")
    size = source.sizes[axis] if isinstance(source, GlobalView) else read(k.b, source).sizes[axis]
    if size is None:
        raise Unsupported("the size of a memref parameter is not passed to the kernel; give it as a number")
    return k.b.as_value(size)


@handlers.of("bufferization.to_tensor")
def _to_tensor(k: MemrefEvaluator, op: Operation) -> Part:
    return k.read(op.operands[0])


@handlers.of("bufferization.to_memref", "bufferization.to_buffer")
def _to_memref(k: MemrefEvaluator, op: Operation) -> View:
    part = k.read(op.operands[0])
    buffer = k.local_buffer(part.block)
    return replace(buffer, slicing=replace(buffer.slicing, sizes=part.sizes))


@handlers.of(
    "memref.copy", "bufferization.materialize_in_destination", "hivm.hir.atomic_rmw", "hfusion.atomic_rmw", *COPIES
)
def _copy(k: MemrefEvaluator, op: Operation) -> Any:
    b, (source, target) = k.b, k.of(op.operands[:2])
    if len({len(sizes_of(each.type)) for each in op.operands[:2]}) > 1:
        raise Unsupported("its source and its target differ in rank")
    atomic = op.attrs.get("atomic") or op.attrs.get("atomic_kind", "none")
    if atomic != "none":
        return update(k, atomic, target, read(b, source))
    if op.results:
        return read(b, source)
    if isinstance(source, GlobalView) and isinstance(target, LocalView):
        cell = target.cell
        if op.many("pad_value") and (op.attrs.get("init_out_buffer") or cell.contents is cell.unwritten):
            cell.contents = b.broadcast(k[op["pad_value"]], cell.contents.shape)
        return load_into(b, target, source)
    return write(b, target, read(b, source))


def update(k: MemrefEvaluator, name: str, target: GlobalView, part: Part, *expected: Part) -> Part:
    """An atomic; gives the old contents."""
    if len(expected) != (name == "cas"):
        raise Unsupported("only a compare-and-swap takes an expected value, and it needs one")
    access = access_of(target, part.block.shape, part.sizes)
    blocks = [each.block for each in (part, *expected)]
    return Part(k.b.atomic(atomic_function(name, part.block.dtype), access, *blocks), part.sizes)


@handlers.of("hivm.hir.atomic_cas", "hivm.hir.atomic_xchg")
def _exchange(k: MemrefEvaluator, op: Operation) -> list[Part]:
    """The old contents are the result or, on memrefs, take the place of the new ones."""
    *expected, new = op.many("ins")
    if op.many("mask") or not isinstance(target := k[op["outs"]], GlobalView):
        raise Unsupported("needs a view of global memory as its target, and no mask")
    old = update(k, "cas" if op.name.endswith("cas") else "xchg", target, k.read(new), *map(k.read, expected))
    if not op.results and not expected:
        write(k.b, k[new], old)
    return [old]


@handlers.of("hivm.hir.pointer_cast")
def _placed_buffer(k: MemrefEvaluator, op: Operation) -> LocalView:
    """Buffers are planned anew, so of an address it only counts which other buffer has it."""
    type_, [address, *_] = op.result.type, k.positions(op.many("values"))
    shape, dtype = shape_of(type_), dtype_of(type_)
    space = "".join(each for each in getattr(type_, "extras", ()) if "address_space" in each)
    if not isinstance(address, int) or "gm" in space.lower():
        raise Unsupported("needs a constant address on chip; pass global memory as a parameter")
    own = range(address, address + math.prod(shape) * dtype.bytes)
    for (memory, other), view in k.placed.items():
        overlaps = memory == space and max(own.start, other.start) < min(own.stop, other.stop)
        if overlaps and (own, dtype) != (other, view.cell.contents.dtype):
            raise Unsupported("it shares some bytes with a buffer of another size or type; use memref.alloc")
    cell = k.placed.setdefault((space, own), k.placed.get((space, own)) or _allocate(k, op)).cell
    return LocalView(cell, shape, Slicing.whole(shape))


def _element(k: MemrefEvaluator, op: Operation) -> Slicing:
    position: list[Index] = k.indices(op, "indices")
    if "map" in op.attrs and affine_map(op.attrs["map"]).dimensions != list(range(len(position))):
        raise Unsupported("inside a kernel, compute its indices with arith")
    return Slicing.element(position)


@handlers.of("memref.load", "affine.load")
def _load(k: MemrefEvaluator, op: Operation) -> Value:
    return read(k.b, narrowed(k.b, k[op.operands[0]], _element(k, op))).block


@handlers.of("memref.store", "affine.store")
def _store(k: MemrefEvaluator, op: Operation) -> None:
    write(k.b, narrowed(k.b, k[op.operands[1]], _element(k, op)), k.read(op.operands[0]))


@handlers.of("tensor.reshape", "tensor.expand_shape", "tensor.collapse_shape")
def _reshape(k: MemrefEvaluator, op: Operation) -> Value:
    return k.b.reshape(k.block(op.operands[0]), shape_of(op.result.type))


@handlers.of("tensor.concat", "hivm.hir.vconcat")
def _concatenate(k: MemrefEvaluator, op: Operation) -> Any:
    joined = k.b.concat([k.block(each) for each in op.many("values") or op.many("ins")], op.attrs["dim"])
    return joined if op.results else write(k.b, k[op["outs"]], read(k.b, joined))


@handlers.of("scf.if")
def _branch(k: MemrefEvaluator, op: Operation) -> list[Any]:
    """Padding that is skipped when a load fills its buffer anyway is done always, so that it merges with the load."""
    body = op.body.ops
    if len(body) == 2 and body[0].name in ("linalg.fill", "hivm.hir.vbrc") and not op.results and len(op.blocks) == 1:
        target = k.values.get(body[0].operands[-1])
        if isinstance(target, LocalView) and target.cell.contents is target.cell.unwritten:
            return k.run(op.body, [])
    results: list[Any] = plain_branch(k, op)
    return results
