import pytest
from support.snippets import compiled, function


@pytest.mark.parametrize(
    ("source", "target", "exists"),
    [("i16", "f32", True), ("ui16", "f32", False), ("i32", "ui8", True), ("i32", "i8", False)],
)
def test_a5_has_some_conversions_for_one_sign_only(source, target, exists):
    src, dst = (f"!pto.tile_buf<vec, 1x32x{element}>" for element in (source, target))
    body = f"%s = pto.alloc_tile : {src}\n%d = pto.alloc_tile : {dst}\npto.tcvt ins(%s : {src}) outs(%d : {dst})"
    assert bool(compiled(function(body), arch="a5").warnings) != exists
