import pytest
from support.snippets import EXAMPLES, compiled, function


def test_a_transfers_own_layout_gets_a_warning_where_the_view_overrules_it():
    text, load = (EXAMPLES / "softmax.pto").read_text(), "outs(%scores : !rows)"
    same, other = (compiled(text.replace(load, f"{load} {{layout = #pto.layout<{name}>}}")) for name in ("nd", "dn"))
    assert not same.warnings
    assert "its layout dn has no effect" in str(other.warnings[0])


def stored_through(merging):
    """A DN tile is stored through %m, which `merging` makes from the view %v with the layout LAYOUT."""
    view, tile = "!pto.tensor_view<64x8xf32>", "!pto.tile_buf<vec, 64x8xf32, blayout=col_major>"
    body = f"""%0 = arith.constant 0 : index %1 = arith.constant 1 : index
    %8 = arith.constant 8 : index %64 = arith.constant 64 : index
    %v = pto.make_tensor_view %x, shape = [%64, %8], strides = [%1, %64] {{layout = #pto.layout<LAYOUT>}} : VIEW
    %t = pto.alloc_tile : {tile}
    {merging}"""
    store = f"pto.tstore ins(%t : {tile}) outs(%m : VIEW)"
    return function(body.replace("STORE", store).replace("VIEW", view), "%x: !pto.ptr<f32>, %c: i1")


@pytest.mark.parametrize(
    "merging",
    [
        "%m = arith.select %c, %v, %v : VIEW STORE",
        "%m = scf.if %c -> (VIEW) { scf.yield %v : VIEW } else { scf.yield %v : VIEW } STORE",
        "%r = scf.for %i = %0 to %8 step %1 iter_args(%m = %v) -> (VIEW) { STORE scf.yield %m : VIEW }",
        "%r = scf.for %i = %0 to %8 step %1 iter_args(%w = %v) -> (VIEW) { scf.yield %w : VIEW }"
        "%m = scf.if %c -> (VIEW) { scf.yield %r : VIEW } else { scf.yield %v : VIEW } STORE",
    ],
)
def test_a_layout_is_followed_through_selects_branches_and_loops(merging):
    text = stored_through(merging)
    assert not compiled(text.replace("LAYOUT", "dn")).warnings
    assert "layout nd cannot go with this DN tile" in str(compiled(text.replace("LAYOUT", "nd")).warnings[0])
