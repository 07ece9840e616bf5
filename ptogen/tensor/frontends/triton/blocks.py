"""Triton's ops on values: ranges, changes of shape, folds, products and functions."""

from collections.abc import Callable
from typing import Any

from ptogen.ir.nodes import Operation, Value
from ptogen.ir.types import F32
from ptogen.tensor.block.types import F8E4M3, F8E5M2
from ptogen.tensor.frontends.semantics.evaluator import Handlers, Unsupported, dtype_of, shape_of
from ptogen.tensor.frontends.semantics.kernel import KernelEvaluator
from ptogen.tensor.frontends.semantics.libdevice import library_function
from ptogen.tensor.frontends.semantics.sorting import sorted_along
from ptogen.tensor.frontends.triton.pointers import Pointer

_FUNCTIONS = {"tt.precise_sqrt": "sqrt", "tt.precise_divf": "divf", "tt.mulhiui": "mulhiui"}
_FUNCTIONS |= {"tt.mod": "remf", "ascend.mod": "remf"}
handlers = Handlers()


@handlers.of("tt.get_program_id", "tt.get_num_programs")
def _grid(k: KernelEvaluator, op: Operation) -> Value:
    axis = op.attrs["axis"]
    return k.b.program_id(axis) if op.name == "tt.get_program_id" else k.b.num_programs(axis)


@handlers.of("tt.make_range")
def _range(k: KernelEvaluator, op: Operation) -> Value:
    return k.b.map("addi", k.b.iota(op.attrs["end"] - op.attrs["start"]), op.attrs["start"])


def _rearranged(source: Value | Pointer, change: Callable[[Value], Value]) -> Value | Pointer:
    if isinstance(source, Value):
        return change(source)
    offsets, parameter = change(source.offsets), source.parameter
    return Pointer(
        offsets, change(parameter) if isinstance(parameter, Value) and parameter.shape else parameter, source.dtype
    )


@handlers.of("tt.splat", "tt.broadcast")
def _broadcast(k: KernelEvaluator, op: Operation) -> Value | Pointer:
    return _rearranged(k[op.operands[0]], lambda value: k.b.broadcast(value, shape_of(op.result.type)))


@handlers.of("tt.expand_dims", "tt.reshape", "tt.unsplat")
def _reshape(k: KernelEvaluator, op: Operation) -> Value | Pointer:
    return _rearranged(k[op.operands[0]], lambda value: k.b.reshape(value, shape_of(op.result.type)))


@handlers.of("tt.trans")
def _transpose(k: KernelEvaluator, op: Operation) -> Value | Pointer:
    return _rearranged(k[op.operands[0]], lambda value: k.b.transpose(value, op.attrs["order"]))


@handlers.of("tt.cat")
def _concatenate(k: KernelEvaluator, op: Operation) -> Value:
    return k.b.concat(k.of(op.operands), 0)


@handlers.of("tt.join")
def _join(k: KernelEvaluator, op: Operation) -> Value:
    last = len(shape_of(op.result.type)) - 1
    return k.b.concat([k.b.expand_dims(value, last) for value in k.of(op.operands)], last)


@handlers.of("tt.split")
def _split(k: KernelEvaluator, op: Operation) -> list[Value]:
    pairs = k[op.operands[0]]
    return [k.b.reshape(k.b.slice(pairs, len(pairs.shape) - 1, half, 1), pairs.shape[:-1]) for half in (0, 1)]


@handlers.of("tt.sort", "ascend.sort", "tt.flip", "ascend.flip")
def _reorder(k: KernelEvaluator, op: Operation) -> Value:
    block, words = k[op.operands[0]], op.attrs.get("words", ())
    axis, descending, *_ = [*words, None, None] if words else (op.attrs.get("dim"), op.attrs.get("descending"))
    if not isinstance(axis, int) or not -len(block.shape) <= axis < len(block.shape):
        raise Unsupported(f"a block of shape {block.shape} has no axis {axis}")
    axis %= len(block.shape)
    if op.name.endswith("flip"):
        return k.b.slice(block, axis, block.shape[axis] - 1, block.shape[axis], -1)
    return sorted_along(k.b, block, axis, descending in (True, "true"))[0]


@handlers.of("tt.gather")
def _gather(k: KernelEvaluator, op: Operation) -> Value:
    source, indices = k.of(op.operands)
    return k.b.take(source, indices, op.attrs["axis"])


@handlers.of("tt.reduce", "tt.scan")
def _fold(k: KernelEvaluator, op: Operation) -> list[Value]:
    def combiner(*elements: Value) -> list[Value]:
        return k.run_elementwise(op.body, elements)

    if op.name == "tt.reduce":
        return k.b.reduce(k.of(op.operands), op.attrs["axis"], combiner)
    blocks, axis, reverse = k.of(op.operands), op.attrs["axis"], bool(op.attrs.get("reverse"))
    step, end = op.body.ops[0], op.body.ops[-1]
    is_plain = step.results == end.operands and set(step.operands) == set(op.body.arguments)
    if is_plain and step.name in ("arith.addf", "arith.mulf") and blocks[0].dtype.bits == 16:  # rounded only once
        [wide] = k.b.scan([k.b.convert(blocks[0], F32)], axis, step.name.removeprefix("arith."), reverse)
        return [k.b.convert(wide, blocks[0].dtype)]
    return k.b.scan(blocks, axis, combiner, reverse)


@handlers.of("tt.map_elementwise")
def _map(k: KernelEvaluator, op: Operation) -> list[Any]:
    if op.attrs.get("pack", 1) != 1:
        raise Unsupported("only a `pack` of 1 is supported")
    return [k.b.broadcast(each, shape_of(op.result.type)) for each in k.run_elementwise(op.body, k.of(op.operands))]


@handlers.of("tt.dot")
def _dot(k: KernelEvaluator, op: Operation) -> Value:
    left, right, addend = k.of(op.operands)
    return k.b.dot(left, right, addend)


@handlers.of(*_FUNCTIONS)
def _function(k: KernelEvaluator, op: Operation) -> Value:
    return k.b.map(_FUNCTIONS[op.name], *k.of(op.operands))


@handlers.of("tt.clampf")
def _clamp(k: KernelEvaluator, op: Operation) -> Value:
    value, low, high = k.of(op.operands)
    kind = "numf" if op.attrs.get("propagateNan") in ("none", 0) else "imumf"
    return k.b.map(f"min{kind}", k.b.map(f"max{kind}", value, low), high)


@handlers.of("tt.fp_to_fp")
def _convert(k: KernelEvaluator, op: Operation) -> Value:
    if op.attrs.get("rounding") in ("rtz", 0):
        raise Unsupported("narrowing rounds to nearest even; rounding toward zero is not supported")
    value, dtype = k[op.operands[0]], dtype_of(op.result.type)
    largest = {F8E4M3: 448, F8E5M2: 57344}.get(dtype)
    if largest and value.dtype.bits > 8:  # Triton's fp8 casts saturate
        value = k.b.map("minimumf", k.b.map("maximumf", value, -largest), largest)
    return k.b.convert(value, dtype)


@handlers.of("tt.extern_elementwise")
def _library(k: KernelEvaluator, op: Operation) -> Any:
    return library_function(k.b, op.attrs["symbol"], k.of(op.operands), dtype_of(op.result.type))
