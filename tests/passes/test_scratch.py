"""An instruction whose call needs a scratch tile gets one, with bytes of its own."""

import pytest
from support.instruction_examples import COLUMN, F, H, S
from support.instruction_kernels import compile_instruction


def instruction(text, arch="a3"):
    (op,) = (op for op in compile_instruction(text, arch).module.walk() if op.name == f"pto.{text.split()[0]}")
    return op


def span(value):
    start = value.op["addr"].constant
    return set(range(start, start + value.tile.bytes))


@pytest.mark.parametrize(
    "text", [f"trowsum src=8x256xf32 dst={COLUMN}", f"ttrans src={H} dst=64x16xf16", f"txor src0,src1,dst={S}"]
)
def test_scratch_shares_no_byte_with_another_operand(text):
    op = instruction(text)
    assert all(span(op["tmp"]).isdisjoint(span(value)) for value in op.operands if value is not op["tmp"])


def test_a_given_tile_is_kept():
    assert instruction(f"trowsum src,tmp={F} dst={COLUMN}")["tmp"].name == "tmp"


def test_only_the_form_and_generation_that_need_scratch_get_it():
    wrapping = f"tcvt src={H} dst=16x64xi8"
    assert instruction(wrapping)["tmp"].tile.bytes == 256
    assert "tmp" not in instruction(wrapping, "a5").roles
    assert "tmp" not in instruction(f"{wrapping} sat_mode=ON").roles


def test_a_size_known_only_at_run_time_is_that_of_the_operands():
    allocation = instruction(f"txor src0,src1,dst={S}/?x?")["tmp"].op
    assert [allocation[role].op.name for role in ("valid_row", "valid_col")] == ["pto.get_validshape"] * 2
