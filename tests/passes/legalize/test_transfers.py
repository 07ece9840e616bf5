"""Transfers whose strides, gaps or empty shapes the device's library would mishandle."""

import re
from unittest import mock

import numpy as np
import pytest
from support.snippets import compiled, function, loaded, refusal


def view(name, pointer, shape, strides, element="f32"):
    """Defines %NAME, and gives its definition and its type. A size is a number or a value's name."""
    text = ""
    operands = []
    for at, size in enumerate([*shape, *strides]):
        operands.append(size if isinstance(size, str) else f"%{name}{at}")
        text += "" if isinstance(size, str) else f"%{name}{at} = arith.constant {size} : index\n"
    type_ = f"!pto.tensor_view<{'x'.join(str(size) if isinstance(size, int) else '?' for size in shape)}x{element}>"
    sizes, steps = ", ".join(operands[: len(shape)]), ", ".join(operands[len(shape) :])
    text += f"%{name} = pto.make_tensor_view {pointer}, shape = [{sizes}], strides = [{steps}] : {type_}\n"
    return text, type_


def copy(tile, source, target, element="f32", parameters=""):
    """Loads a tile through one view and stores it through another, each given as (shape, strides)."""
    (first, first_type), (second, second_type) = (
        view("from", "%x", *source, element),
        view("to", "%y", *target, element),
    )
    tile = f"!pto.tile_buf<{tile}>"
    body = f"""{first}{second}%t = pto.alloc_tile : {tile}
    pto.tload ins(%from : {first_type}) outs(%t : {tile})
    pto.tstore ins(%t : {tile}) outs(%to : {second_type})"""
    return function(body, f"%x: !pto.ptr<{element}>, %y: !pto.ptr<{element}>{parameters}")


def messages(report):
    return " ".join(finding.message for finding in report.findings)


def as_written(text, *arguments):
    with mock.patch("ptogen.passes.legalize.apply_rewrites"):
        return messages(loaded(text, insert_sync=True).check(*arguments))


@pytest.mark.parametrize("arch", ["a3", "a5"])
def test_a_column_is_stored_at_the_stride_of_its_view(arch):
    text = copy("vec, 8x1xf32, blayout=col_major", ((8, 1), (1, 8)), ((8, 1), (64, 1)))
    x, y = np.arange(1, 9, dtype=np.float32), np.zeros((8, 64), np.float32)
    loaded(text, arch=arch, insert_sync=True).launch(x, y)
    assert (y[:, 0] == x).all() and not y[:, 1:].any()
    assert "64 apart along the tile's columns" in as_written(text, x, y)


def test_a_stride_along_a_row_is_refused_if_constant_and_else_found_when_it_runs():
    dense = (2, 8), (8, 1)
    assert "3 apart along the tile's rows" in refusal(copy("vec, 2x8xf32", ((2, 8), (24, 3)), dense))
    kernel = loaded(copy("vec, 2x8xf32", ((2, 8), (24, "%step")), dense, parameters=", %step: index"), insert_sync=True)
    x, y = np.ones(48, np.float32), np.zeros(16, np.float32)
    assert kernel.check(x, y, 1).ok
    assert "3 apart along the tile's rows" in messages(kernel.check(x, y, 3))


def test_a_pitch_that_is_written_twice_is_only_a_warning():
    (warning,) = compiled(copy("vec, 2x8xf32", ((2, 8), (8, 8)), ((2, 8), (8, 1)))).warnings
    assert "8 apart" in str(warning)


def test_a_view_that_is_wider_than_the_valid_shape_gives_the_start_of_each_row():
    text = copy("vec, 4x16xf32, valid=4x8", ((4, 16), (16, 1)), ((4, 8), (8, 1)))
    x, y = np.arange(64, dtype=np.float32).reshape(4, 16), np.zeros((4, 8), np.float32)
    loaded(text, insert_sync=True).launch(x, y)
    assert (y == x[:, :8]).all()
    assert "misplaced" in as_written(text, x, y)


NZ = "blayout=col_major, slayout=row_major"
BOXES = (1, 2, 1, 16, 16), (512, 256, 256, 16, 1)


def test_a_view_in_the_shape_of_boxes_is_taken_as_nz():
    x, y = np.arange(512, dtype=np.float16), np.zeros(512, np.float16)
    loaded(copy(f"vec, 16x32xf16, {NZ}", BOXES, BOXES, "f16"), insert_sync=True).launch(x, y)
    assert (x == y).all()


FAR = 65552


@pytest.mark.parametrize(
    ("source", "gathered"),
    [
        (((16, 32), (FAR, 1)), lambda x: x.reshape(-1, FAR)[:16, :32].reshape(16, 2, 16).swapaxes(0, 1)),
        (((1, 2, 1, 16, 16), (32 * FAR, 16 * FAR, 256, 16, 1)), lambda x: x.reshape(2, -1)[:, :256]),
    ],
)
def test_a_load_into_l1_goes_in_pieces_where_the_gap_passes_16_bits(source, gathered):
    text = copy(f"mat, 16x32xf16, {NZ}", source, BOXES, "f16")
    x, y = np.random.default_rng(0).integers(0, 999, 32 * FAR).astype(np.float16), np.zeros(512, np.float16)
    loaded(text, insert_sync=True).launch(x, y)
    assert (y == gathered(x).ravel()).all()
    assert "16 bits" in as_written(text, x, y)


EMPTY = """%a = pto.alloc_tile valid_row = %m valid_col = %m : !pto.tile_buf<vec, 16x16xf32, valid=?x?>
%b = pto.alloc_tile valid_row = %m valid_col = %m : !pto.tile_buf<vec, 16x16xf32, valid=?x?>
pto.ttrans ins(%a : !pto.tile_buf<vec, 16x16xf32, valid=?x?>) outs(%b : !pto.tile_buf<vec, 16x16xf32, valid=?x?>)"""


def test_an_empty_transpose_is_skipped():
    text = function(EMPTY, "%m: index")
    assert loaded(text).check(0).ok
    assert "hangs" in as_written(text, 0)


def test_no_instruction_gets_a_tile_whose_type_has_a_valid_size_of_zero():
    tile = "!pto.tile_buf<vec, 8x32xf32, valid=8x0>"
    text = function(f"%a = pto.alloc_tile : {tile}\npto.tadd ins(%a, %a : {tile}, {tile}) outs(%a : {tile})")
    assert not re.search(r"Major, 8, 0\b", compiled(text).cpp)
    assert loaded(text).check().ok


@pytest.mark.parametrize("width", [8, 5])
def test_a_move_into_a_window_leaves_its_neighbours(width):
    (first, part), (second, whole) = view("from", "%x", (4, width), (width, 1)), view("to", "%y", (4, 16), (16, 1))
    small, large = f"!pto.tile_buf<vec, 4x8xf32, valid=4x{width}>", "!pto.tile_buf<vec, 4x16xf32>"
    body = f"""{first}{second}%0 = arith.constant 0 : index
    %a = pto.alloc_tile : {small}
    %b = pto.alloc_tile : {large}
    %w = pto.subview %b[%0, %0] sizes [4, 8] : {large} -> {small}
    pto.tload ins(%from : {part}) outs(%a : {small})
    pto.tload ins(%to : {whole}) outs(%b : {large})
    pto.tmov ins(%a : {small}) outs(%w : {small})
    pto.tstore ins(%b : {large}) outs(%to : {whole})"""
    x, y = np.ones((4, width), np.float32), np.full((4, 16), 2, np.float32)
    loaded(function(body, "%x: !pto.ptr<f32>, %y: !pto.ptr<f32>"), insert_sync=True).launch(x, y)
    assert (y[:, :width] == 1).all() and (y[:, width:] == 2).all()


@pytest.mark.parametrize("arch", ["a3", "a5"])
def test_a_product_with_fewer_valid_columns_than_its_view_is_stored(arch):
    (first, square), (second, result) = view("from", "%x", (16, 16), (16, 1)), view("to", "%y", (16, 16), (16, 1))
    mat, left = f"!pto.tile_buf<mat, 16x16xf32, {NZ}>", "!pto.tile_buf<left, 16x16xf32, slayout=row_major>"
    right, acc = (
        "!pto.tile_buf<right, 16x16xf32, slayout=col_major>",
        f"!pto.tile_buf<acc, 16x16xf32, valid=16x?, {NZ}, fractal=1024>",
    )
    body = f"""{first}{second}%m = pto.alloc_tile : {mat}
    %l = pto.alloc_tile : {left}
    %r = pto.alloc_tile : {right}
    %c = pto.alloc_tile valid_col = %n : {acc}
    pto.tload ins(%from : {square}) outs(%m : {mat})
    pto.tmov ins(%m : {mat}) outs(%l : {left})
    pto.tmov ins(%m : {mat}) outs(%r : {right})
    pto.tmatmul ins(%l, %r : {left}, {right}) outs(%c : {acc})
    pto.tstore ins(%c : {acc}) outs(%to : {result})"""
    text = function(body, "%x: !pto.ptr<f32>, %y: !pto.ptr<f32>, %n: index")
    x, y = np.ones((16, 16), np.float32), np.zeros((16, 16), np.float32)
    loaded(text, arch=arch, insert_sync=True).launch(x, y, 5)
    assert (y[:, :5] == 16).all() and not y[:, 5:].any()
    assert "stores nothing" in as_written(text, x, y, 5)


def test_single_elements_are_kept_in_step_with_transfers():
    (values, vt), (places, pt) = view("values", "%x", (1, 8), (8, 1)), view("places", "%i", (1, 8), (8, 1), "i32")
    tile, indices = "!pto.tile_buf<vec, 1x8xf32>", "!pto.tile_buf<vec, 1x8xi32>"
    body = f"""{values}{places}%t = pto.alloc_tile : {tile}
    %n = pto.alloc_tile : {indices}
    pto.tload ins(%places : {pt}) outs(%n : {indices})
    pto.tload ins(%values : {vt}) outs(%t : {tile})
    pto.mscatter ins(%t, %n : {tile}, {indices}) outs(%values : {vt}) {{coalesce = #pto<coalesce elem>}}
    pto.tload ins(%values : {vt}) outs(%t : {tile})
    pto.tadd ins(%t, %t : {tile}, {tile}) outs(%t : {tile})
    pto.tstore ins(%t : {tile}) outs(%values : {vt})
    pto.mgather ins(%values, %n : {vt}, {indices}) outs(%t : {tile}) {{coalesce = #pto<coalesce elem>}}
    pto.tstore ins(%t : {tile}) outs(%values : {vt})"""
    x, order = np.arange(8, dtype=np.float32), np.roll(np.arange(8, dtype=np.int32), 3)
    loaded(function(body, "%x: !pto.ptr<f32>, %i: !pto.ptr<i32>"), insert_sync=True).launch(x, order)
    np.testing.assert_array_equal(x, 2 * np.arange(8))
