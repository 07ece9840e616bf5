"""Each family refuses what the device cannot do, and warns of what ptoas lets through but the device would not."""

import pytest
from support.instruction_examples import ACC, COLUMN, CORNER, FACTORS, FP, MASK, RELU, SCALED, B, F, H, S, W
from support.instruction_kernels import compile_instruction

from ptogen.common.diagnostics import CompileError

ONLY_A5 = "exists only on A5, and the target is A2/A3"
ERRORS = [
    (f"tadd src0,dst={F} src1=8x64xf16", "src0 and src1 must have the same element type"),
    ("tadd src0,src1,dst=8x64xbf16", "must hold i16, ui16, i32, ui32, f16 or f32 on A2/A3, not bf16"),
    (f"tadd src0,dst={F} src1={F}/4x64", "src1 is 8x64xf32 with 4x64 valid"),
    ("tadd src0,src1,dst=64x8xf32/DN", "must have blayout=row_major"),
    (f"texp src,dst={W}", "must hold f16 or f32, not i32"),
    ("texp src,dst=mat:16x64xf16", "src must be in vec"),
    (f"texp src,dst={F} precisionType=fast", "must be one of default, high_precision"),
    (f"tand src0,src1,dst={F}", "or ui32, not f32"),
    (f"trem src0,src1,dst={F} tmp=1x8xf32", "the valid shape of tmp must cover"),
    (f"tcmp src0,src1,dst={F}", "dst must hold i8 or ui8"),
    (f"tsel mask={MASK} src0,dst={F} src1=8x64xf16", "the same element type"),
    (f"trowexpand src=8x1xi32/DN dst={F}", "the same element type"),
    (f"tcolexpand src=1x32xf32 dst={F}", "the same number of valid columns"),
    (f"trowsum src={F} dst=16x1xf32/DN", "the same number of valid rows"),
    (f"trowargmax src={F} dst={COLUMN}", "dst must hold i32 or ui32, not f32"),
    (f"tcolmax src={F} dst=1x32xf32", "the same number of valid columns"),
    ("tci S=0:i32 dst=1x64xf32", "not f32"),
    (f"ttri diagonal=0:i32 dst={F} upperOrLower=2", "upperOrLower must be 0 or 1"),
    (f"trandom key0,key1,counter0,counter1,counter2,counter3=1:i32 dst={W}", ONLY_A5),
    (f"ttrans src={F} dst=64x16xf16", "the same element type"),
    (f"tconcat src0,src1,dst={F}", "as wide as the valid columns of both sources"),
    (f"tfillpad src={F}/6x50 dst={F}", "dst must have a pad value"),
    (f"tcvt src={F} dst={H}", "the same shape"),
    (f"tcvt src={F} dst=8x64xf8E4M3FN", ONLY_A5),
    (f"tcvt src={H} dst=16x64xi8 tmp=1x160xi8", "256 bytes here, but it has 160"),
    (f"tquant src={F} fp={COLUMN} dst={B} quant_type=INT8_ASYM", "offset must be given"),
    ("tquant.mx src=16x64xf32 dst=16x64xi8 exp=1x32xui8 max,scaling=1x32xf32 quant_type=MXFP8", ONLY_A5),
    (f"tload src=view:8x64xf16 dst={F}", "the same element size"),
    ("tload src=view:16x64xf16 dst=left:16x64xf16", "dst must be in vec or mat"),
    (f"tstore src={F} dst=view:4x64xf32", "as many elements as are valid in src"),
    (f"tstore src={F} dst=view:8x64xf32 {RELU}", "src must be in acc"),
    (f"tmov src={H} dst=left:16x64xf16", "not vec to left"),
    (f"textract src={F} indexRow=6 indexCol=0 dst=4x64xf32", "with indexRow = 6, dst must still lie inside src"),
    (f"tinsert src=4x32xf32 indexRow=0 indexCol=40 dst={F}", "with indexCol = 40, src must still lie inside dst"),
    (f"tmatmul lhs=left:16x64xf16 rhs=right:32x32xf16 dst={ACC}", "must be MxK, KxN and MxN"),
    (f"tmatmul lhs=mat:16x64xf16 rhs=right:64x32xf16 dst={ACC}", "lhs must be in left"),
    (f"tmatmul {FACTORS} dst=acc:16x32xi32", "f16 times f16 cannot give i32"),
    (f"tmatmul.bias {FACTORS} bias=1x32xf32 dst={ACC}", "bias must be in bias"),
    (f"tmatmul.mx {SCALED} dst={ACC}", ONLY_A5),
    (f"tgather src,dst,indices,tmp={F}", "indices must hold i32 or ui32"),
    (f"tgather src,dst={F}", "exactly one of indices, maskPattern and kValue"),
    (f"tscatter src,dst,indexes={F}", "indexes must hold i16"),
    (f"mgather mem=view:16x64xf16 idx=1x8xi32 dst={F} coalesce=row", "the same element type"),
    (f"mscatter src={F} idx=1x8xf32 mem=view:16x64xf32 coalesce=row", "idx must hold i32 or ui32"),
    (f"tsort32 src,idx={F} dst=8x128xf32", "idx must hold ui32"),
    ("tmrgsort srcs,dst=1x256xf32 blockLen=48:i32", "a positive multiple of 64, not 48"),
    ("thistogram src=32x128xui16 idx=32x1xui8/DN dst=32x256xui32", ONLY_A5),
    (f"comm.tput src=view:8x64xf32 dst=view:8x64xf16 ping={F}", "the same element type"),
    (f"comm.tbroadcast src,group,group=view:8x64xf32 ping={F} root=2", "a member of the group, but root is 2"),
]
WARNINGS = [
    (f"txor src0+dst,src1={S}", "dst is written before src0 is read"),
    (f"trowexpandmul src0,dst={F} src1=16x1xf32/DN", "one source must be row-major and shaped like dst"),
    (f"tcvt src={F} dst=8x64xi8", "f32 can become i16, i32, i64, f16, bf16 or f32, not i8"),
    (f"tload src=view:8x64xf32 dst={F} cache_policy=l2_bypass", "l2_bypass has no effect"),
    ("tload src=view:16x64xf16 dst=mat:16x64xf16/ZN", "it needs layout dn"),
    ("tstore src=mat:16x64xf16 dst=view:16x64xf16", "it needs layout nz"),
    (f"tstore src={ACC} dst=view:16x32xf16 {FP}", "with fp, f32 can become i8 or ui8, not f16"),
    (f"mscatter src={F} idx=8x1xi32/DN mem=view:16x64xf32 coalesce=row", "by rows, idx must be one valid row"),
    ("tgather src=1x64xf32 kValue=1:f32 tmp=1x512xui8 dst=1x64xi32 cdst=1x8xi32/1x1", "only as a tile of integers"),
    ("ttrans src,dst=mat:16x16xf16/ND", "src must be in vec"),
    (f"tmov src={ACC} dst=16x32xf32", ONLY_A5),
]


def op_of(text):
    return f"pto.{text.split()[0]}"


@pytest.mark.parametrize(("text", "reason"), ERRORS, ids=[op_of(text) for text, _ in ERRORS])
def test_an_error_names_the_line_the_op_and_what_would_be_right(text, reason):
    with pytest.raises(CompileError) as caught:
        compile_instruction(text)
    (fault,) = caught.value.diagnostics
    assert fault.message.startswith(f"{op_of(text)}: ")
    assert reason in fault.message
    assert op_of(text) in fault.location.excerpt()


@pytest.mark.parametrize(("text", "reason"), WARNINGS, ids=[op_of(text) for text, _ in WARNINGS])
def test_what_only_the_device_would_refuse_is_a_warning(text, reason):
    (warning,) = compile_instruction(text).module.warnings
    assert reason in warning.message


def test_each_generation_has_its_own_conversions():
    warned = {
        (source, target): [
            arch
            for arch in ("a3", "a5")
            if compile_instruction(f"tcvt src=8x64x{source} dst=8x64x{target}", arch).module.warnings
        ]
        for source, target in [("i32", "f16"), ("bf16", "f16"), ("i32", "i32")]
    }
    assert list(warned.values()) == [["a5"], ["a3"], ["a3", "a5"]]


def test_a_tile_that_is_shared_out_to_both_vector_cores_cannot_be_converted():
    text = f"tinsert src={ACC} {CORNER} accToVecMode=dual_mode_split_m dst=16x32x"
    assert not compile_instruction(f"{text}f32", "a5").module.warnings
    assert "cannot be converted" in compile_instruction(f"{text}f16", "a5").module.warnings[0].message


@pytest.mark.parametrize(
    ("text", "sound", "other"),
    [
        ("tadd src0,src1,dst=8x64xbf16", "a5", "a3"),
        (f"tcvt src={F} dst=8x64xf8E4M3FN", "a5", "a3"),
        (f"trem src0,src1,dst={F} tmp=1x8xf32", "a5", "a3"),
        ("tstore src=mat:1x64xf16/ND dst=view:1x64xf16", "a3", "a5"),
    ],
)
def test_each_generation_has_its_own_rules(text, sound, other):
    assert not compile_instruction(text, sound).module.warnings
    with pytest.raises(CompileError):
        compile_instruction(text, other)
