"""The evaluator for functions that are kernels already: scalars, blocks of fixed shape, calls and control flow."""

import re
from collections.abc import Sequence
from typing import Any

from ptogen.common.diagnostics import Location
from ptogen.dialects.control import branch_targets
from ptogen.ir.nodes import Block, Module, Operation, Value
from ptogen.ir.types import I32, I64, ScalarType
from ptogen.tensor.block import ops
from ptogen.tensor.block.builder import Builder
from ptogen.tensor.block.kernel import Kernel
from ptogen.tensor.block.ops import repeated_scalar, unstretched
from ptogen.tensor.block.types import Index, Number, Shape
from ptogen.tensor.frontends.semantics import control
from ptogen.tensor.frontends.semantics.evaluator import (
    Evaluator,
    Handler,
    Handlers,
    Unsupported,
    dtype_of,
    kept_axes,
    shape_of,
    sizes_of,
)
from ptogen.tensor.frontends.semantics.scalars import elementwise
from ptogen.tensor.frontends.semantics.slices import Part, Slicing, inserted, sliced
from ptogen.tensor.frontends.syntax.clauses import mixed_list
from ptogen.tensor.frontends.syntax.dense import listed_numbers, repeated_number

_MOST_LISTED = 256
_MOST_ELEMENTS = 1 << 24
handlers = Handlers()


class KernelBuilder(Builder):
    """Applies functions before broadcasts, so that what is uniform along an axis visibly stays so."""

    def map(self, function: str, *operands: Value | Number, dtype: ScalarType | None = None) -> Value:
        shape = self.common_shape([operand for operand in operands if isinstance(operand, Value)])
        first, *others = [unstretched(operand) if isinstance(operand, Value) else operand for operand in operands]
        cast = first.op if function == "trunci" and isinstance(first, Value) else None
        if isinstance(cast, ops.Map) and cast.function == "extsi" and cast.operands[0].dtype is dtype:
            return self.broadcast(cast.operands[0], shape)
        return self.broadcast(super().map(function, first, *others, dtype=dtype), shape)

    def reshape(self, value: Value, shape: Shape) -> Value:
        scalar = repeated_scalar(value)
        return self.broadcast(scalar, shape) if scalar else super().reshape(value, shape)

    def number(self, value: Value) -> Number | None:
        return ops.constant_of(value)


class KernelEvaluator(Evaluator):
    def __init__(
        self, module: Module, function: Operation, own_handlers: dict[str, Handler], other_op: Handler
    ) -> None:
        super().__init__(module, handlers | own_handlers, other_op)
        self.b = KernelBuilder(Kernel.named(function.attrs["sym_name"], function.location))
        self._latest: Value | None = None  # the last to be named
        self.loops: Shape = ()  # of the structured op whose body is being evaluated
        self.cells: list[control.Cell] = []
        self.is_elementwise = False  # inside a body on single elements, where both arms of a branch are computed

    def locate(self, location: Location) -> None:
        self.b.location = location

    def accept(self, result: Value, meaning: Any) -> None:
        if isinstance(meaning, Value) and not self.is_elementwise:
            if (meaning.dtype, meaning.shape) != (dtype_of(result.type), shape_of(result.type)):
                raise Unsupported(f"its operands give {meaning.dtype} of shape {meaning.shape}, not {result.type}")
            if meaning.size > _MOST_ELEMENTS:
                raise Unsupported(f"a block has more elements than the limit of {_MOST_ELEMENTS}")
        if result.name[:1].isalpha() and not self.is_elementwise:
            self._name(result, meaning)
        self.values[result] = meaning

    def _name(self, result: Value, meaning: Any) -> None:
        """Triton calls each step of `x = ...` x, x_1, x_2 and so on. Only the last is the user's x."""
        name = re.sub(r"_\d+$", "", result.name) if result.op and result.op.location.loc else result.name
        if self._latest and self._latest.name == name:
            self._latest.name = ""
        if isinstance(meaning, Value) and not meaning.name and ops.constant_of(meaning) is None:
            meaning.name, self._latest = name, meaning

    def indices(self, op: Operation, role: str) -> list[Index]:
        listed = mixed_list(op, role)
        return [each if isinstance(each, int) else self.b.as_index(self[each]) for each in listed]

    def read(self, value: Value) -> Part:
        if not isinstance(block := self[value], Value):
            raise Unsupported("takes numbers, not pointers")
        return Part(block, block.shape)

    def block(self, value: Value) -> Value:
        part = self.read(value)
        if part.sizes != part.block.shape:
            raise Unsupported("needs an operand of fixed shape")
        return part.block

    def slicing(self, op: Operation, part: Value) -> Slicing:
        offsets, sizes, steps = (tuple(self.indices(op, role)) for role in ("offsets", "sizes", "strides"))
        kept = kept_axes([size if isinstance(size, int) else None for size in sizes], sizes_of(part.type))
        return Slicing(offsets, sizes, steps, tuple(kept))

    def run_elementwise(self, block: Block, arguments: Sequence[Any]) -> list[Any]:
        outer, self.is_elementwise = self.is_elementwise, True
        results = self.run_region(block, arguments)
        self.is_elementwise = outer
        return results

    def run_region(self, block: Block, arguments: Sequence[Any], path: tuple[Block, ...] = ()) -> list[Any]:
        """Follows jumps from `block`. Each arm of a conditional one holds all that comes after it."""
        end = self.enter(block, arguments)
        if not end.successors:
            return self.of(end.operands)
        targets = branch_targets(end)
        if any(target in (*path, block) for target, _ in targets) or len(path) > 48:
            raise end.error("jumps that form a loop, or a chain of more than 48, are not supported; use scf.for")
        arms = [lambda each=each: self.run_region(each[0], self.of(each[1]), (*path, block)) for each in targets]
        try:
            return arms[0]() if len(arms) == 1 else self.branch(self[end["condition"]], arms)
        except Unsupported as reason:
            raise end.error(str(reason)) from None

    def branch(self, condition: Value, arms: Sequence[control.Arm]) -> list[Any]:
        if self.is_elementwise:
            return [self.b.map("select", condition, *pair) for pair in zip(*(arm() for arm in arms), strict=True)]
        return control.branch(self.b, self.cells, condition, arms)


def elementwise_op(k: KernelEvaluator, op: Operation) -> Any:
    return elementwise(k.b, op, k.of(op.operands))


@handlers.of("arith.constant")
def _constant(k: KernelEvaluator, op: Operation) -> Value:
    b, dtype, shape = k.b, dtype_of(op.result.type), shape_of(op.result.type)
    number = repeated_number(op)
    if number is not None:
        return b.constant(number, dtype, shape)
    numbers = listed_numbers(op)
    if len(numbers) > _MOST_LISTED:
        raise Unsupported(f"a constant in a kernel may list at most {_MOST_LISTED} elements")
    return b.reshape(listed_block(b, [b.constant(each, dtype) for each in numbers]), shape)


def listed_block(b: Builder, scalars: Sequence[Value]) -> Value:
    block = b.broadcast(scalars[0], (len(scalars),))
    for position, scalar in enumerate(scalars[1:], 1):
        block = b.map("select", b.map("cmpi.eq", b.iota(len(scalars)), position), scalar, block)
    return block


@handlers.of("tensor.splat", "tensor.from_elements")
def _from_scalars(k: KernelEvaluator, op: Operation) -> Value:
    scalars, shape = k.of(op.operands), shape_of(op.result.type)
    return k.b.broadcast(scalars[0], shape) if len(scalars) == 1 else k.b.reshape(listed_block(k.b, scalars), shape)


@handlers.of("tensor.extract")
def _extract(k: KernelEvaluator, op: Operation) -> Value:
    if k.loops:
        raise Unsupported("picking elements inside a linalg.generic is supported in graphs, not in kernels")
    return sliced(k.b, k.read(op.operands[0]).block, Slicing.element(k.indices(op, "indices"))).block


@handlers.of("tensor.insert")
def _insert(k: KernelEvaluator, op: Operation) -> Value:
    return inserted(k.b, k.block(op.operands[1]), Slicing.element(k.indices(op, "indices")), k[op.operands[0]])


@handlers.of("tensor.extract_slice")
def _extract_slice(k: KernelEvaluator, op: Operation) -> Part | Value:
    part = sliced(k.b, k.read(op.operands[0]).block, k.slicing(op, op.result))
    return part.block if part.sizes == part.block.shape else part


@handlers.of("tensor.insert_slice")
def _insert_slice(k: KernelEvaluator, op: Operation) -> Value:
    return inserted(k.b, k.block(op.operands[1]), k.slicing(op, op.operands[0]), k.read(op.operands[0]).block)


@handlers.of("ub.poison", "llvm.mlir.undef", "llvm.mlir.poison", "tensor.empty", "bufferization.alloc_tensor")
def _undefined(k: KernelEvaluator, op: Operation) -> Value:
    return k.b.constant(0, dtype_of(op.result.type), shape_of(op.result.type))


@handlers.of(
    "llvm.intr.assume",
    "annotation.mark",
    "tt.annotation",
    "ascend.annotation",
    "gpu.barrier",
    "ttg.barrier",
    "ttg.local_barrier",
    "hfusion.barrier",
)
def _hint(k: KernelEvaluator, op: Operation) -> None:
    """Hints change no value, and the accesses of one program take effect in order without a barrier."""


@handlers.of("cf.assert", "tt.assert", "hfusion.assert")
def _assert(k: KernelEvaluator, op: Operation) -> None:
    k.b.check(k[op.operands[0]], str(op.attrs.get("msg") or op.attrs.get("message") or op.attrs["words"][0]))


@handlers.of("tt.histogram", "hfusion.histogram")
def _histogram(k: KernelEvaluator, op: Operation) -> Value:
    b, (values, *masks), [bins] = k.b, k.of(op.operands), shape_of(op.result.type)
    hits = b.map("cmpi.eq", b.along(b.convert(values, I32), 1, 2), b.iota(bins, 0, 2))
    for mask in masks:
        hits = b.map("andi", hits, b.along(mask, 1, 2))
    return b.reduce([b.convert(hits, dtype_of(op.result.type))], 1, "addi")[0]


@handlers.of("func.call", "tt.call")
def inline_call(k: KernelEvaluator, op: Operation) -> list[Any]:
    return k.call(op, lambda callee, arguments: k.run_region(callee.body, arguments))


@handlers.of("scf.execute_region")
def _execute(k: KernelEvaluator, op: Operation) -> list[Any]:
    return k.run_region(op.body, [])


@handlers.of("scf.if")
def plain_branch(k: KernelEvaluator, op: Operation) -> list[Any]:
    arms = [lambda region=region: k.run(region[0], []) if region else [] for region in op.regions]
    return k.branch(k[op["condition"]], arms)


@handlers.of("scf.for")
def plain_loop(k: KernelEvaluator, op: Operation) -> list[Any]:
    start, stop, step, *firsts = k.of(op.operands)
    if "unsignedCmp" in op.attrs:
        start, stop, step = (k.b.convert(bound, I64, signed=False) for bound in (start, stop, step))
    known = ops.constant_of(step)
    if known is not None and known <= 0:
        raise Unsupported(f"the step must be positive, not {known}")
    counter_type = dtype_of(op.body.arguments[0].type)

    def body(counter: Value, items: list[Any]) -> list[Any]:
        return k.run(op.body, [k.b.convert(counter, counter_type), *items])

    return control.counted_loop(k.b, k.cells, (start, stop, step), firsts, body)


@handlers.of("scf.while")
def _while(k: KernelEvaluator, op: Operation) -> list[Any]:
    before, after = op.blocks
    return control.tested_loop(
        k.b, k.cells, k.of(op.operands), lambda items: k.run(before, items), lambda items: k.run(after, items)
    )
