"""Polynomials, folding and the value analysis, against plain evaluation on seeded random expressions."""

import operator
import random
from math import inf

import pytest

from ptogen.symbolic.folding import BINARY, COMPARISONS, evaluate, fold, wrap
from ptogen.symbolic.polynomials import Polynomial, Unknown, Variable, extreme, polynomial, unknown
from ptogen.symbolic.values import Computation, IntegerAnalysis, Recurrence


@pytest.mark.parametrize("seed", range(4))
def test_a_polynomial_has_the_value_and_the_interval_of_its_expression(seed):
    rng = random.Random(seed)
    for _ in range(150):
        size = Unknown(1, inf)
        numbers = {
            size: rng.randint(1, 6),
            Unknown(-4, 5): rng.randint(-4, 5),
            Variable(polynomial(4)): rng.randrange(4),
        }
        numbers[Variable(polynomial(size))] = rng.randrange(numbers[size])
        pool = [(polynomial(atom), number) for atom, number in numbers.items()]
        divisors = [pool[0], *((polynomial(n), n) for n in (1, 2, 4, 8))]
        pool += divisors
        for _ in range(7):
            (a, x), (b, y) = rng.choice(pool), rng.choice(pool)
            function = rng.choice([operator.add, operator.sub, operator.mul, operator.floordiv, operator.mod, min, max])
            if function in (operator.floordiv, operator.mod):
                b, y = rng.choice(divisors)
            result = extreme(function.__name__, a, b) if function in (min, max) else function(a, b)
            assert result.low <= result.evaluate(numbers.get) == function(x, y) <= result.high
            pool.append((result, function(x, y)))


def test_an_index_that_is_split_and_joined_is_itself():
    width = unknown(0)
    row, column = polynomial(Variable(polynomial(7))), polynomial(Variable(width))
    flat = row * width + column
    assert (flat // width, flat % width) == (row, column)
    assert flat // 3 * 3 + flat % 3 == flat
    assert flat.split(row.only_atom) == (width, column)


def test_deep_expressions_do_not_recurse():
    number = unknown(0)
    for _ in range(1200):
        number = extreme("min", number + 2, polynomial(5000) + number.low)
    assert number.evaluate(lambda atom: 1) == 2401


@pytest.mark.parametrize("bits", [1, 3])
def test_each_identity_holds_for_every_operand(bits):
    numbers = {wrap(number, bits) for number in range(1 << bits)}
    cases = [(name, x, known) for name in BINARY for x in numbers for known in numbers]
    folded = 0
    for name, x, known in cases:
        for operands, given in ((x, known), (None, known)), ((known, x), (known, None)):
            result, wanted = fold(name, ["x", "x"], given, bits), evaluate(name, operands, bits)
            if result is not None and wanted is not None:
                assert (x if result == "x" else result) == wanted, (name, operands)
                folded += 1
    assert folded > 20


class Program(IntegerAnalysis):
    """A value is its position in a list of definitions."""

    def __init__(self, width=64):
        super().__init__()
        self.definitions, self.widths, self.width = [], [], width

    def add(self, definition, *operands, bits=None):
        value = len(self.definitions)
        self.definitions.append(Computation(definition, operands, value) if operands else definition)
        self.widths.append(bits or self.width)
        return value

    def definition(self, value):
        return self.definitions[value]

    def bits(self, value):
        return self.widths[value]


@pytest.mark.parametrize("seed", range(4))
def test_the_analysis_agrees_with_wrapping_arithmetic(seed):
    rng = random.Random(seed)
    for _ in range(200):
        program, actual = Program(8), {}
        for low, high in (0, 9), (-5, 5), (0, 127), (1, 2):
            actual[program.add(unknown(low, high, value=len(actual)))] = rng.randint(low, high)
        for number in 0, 1, 3, 4, -2:
            actual[program.add(Polynomial(number))] = number
        pool = list(actual)
        for _ in range(12):
            name, a, b = rng.choice([*BINARY, *COMPARISONS]), rng.choice(pool), rng.choice(pool)
            if (number := evaluate(name, (actual[a], actual[b]), 8)) is None:
                continue
            value = program.add(name, a, b, bits=1 if name in COMPARISONS else 8)
            actual[value] = number
            if name in COMPARISONS:
                a, b = rng.choice(pool), rng.choice(pool)
                value = program.add("select", value, a, b)
                actual[value] = actual[a if number else b]
            pool.append(value)
        for value, number in actual.items():
            found = program[value]
            assert found.low <= number <= found.high
            assert found.evaluate(lambda atom, actual=actual: actual[atom.value]) == number


def test_a_hash_wraps_where_an_offset_is_taken_not_to():
    program = Program(32)
    index = program.add(unknown(0))
    offset, mixed = (program.add("muli", index, program.add(Polynomial(factor))) for factor in (4096, 1103515245))
    assert (program[offset].low, program[mixed].low) == (0, -inf)


def test_a_long_chain_does_not_recurse():
    program = Program()
    one, value = program.add(Polynomial(1)), program.add(unknown(0))
    for _ in range(5000):
        value = program.add("addi", value, one)
    assert program[value].low == 5000


@pytest.mark.parametrize(("step", "bounds"), [((0, 4), (7, inf)), ((-4, 0), (-inf, 7)), ((-1, 1), (-inf, inf))])
def test_a_carried_number_stays_on_one_side_of_its_start(step, bounds):
    program = Program()
    first, growth = program.add(Polynomial(7)), program.add(unknown(*step))
    carried = program.add(Recurrence(first, 2, 3))
    update = program.add("addi", carried, growth)
    assert program[update] - program[carried] == program[growth]
    assert (program[carried].low, program[carried].high) == bounds
