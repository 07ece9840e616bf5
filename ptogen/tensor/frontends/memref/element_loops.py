"""triton-ascend writes an irregular load or store as loops over single elements. This makes it one access again,
so that strides and wraps are found in it."""

from typing import Any

from ptogen.ir.nodes import Operation
from ptogen.ir.types import I64
from ptogen.tensor.block.access import Access, Axis
from ptogen.tensor.frontends.memref.evaluator import MemrefEvaluator
from ptogen.tensor.frontends.memref.views import GlobalView
from ptogen.tensor.frontends.semantics.evaluator import Handlers, shape_of
from ptogen.tensor.frontends.semantics.kernel import plain_loop

_ON_ELEMENTS = ("tensor.extract", "tensor.insert", "memref.reinterpret_cast", "memref.load", "memref.store")
handlers = Handlers()


@handlers.of("scf.for")
def _loop(k: MemrefEvaluator, op: Operation) -> Any:
    nest = [op]
    while len(nest[-1].body.ops) == 2 and nest[-1].body.ops[0].name == "scf.for":
        nest.append(nest[-1].body.ops[0])
    shape = _element_shape(k, nest) if "ExtractedLoadOrStore" in op.attrs else None
    if shape is None:
        return plain_loop(k, op)
    b, rank = k.b, len(nest)
    axes = tuple(Axis(size, 0, high=b.as_index(k[loop["upper"]])) for size, loop in zip(shape, nest, strict=True))
    counters = [loop.body.arguments[0] for loop in nest]
    k.values.update({each: b.convert(b.iota(shape[axis], axis, rank), I64) for axis, each in enumerate(counters)})
    results, outer, k.is_elementwise = [], k.is_elementwise, True
    for inner in nest[-1].body.ops[:-1]:
        b.location = inner.location
        if inner.name == "tensor.extract":
            sizes = [size if counter in inner.operands else 1 for size, counter in zip(shape, counters, strict=True)]
            k.values[inner.result] = b.reshape(k[inner.operands[0]], tuple(sizes))
        elif inner.name == "memref.reinterpret_cast":
            k.values[inner.result] = Access(k[inner.operands[0]].buffer, 0, axes, k[inner["offset"]])
        elif inner.name == "memref.load":
            k.values[inner.result] = b.load(k[inner.operands[0]], k[op.operands[3]])
        elif inner.name == "memref.store":
            b.store(k[inner.operands[1]], k[inner.operands[0]])
        elif inner.name == "tensor.insert":
            results = [b.broadcast(k[inner.operands[0]], shape)]
        else:
            k.step(inner)
    k.is_elementwise = outer
    return results


def _element_shape(k: MemrefEvaluator, nest: list[Operation]) -> tuple[int, ...] | None:
    """The block that the loops run over, if their body treats each element by itself."""
    counters, body = [loop.body.arguments[0] for loop in nest], nest[-1].body.ops[:-1]
    sizes: dict[object, int] = {}
    views = [op.result for op in body if op.name == "memref.reinterpret_cast"]
    if any((loop["lower"].constant, loop["step"].constant) != (0, 1) or loop["upper"] in counters for loop in nest):
        return None
    for op in body:
        indices = op.many("indices")
        if op.name in ("tensor.extract", "tensor.insert"):
            tensor = op.many("values")[-1]
            wanted = counters if op.name == "tensor.insert" else [each for each in counters if each in indices]
            is_plain = indices == wanted and (op.name == "tensor.insert" or tensor.block is not nest[-1].body)
            for counter, size in zip(indices, shape_of(tensor.type), strict=True):
                is_plain &= sizes.setdefault(counter, size) == size
        elif op.name == "memref.reinterpret_cast":
            is_plain = isinstance(k.values.get(op.operands[0]), GlobalView) and bool(op.many("offset"))
        elif op.name in _ON_ELEMENTS:
            is_plain = op.many("values")[-1] in views and all(index.constant == 0 for index in indices)
        else:
            is_plain = op.name.startswith("arith.")
        if not is_plain:
            return None
    counts = [sum(op.name == name for op in body) for name in ("tensor.insert", "memref.load", "memref.store")]
    loaded = [op.result for op in body if op.name == "memref.load"]
    if any(op.name == "tensor.insert" and op.operands[0] not in loaded for op in body):
        return None
    is_one_transfer = (counts, len(nest[0].results)) in (([1, 1, 0], 1), ([0, 0, 1], 0))
    return tuple(sizes[counter] for counter in counters) if is_one_transfer and len(sizes) == len(nest) else None
