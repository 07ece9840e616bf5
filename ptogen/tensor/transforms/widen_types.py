"""Computes blocks in the types that the vector unit has: f32 and i32, and f16 for plain arithmetic.

A block of i8 or i16 becomes i32 with its sign extended, and one of i1 becomes 0 or 1 in i32; they are narrowed only
for memory. What is left of i1 is the bit mask that a comparison hands to a `select` of the same shape. Blocks of i64
stay, for the scalar unit to work through.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from ptogen.dialects.pto.op_table import supports
from ptogen.ir.nodes import Value
from ptogen.ir.types import F16, F32, I1, I8, I16, I32, I64, ScalarType
from ptogen.target import Arch
from ptogen.tensor.block import functions, machine_ops, ops
from ptogen.tensor.block.builder import Builder
from ptogen.tensor.block.declaration import Op
from ptogen.tensor.block.kernel import Kernel
from ptogen.tensor.block.ops import constant_of
from ptogen.tensor.block.rewriter import Rewriter
from ptogen.tensor.block.types import block_value
from ptogen.tensor.transforms.combiners import native_function

_NARROW = (I1, I8, I16)
_AS_SIGNED = {"shrui": "shrsi", "divui": "divsi", "remui": "remsi", "minui": "minsi", "maxui": "maxsi"}
_STAY_IN_RANGE = frozenset({"andi", "ori", "xori", "minsi", "maxsi", "shrsi", "remsi"})
_ON_FLAGS = {"andi": "minsi", "ori": "maxsi"}
_OPPOSITE = {"ne": "eq", "lt": "ge", "gt": "le", "le": "gt", "ge": "lt"}
_MIRRORED = {"eq": "eq", "ne": "ne", "lt": "gt", "gt": "lt", "le": "ge", "ge": "le"}


def widen_types(kernel: Kernel) -> None:
    _Widener(Builder(kernel)).apply()


def _has_instruction(arch: Arch, function: str, dtype: ScalarType) -> bool:
    """One that rounds once, in each form that selection may take."""
    if stem := functions.ARITHMETIC.get(function):
        return all(supports(f"t{family}{stem}", arch, dtype) for family in ("", "rowexpand", "colexpand"))
    return function in ("negf", "absf") and supports(f"t{function[:3]}", arch, dtype)


class _Test(NamedTuple):
    """A bit mask, and whether the condition holds where it is clear."""

    mask: Value
    is_negated: bool


class _Widener(Rewriter):
    def __init__(self, builder: Builder) -> None:
        super().__init__(builder)
        self.narrow_forms: dict[Value, Value] = {}
        self.tests: dict[Value, _Test] = {}

    def fresh(self, value: Value) -> Value:
        is_widened = value.shape and not value.on_cube and value.dtype in _NARROW
        return block_value(I32, value.shape, value.name) if is_widened else value.like()

    def wide(self, old: Value) -> Value:
        """In f32, i32 or i64."""
        value = self.new(old)
        if value.dtype.is_float:
            return self.b.convert(value, F32)
        return self.b.convert(value, I32) if value.dtype in _NARROW else value

    def widened(self, narrow: Value) -> Value:
        b = self.b
        if narrow.dtype not in _NARROW:
            return narrow
        wide = b.convert(b.convert(narrow, F32 if narrow.dtype is I16 else F16), I32)
        self.narrow_forms[wide] = narrow
        return wide

    def narrowed(self, old: Value) -> Value:
        """In the type that memory holds."""
        b, wide, dtype = self.b, self.new(old), I8 if old.dtype is I1 else old.dtype
        if not old.shape or dtype not in _NARROW or old.on_cube:
            return b.convert(wide, dtype)
        if wide in self.narrow_forms and self.narrow_forms[wide].dtype is dtype:
            return self.narrow_forms[wide]
        return b.convert(wide if dtype is I16 else b.convert(b.convert(wide, F32), F16), dtype)

    def wrapped(self, wide: Value, dtype: ScalarType) -> Value:
        b = self.b
        if dtype is I1:
            return b.map("andi", wide, 1)
        return b.map("shrsi", b.map("shli", wide, 32 - dtype.bits), 32 - dtype.bits) if dtype in _NARROW else wide

    def read(self, old: Value, signed: bool) -> Value:
        """The integer as a number of its own sign, if that fits i32."""
        wide = self.wide(old)
        if old.dtype is I1:
            return self.b.map("muli", wide, -1) if signed else wide
        return self.b.map("andi", wide, 2**old.dtype.bits - 1) if old.dtype in _NARROW and not signed else wide

    def rewrite(self, op: Op) -> Sequence[Value]:
        b = self.b
        if isinstance(op, ops.MemoryOp):
            return self.transfer(op)
        if isinstance(op, machine_ops.Send) and op.channel.route is machine_ops.Route.TO_CUBE:
            machine_ops.send(b, op.channel, self.narrowed(op.operands[0]))
            return []
        if isinstance(op, machine_ops.Threads):
            results = self.copy(op)
            body = b.block.ops[-2].body
            with b.inside(body):
                ops.set_yields(body, [b.convert(x, y.dtype) for x, y in zip(body.yields, results, strict=True)])
            return results
        if not op.results or not op.operands or op.result.on_cube:
            return self.copy(op)
        source, result = op.operands[0], op.result
        match op:
            case ops.Map() if result.shape:
                return [b.broadcast(self.map(op), result.shape)]
            case ops.Reshape() if not result.shape:
                return [b.convert(b.reshape(self.new(source), ()), result.dtype)]
            case ops.Broadcast() if result.dtype in _NARROW or (source.shape and result.dtype is not F16):
                return [self.like(result, b.broadcast(self.wide(source), result.shape))]
            case machine_ops.Element():
                element = op.copied(self.new, lambda _: Value(self.new(source).dtype))
                return [b.convert(b.append(element).result, result.dtype)]
            case machine_ops.Pick():
                return [self.like(result, machine_ops.pick(b, self.wide(source), self.new(op.operands[1])))]
            case ops.Reduce():
                function = native_function(op) or ""
                [total] = b.reduce([self.wide(source)], op.axis, _ON_FLAGS.get(function, function))
                return [self.like(result, self.wrapped(total, result.dtype) if function == "addi" else total)]
        return self.copy(op)

    def like(self, old: Value, wide: Value) -> Value:
        return self.b.convert(wide, old.dtype) if old.dtype.is_float else wide

    def transfer(self, op: ops.MemoryOp) -> Sequence[Value]:
        b, access = self.b, op.access.substituted(self.new)
        if isinstance(op, ops.Atomic) or (op.results and op.result.on_cube):
            return self.copy(op)
        if access.buffer.dtype is I1:
            access = replace(access, buffer=access.buffer.viewed_as(I8))
        operand = self.narrowed(op.operands[0])
        if isinstance(op, ops.Store):
            b.store(access, operand, op.adds)
            return []
        loaded = b.load(access, operand)
        return [self.widened(loaded) if loaded.shape else b.convert(loaded, op.result.dtype)]

    def map(self, op: ops.Map) -> Value:
        b, function, dtype = self.b, op.function, op.result.dtype
        if function in functions.CASTS:
            return self.cast(function, op.operands[0], dtype)
        if function == "select":
            return self.select(op)
        if function in functions.COMPARISONS:
            return self.compare(op)
        if dtype is F16 and _has_instruction(b.kernel.arch, function, dtype):
            return b.map(function, *map(self.new, op.operands))
        if dtype.is_float:
            return b.convert(b.map(function, *map(self.wide, op.operands)), dtype)
        return self.on_integers(function, dtype, *op.operands)

    def on_integers(self, function: str, dtype: ScalarType, left: Value, right: Value) -> Value:
        b = self.b
        if dtype is I1 and function in ("andi", "ori", "xori"):
            least, most = (b.map(name, self.wide(left), self.wide(right)) for name in ("minsi", "maxsi"))
            return {"andi": least, "ori": most}.get(function) or b.map("subi", most, least)
        x, y = (self.read(operand, function not in _AS_SIGNED) for operand in (left, right))
        stays_in_range = function in _STAY_IN_RANGE and dtype is not I1
        if dtype in _NARROW:
            function = _AS_SIGNED.get(function, function)
        if function == "xori" and dtype is not I64:
            result = b.map("subi", b.map("ori", x, y), b.map("andi", x, y))
        elif function == "shrui" and dtype is I32 and (amount := constant_of(y)):
            result = b.map("andi", b.map("shrsi", x, y), 2**32 - 1 >> int(amount) % 32)
        else:
            result = b.map(function, x, y)
        return result if stays_in_range else self.wrapped(result, dtype)

    def compare(self, op: ops.Map) -> Value:
        b, predicate, shape = self.b, op.function[5:], op.result.shape
        relation, is_unsigned = predicate[-2:], predicate[0] == "u"
        is_float = op.operands[0].dtype.is_float
        x, y = (self.wide(each) if is_float else self.read(each, not is_unsigned) for each in op.operands)
        if x.dtype is I64:
            return b.append(ops.Map.of(op.function, [x, y], block_value(I32, shape))).result
        if x.size < y.size or not x.shape:
            x, y, relation = y, x, _MIRRORED[relation]
        if is_float:
            test = _Test(b.map(f"cmpf.o{_OPPOSITE[relation] if is_unsigned else relation}", x, y), is_unsigned)
        else:
            if is_unsigned and op.operands[0].dtype is I32:
                x, y = (b.map("addi", each, -(2**31)) for each in (x, y))
            if relation not in ("eq", "ne") and b.kernel.arch is Arch.A5:
                test = _Test(b.map(f"cmpi.s{relation}", x, y), False)
            else:
                if relation not in ("eq", "ne"):  # A2/A3 compares i32 only for equality
                    x = b.map("maxsi" if relation in ("le", "gt") else "minsi", x, y)
                test = _Test(b.map("cmpi.eq", x, y), relation in ("ne", "lt", "gt"))
        flags = b.broadcast(self.chosen(test, b.constant(1, I32), b.constant(0, I32)), shape)
        self.tests[flags] = test
        return flags

    def chosen(self, test: _Test, then: Value, otherwise: Value) -> Value:
        return self.b.map("select", test.mask, *((otherwise, then) if test.is_negated else (then, otherwise)))

    def select(self, op: ops.Map) -> Value:
        b, condition, shape = self.b, self.new(op.operands[0]), op.result.shape
        then, otherwise = map(self.wide, op.operands[1:])
        if not condition.shape:
            [result] = b.branch(condition, lambda: [b.broadcast(then, shape)], lambda: [b.broadcast(otherwise, shape)])
        elif then.dtype is I64:
            result = b.append(ops.Map.of("select", [condition, then, otherwise], block_value(I64, shape))).result
        else:
            test = self.tests.get(condition)
            if test is None or test.mask.shape != shape:
                test = _Test(b.map("cmpi.eq", b.broadcast(condition, shape), 0), True)
            result = self.chosen(test, then, otherwise)
        return self.like(op.result, result)

    def cast(self, function: str, old: Value, dtype: ScalarType) -> Value:
        b, source = self.b, old.dtype
        if function == "bitcast":
            return self.widened(b.map("bitcast", self.narrowed(old), dtype=dtype))
        if source.is_float and dtype.is_float:
            return b.convert(self.wide(old), dtype)
        if source.is_float:
            if function == "fptoui" and dtype is I64:
                return b.map(function, self.wide(old), dtype=I64)
            whole = b.convert(self.wide(old), I64 if dtype is I64 or (function, dtype) == ("fptoui", I32) else I32)
            return whole if function == "fptosi" and dtype is not I1 else self.cast_integer(whole, dtype)
        if function == "trunci":
            return self.cast_integer(self.wide(old), dtype)
        is_signed = function in ("extsi", "sitofp")
        number = self.read(old, is_signed)
        if not dtype.is_float:
            return b.convert(number, I64, is_signed or source in _NARROW) if dtype is I64 else number
        if source is I32 and not is_signed:
            high = b.map("andi", b.map("shrsi", number, 16), 0xFFFF)
            high, low = b.convert(high, F32), b.convert(b.map("andi", number, 0xFFFF), F32)
            return b.convert(b.map("addf", b.map("mulf", high, 65536.0), low), dtype)
        return b.convert(b.convert(number, F32, is_signed or source in _NARROW), dtype)

    def cast_integer(self, wide: Value, dtype: ScalarType) -> Value:
        return self.wrapped(self.b.convert(wide, I32), dtype)
