"""Scalar ops against their MLIR meaning, restated here on Python's unbounded integers and NumPy's floats."""

import itertools
import operator
import re

import ml_dtypes
import numpy as np
import pytest
from support.snippets import function, loaded

WIDTHS = {"i1": 1, "i8": 8, "i16": 16, "i32": 32, "i64": 64}


def truncating(a, b):
    return abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1)


SIGNED = {
    "addi": operator.add,
    "subi": operator.sub,
    "muli": operator.mul,
    "andi": operator.and_,
    "ori": operator.or_,
    "xori": operator.xor,
    "minsi": min,
    "maxsi": max,
    "divsi": truncating,
    "remsi": lambda a, b: a - b * truncating(a, b),
    "floordivsi": operator.floordiv,
    "ceildivsi": lambda a, b: -(-a // b),
    "shrsi": operator.rshift,
    **{f"cmpi {name},": getattr(operator, name[-2:]) for name in ("eq", "ne", "slt", "sle", "sgt", "sge")},
}
UNSIGNED = {
    "minui": min,
    "maxui": max,
    "divui": operator.floordiv,
    "remui": operator.mod,
    "ceildivui": lambda a, b: -(-a // b),
    "shli": operator.lshift,
    "shrui": operator.rshift,
    **{f"cmpi {name},": getattr(operator, name[-2:]) for name in ("ult", "ule", "ugt", "uge")},
}


def signed(number, bits):
    return (number + (1 << bits - 1)) % (1 << bits) - (1 << bits - 1)


def meaning(name, a, b, bits):
    """None where MLIR leaves the result undefined."""
    a, b = (signed(each, bits) if name in SIGNED else each % (1 << bits) for each in (a, b))
    divides = "div" in name or "rem" in name
    if (divides and (b == 0 or (b == -1 and a == -(1 << bits - 1)))) or (name[:2] == "sh" and not 0 <= b < bits):
        return None
    return int((SIGNED | UNSIGNED)[name](a, b)) % (1 << bits)


def integer_kernel(type_, constant):
    """Case `which` computes one op on (a, b), (a, constant), (constant, b) and (constant, constant)."""
    lines = [f"%k = arith.constant {constant % (1 << WIDTHS[type_])} : {type_}"]
    for name in "ab":
        same = type_ == "i64"
        lines.append(f"%{name} = arith.{'bitcast' if same else 'trunci'} %{name}64 : i64 to {type_}")
    for at, (name, operands) in enumerate(
        itertools.product(SIGNED | UNSIGNED, ["%a, %b", "%a, %k", "%k, %b", "%k, %k"])
    ):
        result = "i1" if "cmpi" in name else type_
        lines.append(f"""%at{at} = arith.constant {at} : index
            %wanted{at} = pto.load_scalar %wanted[%at{at}] : !pto.ptr<i1> -> i1
            scf.if %wanted{at} {{
              %0 = arith.{name} {operands} : {type_}
              %1 = arith.{"bitcast" if result == "i64" else "extui"} %0 : {result} to i64
              pto.store_scalar %1, %out[%at{at}] : !pto.ptr<i64>, i64
            }}""")
    return function(
        "\n".join(lines),
        "%out: !pto.ptr<i64>, %wanted: !pto.ptr<i1>, %a64: i64, %b64: i64",
        f"{type_}_{constant % 256}",
    )


CONSTANTS = (3, -7)
INTEGER_KERNELS = "".join(integer_kernel(type_, constant) for type_ in WIDTHS for constant in CONSTANTS)


@pytest.mark.parametrize(("type_", "constant"), list(itertools.product(WIDTHS, CONSTANTS)))
def test_integers_wrap_and_read_their_sign_as_each_op_says(type_, constant):
    kernel, bits = loaded(INTEGER_KERNELS, f"{type_}_{constant % 256}"), WIDTHS[type_]
    edges = [0, 1, 2, 5, -1, -3, (1 << bits - 1) - 1, -(1 << bits - 1), 0x1234_5678_9ABC_DEF1]
    for a, b in itertools.product(edges, repeat=2):
        pairs = [(a, b), (a, constant), (constant, b), (constant, constant)]
        cases = list(itertools.product(SIGNED | UNSIGNED, pairs))
        expected = [meaning(name, *pair, bits) for name, pair in cases]
        out = np.zeros(len(cases), np.int64)
        kernel.launch(out, np.array([each is not None for each in expected]), a, b)
        got = out.view(np.uint64).tolist()
        assert [case for case, want, have in zip(cases, expected, got, strict=True) if want not in (None, have)] == []


FLOAT_OPS = {
    "arith.addf %a, %b": np.add,
    "arith.divf %a, %b": np.divide,
    "arith.remf %a, %b": np.fmod,
    "arith.minimumf %a, %b": np.minimum,
    "arith.maximumf %a, %b": np.maximum,
    "arith.minnumf %a, %b": np.fmin,
    "arith.maxnumf %a, %b": np.fmax,
    "arith.negf %a": lambda a, b: -a,
    "math.absf %a": lambda a, b: abs(a),
    "math.rsqrt %a": lambda a, b: 1 / np.sqrt(a),
    "math.roundeven %a": lambda a, b: np.rint(a),
    "math.copysign %a, %b": np.copysign,
    "arith.cmpf olt, %a, %b": np.less,
    "arith.cmpf ult, %a, %b": lambda a, b: not a >= b,
    "arith.cmpf one, %a, %b": lambda a, b: a < b or a > b,
    "arith.cmpf ueq, %a, %b": lambda a, b: not (a < b or a > b),
    "arith.cmpf une, %a, %b": np.not_equal,
    "arith.cmpf uno, %a, %b": lambda a, b: np.isnan(a) or np.isnan(b),
}


def test_floats_treat_nan_and_infinity_as_each_op_says():
    lines = []
    for at, text in enumerate(FLOAT_OPS):
        widen = "uitofp %r{} : i1" if "cmpf" in text else "bitcast %r{} : f32"
        lines += [
            f"%r{at} = {text} : f32",
            f"%w{at} = arith.{widen.format(at)} to f32",
            f"%at{at} = arith.constant {at} : index",
        ]
        lines.append(f"pto.store_scalar %w{at}, %out[%at{at}] : !pto.ptr<f32>, f32")
    kernel = loaded(function("\n".join(lines), "%out: !pto.ptr<f32>, %a: f32, %b: f32"))
    for a, b in itertools.product(np.float32([2.5, -7, 0, np.inf, np.nan]), repeat=2):
        out = np.zeros(len(FLOAT_OPS), np.float32)
        kernel.launch(out, a, b)
        with np.errstate(all="ignore"):
            np.testing.assert_array_equal(out, np.float32([each(a, b) for each in FLOAT_OPS.values()]))


def test_bit_counts_wide_products_and_special_constants():
    body = """
        %lz = math.ctlz %a : i64
        %tz = math.cttz %a : i64
        %ones = math.ctpop %a : i64
        %low, %high = arith.mulsi_extended %a, %b : i64
        %ulow, %uhigh = arith.mului_extended %a, %b : i64
        %least = arith.constant -9223372036854775808 : i64
        %infinity = arith.constant 0xFFF0000000000000 : f64
        %bits = arith.bitcast %infinity : f64 to i64"""
    names = ["lz", "tz", "ones", "low", "high", "uhigh", "least", "bits"]
    for at, name in enumerate(names):
        body += f"\n%at{at} = arith.constant {at} : index\npto.store_scalar %{name}, %out[%at{at}] : !pto.ptr<i64>, i64"
    a, b, out = 0x0123_4567_89AB_CD00, -0x0FED_CBA9_8765_4321, np.zeros(len(names), np.int64)
    loaded(function(body, "%out: !pto.ptr<i64>, %a: i64, %b: i64")).launch(out, a, b)
    products = [signed(a * b, 64), a * b >> 64, a * (b % 2**64) >> 64]
    assert out.tolist() == [7, 8, a.bit_count(), *products, -(2**63), -(2**52)]


@pytest.mark.parametrize("type_", ["bf16", "i8", "i32", "i64"])
def test_bf16_and_unsigned_scalars_convert_without_the_casts_that_the_device_lacks(type_):
    widen, narrow = ("extf", "truncf") if type_ == "bf16" else ("uitofp", "fptoui")
    body = f"""%c0 = arith.constant 0 : index
        %c1 = arith.constant 1 : index
        scf.for %i = %c0 to %n step %c1 {{
          %held = pto.load_scalar %x[%i] : !pto.ptr<{type_}> -> {type_}
          %real = pto.load_scalar %y[%i] : !pto.ptr<f32> -> f32
          %wide = arith.{widen} %held : {type_} to f32
          %cut = arith.{narrow} %real : f32 to {type_}
          pto.store_scalar %wide, %y[%i] : !pto.ptr<f32>, f32
          pto.store_scalar %cut, %x[%i] : !pto.ptr<{type_}>, {type_}
        }}"""
    kernel = loaded(function(body, f"%x: !pto.ptr<{type_}>, %y: !pto.ptr<f32>, %n: index"))
    assert not re.search(r"\bfloat\((uint|held)|(uint\d+|bfloat16)_t\(real", kernel.cpp)
    if type_ == "bf16":
        y = np.float32([1 + 2**-8, 1 + 3 * 2**-8, -1.004, 3.4e38, np.nan, 1e-40])
        x = y.astype(ml_dtypes.bfloat16)[::-1].copy()
    else:
        top = 1 << WIDTHS[type_] - 1
        x = np.array([0, 3, top - 1, top, top + (top >> 24) + 1, 2 * top - 1], f"uint{WIDTHS[type_]}")
        y = np.float32([0, 2.75, top / 2, top, 1.5 * top, 1.99 * top])
    expected = y.astype(x.dtype).astype(np.float64), x.astype(np.float32)
    kernel.launch(x.view(x.dtype.name.removeprefix("u")) if type_ != "bf16" else x, y, len(x))
    np.testing.assert_array_equal(x.astype(np.float64), expected[0])
    np.testing.assert_array_equal(y, expected[1])
