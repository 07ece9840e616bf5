import re

from support.snippets import EXAMPLES, compiled, function, refusal

TILE = "!pto.tile_buf<vec, 1x8xf32>"
L1 = "!pto.tile_buf<mat, 16x16xf32, blayout=col_major, slayout=row_major>"
TILES = f"""%c0 = arith.constant 0 : index
%one = arith.constant 1.0 : f32
%row = pto.alloc_tile : {TILE}
%l1 = pto.alloc_tile : {L1}
"""
ON_VECTOR = f"pto.texpands ins(%one : f32) outs(%row : {TILE})\n"
ON_CUBE = f"pto.texpands ins(%one : f32) outs(%l1 : {L1})\n"


def outline(text):
    return " ".join(
        re.findall(
            r"(?<=#if defined\(__DAV_)[A-Z]+|#endif(?=  //)|for(?= \()|TEXPANDS|TMATMUL|TRELU", compiled(text).cpp
        )
    )


def test_each_kind_of_work_gets_its_section_inside_a_shared_loop():
    loop = f"scf.for %i = %c0 to %n step %n {{\n{ON_CUBE}{ON_VECTOR}{ON_VECTOR}}}"
    assert outline(function(TILES + loop, "%n: index")) == "for CUBE TEXPANDS #endif VEC TEXPANDS TEXPANDS #endif"


def test_work_beside_a_written_section_is_covered_too():
    text = (
        (EXAMPLES / "matmul_relu.pto")
        .read_text()
        .replace("pto.section.vector {", "")
        .replace("  }\n  return", "return")
    )
    assert outline(text) == "CUBE TMATMUL #endif VEC TRELU #endif"
    assert "TSYNC(signals[0])" in compiled(text).cpp.partition("defined(__DAV_VEC__)")[2]


def test_a_function_with_one_kind_of_work_is_guarded_whole():
    assert outline(function(TILES + ON_VECTOR)) == "VEC TEXPANDS #endif"


def test_a_scalar_cannot_pass_from_one_core_to_the_other():
    read = f"%got = pto.tgetval ins(%row, %c0 : {TILE}, index) outs : f32\n"
    assert "made on the vector core" in refusal(function(TILES + ON_VECTOR + read + ON_CUBE.replace("%one", "%got")))
