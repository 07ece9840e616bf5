"""Merges repeated work, moves small invariants out of loops, delays broadcasts and drops what is unused."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from ptogen.tensor.block import functions, machine_ops, ops
from ptogen.tensor.block.builder import Builder
from ptogen.tensor.block.dataflow import remove_dead
from ptogen.tensor.block.ops import Op, Region, constant_of, unstretched
from ptogen.tensor.block.program import Kernel
from ptogen.tensor.block.rewriter import Rewriter
from ptogen.tensor.block.values import DType, Value, squeezed
from ptogen.tensor.transforms.job import Job

# In elements, of one block and of all. A hoisted block holds its memory through the whole loop.
_LARGEST_HOISTED, _MOST_HOISTED = 1024, 16384
_MAY_TRAP = frozenset({"divsi", "divui", "remsi", "remui", "floordivsi", "ceildivsi"})
_KEEP_LOW_BITS = frozenset({"addi", "subi", "muli", "andi", "ori", "xori"})


def simplify(job: Job) -> None:
    job.kernel = simplified(job.kernel)


def simplified(kernel: Kernel) -> Kernel:
    kernel = _Simplifier(kernel).rebuilt()
    remove_dead(kernel.body)
    return kernel


def share(job: Job) -> None:
    """Only the merging, moving and dropping, which leave each op in the form that it has."""
    job.kernel = _Sharer(job.kernel).rebuilt()
    remove_dead(job.kernel.body)


class _Scope:
    def __init__(self, region: Region, is_loop: bool) -> None:
        self.region = region
        self.is_loop = is_loop
        self.known: dict[tuple[object, ...], Op] = {}


class _SharingBuilder(Builder):
    """Builds each pure op once, as far out as it can go without running where it did not before."""

    def __init__(self, kernel: Kernel) -> None:
        super().__init__(kernel)
        self.scopes: list[_Scope] = []
        self.depths: dict[Value, int] = {}
        self.next_is_loop = False
        self.hoisted = 0  # elements so far

    @contextmanager
    def inside(self, region: Region) -> Iterator[Region]:
        self.depths.update(dict.fromkeys(region.arguments, len(self.scopes)))
        self.scopes.append(_Scope(region, self.next_is_loop))
        with super().inside(region):
            yield region
        self.scopes.pop()

    def append(self, op: Op) -> Op:
        depth = len(self.scopes) - 1
        if not (op.regions or op.has_effect or isinstance(op, ops.Load)):
            key = _identity(op)
            for scope in self.scopes:
                if key in scope.known:
                    return scope.known[key]
            depth = self._outermost(op, depth)
            self.scopes[depth].known[key] = op
            if op.result.shape and depth < len(self.scopes) - 1:
                self.hoisted += op.result.size
        op.location = self.location
        self.scopes[depth].region.ops.append(op)
        for result in op.results:
            self.depths[result] = depth
        return op

    def _outermost(self, op: Op, depth: int) -> int:
        if isinstance(op, ops.Constant):
            return 0
        may_trap = isinstance(op, ops.Map) and op.function in _MAY_TRAP and not constant_of(op.operands[1])
        is_too_large = op.result.size > min(_LARGEST_HOISTED, _MOST_HOISTED - self.hoisted)
        if may_trap or (op.result.shape and is_too_large) or op.result.on_cube:
            return depth
        if isinstance(op, ops.Dot | ops.Take | machine_ops.Pick):
            return depth
        needed = max([self.depths.get(operand, 0) for operand in op.operands], default=0)
        while depth > needed and self.scopes[depth].is_loop:
            depth -= 1
        return depth


def _identity(op: Op) -> tuple[object, ...]:
    result = op.result
    # repr tells 0.0 from -0.0 and makes NaNs equal.
    attributes = repr(op.number) if isinstance(op, ops.Constant) else tuple(getattr(op, name) for name in op.fields)
    # An accumulator is changed in place, so the cube's blocks are never shared.
    is_unique = result.on_cube or isinstance(op, machine_ops.UnsharedIota)
    return type(op), attributes, result if is_unique else result.dtype.value, result.shape, tuple(op.operands)


class _Sharer(Rewriter):
    b: _SharingBuilder

    def __init__(self, kernel: Kernel) -> None:
        super().__init__(_SharingBuilder(kernel))
        self.loop_bodies = {op.regions[0] for op in kernel.body.find(ops.For)}

    def region(self, old: Region) -> Region:
        self.b.next_is_loop = old in self.loop_bodies
        return super().region(old)


class _Simplifier(_Sharer):
    def __init__(self, kernel: Kernel) -> None:
        super().__init__(kernel)
        self.truncations: dict[tuple[Value, DType, Region], Value] = {}
        self.fixed: dict[Value, Value] = {}

    def rewrite(self, op: Op) -> Sequence[Value]:
        b = self.b
        if isinstance(op, ops.If) and (known := constant_of(self.new(op.operands[0]))) is not None:
            return self.inline(op.regions[0 if known else 1], [])
        if isinstance(op, ops.For):
            return self.loop(op)
        if not op.operands or not op.results or op.result.on_cube:
            return self.copy(op)
        source, result = self.new(op.operands[0]), op.result
        match op:
            case ops.Map():
                operands = [unstretched(self.new(operand)) for operand in op.operands]
                if op.function in functions.WITHOUT_SCALAR_FORM and not operands[0].shape:
                    operands[0] = b.broadcast(operands[0], (1,) * len(result.shape))
                if op.function == "trunci":
                    return [b.broadcast(self.truncated(operands[0], result.dtype), result.shape)]
                return [b.broadcast(b.map(op.function, *operands, dtype=result.dtype), result.shape)]
            case ops.Broadcast():
                return [b.broadcast(source, result.shape)]
            case ops.Reshape() | ops.Transpose() | ops.Slice() if not unstretched(source).shape:
                return [b.broadcast(unstretched(source), result.shape)]
            case ops.Reshape():
                return [b.reshape(source, result.shape)]
            case ops.Transpose() if isinstance(source.op, ops.Transpose):
                return [b.transpose(source.op.operands[0], [source.op.order[axis] for axis in op.order])]
            case ops.Transpose():
                return [b.transpose(source, op.order)]
        return self.copy(op)

    def loop(self, op: ops.For) -> list[Value]:
        """A variable that the loop hands on unchanged is its first value."""
        [body], firsts = op.regions, op.operands[3:]
        fixed = [argument is yielded for argument, yielded in zip(body.arguments[1:], body.yields, strict=True)]
        self.fixed.update(
            (argument, self.new(first))
            for argument, first, is_fixed in zip(body.arguments[1:], firsts, fixed, strict=True)
            if is_fixed
        )
        results = zip(firsts, self.copy(op), fixed, strict=True)
        return [self.new(first) if is_fixed else result for first, result, is_fixed in results]

    def new(self, value: Value) -> Value:
        return self.fixed.get(value) or self.values.get(value, value)

    def truncated(self, value: Value, dtype: DType) -> Value:
        """The low bits, computed in the narrow type where that gives the same: the vector unit has no i64."""
        key = (value, dtype, self.b.region)
        if key not in self.truncations:
            self.truncations[key] = self._truncated(value, dtype)
        return self.truncations[key]

    def _truncated(self, value: Value, dtype: DType) -> Value:
        b, op = self.b, value.op
        if isinstance(op, ops.Map) and op.function in ("extsi", "extui") and op.operands[0].dtype is not DType.I1:
            return b.convert(op.operands[0], dtype, signed=op.function == "extsi")
        if value.dtype is DType.I64 and value.shape:
            if isinstance(op, ops.Map) and op.function in _KEEP_LOW_BITS:
                return b.map(op.function, *(self.truncated(operand, dtype) for operand in op.operands))
            if isinstance(op, ops.Broadcast):
                return b.broadcast(self.truncated(op.operands[0], dtype), value.shape)
            if isinstance(op, ops.Reshape) and squeezed(op.operands[0].shape) == squeezed(value.shape):
                return b.reshape(self.truncated(op.operands[0], dtype), value.shape)
        return b.convert(value, dtype)
