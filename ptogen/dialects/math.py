"""The `math` dialect."""

from ptogen.dialects.arith import BOOLEAN, TEST_SYNTAX, one_type, scalar_op
from ptogen.ir.definition import FLOAT, INTEGER, OpDef, Operand, define
from ptogen.parser.syntax import Format

_UNARY = (
    "absf acos acosh asin asinh atan atanh cbrt ceil cos cosh erf erfc exp exp2 expm1 floor log log10 log1p log2 "
    "round roundeven rsqrt sin sinh sqrt tan tanh trunc"
)

for _name in _UNARY.split():
    scalar_op(f"math.{_name}", f"`{_name}` of a float.", "source", FLOAT, one_type)
for _name in "atan2", "copysign", "powf":
    scalar_op(f"math.{_name}", f"`{_name}` of two floats.", "lhs rhs", FLOAT, one_type)
for _name in "isnan", "isinf", "isfinite":
    scalar_op(f"math.{_name}", f"`{_name}` of a float.", "source", FLOAT, results=[BOOLEAN], syntax=TEST_SYNTAX)
for _name, _summary in (
    ("absi", "The absolute value."),
    ("ctlz", "Counts leading zeros."),
    ("cttz", "Counts trailing zeros."),
    ("ctpop", "Counts set bits."),
):
    scalar_op(f"math.{_name}", _summary, "source", INTEGER, one_type)
scalar_op("math.ipowi", "An integer to an integer power.", "lhs rhs", INTEGER, one_type)
scalar_op("math.fma", "`a * b + c`, rounded once.", "a b c", FLOAT, one_type)
define(
    OpDef(
        "math.fpowi",
        "A float to an integer power.",
        [Operand("lhs", FLOAT), Operand("rhs", INTEGER)],
        results=[FLOAT],
        syntax=Format(" %lhs, %rhs{} : &lhs, &rhs", lambda op: [op["lhs"].type]),
        pure=True,
    )
)
