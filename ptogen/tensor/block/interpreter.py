"""Runs a block program in NumPy. It is the definition that importers, passes and the lowering are tested against."""

import itertools
from collections import defaultdict, deque
from collections.abc import Sequence

import numpy as np

from ptogen.ir.nodes import Block, Module, Value
from ptogen.ir.types import PointerType, ScalarType
from ptogen.launch_plan import Argument, Call, ConstantData, KernelArgument, Scratch
from ptogen.tensor.block import machine_ops, ops
from ptogen.tensor.block.access import Access
from ptogen.tensor.block.declaration import Op
from ptogen.tensor.block.kernel import Kernel, kernels_of, plan_of
from ptogen.tensor.block.numpy_functions import NUMPY_TYPES, Array, apply
from ptogen.tensor.block.types import Index, Number, round_up

_NEVER_WRITTEN = 0xFF  # a NaN in every float type


class InterpreterError(Exception):
    """The program left an array, failed a check, or was called with shapes that it does not take."""


def interpret(program: Module, *arguments: Array | Number, grid: Sequence[int] = ()) -> None:
    """Follows the launch plan, in place on C-contiguous arrays. Results are arrays too, after the inputs."""
    plan = plan_of(program)
    given = dict(zip((parameter.name for parameter in plan.parameters), arguments, strict=True))
    shapes = {name: each.shape for name, each in given.items() if isinstance(each, np.ndarray)}
    call = Call(shapes, {name: each for name, each in given.items() if not isinstance(each, np.ndarray)}, grid)
    for rule in plan.requirements:
        if call.evaluate(rule.left) != call.evaluate(rule.right):
            raise InterpreterError(rule.message)
    scratch = [np.full(round_up(call.evaluate(size), 8), _NEVER_WRITTEN, np.uint8) for size in plan.scratch_bytes]

    def resolve(argument: KernelArgument) -> Array | Number:
        match argument:
            case Argument(name=name):
                return given[name]
            case Scratch(index):
                return scratch[index]
            case ConstantData(data):
                return np.frombuffer(data, np.uint8)
        return call.evaluate(argument)

    for kernel, launch in zip(kernels_of(program), plan.launches, strict=True):
        sizes = [call.evaluate(size) for size in launch.grid]
        interpret_kernel(kernel, [resolve(argument) for argument in launch.arguments], sizes)


def interpret_kernel(kernel: Kernel, arguments: Sequence[Array | Number], grid: Sequence[int]) -> None:
    sizes = (*grid, 1, 1, 1)[:3]
    for place in itertools.product(*map(range, reversed(sizes))):
        program = _Program(place[::-1], sizes)
        for parameter, argument in zip(kernel.parameters, arguments, strict=True):
            if isinstance(parameter.type, PointerType):
                program.memory[parameter] = np.asarray(argument).reshape(-1).view(np.uint8)
            else:
                program.values[parameter] = np.array(argument).astype(NUMPY_TYPES[parameter.dtype])
        program.run(kernel.body, None)


class _Program:
    """One point of the grid."""

    def __init__(self, place: Sequence[int], grid: Sequence[int]) -> None:
        self.place = place
        self.grid = grid
        self.memory: dict[Value, Array] = {}
        self.values: dict[Value, Array] = {}
        self.in_flight: dict[machine_ops.Channel, deque[Array]] = defaultdict(deque)

    def run(self, region: Block, arguments: Sequence[Array] | None) -> list[Array]:
        self.values.update(() if arguments is None else zip(region.arguments, arguments, strict=True))
        for op in region.ops[:-1]:
            assert isinstance(op, Op)
            outcome = self.execute(op, [self.values[operand] for operand in op.data])
            for result, array in zip(op.results, outcome, strict=True):
                self.values[result] = np.asarray(array)
        return [self.values[value] for value in region.yields]

    def execute(self, op: Op, operands: list[Array]) -> Sequence[Array]:
        match op:
            case ops.For():
                start, stop, step, *carried = operands
                for counter in range(int(start), int(stop), int(step)):
                    carried = self.run(op.body, [np.array(counter, start.dtype), *carried])
                return carried
            case ops.While():
                while (tested := self.run(op.body, operands))[0]:
                    operands = self.run(op.blocks[1], tested[1:])
                return tested[1:]
            case ops.If():
                return self.run(op.blocks[0 if operands[0] else 1], [])
            case ops.Reduce():
                return [np.take(each, -1, op.axis) for each in self.scan(op.body, operands, op.axis)]
            case ops.Scan():
                flipped = (op.axis,) if op.reverse else ()
                scanned = self.scan(op.body, [np.flip(each, flipped) for each in operands], op.axis)
                return [np.flip(each, flipped) for each in scanned]
            case ops.Assert():
                if not operands[0]:
                    raise InterpreterError(f"{op.location}: {op.message}")
                return []
            case ops.Print():
                print(op.format % tuple(each.item() for each in operands), end="")
                return []
            case machine_ops.Send():
                self.in_flight[op.channel].append(operands[0])
                if len(self.in_flight[op.channel]) > op.channel.depth:
                    raise InterpreterError(f"{op.location}: channel {op.number} overflows")
                return []
            case machine_ops.Receive():
                return [self.in_flight[op.channel].popleft()]
            case machine_ops.Pick():
                return [operands[0].reshape(-1, operands[0].shape[-1])[np.divmod(operands[1], op.pitch)]]
            case ops.Sort():
                return _sorted(op, operands[0], int(operands[1]))
            case machine_ops.Order():
                return [np.take_along_axis(operands[1], np.argsort(-operands[0], kind="stable"), 1)]
            case machine_ops.Threads():
                yields = [self.run(op.body, list(np.array(at, np.int32))) for at in np.ndindex(*op.shape)]
                return [
                    np.reshape(each, result.shape)
                    for each, result in zip(zip(*yields, strict=True), op.results, strict=True)
                ]
            case machine_ops.Element():
                return [operands[0].squeeze()[tuple(operands[1:])]]
            case ops.MemoryOp():
                return self.transfer(op, operands)
        return [self.compute(op, operands)]

    def compute(self, op: Op, operands: list[Array]) -> Array:
        shape, dtype = op.result.shape, NUMPY_TYPES[op.result.dtype]
        match op:
            case ops.Constant():
                with np.errstate(over="ignore"):
                    return np.array(op.number).astype(dtype)
            case ops.ProgramId():
                return np.array(self.place[op.axis], dtype)
            case ops.NumPrograms():
                return np.array(self.grid[op.axis], dtype)
            case ops.Iota():
                return np.arange(shape[0], dtype=dtype)
            case ops.Map():
                return apply(op.function, operands, op.result.dtype)
            case ops.Broadcast():
                return np.broadcast_to(operands[0], shape)
            case ops.Reshape():
                return operands[0].reshape(shape)
            case ops.Transpose():
                return operands[0].transpose(op.order)
            case ops.Slice():
                return np.take(operands[0], op.start + op.step * np.arange(shape[op.axis]), op.axis)
            case ops.Concat():
                return np.concatenate(operands, op.axis)
            case ops.Take():
                return np.take_along_axis(operands[0], operands[1], op.axis)
        assert isinstance(op, ops.Dot)
        left, right, *addend = (each.astype(np.float64 if op.result.dtype.is_float else np.int64) for each in operands)
        with np.errstate(all="ignore"):
            return np.asarray(sum(addend, left @ right)).astype(dtype)

    def scan(self, combiner: Block, operands: list[Array], axis: int) -> list[Array]:
        """By doubling, so that the combiner runs on whole arrays a few times."""
        running = [np.moveaxis(each, axis, 0).copy() for each in operands]
        distance = 1
        while distance < len(running[0]):
            earlier, later = [each[:-distance] for each in running], [each[distance:] for each in running]
            for each, combined in zip(running, list(map(np.copy, self.run(combiner, earlier + later))), strict=True):
                each[distance:] = combined
            distance *= 2
        return [np.moveaxis(each, 0, axis) for each in running]

    def transfer(self, op: ops.MemoryOp, operands: list[Array]) -> list[Array]:
        buffer = op.access.buffer
        raw = self.memory[buffer.parameter]
        memory = raw[: len(raw) // buffer.dtype.bytes * buffer.dtype.bytes].view(NUMPY_TYPES[buffer.dtype])
        addresses, live = self.addresses(op.access)
        touched = addresses[live]
        if touched.size and not 0 <= touched.min() <= touched.max() < len(memory):
            span = f"{touched.min()} to {touched.max()}"
            raise InterpreterError(
                f"{op.location}: touches elements {span} of {buffer.parameter.name}, which has {len(memory)}"
            )
        if isinstance(op, ops.Store):
            if op.adds:
                np.add.at(memory, touched, operands[0][live])
            else:
                memory[touched] = operands[0][live]
            return []
        result = np.zeros(op.access.shape, memory.dtype)
        if isinstance(op, ops.Atomic):
            elements = zip(touched, *(each[live] for each in operands), strict=True)
            result[live] = [_update(memory, op.function, buffer.dtype, *element) for element in elements]
        else:
            result[...] = operands[0]
            result[live] = memory[touched]
        return [result]

    def addresses(self, access: Access) -> tuple[Array, Array]:
        def number(index: Index) -> int:
            return index if isinstance(index, int) else int(self.values[index])

        addresses = np.full(access.shape, number(access.offset), np.int64)
        live = np.full(access.shape, self.values[access.mask] if access.mask else True, np.bool_)
        for axis, positions in zip(access.axes, np.indices(access.shape, sparse=True), strict=True):
            live &= (number(axis.low) <= positions) & (positions < number(axis.end))
            if axis.modulus is not None:
                positions = (number(axis.first) + positions) % number(axis.modulus)
            elif axis.indices:
                positions = self.values[axis.indices].astype(np.int64)[positions]
            addresses += number(axis.stride) * positions
        if access.offsets:
            addresses += self.values[access.offsets]
        return addresses, live


def _sorted(op: ops.Sort, rows: Array, count: int) -> list[Array]:
    keys = (
        rows.astype(np.float64) if op.result.dtype.is_float else rows if op.signed else rows.view(f"u{rows.itemsize}")
    )
    ranks = np.unique(keys, return_inverse=True)[1].reshape(rows.shape) * (-1 if op.descending else 1)
    ranks[:, max(count, 0) :] = rows.size
    places = np.argsort(ranks, kind="stable")[:, : op.result.shape[1]].astype(np.int32)
    return [np.take_along_axis(rows, places, 1), places]


def _update(memory: Array, function: str, dtype: ScalarType, address: int, value: Array, *expected: Array) -> Array:
    old = np.array(memory[address])
    if function not in ("cas", "exchange"):
        memory[address] = apply(function, [old, np.asarray(value)], dtype)
    elif all(old.tobytes() == each.tobytes() for each in expected):
        memory[address] = value
    return old
