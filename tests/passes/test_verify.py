"""What is remembered of one op must not excuse another, and one fault must not upset the search for more."""

from support.snippets import compiled, function, refusal

TILE = "!pto.tile_buf<vec, 8x64xf32>"


def reciprocal(address=2048, target="%b", attributes=""):
    body = f"""%zero = arith.constant 0 : i64
    %address = arith.constant {address} : i64
    %a = pto.alloc_tile addr = %zero : {TILE}
    %b = pto.alloc_tile addr = %address : {TILE}
    pto.trecip ins(%a : {TILE}) outs({target} : {TILE}) {attributes}"""
    return function(body)


def test_constants_operands_and_attributes_are_checked_each_time():
    assert not compiled(reciprocal()).warnings
    for _ in range(2):
        assert "must be a multiple of 32 bytes" in refusal(reciprocal(address=2049))
        assert "needs a tile of its own" in refusal(reciprocal(target="%a"))
        assert "needs a tile of its own" in str(compiled(reciprocal(address=0)).warnings[0])
        assert "has no effect" in str(compiled(reciprocal(attributes="{colour = 1}")).warnings[0])


def test_each_generation_has_its_own_verdict():
    assert not compiled(reciprocal(target="%a"), arch="a5").warnings
    assert "on A2/A3" in refusal(reciprocal(target="%a"), arch="a3")


def test_a_rule_that_follows_a_tile_through_a_malformed_branch_does_not_fail():
    body = f"""%a = pto.alloc_tile : {TILE}
    %b = scf.if %c -> ({TILE}) {{ }} else {{ }}
    pto.ttrans ins(%b : {TILE}) outs(%a : {TILE})"""
    assert "scf.yield: yields ()" in refusal(function(body, "%c: i1"))
