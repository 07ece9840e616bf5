"""HIVM's vector ops that interleave, pad, sort or widen."""

from ptogen.ir.nodes import Operation, Value
from ptogen.ir.types import I64
from ptogen.tensor.frontends.memref.computing import delivered
from ptogen.tensor.frontends.memref.evaluator import MemrefEvaluator
from ptogen.tensor.frontends.semantics.evaluator import Handlers, Unsupported, dtype_of, shape_of
from ptogen.tensor.frontends.semantics.slices import Part, Slicing, inserted
from ptogen.tensor.frontends.semantics.sorting import sorted_along

handlers = Handlers()


def _results(k: MemrefEvaluator, op: Operation, blocks: list[Value]) -> list[Part]:
    wanted = [(dtype_of(each.type), shape_of(each.type)) for each in op.many("outs")]
    if [(each.dtype, each.shape) for each in blocks] != wanted:
        raise Unsupported(f"its operands give {', '.join(str(each.type) for each in blocks)}, which its outs are not")
    return delivered(k, op, [Part(each, each.shape) for each in blocks])


@handlers.of("hivm.hir.vinterleave")
def _interleave(k: MemrefEvaluator, op: Operation) -> list[Part]:
    blocks = list(map(k.block, op.many("ins")))
    *outer, last = blocks[0].shape
    groups = k.b.concat([k.b.expand_dims(each, len(outer) + 1) for each in blocks], len(outer) + 1)
    return _results(k, op, [k.b.reshape(groups, (*outer, last * len(blocks)))])


@handlers.of("hivm.hir.vdeinterleave")
def _deinterleave(k: MemrefEvaluator, op: Operation) -> list[Part]:
    block, count = k.block(op["ins"]), op.attrs.get("channel_num", 2)
    mode, last = str(op.attrs.get("index_mode", "ALL_CHANNELS")), len(block.shape) - 1
    if not isinstance(count, int) or count < 1 or block.shape[last] % count:
        raise Unsupported(f"the last axis, of {block.shape[last]}, does not divide into {count} channels")
    channels = range(count) if "ALL" in mode else [int("CHANNEL_1" in mode)]
    return _results(k, op, [k.b.slice(block, last, each, block.shape[last] // count, count) for each in channels])


@handlers.of("hivm.hir.vpad")
def _pad(k: MemrefEvaluator, op: Operation) -> list[Part]:
    part, shape = k.read(op["ins"]), shape_of(op["outs"].type)
    if not op.many("pad_value"):
        raise Unsupported("needs a pad_value")
    place = Slicing(tuple(k.indices(op, "low")), part.sizes, (1,) * len(shape), tuple(range(len(shape))))
    return _results(k, op, [inserted(k.b, k.b.broadcast(k[op["pad_value"]], shape), place, part.block)])


@handlers.of("hivm.hir.vsort")
def _sort(k: MemrefEvaluator, op: Operation) -> list[Part]:
    block, signed = k.block(op["ins"]), "xui" not in str(op["ins"].type)
    axis = op.attrs.get("sort_axis", -1) % len(block.shape)
    found = sorted_along(k.b, block, axis, bool(op.attrs.get("descending")), signed)
    return _results(
        k, op, [k.b.convert(each, dtype_of(out.type)) for each, out in zip(found, op.many("outs"), strict=False)]
    )


@handlers.of("hivm.hir.vmulext", "hivm.hir.vmulextui", "hivm.hir.vmulextended")
def _multiply(k: MemrefEvaluator, op: Operation) -> list[Part]:
    """The low and the high half of each product; a single output takes the high one."""
    b, (left, right), signed = k.b, map(k.block, op.many("ins")), not op.name.endswith("ui")
    product = b.map("muli", b.convert(left, I64, signed), b.convert(right, I64, signed))
    halves = [b.convert(each, left.dtype) for each in (product, b.map("shrui", product, left.dtype.bits))]
    return _results(k, op, halves[-len(op.many("outs")) :])
