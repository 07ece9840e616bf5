"""Triton's ops on pointers and global memory."""

import math
from dataclasses import replace
from typing import Any

from ptogen.ir.nodes import Operation, Value
from ptogen.ir.types import I64, PointerType, ShapedType, Type
from ptogen.launch_plan import Argument, KernelArgument, encoded
from ptogen.tensor.block.access import Access, Axis
from ptogen.tensor.block.builder import Builder
from ptogen.tensor.block.kernel import Kernel
from ptogen.tensor.block.ops import repeated_scalar
from ptogen.tensor.block.types import Number
from ptogen.tensor.frontends.semantics.evaluator import Handlers, dtype_of, shape_of
from ptogen.tensor.frontends.semantics.kernel import KernelEvaluator
from ptogen.tensor.frontends.semantics.scalars import atomic_function
from ptogen.tensor.frontends.syntax.clauses import pointee
from ptogen.tensor.frontends.triton.pointers import Pointer, Window, accesses, window_accesses

_NAN_PADDING = (2, "nan")
handlers = Handlers()


@handlers.of("tt.addptr")
def _add(k: KernelEvaluator, op: Operation) -> Pointer:
    pointer, step = k.of(op.operands)
    return Pointer(k.b.map("addi", pointer.offsets, k.b.convert(step, I64)), pointer.parameter, pointer.dtype)


@handlers.of("tt.bitcast")
def _bitcast(k: KernelEvaluator, op: Operation) -> Value | Pointer:
    source, type_ = k[op.operands[0]], op.result.type
    if isinstance(source, Value):
        return k.b.map("bitcast", source, dtype=dtype_of(type_))
    dtype = dtype_of(pointee(type_.element if isinstance(type_, ShapedType) else type_))
    if dtype.bytes > source.dtype.bytes:
        if not source.offsets.shape:
            rest = k.b.index("remsi", source.offsets, dtype.bytes // source.dtype.bytes)
            k.b.check(k.b.compare("eq", rest, 0), f"a pointer is not aligned to {dtype}")
        offsets = k.b.map("divsi", source.offsets, dtype.bytes // source.dtype.bytes)
    else:
        offsets = k.b.map("muli", source.offsets, source.dtype.bytes // dtype.bytes)
    return Pointer(offsets, source.parameter, dtype)


@handlers.of("arith.select")
def _select(k: KernelEvaluator, op: Operation) -> Any:
    b, (condition, first, second) = k.b, k.of(op.operands)
    if isinstance(first, Value):
        return b.map("select", condition, first, second)
    if not condition.shape:
        return k.branch(condition, [lambda: [first], lambda: [second]])
    parameter = first.parameter
    if parameter != second.parameter:
        parameter = b.map("select", condition, *(b.as_value(each.parameter) for each in (first, second)))
    return Pointer(b.map("select", condition, first.offsets, second.offsets), parameter, first.dtype)


@handlers.of("tt.int_to_ptr")
def _from_address(k: KernelEvaluator, op: Operation) -> Pointer:
    """It counts from a null pointer, which may lead into any of the arrays."""
    b, kernel, type_ = k.b, k.b.kernel, op.result.type
    dtype, address = dtype_of(pointee(type_.element if isinstance(type_, ShapedType) else type_)), k[op.operands[0]]
    number = _added_parameter(kernel, f"null_{dtype}", PointerType(dtype), 0)
    kernel.may_alias = [at for at, each in enumerate(kernel.parameters) if isinstance(each.type, PointerType)]
    b.check(b.map("cmpi.eq", b.map("andi", address, dtype.bytes - 1), 0), f"an address is not aligned to {dtype}")
    return Pointer(b.map("divsi", b.convert(address, I64), dtype.bytes), number, dtype)


@handlers.of("tt.ptr_to_int")
def _to_address(k: KernelEvaluator, op: Operation) -> Value:
    b, kernel, pointer = k.b, k.b.kernel, k[op.operands[0]]
    start = b.constant(0, I64)
    for number, (each, marks) in enumerate(list(zip(kernel.parameters, kernel.marks(), strict=True))):
        may_be = isinstance(pointer.parameter, Value) or pointer.parameter == number
        if may_be and isinstance(each.type, PointerType) and "from" not in marks:
            own = kernel.parameters[_added_parameter(kernel, f"{each.name}_address", I64, Argument(each.name))]
            start = b.map("select", b.map("cmpi.eq", b.as_value(pointer.parameter), number), own, start)
    return b.map("addi", start, b.map("muli", pointer.offsets, pointer.dtype.bytes))


def _added_parameter(kernel: Kernel, name: str, type_: Type, source: KernelArgument) -> int:
    for number, (each, marks) in enumerate(zip(kernel.parameters, kernel.marks(), strict=True)):
        if each.type == type_ and marks.get("from") == encoded(source):
            return number
    kernel.add_parameter(name, type_, source)
    return len(kernel.parameters) - 1


@handlers.of("tt.make_tensor_ptr", "tt.make_tensor_descriptor")
def _make_window(k: KernelEvaluator, op: Operation) -> Window:
    shape = shape_of(pointee(op.result.type))
    corner, sizes, strides = (tuple(k.indices(op, role)) for role in ("offsets", "sizes", "strides"))
    padding = "nan" if op.attrs.get("padding") in _NAN_PADDING else "0"
    return Window(corner or (0,) * len(shape), k[op.operands[0]], sizes, strides, shape, padding)


@handlers.of("tt.advance")
def _advance(k: KernelEvaluator, op: Operation) -> Window:
    window: Window = k[op.operands[0]]
    pairs = zip(window.corner, k.indices(op, "indices"), strict=True)
    return replace(window, corner=tuple(k.b.index("addi", at, step) for at, step in pairs))


def _placed(k: KernelEvaluator, op: Operation, mask: Value | None = None) -> list[Access]:
    """The accesses of an op whose first operand says where."""
    target = k[op.operands[0]]
    if isinstance(target, Pointer):
        return accesses(k.b, target, mask)
    if not op.name.startswith("tt.descriptor"):
        return window_accesses(k.b, target, op.attrs.get("boundaryCheck", ()))
    if not op.name.endswith(("gather", "scatter")):
        corner = k.indices(op, "indices")
        return window_accesses(k.b, replace(target, corner=tuple(corner)), range(len(corner)))
    rows, column = k.of(op.many("indices"))
    live = k.b.map(
        "andi", k.b.map("cmpi.sge", rows, 0), k.b.map("cmpi.slt", rows, k.b.as_value(target.sizes[0], rows.dtype))
    )
    [access] = window_accesses(k.b, replace(target, corner=(0, column)), [1])
    axes = (Axis(rows.size, target.strides[0], indices=rows), access.axes[1])
    return [replace(access, offset=access.offsets or 0, offsets=None, axes=axes, mask=k.b.along(live, 0, 2))]


def _loaded(b: Builder, parts: list[Access], fill: Value | Number) -> Value:
    for access in parts:
        fill = b.load(access, repeated_scalar(fill) or fill if isinstance(fill, Value) else fill)
    assert isinstance(fill, Value)
    return fill


@handlers.of("tt.load", "tt.descriptor_load", "tt.descriptor_gather")
def _load(k: KernelEvaluator, op: Operation) -> Value:
    source, mask, other = [*k.of(op.many("values")), None, None][:3]
    is_nan = op.attrs.get("padding") in _NAN_PADDING or (isinstance(source, Window) and source.padding == "nan")
    block = _loaded(k.b, _placed(k, op, mask), other or (math.nan if is_nan else 0))
    return k.b.reshape(block, shape_of(op.result.type))


@handlers.of("tt.store", "tt.descriptor_store", "tt.descriptor_scatter")
def _store(k: KernelEvaluator, op: Operation) -> None:
    _, value, *mask = k.of(op.many("values"))
    for access in _placed(k, op, *mask):
        k.b.store(access, k.b.reshape(value, access.shape))


@handlers.of("tt.atomic_rmw", "tt.atomic_cas", "tt.descriptor_reduce")
def _atomic(k: KernelEvaluator, op: Operation) -> Value:
    b, (_, value, *rest) = k.b, k.of(op.many("values"))
    if op.name == "tt.atomic_cas":
        function, operands, mask = "cas", [rest[0], value], []
    else:
        function = atomic_function(op.attrs["words"][0], value.dtype)
        operands, mask = [value], rest
    old = None
    for access in _placed(k, op, *mask):
        found = b.atomic(function, access, *(b.reshape(each, access.shape) for each in operands))
        old = found if old is None else b.map("select", b.live(access), found, old)
    assert old is not None
    return old
