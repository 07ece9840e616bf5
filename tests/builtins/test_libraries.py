"""Kernels on an instruction library from a folder. The libraries here are small ones of our own."""

import json

import numpy as np
import pytest

import ptogen
from ptogen.cli.main import main
from ptogen.cxx.builtins import calls_builtins

LIBRARY = """#include <stdint.h>
#define AICORE [aicore]
#ifndef SIGN
#define SIGN 1
#endif
uint32_t get_block_idx();
namespace pto {
enum class TileType { Vec };
template <int...> struct Shape {};
template <int...> struct Stride {};
template <class T, class, class> struct GlobalTensor { __gm__ T* data; };
template <TileType, class T, int Rows, int Cols> struct Tile { __ubuf__ T* data; };
template <class T> AICORE void TASSIGN(T& tile, uint64_t address) { tile.data = (float*)address; }
template <class T, class G> __tf__ AICORE inline void TLOAD(T& tile, G& view) {
    copy_gm_to_ubuf(__cce_get_tile_ptr(tile.data), view.data + get_block_idx(), 0, 1, 32, 0, 0);
}
template <class T, class G> AICORE inline __attribute__((always_inline)) void TSTORE(G& view, T& tile) {
    copy_ubuf_to_gm(view.data, tile.data, 0, 1, 32, 0, 0);
}
template <class T> AICORE void TMULS(T& to, T& from, float by) {
    for (int row = 0; row < ROWS; ++row) vmuls(to.data + 64 * row, from.data + 64 * row, SIGN * by, 1, 1, 1, 8, 8);
}
}
"""
KERNEL = """#include <pto/pto-inst.hpp>
using namespace pto;
__global__ AICORE void triple(__gm__ float* x, int waits) {
    Tile<TileType::Vec, float, 4, 64> tile;
    GlobalTensor<float, Shape<1, 1, 1, 4, 64>, Stride<256, 256, 256, 64, 1>> view{x};
    TASSIGN(tile, 512);
    TLOAD(tile, view);
    if (waits) pipe_barrier(PIPE_ALL);
    TMULS(tile, tile, 3.0f);
    pipe_barrier(PIPE_ALL);
    TSTORE(view, tile);
}
"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("libraries")
    for name, rows in {"right": 4, "short": 3}.items():
        write_library(folder / name, LIBRARY.replace("ROWS", str(rows)))
    (folder / "kernel.cpp").write_text(KERNEL)
    return folder


def write_library(folder, text):
    (folder / "include/pto").mkdir(parents=True, exist_ok=True)
    (folder / "include/pto/pto-inst.hpp").write_text(text)


def tripled(path, **options):
    x = np.ones((4, 64), np.float32)
    ptogen.load(path, **options).launch(x, 1)
    return x[:, 0].tolist()


def test_the_library_decides_the_values(folder):
    assert tripled(folder / "kernel.cpp", isa=str(folder / "right")) == [3, 3, 3, 3]
    assert tripled(folder / "kernel.cpp", isa=str(folder / "short")) == [3, 3, 3, 1]


def test_a_finding_is_at_the_kernels_line_with_a_note_for_the_librarys(folder):
    kernel = ptogen.load(folder / "kernel.cpp", isa=str(folder / "right"))
    (race,) = kernel.check(np.ones(256, np.float32), 0).findings
    assert (race.kind, race.lines) == ("race", [9, 7])
    assert "pto-inst.hpp:21:" in str(race) and "pto-inst.hpp:15:" in str(race)


def test_macros_and_edits_reach_a_precompiled_library(folder, tmp_path):
    isa, path = str(tmp_path / "mine"), folder / "kernel.cpp"
    write_library(tmp_path / "mine", LIBRARY.replace("ROWS", "1"))
    assert tripled(path, isa=isa) == [3, 1, 1, 1]
    assert tripled(path, isa=isa, defines={"SIGN": 2}) == [6, 1, 1, 1]
    (tmp_path / "negated.cpp").write_text("#define SIGN -1\n" + KERNEL)
    assert tripled(tmp_path / "negated.cpp", isa=isa) == [-3, 1, 1, 1]
    write_library(tmp_path / "mine", LIBRARY.replace("ROWS", "2"))
    assert tripled(path, isa=isa) == [3, 3, 1, 1]


def test_an_error_in_the_library_names_both_lines(folder, tmp_path):
    write_library(tmp_path, LIBRARY.replace("ROWS", "4").replace("vmuls", "vnothing"))
    with pytest.raises(ptogen.CompileError, match=r"kernel.cpp:9:.*vnothing.*pto-inst.hpp:21"):
        tripled(folder / "kernel.cpp", isa=str(tmp_path))


@pytest.mark.parametrize(
    ("library", "waits", "found"),
    [
        ("right", 1, []),
        ("short", 1, [("mismatch", "64 of 256 elements")]),
        ("right", 0, [("race", "nothing orders them")]),
    ],
)
def test_running_on_both_libraries(folder, tmp_path, capsys, library, waits, found):
    np.savez(tmp_path / "in.npz", x=np.ones(256, np.float32))
    words = [folder / "kernel.cpp", "--compare-isa", folder / library, "--data", tmp_path / "in.npz"]
    assert main(["run", *map(str, words), "--json", "--args", "x", str(waits)]) == 3 * bool(found)
    findings = json.loads(capsys.readouterr().out)["findings"]
    assert [each["kind"] for each in findings] == [kind for kind, _ in found]
    assert all(
        text in each["message"] and "only on" not in each["message"]
        for each, (_, text) in zip(findings, found, strict=True)
    )


def test_a_finding_on_one_library_says_so(folder, tmp_path, capsys):
    write_library(
        tmp_path, LIBRARY.replace("ROWS", "4").replace("for (int row", "pipe_barrier(PIPE_ALL); for (int row")
    )
    np.savez(tmp_path / "in.npz", x=np.ones(256, np.float32))
    words = [folder / "kernel.cpp", "--compare-isa", tmp_path, "--data", tmp_path / "in.npz"]
    assert main(["run", *map(str, words), "--args", "x", "0"]) == 3
    assert "only on ptogen's library" in capsys.readouterr().err


def test_both_libraries_start_from_the_same_arrays(folder):
    x = np.ones(256, np.float32)
    with ptogen.record() as reports:
        ptogen.load(folder / "kernel.cpp", isa="").launch(x, 1, compare_isa=folder / "right", rtol=0, atol=0)
    assert (x == 3).all() and len(reports) == 1


def test_built_ins_work_beside_our_library(tmp_path):
    (tmp_path / "step.hpp").write_text("#define TRIPLE(p) vmuls(p, p, 3, 2, 1, 1, 8, 8)\n")
    text = KERNEL.replace("TMULS(tile, tile, 3.0f)", "TRIPLE(tile.data())").replace(
        "using", '#include "step.hpp"\nusing'
    )
    (tmp_path / "kernel.cpp").write_text(text)
    assert tripled(tmp_path / "kernel.cpp", isa="") == [3, 3, 1, 1]


@pytest.mark.parametrize(
    ("text", "calls"),
    [
        ("vadd(c, a, b);", True),
        ("auto p = (float*)get_imm (0);", True),
        ("__global__ AICORE void vadd(float* x) {}\nvoid launch() { vadd(0); }", False),
        ("// as vadd(c, a, b) would\nset_atomic_none(); tile.vmax(2);", False),
    ],
)
def test_only_kernels_that_call_built_ins_get_them(text, calls):
    assert calls_builtins(text) == calls
