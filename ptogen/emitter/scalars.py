"""Scalar arithmetic. Signed overflow is undefined in C++, so what may wrap goes through a wider or unsigned type."""

from collections.abc import Callable

from ptogen.dialects.arith import predicate
from ptogen.emitter.expressions import Expr, binary, call, choice, expression, unary
from ptogen.emitter.spelling import Unsupported, spell
from ptogen.emitter.writer import FunctionWriter
from ptogen.ir.definition import DEFINITIONS
from ptogen.ir.nodes import Operation, Value
from ptogen.ir.types import BF16, F32, F64, I1, ScalarType
from ptogen.symbolic.folding import BINARY, CASTS, as_signed, as_unsigned
from ptogen.symbolic.polynomials import Polynomial

_OPERATORS = {"add": "+", "sub": "-", "mul": "*", "div": "/", "rem": "%", "and": "&", "or": "|", "xor": "^"}
_OPERATORS |= {"shl": "<<", "shr": ">>"}
_LOGIC = {"andi": "&&", "ori": "||", "xori": "!="}
_HELPERS = {"min": "Min", "max": "Max", "ceildiv": "CeilDiv", "floordiv": "FloorDiv"}
_FLOAT_HELPERS = {"minimumf": "Minimum", "maximumf": "Maximum", "minnumf": "MinNum", "maxnumf": "MaxNum"}
_BIT_HELPERS = {"absi": "Abs", "ctlz": "LeadingZeros", "cttz": "TrailingZeros", "ctpop": "SetBits", "ipowi": "Power"}
_SUPPORT = {"BitCast": "bit_cast", "Min": "min_max", "Max": "min_max", "CeilDiv": "division", "FloorDiv": "division"}
_SUPPORT |= dict.fromkeys([*_FLOAT_HELPERS.values(), "Ordered", "Differ"], "floats")
_SUPPORT |= dict.fromkeys(["FromBf16", "ToBf16", "FromUint64", "ToUint64"], "conversions")
_EXACT = {"add": Polynomial.__add__, "sub": Polynomial.__sub__, "mul": Polynomial.__mul__}
_RELATIONS = {"eq": "==", "ne": "!=", "lt": "<", "le": "<=", "gt": ">", "ge": ">="}
_OPPOSITES = {"lt": ">=", "le": ">", "gt": "<=", "ge": "<"}
_BUILTINS = {"absf": "fabs", "powf": "pow", "fpowi": "pow", "roundeven": "nearbyint", "remf": "fmod"}


def _type(value: Value) -> ScalarType:
    type_ = value.type
    assert isinstance(type_, ScalarType)
    if type_.bits == 4 or "x2" in type_.name:
        raise Unsupported(f"the scalar unit cannot compute on {type_}")
    return type_


def _integer_name(type_: ScalarType, unsigned: bool) -> str:
    return f"{'u' * unsigned}int{max(type_.bits, 8)}_t"


def _read(writer: FunctionWriter, value: Value, unsigned: bool) -> Expr:
    """The integer as signed or unsigned. A constant is a bare number, so the other operand decides the width."""
    type_, number = _type(value), value.constant
    if number is not None:
        result = expression((as_unsigned if unsigned else as_signed)(number, type_.bits))
        return Expr(result.text + "u") if unsigned and type_.bits >= 32 and result.text.isdigit() else result
    result = writer.expression(value)
    if type_ is I1:
        return call("uint8_t", result) if unsigned else unary("-", call("int8_t", result))
    return result if type_.is_unsigned == unsigned else call(_integer_name(type_, unsigned), result)


def _convert(result: Expr, type_: ScalarType) -> Expr:
    return call("bool", binary(result, "&", Expr("1"))) if type_ is I1 else call(spell(type_), result)


def _helper(writer: FunctionWriter, name: str, *arguments: Expr) -> Expr:
    writer.require(support := _SUPPORT.get(name.partition("<")[0], "bits"))
    if support == "conversions":
        writer.require("bit_cast")
    return call(f"ptogen::{'simt::' * writer.is_thread}{name}", *arguments)


def _is_natural(writer: FunctionWriter, *values: Value) -> bool:
    """Whether reading them as signed and as unsigned gives the same."""
    return all(
        value.type is not I1 and not _type(value).is_unsigned and writer.ranges[value].low >= 0 for value in values
    )


def _may_wrap(writer: FunctionWriter, op: Operation, stem: str) -> bool:
    ranges, type_ = writer.ranges, _type(op.result)
    if stem not in _EXACT or not (type_.is_unsigned or ranges.may_wrap(op.result)):
        return False
    return type_.is_unsigned or not ranges.fits(_EXACT[stem](*ranges.each(op.operands)), type_.bits)


def _integer_op(writer: FunctionWriter, op: Operation) -> Expr:
    name, type_ = op.name.removeprefix("arith."), _type(op.result)
    if type_ is I1 and name == "xori" and op["rhs"].constant:
        return unary("!", writer.expression(op["lhs"]))
    if type_ is I1 and name in _LOGIC:
        return binary(writer.expression(op["lhs"]), _LOGIC[name], writer.expression(op["rhs"]))
    stem = name[:-2] if name.endswith(("si", "ui")) else name[:-1]
    wraps = _may_wrap(writer, op, stem)
    unsigned = BINARY[name].unsigned and (stem == "shl" or not _is_natural(writer, *op.operands))
    unsigned |= wraps and (type_.bits == 64 or type_.is_unsigned)
    lhs, rhs = (_read(writer, value, unsigned) for value in op.operands)
    computed_in = _integer_name(type_, unsigned)
    if stem in _HELPERS:
        result = _helper(writer, f"{_HELPERS[stem]}<{computed_in}>", lhs, rhs)
    else:
        is_widened = (wraps or stem == "shl") and type_.bits < 64 and (type_.bits == 32 or unsigned)
        if is_widened or (
            op["lhs"].constant is not None and (stem in ("shl", "shr") or op["rhs"].constant is not None)
        ):
            lhs = call("uint64_t" if unsigned else "int64_t", lhs)
        result = binary(lhs, _OPERATORS[stem], rhs)
        if is_widened or type_.bits < 32 or (type_.bits == 32 and op["lhs"].constant is not None):
            computed_in = ""
    return result if computed_in == spell(type_) else _convert(result, type_)


def widened(writer: FunctionWriter, value: Value) -> Expr:
    """Floats narrower than f32 are computed in f32."""
    result = writer.expression(value)
    if value.type is BF16:
        return _helper(writer, "FromBf16", result)
    return result if _type(value) in (F32, F64) else call("float", result)


def _narrow(writer: FunctionWriter, result: Expr, type_: ScalarType) -> Expr:
    if type_ is BF16:
        return _helper(writer, "ToBf16", result)
    return result if type_ in (F32, F64, I1) else call(spell(type_), result)


def _float_op(writer: FunctionWriter, op: Operation) -> Expr:
    name, operands = op.name.partition(".")[2], [widened(writer, value) for value in op.operands]
    suffix = "" if op.operands[0].type is F64 else "f"
    if name in _FLOAT_HELPERS:
        result = _helper(writer, _FLOAT_HELPERS[name], *operands)
    elif name == "negf":
        result = unary("-", operands[0])
    elif name == "rsqrt":
        result = binary(Expr("1"), "/", call(f"__builtin_sqrt{suffix}", *operands))
    elif name.startswith("is"):
        result = call("bool", call(f"__builtin_{name}", *operands))
    elif op.name.startswith("arith.") and name not in _BUILTINS:
        result = binary(operands[0], _OPERATORS[name[:-1]], operands[1])
    else:
        result = call(f"__builtin_{_BUILTINS.get(name, name)}{suffix}", *operands)
    return _narrow(writer, result, _type(op.result))


def _bit_count(writer: FunctionWriter, op: Operation) -> Expr:
    name, type_ = op.name.removeprefix("math."), _type(op.result)
    helper = _BIT_HELPERS[name]
    unsigned = name.startswith("ct")
    operands = [_read(writer, value, unsigned) for value in op.operands]
    return _convert(_helper(writer, f"{helper}<{_integer_name(type_, unsigned)}>", *operands), type_)


def _compare_integers(writer: FunctionWriter, op: Operation) -> Expr:
    word = predicate(op)
    unsigned = word[0] == "u" or (len(word) == 2 and (_type(op["lhs"]).is_unsigned or op["lhs"].type is I1))
    unsigned = unsigned and not _is_natural(writer, *op.operands)
    return binary(_read(writer, op["lhs"], unsigned), _RELATIONS[word[-2:]], _read(writer, op["rhs"], unsigned))


def _compare_floats(writer: FunctionWriter, op: Operation) -> Expr:
    word, (lhs, rhs) = predicate(op), (widened(writer, value) for value in op.operands)
    if word in ("true", "false"):
        return Expr(word)
    if word in ("ord", "uno", "one", "ueq"):
        holds = _helper(writer, "Ordered" if word in ("ord", "uno") else "Differ", lhs, rhs)
        return holds if word[0] == "o" else unary("!", holds)
    if word[0] == "o" or word == "une":
        return binary(lhs, _RELATIONS[word[1:]], rhs)
    return unary("!", binary(lhs, _OPPOSITES[word[1:]], rhs))


def _integer_cast(writer: FunctionWriter, source: Value, type_: ScalarType, unsigned: bool) -> Expr:
    unsigned = unsigned and not _is_natural(writer, source)
    earlier = source.op
    if earlier and earlier.name.removeprefix("arith.") in CASTS and not unsigned:
        first = earlier.operands[0]
        if (
            first in writer.expressions
            and I1 not in (first.type, source.type)
            and writer.ranges[first] == writer.ranges[source]
            and not _type(first).is_unsigned
        ):
            source = first  # the cast in between changes nothing
    if spell(source.type) == spell(type_):
        return writer.expression(source)
    return _convert(_read(writer, source, unsigned), type_)


def _to_float(writer: FunctionWriter, source: Value, type_: ScalarType, unsigned: bool) -> Expr:
    """The device's compiler casts only between floats and signed integers."""
    wide, bits = "double" if type_ is F64 else "float", _type(source).bits
    unsigned = unsigned and not _is_natural(writer, source)
    number = _read(writer, source, unsigned)
    if unsigned and bits == 64:
        return _narrow(writer, _helper(writer, f"FromUint64<{wide}>", number), type_)
    return _narrow(
        writer, call(wide, call("int64_t" if bits == 32 else "int32_t", number) if unsigned else number), type_
    )


def _to_integer(writer: FunctionWriter, source: Value, type_: ScalarType, unsigned: bool) -> Expr:
    if unsigned and type_.bits == 64:
        held, result = "uint64_t", _helper(writer, "ToUint64", widened(writer, source))
    else:
        held = "int64_t" if type_.bits + unsigned > 32 else "int32_t"
        result = call(held, widened(writer, source))
    return result if held == spell(type_) else _convert(result, type_)


def _cast(writer: FunctionWriter, op: Operation) -> Expr:
    name, source, type_ = op.name.removeprefix("arith."), op["source"], _type(op.result)
    if name == "bitcast":
        return _helper(writer, f"BitCast<{spell(type_)}>", writer.expression(source))
    if name in CASTS:
        return _integer_cast(writer, source, type_, CASTS[name].unsigned)
    if name in ("sitofp", "uitofp"):
        return _to_float(writer, source, type_, name == "uitofp")
    if not type_.is_float:
        return _to_integer(writer, source, type_, name == "fptoui")
    result = widened(writer, source)
    return (
        call(spell(type_), result)
        if F64 in (source.type, type_) and type_ is not BF16
        else _narrow(writer, result, type_)
    )


def select(writer: FunctionWriter, op: Operation) -> Expr:
    return choice(*map(writer.expression, op.operands))


def _extended(writer: FunctionWriter, op: Operation) -> None:
    type_, unsigned = _type(op.result), "ui" in op.name
    lhs, rhs = (call("uint64_t", _read(writer, value, unsigned)) for value in op.operands)
    low = binary(lhs, "+" if "add" in op.name else "*", rhs)
    if "add" in op.name:
        high = binary(call(_integer_name(type_, True), low), "<", lhs)
    elif type_.bits < 64:
        high = binary(low, ">>", expression(type_.bits))
    else:
        high = _helper(writer, "HighProduct", lhs, rhs, Expr("false" if unsigned else "true"))
    writer.define(op.results[0], _convert(low, type_))
    writer.define(op.results[1], high if "add" in op.name else _convert(high, type_))


def _defining(compute: Callable[[FunctionWriter, Operation], Expr]) -> Callable[[FunctionWriter, Operation], None]:
    return lambda writer, op: writer.define(op.result, compute(writer, op))


_CASTS = [*CASTS, "bitcast", "sitofp", "uitofp", "fptosi", "fptoui", "extf", "truncf"]
HANDLERS = {
    **{name: _defining(_float_op) for name in DEFINITIONS if name.startswith(("arith.", "math."))},
    **{f"arith.{name}": _defining(_integer_op) for name in BINARY},
    **{f"arith.{name}": _defining(_cast) for name in _CASTS},
    **{f"math.{name}": _defining(_bit_count) for name in _BIT_HELPERS},
    **{f"arith.{name}_extended": _extended for name in ("addui", "mulsi", "mului")},
    "arith.cmpi": _defining(_compare_integers),
    "arith.cmpf": _defining(_compare_floats),
}
