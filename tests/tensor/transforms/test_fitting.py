"""The passes that fit a kernel to the cores and their memories."""

import re

import numpy as np
import pytest
from support import block_kernels as kernels
from support.block_programs import Sample, assert_same, checked_text, dense, interpreted, program_of
from support.importing import imported

from ptogen.ir.types import F32
from ptogen.tensor.block.kernel import kernels_of, plan_of
from ptogen.tensor.transforms.merge_programs import merge_programs


def grids(program):
    return [launch.grid for launch in plan_of(program).launches]


def numbered(grid):
    b = Sample(grid=grid)
    x, y, z = (b.program_id(axis) for axis in range(3))
    place = b.index("addi", b.index("muli", b.index("addi", b.index("muli", z, grid[1]), y), b.num_programs(0)), x)
    b.store(dense(b.array(np.zeros(np.prod(grid), np.int64)), (), place), place)
    return b


@pytest.mark.parametrize(
    ("sample", "off", "blocks"),
    [
        (numbered((7, 5, 3)), (), 48),
        (numbered((7, 5, 3)), ("map-grid",), 105),
        (numbered((2, 2, 1)), (), 4),
        (kernels.matmul(shape=(200, 130, 8)), (), 24),
        (kernels.ticket_counter(), ("map-grid",), 1),
    ],
)
def test_map_grid_starts_no_more_blocks_than_there_are_cores(sample, off, blocks):
    assert grids(imported(checked_text(sample, "flatten-grid", off=off))) == [(blocks,)]


def largest_block(text):
    return max(
        np.prod([int(size) for size in shape.split("x")]) for shape in re.findall(r"tensor<([\dx]+)x[a-z]", text)
    )


def test_a_long_row_is_read_again_for_each_reduction():
    text = checked_text(kernels.centred(), "split-blocks", limit=512)
    assert largest_block(text) == 512
    assert text.count("block.load") == 3
    assert "workspace" not in text


@pytest.mark.parametrize("reverse", [False, True])
def test_a_scan_carries_its_last_element_to_the_next_piece(reverse):
    b = Sample()
    b.output(b.scan([b.given(kernels.whole_numbers(1000))], 0, "addf", reverse)[0])
    assert largest_block(checked_text(b, "split-blocks", limit=128)) <= 128


def test_a_loop_variable_that_is_reduced_in_its_loop_moves_to_memory():
    b = Sample(grid=(2,))
    x = b.given(kernels.whole_numbers(512))
    b.output(b.loop(0, 3, 1, [x], lambda counter, each: [b.map("subf", each, b.reduce([each], 0, "minnumf")[0])])[0])
    text = checked_text(b, "split-blocks", limit=128)
    assert largest_block(text) == 128
    assert "workspace" in text


def test_a_product_with_its_own_transpose_is_split():
    b = Sample()
    x = b.given(kernels.whole_numbers((64, 8)))
    b.output(b.dot(x, b.transpose(x)))
    assert largest_block(checked_text(b, "split-blocks", limit=1024)) <= 1024


def test_pieces_of_an_update_in_place_do_not_read_what_was_just_written():
    b = Sample()
    array = b.array(kernels.whole_numbers(513))
    b.store(dense(array, (512,), 1), b.load(dense(array, (512,))))
    assert largest_block(checked_text(b, "split-blocks", limit=128)) == 128


def variants(sample):
    program = program_of([sample])
    merge_programs(kernels_of(program)[0])
    return program


@pytest.mark.parametrize("wraps", [False, True])
def test_small_programs_of_a_large_matmul_are_merged(wraps):
    sample = kernels.matmul(shape=(600, 530, 40), block=64, wraps=wraps)
    sample.grid = (9, 9)  # short of the last rows, which must stay as they are
    program = variants(sample)
    assert grids(program) == [(0, 9), (5, 5)]
    assert_same(interpreted([sample], program), interpreted([sample]))


def test_an_axis_that_is_also_data_is_not_merged():
    def add_number(b, total):
        return b.map("addf", total, b.convert(b.program_id(0), F32))

    assert grids(variants(kernels.matmul(shape=(600, 530, 40), block=64, tail=add_number)))[1] == (10, 5)


@pytest.mark.parametrize(("relation", "grid"), [("sge", (5, 5)), ("sle", (10, 5))])
def test_an_axis_is_merged_only_if_its_first_program_answers_for_a_check(relation, grid):
    def checked(b, total):
        b.check(b.compare(relation, b.program_id(0), 0), "out of range")
        return total

    assert grids(variants(kernels.matmul(shape=(600, 530, 40), block=64, tail=checked)))[1] == grid
