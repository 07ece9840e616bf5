"""Every single change of meaning must be reported, and no change of spelling."""

import re

import pytest
from support.snippets import EXAMPLES, GOLDEN

import ptogen
from ptogen.cli.main import main
from ptogen.common.diagnostics import CompileError, Source
from ptogen.diff.compare import compare
from ptogen.diff.files import diff_sources
from ptogen.diff.kernels import as_cpp, read_kernels
from ptogen.diff.steps import Scope
from ptogen.options import Options

KERNEL = """#include "pto/pto-inst.hpp"
using namespace pto;
using Row = Tile<TileType::Vec, float, 1, 64>;
using View = GlobalTensor<float, Shape<1, 1, 1, 1, 64>, Stride<64, 64, 64, 64, 1>>;
extern "C" __global__ AICORE void k(__gm__ float* x, __gm__ float* y, __gm__ int32_t* counts, int32_t n) {
    Row a;
    TASSIGN(a, 0);
    Row b;
    TASSIGN(b, 256);
    int64_t total = 0;
    for (int64_t i = 0; i < n; ++i) {
        View from(x + i * 64);
        View to(y + total * 64);
        TLOAD(a, from);
        set_flag(PIPE_MTE2, PIPE_V, EVENT_ID0);
        wait_flag(PIPE_MTE2, PIPE_V, EVENT_ID0);
        TMULS(b, a, 0.5f);
        pipe_barrier(PIPE_V);
        TSUB(b, b, a);
        pipe_barrier(PIPE_ALL);
        if (counts[i] > 0) {
            TSTORE(to, b);
            total += 1;
        }
    }
    counts[0] = int32_t(total);
}
"""
NEW_MEANINGS = [
    ("TSUB(", "TADD(", "instruction"),
    ("        TMULS(b, a, 0.5f);\n", "", "instruction"),
    ("TSUB(b, b, a)", "TSUB(b, a, b)", "address"),
    ("0.5f", "0.25f", "operand"),
    ("TASSIGN(b, 256)", "TASSIGN(b, 512)", "address"),
    ("float, 1, 64>;", "float, 2, 64, BLayout::RowMajor, 1, 64>;", "type"),
    ("Stride<64, 64, 64, 64, 1>", "Stride<64, 64, 64, 128, 1>", "type"),
    ("x + i * 64", "x + i * 32", "offset"),
    ("x + i * 64", "y + i * 64", "offset"),
    ("x + i * 64", "x + int32_t(i) * 64", "offset"),
    ("i < n", "i <= n", "loop bound"),
    ("i = 0", "i = 1", "loop bound"),
    ("++i", "i += 2", "loop bound"),
    ("total += 1", "total += 2", "loop bound"),
    ("set_flag(PIPE_MTE2, PIPE_V, EVENT_ID0)", "set_flag(PIPE_MTE2, PIPE_V, EVENT_ID1)", "flag"),
    ("        wait_flag(PIPE_MTE2, PIPE_V, EVENT_ID0);\n", "", "flag"),
    ("pipe_barrier(PIPE_ALL)", "pipe_barrier(PIPE_MTE3)", "barrier"),
    ("counts[i] > 0", "counts[i] >= 0", "branch"),
    ("counts[i] > 0", "uint32_t(counts[i]) > 0", "branch"),
    ("TSTORE(to, b)", "TSTORE<Row, View, AtomicType::AtomicAdd>(to, b)", "operand"),
    ("total += 1;", "total += 1; break;", "instruction"),
    ("int32_t n)", "int64_t n)", "signature"),
    ("int64_t total = 0;", "int64_t total = 0; *&total = 1;", "loop bound"),
    ("int64_t total = 0;", 'int64_t total = 0; asm("nop");', "not understood"),
    ("int64_t total = 0;", "int64_t total = 0; reinterpret_cast<int32_t&>(total) = 1;", "not understood"),
]
NEW_SPELLINGS = [
    ("total", "written"),
    ("void k(", "void renamed("),
    (
        "    Row a;",
        "    // TLOAD(a, a);\n    Tile<TileType::Vec, float, 1, 64, BLayout::RowMajor, 1, 64, SLayout::NoneBox> a;",
    ),
    ("TASSIGN(b, 256)", "const int words = 64; uint64_t at = words * sizeof(float); TASSIGN(b, at)"),
    (
        "    Row a;\n    TASSIGN(a, 0);\n    Row b;\n    TASSIGN(b, 256);",
        "Row b, a, unused; TASSIGN<256>(b); TASSIGN(a, 0);",
    ),
    ("x + i * 64", "&x[(i << 5) + 32 * i]"),
    ("i < n; ++i", "!(int64_t(n) <= i); i = i + 1"),
    (
        "View from(x + i * 64)",
        "GlobalTensor<float, Shape<1, 1, 1, 1, -1>, View::Stride> from(x + i * 64, {1, 1, 1, 1, 64})",
    ),
    ("TMULS(b, a, 0.5f)", "const float half_of = 0.5; Row& same = a; TMULS(b, same, half_of)"),
    ("if (counts[i] > 0) {", "const bool skip = counts[i] <= 0; if (skip) {} else {"),
]


def read(text, scope=None, name="k.cpp"):
    return read_kernels(as_cpp(Source(name, text), Options())[0], scope or Scope())


def changed(old, new):
    assert old in KERNEL
    return KERNEL.replace(old, new)


@pytest.fixture(scope="module")
def original():
    return read(KERNEL)


@pytest.mark.parametrize(("old", "new", "kind"), NEW_MEANINGS)
def test_a_change_of_meaning_is_reported_in_its_own_terms(old, new, kind, original):
    assert kind in {each.kind for each in compare(original, read(changed(old, new)))}


@pytest.mark.parametrize(("old", "new"), NEW_SPELLINGS)
def test_a_change_of_spelling_is_not(old, new, original):
    assert list(map(str, compare(original, read(changed(old, new))))) == []


def test_a_difference_shows_both_lines(original):
    (difference,) = compare(original, read("\n" + changed("0.5f", "0.25f"), name="new.cpp"))
    assert str(difference).splitlines() == [
        "operand: TMULS: operand 3 was 0.5, is 0.25",
        "  - k.cpp:17: TMULS(b, a, 0.5f);",
        "  + new.cpp:18: TMULS(b, a, 0.25f);",
    ]


def test_leaving_out_sync_or_addresses_hides_nothing_else():
    scope = Scope(ignore_sync=True, ignore_addresses=True)
    moved = (
        changed("TASSIGN(b, 256)", "TASSIGN(b, 512)")
        .replace("EVENT_ID0", "EVENT_ID3")
        .replace("pipe_barrier(PIPE_V);", "")
    )
    assert not compare(read(KERNEL, scope), read(moved, scope))
    assert compare(read(KERNEL, scope), read(moved.replace("TSUB(b, b, a)", "TSUB(b, a, b)"), scope))


def test_what_is_not_understood_equals_only_the_same_text():
    odd = changed("int64_t total = 0;", 'int64_t total = 0; asm("nop");')
    assert not compare(read(odd), read("// the same\n" + odd.replace("    ", "\t")))


@pytest.mark.parametrize("name", ["vector_add", "gemm", "matmul_relu"])
def test_the_two_sync_styles_are_equal(name):
    texts = [
        ptogen.compile(EXAMPLES / f"{name}.pto", insert_sync=True, sync_style=style) for style in ("tsync", "intrinsic")
    ]
    assert not compare(*map(read, texts))


def test_every_number_and_statement_of_a_compiled_kernel_counts():
    head, mark, body = (GOLDEN / "gated_halves.cpp").read_text().partition("__global__")
    body = re.sub("//.*", "", body).replace("; TASSIGN", ";\n    TASSIGN")
    statements = re.finditer(r"^ +(?:T[A-Z]+\(|\S+\.Set\(|pipe_barrier).*\n", body, re.MULTILINE)
    mutants = [body[: each.start()] + body[each.end() :] for each in statements]
    numbers = re.finditer(r"(?<![\w.])\d+\b", body)
    mutants += [body[: each.start()] + str(2 * int(each[0]) or 32) + body[each.end() :] for each in numbers]
    reference, compared = read(head + mark + body), 0
    for mutant in mutants:
        try:
            reading = read(head + mark + mutant)
        except CompileError:
            continue
        compared += 1
        changed_line = next(new for old, new in zip(body.split("\n"), mutant.split("\n"), strict=False) if old != new)
        # A view's run-time arguments for the sizes that its type fixes are never read.
        assert compare(reference, reading) or re.search(r"_part\(.*\{", changed_line), changed_line
    assert compared > 40


def test_a_compiled_input_is_reported_by_its_own_lines():
    text = (EXAMPLES / "softmax.pto").read_text()
    sides = Source("a.pto", text), Source("b.pto", text.replace("pto.texp", "pto.tlog"))
    (difference,) = diff_sources(*sides, Options(sync="flags"), Scope())
    assert (str(difference.left), difference.message) == ("a.pto:27:5", "TEXP became TLOG")


@pytest.mark.parametrize(
    ("text", "status", "message"),
    [
        (KERNEL, 0, ""),
        (KERNEL.replace("TSUB", "TMUL"), 1, "TSUB became TMUL"),
        (KERNEL.replace("TSUB(b, b, a);", "TSUB(b, b"), 2, "b.cpp:20:9: error"),
        ("int main() { return 0; }", 2, "no PTO kernel"),
    ],
)
def test_the_exit_status_is_that_of_diff(text, status, message, tmp_path, capsys):
    (tmp_path / "a.cpp").write_text(KERNEL)
    (tmp_path / "b.cpp").write_text(text)
    assert main(["diff", str(tmp_path / "a.cpp"), str(tmp_path / "b.cpp")]) == status
    assert message in "".join(capsys.readouterr())


def test_a_changed_signature_is_shown_at_its_function(capsys):
    assert main(["diff", str(EXAMPLES / "softmax.pto"), str(EXAMPLES / "gemm.pto")]) == 1
    kind, old, new = capsys.readouterr().out.splitlines()[:3]
    assert kind.startswith("signature: ") and "func.func @softmax(" in old and "func.func @gemm(" in new
