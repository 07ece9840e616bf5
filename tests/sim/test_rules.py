"""Each rule of docs/findings.md, on a kernel that is clean until its one fault is switched on."""

import functools
import re
from pathlib import Path

import numpy as np
import pytest

import ptogen

KERNELS = Path(__file__).with_name("kernels")
FILES = {
    "vector_core.cpp": {"cores": "vector"},
    "mixed_cores.cpp": {"cores": "mixed"},
    "a5.cpp": {"cores": "vector", "arch": "a5"},
}
ERRORS = {
    "between-pipes": [
        "read_after_write",
        "write_after_read_in_a_loop",
        "order_is_transitive",
        "wait_issued_before_its_set",
        "interleaved_columns_on_chip",
        "through_gm",
        "scalar_read_needs_a_flag",
        "raw_pointer_read_needs_a_flag",
        "scalar_load_of_a_stored_tile",
        "phases_stand_in_for_flags",
        "buffer_ids_order_pipes",
    ],
    "vector-barrier": [
        "short_vector_chain",
        "a_set_is_no_barrier_but_a_round_trip_is",
        "long_chain_needs_the_same_bytes",
        "inner_barrier",
    ],
    "between-cores": ["cube_to_vector", "between_the_vector_cores", "intra_block_wait_holds_only_its_pipe"],
    "between-blocks": ["blocks_store_column_blocks", "blocks_add_atomically", "blocks_meet_at_a_barrier"],
    "cache-line": ["blocks_share_a_cache_line"],
    "mixed-stores": ["scalar_store_beside_a_running_tile_store"],
    "unflushed-store": [
        "tile_store_beside_a_cached_scalar_store",
        "tile_load_of_a_cached_scalar_store",
        "blocks_flush_after_the_barrier",
        "blocks_take_turns_on_a_line_without_flushing",
    ],
    "stale-line": [
        "scalar_load_of_a_line_cached_before_a_tile_store",
        "scalar_store_into_a_line_cached_before_a_tile_store",
        "blocks_keep_a_line_across_the_barrier",
    ],
    "deadlock": [
        "wait_without_a_set",
        "waits_form_a_cycle",
        "block_skips_the_barrier",
        "vector_to_cube_needs_both",
        "intra_block_signals_are_one_to_one",
    ],
    "set-twice": ["set_twice", "flag_collides_with_the_library"],
    "early-set": ["set_again_in_program_order_only"],
    "left-set": ["left_set"],
    "counter-overflow": ["sender_runs_ahead", "sender_is_held_back"],
    "missing-pipe": ["flag_on_a_missing_pipe", "fixpipe_barrier_after_a_store"],
    "bad-sync": [
        "barrier_on_the_scalar_unit",
        "flag_id_out_of_range",
        "buffer_id_before_a5",
        "signal_from_the_scalar_unit",
    ],
    "buffer-id": ["buffer_id_never_released"],
    "never-written": [
        "padding_is_computed_on_but_not_stored",
        "garbage_follows_rows",
        "garbage_reaches_a_scalar",
        "garbage_is_used_as_an_index",
        "accumulator_never_cleared",
    ],
    "clobbered": ["live_tile_under_the_scratch"],
    "past-memory": ["tile_past_the_end_of_ub", "tile_at_a_negative_address", "vector_pipe_is_ordered"],
    "missing-memory": ["tile_in_the_other_core"],
    "outside-array": ["store_past_the_array", "scalar_store_before_the_array", "library_copy_past_the_array"],
    "alignment": ["misaligned_tile"],
    "operand-overlap": [
        "shifted_overlap",
        "widening_in_place",
        "ragged_narrowing_in_place",
        "reciprocal_in_place",
        "tmp_over_a_source",
    ],
    "negative-extent": ["operand_of_negative_size"],
    "raw-address": ["pointer_cast_from_a_number"],
    "instruction": ["division_by_zero", "lowest_integer_over_minus_one"],
    "time-limit": ["endless_scalar_loop", "endless_loop_through_a_pointer", "endless_issue"],
}
WARNINGS = {
    "same-pipe": ["two_loads_into_one_tile", "small_products_need_a_barrier"],
    "scalar-write": ["scalar_write_needs_a_flag"],
    "equal-bytes": ["blocks_store_equal_bytes", "blocks_store_overlapping_copies"],
    "trailing-overlap": ["rows_packed_over_their_source"],
    "unfenced-store": ["blocks_signal_before_the_write_back_is_over"],
    "spaced-read": ["short_result_read_after_a_long_instruction"],
    "unset-local": ["element_of_a_local_array_is_never_set"],
    "accumulator-reads": ["two_pipes_read_the_accumulator"],
    "idle-sync": ["barrier_on_a_missing_pipe"],
    "a5-barrier": ["barrier_on_the_ordered_vector_pipe"],
    "leftover-count": ["signal_left_over"],
}
CASES = [
    pytest.param(name, rule, severity, id=name)
    for severity, table in (("error", ERRORS), ("warning", WARNINGS))
    for rule, names in table.items()
    for name in names
]


def marked_lines():
    marks, kernel = {}, None
    for file in FILES:
        for number, line in enumerate((KERNELS / file).read_text().splitlines(), 1):
            if found := re.match(r"KERNEL\((\w+)\)", line):
                kernel = found[1]
                marks[kernel] = file, set()
            if line.endswith("// <-"):
                marks[kernel][1].add(number)
    return marks


MARKS = marked_lines()


@functools.cache
def kernel_named(name):
    file = MARKS[name][0]
    mixed = {"cores": "mixed"} if name.startswith("intra_block") else {}
    return ptogen.load(KERNELS / file, kernel=name, **FILES[file] | mixed)


def run(name, bad, **settings):
    x = np.arange(16384, dtype=np.float32) % 7
    fenced = np.zeros(3 * 16384, np.float32)
    y = fenced[16384:-16384]
    settings.setdefault("strict", name == "set_again_in_program_order_only")
    settings.setdefault("time_limit", 0.05 if bad and name.startswith("endless") else 60)
    report = kernel_named(name).check(x, y, bad, blocks=4 if name.startswith("block") else 1, **settings)
    assert not fenced[:16384].any() and not fenced[-16384:].any()
    return report, y


@pytest.mark.parametrize(("name", "rule", "severity"), CASES)
def test_right_kernel_is_clean_and_gives_the_same_bits_in_any_order(name, rule, severity):
    report, expected = run(name, bad=0)
    assert report.findings + report.warnings == []
    for seed in range(1, 9):
        seeded, y = run(name, bad=0, schedule_seed=seed)
        assert seeded.findings + seeded.warnings == []
        assert y.tobytes() == expected.tobytes()
        assert seeded.cycles == report.cycles


@pytest.mark.parametrize(("name", "rule", "severity"), CASES)
def test_fault_is_one_finding_at_its_lines(name, rule, severity):
    report, _ = run(name, bad=1)
    found = [(finding.rule, finding.severity) for finding in report.findings + report.warnings]
    assert found == [(rule, severity)], str(report)
    assert set((report.findings + report.warnings)[0].lines) == MARKS[name][1]


@pytest.mark.parametrize("name", [name for rule, names in ERRORS.items() if "between" in rule for name in names])
def test_race_is_found_whichever_order_is_taken(name):
    for seed in range(1, 9):
        report, _ = run(name, bad=1, schedule_seed=seed)
        assert {finding.kind for finding in report.findings} == {"race"}, str(report)


@pytest.mark.parametrize(
    "name", ["read_after_write", "write_after_read_in_a_loop", "blocks_store_column_blocks", "short_vector_chain"]
)
def test_some_seed_turns_a_race_into_wrong_values(name):
    assert len({run(name, bad=1, schedule_seed=seed)[1].tobytes() for seed in range(12)}) > 1


def test_repeats_are_counted_and_the_finding_says_where_and_what_to_do():
    (finding,) = run("write_after_read_in_a_loop", bad=1)[0].findings
    load, store = (party.facts for party in finding.parties)
    assert finding.count == 4
    assert (load["pipe"], load["execution"], load["space"], load["begin"], load["end"]) == ("MTE2", 2, "UB", 0, 2048)
    assert (store["pipe"], store["execution"]) == ("MTE3", 1)
    assert "set_flag(PIPE_MTE3, PIPE_MTE2" in finding.cure


def test_setting_again_in_program_order_is_allowed_unless_strict():
    assert run("set_again_in_program_order_only", bad=1, strict=False)[0].ok


def test_without_checks_races_pass_but_bounds_and_deadlocks_do_not():
    assert run("read_after_write", bad=1, checks=False)[0].ok
    assert not run("store_past_the_array", bad=1, checks=False)[0].ok
    assert not run("wait_without_a_set", bad=1, checks=False)[0].ok


def test_stack_overflow_is_survived():
    assert "overflowed its stack" in run("stack_overflow", bad=1)[0].findings[0].message
    assert run("stack_overflow", bad=0)[0].ok


def test_every_rule_is_documented():
    root = Path(__file__).parents[2]
    rules = re.findall(r'Grade::(\w+), "([a-z-]+)"', (root / "sim/check/rules.hpp").read_text())
    table = (root / "docs/findings.md").read_text()
    assert len(rules) > 25
    assert [rule for grade, rule in rules if f"| `{rule}` | {grade.lower()} |" not in table] == []
