"""The checker beside a brute-force judge: on made-up programs, and on right kernels with sync deleted."""

import random
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from support.ordering_oracle import unordered_conflicts
from support.sync_mutants import ROOT, tally_case, tally_own

import ptogen

V, MTE2, MTE3, ALL = 1, 4, 5, 6
COPY, HAND_OVER, BARRIER = range(3)
MEMORY_BYTES = 1 << 16


def random_bytes(rng, in_gm, spread):
    stride = rng.choice([64, 96, 256, 256, 1024])
    return [in_gm, rng.randrange(spread), rng.randint(1, 60), rng.choice([1, 1, 2, 5, 9]), stride]


def random_step(rng, spread, repeated):
    pipe, other = rng.sample([V, MTE2, MTE3], 2)
    kind = rng.choices([COPY, HAND_OVER, BARRIER], [6, 3, 1])[0]
    if kind == BARRIER and rng.random() < 0.2:
        pipe = ALL
    operands = [
        rng.choice(repeated[in_gm]) if rng.random() < 0.1 else random_bytes(rng, in_gm, spread)
        for in_gm in (pipe == MTE2, pipe == MTE3)
    ]
    return [kind, pipe, other, *operands[0], *operands[1]]


def test_made_up_programs_race_exactly_where_the_oracle_says():
    kernel = ptogen.load(Path(__file__).with_name("kernels") / "interpreter.cpp", cores="vector")
    verdicts = Counter()
    for seed in range(400):
        rng = random.Random(seed)
        blocks, steps, spread = rng.randint(1, 3), rng.randint(4, 40), rng.choice([2000, 50000])
        repeated = [[random_bytes(rng, in_gm, spread) for _ in range(3)] for in_gm in (0, 1)]
        program = np.array([random_step(rng, spread, repeated) for _ in range(blocks * steps)], np.int32)
        gm = np.zeros(MEMORY_BYTES, np.uint8)
        (run,) = kernel.check(program, steps, gm, blocks=blocks, trace=True, schedule_seed=seed % 3).runs

        expected = {frozenset(event["site"] for event in pair) for pair in unordered_conflicts(run["trace"], "a3")}
        races = [finding for finding in run["findings"] + run["warnings"] if finding["kind"] == "race"]
        found = {frozenset(party["site"] for party in race["parties"]) for race in races}
        assert found <= expected, seed
        assert bool(found) == bool(expected), seed
        verdicts["clean" if not expected else "same pairs" if found == expected else "fewer pairs"] += 1
    # A pair is left out only where a later access to the very same bytes stands for it, or it is another's effect.
    assert verdicts["clean"] > 40 and verdicts["same pairs"] > 120, verdicts


@pytest.mark.parametrize("name", ["gemm_pingpong_ok.k256", "cube_to_vector_ok"])
def test_every_mutant_is_reported_or_harmless(shared, name):
    tally = tally_case(shared / "cases" / "manual" / f"{name}.json")
    assert tally.keys() == {"reported", "harmless"}
    assert tally["reported"] > 5 * tally["harmless"]


def test_every_mutant_of_the_gemm_example_is_reported_or_harmless():
    tally = tally_own(ROOT / "examples" / "gemm.pto")
    assert tally.keys() <= {"reported", "warned", "harmless"}
    assert tally["reported"] > 20
