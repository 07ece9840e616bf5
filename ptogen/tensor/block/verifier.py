"""Checks block IR. The builder holds the type rules, so each op is built again and must come out with its own types."""

from collections.abc import Sequence

from ptogen.common.diagnostics import error
from ptogen.ir.attributes import spell_attribute
from ptogen.ir.nodes import Block, Module, Operation, Value
from ptogen.ir.types import F32, I1, I32, I64, ON_CUBE, PointerType, ShapedType, Type
from ptogen.launch_plan import BadEncoding
from ptogen.tensor.block import machine_ops, ops
from ptogen.tensor.block.builder import Body, Builder
from ptogen.tensor.block.declaration import Op
from ptogen.tensor.block.kernel import Host, Kernel, kernels_of, plan_of
from ptogen.tensor.block.types import DTYPES, block_value, squeezed


def verify(module: Module) -> None:
    if not kernels_of(module):
        raise error(module.location, "a block program needs a block.kernel")
    b = Builder.for_kernel("verify", module.location)
    for op in module.walk():
        if fault := _form_fault(op):
            raise op.error(fault)
    for op in module.walk():
        assert isinstance(op, Op)
        b.location = op.location
        b.require_types(op.results, _results(b, op), f"the result of {op.name}")
    for kernel in kernels_of(module):
        _check_channels(kernel)
    try:
        plan_of(module)
    except BadEncoding as fault:
        raise error(module.location, f"the launch plan is wrong: {fault}") from None


def _is_known(type_: Type, is_parameter: bool) -> bool:
    if isinstance(type_, ShapedType):
        is_plain = type_.kind == "tensor" and type_.extras in ((), (ON_CUBE,)) and not is_parameter
        return is_plain and bool(type_.shape) and all(type_.shape) and type_.element in DTYPES
    return type_.element in DTYPES if isinstance(type_, PointerType) and is_parameter else type_ in DTYPES


def _form_fault(op: Operation) -> str | None:
    if not isinstance(op, Op) or isinstance(op, Kernel | Host) != isinstance(op.parent_op, Module):
        return "cannot stand here in a block program"
    declared = op.definition.attributes
    for name in (op.attrs.keys() - declared.keys()) | {name for name in declared if declared[name].required}:
        if name not in declared or name not in op.attrs:
            return f"{'needs the' if name in declared else 'has no'} attribute '{name}'"
    for name, value in op.attrs.items():
        if not isinstance(value, declared[name].python_type):
            return f"{name} cannot be {spell_attribute(value)[:60]}"
    if op.arity is not None and len(op.data) != op.arity:
        return f"takes {op.arity} operands, not {len(op.data)}"
    if [len(region) for region in op.regions] != [1] * len(op.region_words):
        return f"needs {len(op.region_words)} regions of one block each"
    if any([each for each in block.ops if isinstance(each, ops.Yield)] != block.ops[-1:] for block in op.blocks):
        return "each of its regions must end in its one block.yield"
    if not all(block.ops for block in op.blocks):
        return "a region is empty"
    for value in (*op.data, *op.results, *(each for block in op.blocks for each in block.arguments)):
        if not _is_known(value.type, isinstance(op, Kernel)):
            return f"{value} cannot be of type {value.type}"
    if "axis" in declared and not 0 <= op.attrs["axis"] < (len(op.operands[0].shape) if op.operands else 3):
        return f"there is no axis {op.attrs['axis']}"
    return None


def _results(b: Builder, op: Op) -> Sequence[Value]:
    """Values of the types that the op's results must have."""
    data = [value.like() for value in op.data]  # so that nothing folds
    if isinstance(op, (*ops.CONTROL, ops.Reduce, ops.Scan)):
        return _with_regions(b, op, data)
    if isinstance(op, machine_ops.Threads):
        b.require_types(op.body.arguments, [Value(I32)] * len(op.shape), "the region of block.threads")
        b.require_types(op.body.yields, [Value(each.dtype) for each in op.results], "the yield of block.threads")
        return [
            block_value(each.dtype, each.shape if squeezed(each.shape) == tuple(op.shape) else ())
            for each in op.results
        ]
    if isinstance(op, ops.Yield | ops.Print | ops.Assert | ops.Store | machine_ops.Send | Kernel | Host):
        if isinstance(op, ops.Store):
            b.store(op.access, data[0])
        b.require_types(data, [Value(I1)] if isinstance(op, ops.Assert) else data, "the condition")
        return []
    if isinstance(op, ops.Sort):
        return b.sort(
            data[0], op.result.shape[-1] if op.results and op.result.shape else 0, op.descending, op.signed, data[1]
        )
    b.require(len(op.results) == 1, f"{op.name} has one result")
    dtype, shape = op.result.dtype, op.result.shape
    match op:
        case ops.Constant():
            b.require(isinstance(op.number, float) == dtype.is_float, f"{op.number} is no value of type {dtype}")
            return [Value(dtype)]
        case ops.Iota():
            return [block_value(I32, (op.result.size,))]
        case ops.Map():
            # The scalar unit compares and selects i64 with flags in i32.
            on_flags = bool(data) and data[-1].dtype is I64
            if on_flags and op.function == "select" and data[0].dtype is I32:
                data[0] = b.convert(data[0], I1)
            result = b.map(op.function, *data, dtype=dtype)
            return [b.convert(result, I32) if on_flags and dtype is I32 and result.dtype is I1 else result]
        case ops.Broadcast():
            return [b.broadcast(data[0], shape)]
        case ops.Reshape():
            return [b.reshape(data[0], shape)]
        case ops.Transpose():
            b.require(all(type(axis) is int for axis in op.order), "an order is a list of axes")
            return [b.transpose(data[0], op.order)]
        case ops.Slice() | ops.Take() if len(shape) != len(data[0].shape) or len(data[-1].shape) != len(shape):
            raise op.error("its operands and its result must have one rank")
        case ops.Slice():
            return [b.slice(data[0], op.axis, op.start, shape[op.axis], op.step)]
        case ops.Take():
            return [b.take(data[0], data[1], op.axis)]
        case ops.Concat():
            b.require(len({len(part.shape) for part in data}) == 1, "the parts of a concatenation do not match")
            return [b.concat(data, op.axis)]
        case ops.Dot():
            b.require(len(data) in (2, 3), "a dot takes two factors and at most an addend")
            return [b.dot(data[0], data[1], data[2] if data[2:] else None, dtype)]
        case ops.Load():
            return [b.load(op.access, data[0])]
        case ops.Atomic():
            b.require(len(data) == 1 + (op.function == "cas"), "an atomic takes one value, and a cas two")
            return [b.atomic(op.function, op.access, *data)]
        case machine_ops.Order():
            b.require(len(shape) == 2 and shape[1] == machine_ops.ordered_length(shape[1]), f"cannot order {shape}")
            b.require_types(data, [block_value(F32, shape), block_value(I32, shape)], "what is ordered")
            return data[1:]
        case machine_ops.Element():
            b.require(bool(data), "an element is one of a block")
            b.require_types(data[1:], [Value(I32)] * len(squeezed(data[0].shape)), "the position of an element")
            return [Value(data[0].dtype)]
        case machine_ops.Pick():
            return [block_value(data[0].dtype, data[1].shape)]
    return op.results if isinstance(op, machine_ops.Receive) else [Value(I32)]


def _with_regions(b: Builder, op: Op, data: list[Value]) -> list[Value]:
    def body(block: Block) -> Body:
        def yields(*arguments: Value) -> list[Value]:
            b.require_types(block.arguments, arguments, f"a region of {op.name}")
            return block.yields

        return yields

    first, last = body(op.body), body(op.blocks[-1])
    if isinstance(op, ops.If):
        return b.branch(data[0], first, last)
    if isinstance(op, ops.While):
        b.require_types(op.body.yields[:1], [Value(I1)], "the condition of a loop")
        return b.while_loop(data, first, last)
    if isinstance(op, ops.For):
        are_bounds = len(data) >= 3 and not any(each.shape or each.dtype.is_float for each in data[:3])
        b.require(are_bounds, "a loop takes a start, a stop and a step, which are integer scalars")
        return b.loop(data[0], data[1], data[2], data[3:], first)
    assert isinstance(op, ops.Reduce | ops.Scan)
    b.require(all(isinstance(each, ops.Constant | ops.Map) for each in op.body.ops[:-1]), "a combiner is element-wise")
    return (b.reduce if isinstance(op, ops.Reduce) else b.scan)(data, op.axis, first)


def _check_channels(kernel: Kernel) -> None:
    sends = {op.number: op for op in kernel.body.find(machine_ops.Send)}
    for op in kernel.body.find(machine_ops.Receive):
        send = sends.pop(op.number, None)
        if send is None or send.attrs != op.attrs or op.route not in list(machine_ops.Route):
            raise op.error(
                f"needs one block.send with the same attributes, and a route of {', '.join(machine_ops.Route)}"
            )
    for send in sends.values():
        raise send.error("nothing receives from this channel")
