import codecs

import pytest
from support.snippets import EXAMPLES, GOLDEN, compiled, function, refusal

import ptogen
from ptogen.common.files import MAX_INPUT_BYTES, source_from_text
from ptogen.dialects import parse
from ptogen.ir.printer import print_ir
from ptogen.parser.types import parse_type

KERNELS = sorted([*EXAMPLES.glob("*.pto"), *GOLDEN.glob("*.pto")])
SOFTMAX = (EXAMPLES / "softmax.pto").read_text()


@pytest.mark.parametrize("path", KERNELS, ids=lambda path: path.stem)
def test_printed_ir_parses_back_to_the_same_cpp(path):
    program = compiled(path.read_text(), insert_sync=True)
    assert compiled(print_ir(program.module), level=3).cpp == program.cpp


def test_both_spellings_of_a_tile_are_one_type():
    long = "loc=acc, dtype=f32, rows=16, cols=32, v_row=?, v_col=8, "
    long += "blayout=col_major, slayout=row_major, fractal=1024, pad=0"
    short = "acc, 16x32xf32, valid=?x8, blayout=col_major, slayout=row_major, fractal=1024"
    assert parse_type(f"!pto.tile_buf<{long}>") == parse_type(f"!pto.tile_buf<{short}>")
    assert str(parse_type(f"!pto.tile_buf<{long}>")) == f"!pto.tile_buf<{short}>"


def test_the_generic_form_equals_the_custom_one():
    generic = """"builtin.module"() ({
      "func.func"() <{function_type = (!pto.ptr<i1>, index) -> (), sym_name = "k"}> ({
      ^bb0(%p: !pto.ptr<i1, gm>, %n: index):
        %c2 = "arith.constant"() <{value = 2 : index}> : () -> index
        %less = "arith.cmpi"(%n, %c2) <{predicate = 2 : i64}> : (index, index) -> i1
        "pto.store_scalar"(%p, %c2, %less) : (!pto.ptr<i1>, index, i1) -> ()
        "func.return"() : () -> ()
      }) {pto.entry} : () -> ()
    }) : () -> ()"""
    custom = "%c2 = arith.constant 2 : index %less = arith.cmpi slt, %n,\n %c2 : index\n"
    custom += "pto.store %less, %p[%c2] : !pto.ptr<i1>, i1"
    assert compiled(generic).cpp == compiled(function(custom, "%p: !pto.ptr<i1>, %n: index")).cpp


def test_attributes_survive_printing():
    attributes = r'{a = [1 : i32, -2.5 : f32, "q\22\0A"], b = {c, d = @f}, e = array<i64: 1, 2>, f = #pto<cmp lt>}'
    text = print_ir(parse(source_from_text(f"module attributes {attributes} {{}}", "k")))
    assert attributes in text


@pytest.mark.parametrize(
    "data",
    [
        codecs.BOM_UTF8 + SOFTMAX.replace("\n", "\r\n").encode(),
        SOFTMAX.replace("  ", "\t").rstrip().encode(),
        SOFTMAX.encode("utf-16"),
        SOFTMAX.replace("\n", ' // caf\xe9 "\n').encode("latin-1"),
    ],
    ids=["bom-crlf", "tabs", "utf-16", "latin-1-comments"],
)
def test_a_file_as_people_save_it_gives_the_same_cpp(data, tmp_path):
    (tmp_path / "k.pto").write_bytes(data)
    assert ptogen.compile(tmp_path / "k.pto") == compiled(SOFTMAX).cpp


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("pto.texp ", "pto.texq ", "k.pto:27:5: error: unknown or unsupported op 'pto.texq'; did you mean 'pto.texp'?"),
        ("outs(%total", "outs(%totl", "%totl is not defined here; did you mean '%total'?"),
        ("%result = pto", "%powers = pto", "k.pto:17:3: error: %powers is already defined"),
        ("outs(%result : !rows)", "outs(%result : !column)", "%result has type !pto.tile_buf<vec, 16x256xf32>, not"),
        ("vec, 16x1xf32, blayout", "vec, 16x1xf32, layout", "k.pto:3:11: error: a tile has no 'layout'"),
        ("vec, 16x256xf32", "vec, 4294967296x256xf32", "a tile has at most"),
        ("16 : index", "300 : i8", "300 does not fit in i8"),
        ("  return\n}", "  return\n", "but the input ends"),
    ],
)
def test_a_fault_is_named_with_its_place(old, new, expected):
    assert expected in refusal(SOFTMAX.replace(old, new))


def test_a_message_repeats_the_front_ends_place():
    text = function("%t = pto.alloc_tile : !pto.tile_buf<vec, 1x7xf32> loc(#inlined)")
    text += '#call = loc("model.py":12:5)\n#inlined = loc(callsite("t"(#call) at "outer.py":1:1))'
    first, source, caret = refusal(text).splitlines()
    assert first.startswith("k.pto:2:1: error: ") and first.endswith("(from model.py:12:5)")
    assert caret.index("^") == source.index("%t")


def test_several_errors_come_in_one_run():
    bad = "%{} = pto.alloc_tile : !pto.tile_buf<vec, 1x7xf32>\n"
    assert refusal(function(bad.format("a") + bad.format("b"))).count(": error: ") == 2


@pytest.mark.parametrize(
    "text",
    [
        function("scf.execute_region {\n" * 100_000),
        "module attributes {a = " + "[" * 100_000,
        "!a = " + "!pto.struct<" * 100_000,
        "!a0 = i8\n" + "".join(f"!a{n + 1} = !pto.struct<!a{n}, !a{n}>\n" for n in range(60)),
        function("%a = arith.constant " + "9" * 100_000 + " : index"),
        '"' * 100_001,
        "",
        "{" * 2_000_001,
        "\n" * 1_000_001 + "module {}",
        'module attributes {a = "' + '\\"' * 200_000,
    ],
    ids=[
        "regions",
        "lists",
        "types",
        "doubling-aliases",
        "digits",
        "quotes",
        "empty",
        "tokens",
        "lines",
        "unclosed-string",
    ],
)
def test_input_past_a_limit_is_refused(text):
    assert ": error: " in refusal(text)


def test_a_file_past_the_size_limit_is_refused(tmp_path):
    with (tmp_path / "k.pto").open("wb") as file:
        file.truncate(MAX_INPUT_BYTES + 1)
    with pytest.raises(ptogen.CompileError, match="larger than the limit"):
        ptogen.compile(tmp_path / "k.pto")
