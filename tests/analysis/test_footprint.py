"""The overlap test against sets of bytes, and the integer analysis against Python's integers."""

from itertools import product
from random import Random

from support.kernel_text import compiled, kernel

from ptogen.analysis.calls import Calls
from ptogen.analysis.footprint import Footprint, may_overlap
from ptogen.analysis.lag import Lag
from ptogen.analysis.reading import read_flows
from ptogen.symbolic.polynomials import Polynomial, Unknown

OPERATIONS = {
    "addi": int.__add__,
    "subi": int.__sub__,
    "muli": int.__mul__,
    "andi": int.__and__,
    "xori": int.__xor__,
    "maxsi": max,
    "minsi": min,
    "divsi": lambda a, b: int(a / b),
    "ceildivsi": lambda a, b: -(-a // b),
    "remsi": lambda a, b: a - int(a / b) * b,
    "remui": lambda a, b: a % (1 << 64) % b,
}


def bytes_at(footprint, iteration):
    start = footprint.start.constant + sum(factor * iteration for factor in footprint.start.terms.values())
    return {start + run * footprint.pitch + byte for run in range(footprint.runs) for byte in range(footprint.width)}


def test_strided_footprints_are_called_apart_only_when_they_are():
    random, counter = Random(0), Unknown(0, 5, depth=1)
    apart = 0
    for _ in range(3000):
        pitch, pace = random.choice([16, 24]), random.choice([4, 8, 48, 96])
        first, second = (
            Footprint(
                "m",
                Polynomial(random.randrange(40), {counter: pace}),
                random.randint(1, 8),
                random.randint(1, 3),
                pitch,
            )
            for _ in range(2)
        )
        least = random.randint(1, 2)
        most = random.choice([least, 5])
        if not may_overlap(first, second, Lag(counter, least, most)):
            apart += 1
            assert not any(
                bytes_at(first, i) & bytes_at(second, i + k) for i, k in product(range(6), range(least, most + 1))
            )
    assert apart > 1500


def test_computed_rows_are_called_apart_only_when_they_are():
    random = Random(1)
    apart = 0
    for _ in range(200):
        lines, values = [], {"i": list(range(6))}
        for name in "pqrs":
            operation, source, number = (
                random.choice(list(OPERATIONS)),
                random.choice(list(values)),
                random.randint(1, 4),
            )
            lines.append(f"%{name} = {operation} {source} {number}")
            values[name] = [OPERATIONS[operation](each, number) for each in values[source]]
        module = compiled(kernel(f"tile a; for i 6 {{; {'; '.join(lines)}; store a r; store a s; }}"))
        (flow,) = read_flows(module.functions[0], Calls(module))
        first, second = (each.footprint for each in flow.accesses if each.writes)
        assert all(first.low <= row * 2048 < first.high for row in values["r"])
        for distance in 1, 2:
            if not may_overlap(first, second, Lag(flow.loops[0].counter, distance, distance)):
                apart += 1
                assert all(a != b for a, b in zip(values["r"], values["s"][distance:], strict=False))
    assert apart > 40
