"""What the device's headers refuse at compile time is refused with a message that says why."""

import pytest
from support.fragments import ARCHES, refusals

OPERANDS = (
    "Tile<Vec, float, 32, 32> f32, other; Tile<Vec, bfloat16_t, 32, 32> bf16; Tile<Vec, int8_t, 32, 32> i8; "
    "Tile<Vec, int32_t, 32, 32> i32; Tile<Vec, float, 32, 32, ByCols> columns; Tile<Mat, float, 32, 32> in_l1; "
    "TRandomKey key; TRandomCounter counter;"
)
REFUSED = [
    ("a3", "TADD(bf16, bf16, bf16)", "TADD: on A2/A3 the element type must be one of (int16_t, int32_t, half, float)"),
    ("a3", "TSUB(f32, f32, i32)", "TSUB: the tiles must have one element type"),
    ("a3", "TMUL(f32, columns, f32)", "TMUL: these tiles must be row-major"),
    ("a3", "TEXP(in_l1, in_l1)", "TEXP: the tiles must be Vec tiles"),
    ("a3", "TDIV(i32, i32, i32)", "TDIV: on A2/A3 the element type must be one of (half, float)"),
    ("a3", "TROWSUM(columns, f32, other)", "TROWSUM: a destination must be row-major, or column-major with one column"),
    ("a3", "TFILLPAD(f32, other)", "TFILLPAD: the destination needs a pad value"),
    ("a3", "TSEL(i8, i8, i8, i8, i8)", "TSEL: on A2/A3 the element type must be"),
    ("a3", "TRANDOM(i32, key, counter)", "TRANDOM: only A5 has this instruction"),
    ("a3", "TQUANT<QuantType::INT8_SYM>(i8, f32, other)", "TQUANT: on A2/A3 it needs a tmp tile"),
    ("a5", "TMUL(i8, i8, i8)", "TMUL: on A5 the element type must be one of"),
    ("a5", "TCVT(i8, f32, RoundMode::CAST_RINT)", "TCVT on A5 takes only"),
    ("a5", "TSCATTER(i8, i8, i32)", "TSCATTER: elements of up to 16 bits take 16-bit indices"),
    ("a5", "TMRGSORT(f32, other, 64)", "TMRGSORT: each tile must have one row"),
]


@pytest.mark.parametrize("arch", ARCHES)
def test_refusals(arch):
    reasons = {call: reason for on, call, reason in REFUSED if on == arch}
    messages = refusals([f"{OPERANDS} {call};" for call in reasons], arch)
    for (call, reason), message in zip(reasons.items(), messages, strict=True):
        assert reason in message, call
