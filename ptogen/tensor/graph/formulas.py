"""Builds expressions with the block builder's own calls, and reads integer ones as polynomials."""

from collections.abc import Sequence
from dataclasses import replace

from ptogen.common.diagnostics import Location, error
from ptogen.ir.dataflow import post_order
from ptogen.ir.types import F32, F64, I1, I32, I64, ScalarType
from ptogen.launch_plan import Argument, Dimension
from ptogen.symbolic.folding import evaluate, wrap
from ptogen.symbolic.polynomials import ONE, ZERO, Polynomial, Variable, extreme, polynomial
from ptogen.tensor.block.functions import ARITY, CASTS, COMPARISONS, casts_between
from ptogen.tensor.block.types import Number
from ptogen.tensor.graph.expressions import Apply, Constant, Expression, Lookup, Parameter, Position, Reduction


def computed_in(dtype: ScalarType) -> ScalarType:
    return F32 if dtype is F64 else dtype


class Formulas:
    def __init__(self, location: Location) -> None:
        self.location = location
        self._polynomials: dict[Expression, Polynomial] = {}

    def constant(self, number: Number, dtype: ScalarType) -> Expression:
        return Constant(
            computed_in(dtype), self.location, float(number) if dtype.is_float else wrap(int(number), dtype.bits)
        )

    def position(self, index: Polynomial, dtype: ScalarType = I64) -> Expression:
        return (
            Position(dtype, self.location, indices=(index,))
            if index.number is None
            else self.constant(index.number, dtype)
        )

    def number(self, value: Expression) -> Number | None:
        return value.number if isinstance(value, Constant) else None

    def convert(self, value: Expression, dtype: ScalarType, signed: bool = True) -> Expression:
        for function, result in casts_between(value.dtype, computed_in(dtype), signed):
            value = self.map(function, value, dtype=result)
        return value

    def map(self, function: str, *given: Expression | Number, dtype: ScalarType | None = None) -> Expression:
        data = [each for each in given[function == "select" :] if isinstance(each, Expression)]
        if ARITY[function] != len(given) or any(each.dtype is not data[0].dtype for each in data):
            raise error(self.location, f"there is no {function} of ({', '.join(str(each.dtype) for each in data)})")
        operands = [each if isinstance(each, Expression) else self.constant(each, data[0].dtype) for each in given]
        result = I1 if function in COMPARISONS else data[0].dtype
        result = computed_in(dtype) if dtype and function in CASTS else result
        simpler = self._simplified(function, operands, result)
        return simpler or Apply(result, self.location, function, operands=tuple(operands))

    def resimplified(self, expression: Expression) -> Expression:
        """For after inlining, which brings together what was in different tensors."""
        if isinstance(expression, Apply):
            return self._simplified(expression.function, expression.operands, expression.dtype) or expression
        if isinstance(expression, Reduction) and (expression.function, expression.dtype) == ("addi", I64):
            [term] = expression.operands
            if isinstance(term, Apply) and term.function == "extui" and term.operands[0].dtype is I1:
                count = replace(expression, dtype=I32, operands=(self.convert(term.operands[0], I32),))
                return self.convert(count, I64)
        return expression

    def _simplified(self, function: str, operands: Sequence[Expression], dtype: ScalarType) -> Expression | None:
        first = operands[0]
        if function == "select":
            return operands[1 if first.number else 2] if isinstance(first, Constant) else None
        if function in ("extf", "truncf") and first.dtype is dtype:
            return first
        if first.dtype.bits < 32 or first.dtype.is_float:
            return None
        numbers = [int(each.number) for each in operands if isinstance(each, Constant)]
        if len(numbers) == len(operands):
            number = (
                numbers[0]
                if function == "sitofp" and dtype is F32
                else evaluate(function, numbers, first.dtype.bits, dtype.bits)
            )
            return None if number is None else self.constant(number, dtype)
        if not all(isinstance(each, Position | Constant) for each in operands):
            is_signed_test = function.startswith("cmpi") and not function.startswith("cmpi.u")
            return self._narrow_comparison(function, *operands) if is_signed_test and first.dtype is I64 else None
        # Positions are computed in 32 bits whatever their type says, since the vector unit has no 64-bit arithmetic.
        indices = list(map(self.index, operands))
        if function in ("addi", "subi", "muli") or (function in ("extsi", "trunci") and dtype.bits >= 32):
            index = self._arithmetic(function, indices) or ZERO
            return self.position(index, dtype) if fits_i32(index) else None
        if function == "cmpi.slt" and all(map(fits_i32, indices)) and (indices[0] - indices[1]).low >= 0:
            return self.constant(0, I1)  # so indexing by a range, which never counts from the end, is no gather
        if first.dtype is I64 and (function == "sitofp" or function.startswith("cmpi")) and all(map(fits_i32, indices)):
            return self.map(function, *(self.position(each, I32) for each in indices), dtype=dtype)
        return None

    def _narrow_comparison(self, function: str, *operands: Expression) -> Expression | None:
        """Of places and run-time numbers, as in the causal mask of a cache: the numbers go to one side, clamped."""
        difference = self.index(operands[0]) - self.index(operands[1])
        places = Polynomial(0, {atom: by for atom, by in difference.terms.items() if isinstance(atom, Variable)})
        bound = places - difference
        if not (places.terms and is_known_at_launch(bound) and fits_i32(places + 1) and fits_i32(places - 1)):
            return None
        bound = extreme("min", extreme("max", bound, polynomial(-(2**31))), polynomial(2**31 - 1))
        return self.map(function, self.position(places, I32), self.position(bound, I32))

    def index(self, value: Expression) -> Polynomial:
        """An integer as a polynomial, in which whatever depends on data is a `Lookup`."""
        for each in post_order(value, _integer_operands, self._polynomials):
            self._polynomials[each] = self._as_polynomial(each) or polynomial(Lookup(each))
        return self._polynomials[value]

    def _as_polynomial(self, value: Expression) -> Polynomial | None:
        if isinstance(value, Constant):
            return polynomial(int(value.number))
        if isinstance(value, Position):
            return value.indices[0]
        if isinstance(value, Parameter):
            return polynomial(Argument(value.name))
        if not (isinstance(value, Apply) and _integer_operands(value)):
            return None
        function, operands = value.function, [self.index(operand) for operand in value.operands]
        is_truth = value.operands[-1].dtype is I1
        if not is_truth and value.operands[-1].dtype.bits >= 32 and (value.dtype.bits >= 32 or "cmpi" in function):
            result = self._arithmetic(function, operands)
            if result is not None:
                return result
        deciding = operands[:1] if function == "select" else operands
        return _decided(function, operands, is_truth) if all(map(is_known_at_launch, deciding)) else None

    @staticmethod
    def _arithmetic(function: str, operands: Sequence[Polynomial]) -> Polynomial | None:
        if function in ("extsi", "trunci"):
            is_data = any(isinstance(atom, Lookup) for atom in operands[0].atoms())
            return None if function == "trunci" and is_data else operands[0]
        if len(operands) != 2:
            return None
        left, right = operands
        if function in ("addi", "subi", "muli"):
            return left + right if function == "addi" else left - right if function == "subi" else left * right
        if function in ("minsi", "maxsi"):
            return extreme(function[:3], left, right)
        if function == "divsi" and right.low < 0 and all(map(is_known_at_launch, operands)):
            sign = extreme("min", extreme("max", right, polynomial(-1)), ONE)
            return Formulas._arithmetic(function, [left * sign, extreme("max", right * sign, ONE)])
        if right.low < 0 or right == ZERO:
            return None
        if function in ("floordivsi", "ceildivsi"):
            return (left if function == "floordivsi" else left + right - 1) // right
        if function in ("divsi", "divui", "remsi", "remui") and (left.low >= 0 or is_known_at_launch(left)):
            whole = extreme("max", left, ZERO) // right - extreme("max", ZERO - left, ZERO) // right
            return whole if function.startswith("div") else left - whole * right
        return None


def fits_i32(index: Polynomial) -> bool:
    """An axis has fewer than 2^31 elements, so one place or length fits, and the difference of two."""
    if index.low >= -(2**31) and index.high < 2**31:
        return True
    steps = sorted(by for atom, by in index.terms.items() if isinstance(atom, Variable | Dimension))
    return len(steps) == len(index.terms) and steps in ([1], [-1], [-1, 1]) and abs(index.constant) < 2**20


def _integer_operands(value: Expression) -> Sequence[Expression]:
    on_integers = isinstance(value, Apply) and not any(each.dtype.is_float for each in (value, *value.operands))
    return value.operands if on_integers else ()


def is_known_at_launch(index: Polynomial) -> bool:
    return not index.variables and not any(isinstance(atom, Lookup) for atom in index.atoms())


def _decided(function: str, operands: Sequence[Polynomial], is_truth: bool) -> Polynomial | None:
    """Comparisons and choices among sizes, with a truth as 0 or 1."""

    def below(left: Polynomial, right: Polynomial) -> Polynomial:
        return extreme("min", extreme("max", right - left, ZERO), ONE)

    first, last = operands[0], operands[-1]
    if function == "select":
        return last + first * (operands[1] - last)
    if is_truth:
        both = first * last
        return {"andi": both, "ori": first + last - both, "xori": first + last - both * 2, "extui": first}.get(function)
    less, more = below(first, last), below(last, first)
    truths = {
        "slt": less,
        "sgt": more,
        "sge": ONE - less,
        "sle": ONE - more,
        "ne": less + more,
        "eq": ONE - less - more,
    }
    return truths.get(function.removeprefix("cmpi."))
