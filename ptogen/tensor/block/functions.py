"""The functions that `Map` applies to each element. Names and meanings are those of MLIR's `arith` and `math`."""

from ptogen.ir.types import F32, I1, ScalarType

INTEGER_BINARY = frozenset(
    {
        *("addi", "subi", "muli", "mulhiui", "andi", "ori", "xori", "shli", "shrsi", "shrui"),
        *("divsi", "divui", "floordivsi", "ceildivsi", "remsi", "remui", "minsi", "maxsi", "minui", "maxui"),
    }
)
INTEGER_UNARY = frozenset({"absi", "ctlz", "ctpop"})

FLOAT_BINARY = frozenset(
    {
        *("addf", "subf", "mulf", "divf", "remf", "powf", "atan2", "copysign"),
        *("minnumf", "maxnumf", "minimumf", "maximumf"),
    }
)
FLOAT_UNARY = frozenset(
    {
        *("negf", "absf", "sqrt", "rsqrt", "cbrt", "exp", "exp2", "expm1", "log", "log2", "log10", "log1p"),
        *("sin", "cos", "tan", "asin", "acos", "atan", "sinh", "cosh", "tanh", "asinh", "acosh", "atanh"),
        *("erf", "erfc", "floor", "ceil", "trunc", "round", "roundeven"),
    }
)

# "cmpf.olt", "cmpi.slt" and so on: two operands of one type give i1.
COMPARISONS = frozenset(
    [f"cmpf.{order}{relation}" for order in "ou" for relation in ("eq", "ne", "lt", "le", "gt", "ge")]
    + [f"cmpi.{sign}{relation}" for sign in "su" for relation in ("lt", "le", "gt", "ge")]
    + ["cmpf.ord", "cmpf.uno", "cmpi.eq", "cmpi.ne"]
)

# One operand; the result's type is given. Floats round to nearest even, and towards zero into integers.
CASTS = frozenset({"extsi", "extui", "trunci", "extf", "truncf", "sitofp", "uitofp", "fptosi", "fptoui", "bitcast"})

# Besides these: "select" (i1, T, T) and "fma" (three floats).
ARITY = {
    **dict.fromkeys(INTEGER_UNARY | FLOAT_UNARY | CASTS, 1),
    **dict.fromkeys(INTEGER_BINARY | FLOAT_BINARY | COMPARISONS, 2),
    "select": 3,
    "fma": 3,
}

# What an `Atomic` does to memory: one of these binary functions, an exchange, or compare-and-swap.
ATOMICS = frozenset(
    {"addi", "addf", "andi", "ori", "xori", "minsi", "maxsi", "minui", "maxui", "minnumf", "maxnumf", "exchange", "cas"}
)

# The scalar unit has only arithmetic; these run on the vector unit even for one number.
WITHOUT_SCALAR_FORM = (FLOAT_UNARY - {"negf"}) | {"remf", "powf", "atan2"}


# The stem of a family of instructions, such as tadd, tadds, trowexpandadd and tcolexpandadd.
ARITHMETIC = {
    **{f"{stem}{kind}": stem for stem in ("add", "sub", "mul") for kind in "fi"},
    **{f"{stem}{kind}": stem for stem in ("max", "min") for kind in ("imumf", "si")},
    "divf": "div",
}
UNARY = {"absf": "tabs", "sqrt": "tsqrt", "exp": "texp", "log": "tlog"}
CONVERSIONS = ("extf", "truncf", "sitofp", "fptosi", "trunci", "extsi")  # those that tcvt means
DIVISIONS = ("divsi", "divui", "remsi", "remui", "floordivsi", "ceildivsi")


def casts_between(source: ScalarType, target: ScalarType, signed: bool) -> list[tuple[str, ScalarType]]:
    """The casts that keep a number, as C's do, each with its result's type. An i1 counts as 0 or 1."""
    sign = "si" if signed and source is not I1 else "ui"
    if source is target:
        return []
    if source.is_float != target.is_float:
        return [(f"fpto{sign}" if source.is_float else f"{sign}tofp", target)]
    if not source.is_float:
        return [("trunci" if target.bits < source.bits else f"ext{sign}", target)]
    if source.bits == target.bits:
        return [("extf", F32), ("truncf", target)]
    return [("extf" if target.bits > source.bits else "truncf", target)]
