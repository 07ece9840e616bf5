"""Every tile of a vector instruction is in UB, its indices and scratch too."""

import pytest
from support.snippets import compiled, function, refusal

CALLS = {
    "tpartargmax": ("f32 f32 i32 i32", "f32 i32"),
    "tgather": ("f32 i32 i32", "f32"),
    "tfillpad": ("f32", "f32"),
}


def kernel(name, misplaced=None):
    inputs, outputs = (each.split() for each in CALLS[name])
    spaces = ["left" if at == misplaced else "vec" for at in range(len(inputs + outputs))]
    types = [f"!pto.tile_buf<{space}, 8x8x{each}, pad=1>" for space, each in zip(spaces, inputs + outputs, strict=True)]
    names, split = [f"%t{at}" for at in range(len(types))], len(inputs)
    ins, outs = (f"{', '.join(names[part])} : {', '.join(types[part])}" for part in (slice(split), slice(split, None)))
    tiles = "".join(f"{each} = pto.alloc_tile : {type_}\n" for each, type_ in zip(names, types, strict=True))
    return function(f"{tiles}pto.{name} ins({ins}) outs({outs})")


@pytest.mark.parametrize("name", CALLS)
def test_an_operand_in_another_memory_is_refused(name):
    assert not compiled(kernel(name)).warnings
    for misplaced in range(len(" ".join(CALLS[name]).split())):
        assert f"error: pto.{name}: " in refusal(kernel(name, misplaced))
