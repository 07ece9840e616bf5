from support.snippets import EXAMPLES, compiled


def test_a_transfers_own_layout_gets_a_warning_where_the_view_overrules_it():
    text, load = (EXAMPLES / "softmax.pto").read_text(), "outs(%scores : !rows)"
    same, other = (compiled(text.replace(load, f"{load} {{layout = #pto.layout<{name}>}}")) for name in ("nd", "dn"))
    assert not same.warnings
    assert "its layout dn has no effect" in str(other.warnings[0])
