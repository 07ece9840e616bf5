"""How the C++ reads, and that nothing from the input becomes code in it."""

import itertools
import os
import re
import subprocess
import sys

import numpy as np
import pytest
from support.snippets import EXAMPLES, GOLDEN, compiled, function, loaded

import ptogen
from ptogen.emitter.host import launch_stubs

HARD_NAMES = [
    "int",
    "errno",
    "TLOAD",
    "Tile",
    "half",
    "int64_t",
    "ptogen",
    "a.b",
    "a_b",
    "a-b",
    "__x",
    "x",
    "NULL",
    "k",
    "dsb",
]


def test_names_are_kept_and_each_type_is_named_once():
    cpp = ptogen.compile(EXAMPLES / "softmax.pto", insert_sync=True)
    assert "TROWEXPANDDIV(result, powers, total" in cpp
    assert cpp.count("Tile<TileType::Vec, float, 16, 256>") == 1
    assert "x_view" not in cpp, "a view that is only partitioned needs no line"


def test_the_text_is_the_same_in_every_process():
    command = [sys.executable, "-m", "ptogen", "compile", EXAMPLES / "gemm.pto", "--enable-insert-sync"]
    texts = {subprocess.check_output(command, env=os.environ | {"PYTHONHASHSEED": seed}) for seed in "123"}
    assert len(texts) == 1


def test_each_line_knows_the_op_that_it_came_from():
    program = compiled((EXAMPLES / "softmax.pto").read_text())
    line = next(number for number, text in enumerate(program.cpp.splitlines(), 1) if "TEXP(" in text)
    assert program.origins[line].name == "pto.texp"


def test_names_that_cpp_cannot_have_still_build_and_stay_apart():
    body = "%c0 = arith.constant 0 : index\n"
    for previous, name in zip(["seed", *HARD_NAMES], HARD_NAMES, strict=False):
        body += f"%{name} = arith.addi %{previous}, %seed : i64\n"
    body += f"pto.store_scalar %{HARD_NAMES[-1]}, %out[%c0] : !pto.ptr<i64>, i64"
    out = np.zeros(1, np.int64)
    loaded(function(body, "%out: !pto.ptr<i64>, %seed: i64", '"x(){}; int y"')).launch(out, 2)
    assert out[0] == 2 * (len(HARD_NAMES) + 1)


@pytest.mark.parametrize("name", ["exp", "main", "class", "TADD", "max"])
def test_a_function_name_that_is_taken_changes_with_a_warning(name):
    program = compiled(function("", name=name))
    assert f"void {name}(" not in program.cpp
    assert "cannot have a function named" in str(program.warnings[0])


def test_strings_stay_text(capfd):
    body = r"""pto.print ins("\22); trap(); // AICORE void \\ 100%% %d\0A", %n : i64)
        cf.assert %holds, "a\0A#error b \\"
    """
    loaded(function(body, "%n: i64, %holds: i1")).launch(2**40, True)
    assert f'"); trap(); // AICORE void \\ 100% {2**40}\n' in capfd.readouterr().out


@pytest.mark.parametrize(
    ("declaration", "expected"),
    [
        ("func.func @f() attributes {pto.entry} { return }", 'extern "C" __global__ AICORE void f() {'),
        ("func.func private @f() { return }", "static AICORE void f() {"),
        ("func.func private @f(i32)", 'extern "C" AICORE void f(int32_t arg);'),
        ('func.func @f() attributes {pto.visibility = "external"} { return }', 'extern "C" AICORE void f() {'),
        ("func.func @f() attributes {pto.kernel_kind = #pto.kernel_kind<cube>} { return }", "AICORE void f() {"),
        ("func.func @f() { return }", "__global__ AICORE void f() {"),
    ],
)
def test_linkage_is_what_front_ends_expect(declaration, expected):
    assert expected in compiled(declaration).cpp.splitlines()


def test_the_default_style_has_no_raw_flag_in_the_kernel():
    cpp = ptogen.compile(EXAMPLES / "matmul_relu.pto", insert_sync=True)
    support, body = cpp.split("__global__")
    assert not re.search("set_flag|wait_flag|ffts_cross_core_sync", body)
    assert "TSYNC(signals[0]);" in body
    assert "ffts_cross_core_sync(pipe, " in support and "(signal_from_fix, PIPE_FIX, " in body


@pytest.mark.parametrize("arch", ["a3", "a5"])
@pytest.mark.parametrize("name", ["matmul_relu", "vector_add"])
def test_both_sync_styles_make_the_same_machine_events(name, arch):
    traces = []
    for style in "tsync", "intrinsic":
        kernel = ptogen.load(EXAMPLES / f"{name}.pto", arch=arch, insert_sync=name == "matmul_relu", sync_style=style)
        inputs, out = (
            np.ones((2, 64 * 128), np.float16 if name == "matmul_relu" else np.float32),
            np.zeros(64 * 128, np.float32),
        )
        report = kernel.launch(*inputs, out, *[len(out)] * (name == "vector_add"), trace=True)
        traces.append(
            [{key: value for key, value in each.items() if key not in ("site", "name")} for each in report.trace]
        )
    assert traces[0] == traces[1]
    assert {"set", "wait"} < {each["type"] for each in traces[0]}


def test_a_variable_named_like_an_event_does_not_hide_it():
    body = """scf.if %c {
          %mte2_to_v = arith.addi %n, %n : index
          pto.store_scalar %c, %out[%mte2_to_v] : !pto.ptr<i1>, i1
        }
        pto.set_flag[<PIPE_MTE2>, <PIPE_V>, <EVENT_ID0>]
        pto.wait_flag[<PIPE_MTE2>, <PIPE_V>, <EVENT_ID0>]"""
    assert loaded(function(body, "%out: !pto.ptr<i1>, %n: index, %c: i1")).launch(np.zeros(3, bool), 1, True).sets == 1


def test_events_expand_to_intrinsics_with_literal_pipes():
    cpp = ptogen.compile(EXAMPLES / "matmul_relu.pto", insert_sync=True)
    assert cpp[: cpp.index("__global__")].count("\n") < 20
    command = ["g++", "-xc++", "-E", "-P", "-D__DAV_CUBE__", "-"]
    expanded = subprocess.check_output(command, input=re.sub("#include.*", "", cpp), text=True)
    assert "set_flag(PIPE_MTE2, PIPE_MTE1, " in expanded and "ffts_cross_core_sync(PIPE_FIX, " in expanded


def test_an_edit_renames_nothing_else_though_every_number_changes():
    def lines(steps):
        body, number = "%c1 = arith.constant 1 : index\n%c64 = arith.constant 64 : index\n", itertools.count()
        body += "%all = pto.make_tensor_view %x, shape = [%n], strides = [%c1] : !pto.tensor_view<?xf32>\n"
        for step in steps:
            tile, part, kind = next(number), next(number), "!pto.tile_buf<vec, 1x64xf32>"
            body += f"""%at{step} = arith.constant {256 * step} : i64
                %from{step} = arith.constant {64 * step} : index
                %{tile} = pto.alloc_tile addr = %at{step} : {kind}
                %{part} = pto.partition_view %all, offsets = [%from{step}], sizes = [%c64]
                    : !pto.tensor_view<?xf32> -> !pto.partition_tensor_view<64xf32>
                pto.tload ins(%{part} : !pto.partition_tensor_view<64xf32>) outs(%{tile} : {kind})
            """
        return set(compiled(function(body, "%x: !pto.ptr<f32>, %n: index")).cpp.splitlines())

    before, after = lines(range(1, 9)), lines(range(9))
    assert len(after - before) == 3 and before < after


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("%0 = arith.extsi %a : i32 to i64\n%r = arith.muli %0, %0 : i64", "r = a_i64 * a_i64;"),
        ('%r = arith.addi %b, %b {overflowFlags = "nsw"} : i64', "r = b + b;"),
        ("%r = arith.addi %b, %b : i64", "r = int64_t(uint64_t(b) + uint64_t(b));"),
        ("%0 = pto.get_block_idx\n%k = arith.constant 3 : i64\n%r = arith.remui %0, %k : i64", "r = block % 3;"),
        ("%k = arith.constant 3 : i64\n%r = arith.remui %b, %k : i64", "r = int64_t(uint64_t(b) % 3u);"),
    ],
)
def test_only_what_can_wrap_is_written_to_wrap(body, expected):
    body += "\n%c0 = arith.constant 0 : index\npto.store_scalar %r, %out[%c0] : !pto.ptr<i64>, i64"
    assert expected in compiled(function(body, "%out: !pto.ptr<i64>, %a: i32, %b: i64")).cpp


def test_comments_tell_a_test_generator_the_sizes_and_the_sub_block_parameter():
    cpp = (GOLDEN / "gated_halves.cpp").read_text()
    assert re.findall(r"(\w+) = GlobalTensor<\w+, Shape<(\d+)>, Stride<1>>\((\w+),", cpp) == [
        ("view", "128", "x"),
        ("out_part", "64", "out"),
    ]
    assert "%subblock_idx" in compiled(function("", "%__pypto_spmd_subblock_idx: i32")).cpp


@pytest.mark.parametrize(("address", "stated"), [(1024, "nullptr"), (160 * 1024, "164096")])
def test_a_launch_states_the_ub_that_tiles_take_beside_threads(address, stated):
    body = f"""%c0 = arith.constant 0 : index
        %c1 = arith.constant 1 : index
        %c64 = arith.constant 64 : index
        %low = arith.constant 0 : i64
        %high = arith.constant {address} : i64
        %all = pto.make_tensor_view %x, shape = [%c1, %c64], strides = [%c64, %c1] : !pto.tensor_view<?x?xf32>
        %table = pto.partition_view %all, offsets = [%c0, %c0], sizes = [%c1, %c64] : !pto.tensor_view<?x?xf32> -> !p
        %places = pto.alloc_tile addr = %low : !pto.tile_buf<vec, 1x64xi32>
        %found = pto.alloc_tile addr = %high : !pto.tile_buf<vec, 1x64xf32>
        pto.mgather ins(%table, %places : !p, !pto.tile_buf<vec, 1x64xi32>)
            outs(%found : !pto.tile_buf<vec, 1x64xf32>) {{coalesce = #pto<coalesce elem>}}"""
    text = "!p = !pto.partition_tensor_view<1x64xf32>\n" + function(body, "%x: !pto.ptr<f32>")
    assert f"<<<blocks, {stated}, stream>>>" in launch_stubs(compiled(text, arch="a5"))


def test_two_outputs_build_in_one_file_after_a_front_ends_edits(tmp_path):
    texts = (ptogen.compile(EXAMPLES / f"{name}.pto", insert_sync=True) for name in ("softmax", "matmul_relu"))
    text = re.sub(r"#include.*pto-inst.*|using namespace pto;", "", "".join(texts))
    text = re.sub(r'(?:extern\s*"C"\s*)?(?:__global__\s+)?AICORE\s+void', "static __aicore__ void", text)
    text = re.sub(r"\bAICORE\b", "__aicore__", re.sub(r"\bTensor\b", "ChipTensor", text))
    wrapper = "__global__ AICORE void entry(__gm__ float* x, __gm__ float* y) { softmax(x, y, 16); }\n"
    (tmp_path / "k.cpp").write_text(f"#include <pto/pto-inst.hpp>\nusing namespace pto;\n{text}{wrapper}")
    x = np.zeros((2, 16, 256), np.float32)
    ptogen.load(tmp_path / "k.cpp").launch(x[0], x[1])
    assert (x[1] == 1 / 256).all()
