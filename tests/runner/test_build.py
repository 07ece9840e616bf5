import numpy as np
import pytest

import ptogen

STORE = '#include <pto/pto-inst.hpp>\r\n#include "value.h"\r\n__global__ AICORE void store(int* p) { put(p); }\r\n'


def write_kernel(folder, value):
    folder.mkdir(exist_ok=True)
    (folder / "value.h").write_text(f"inline void put(int* p) {{\n    p[1] = {value};\n}}\n")
    (folder / "kérnel 1.cpp").write_bytes(b"\xef\xbb\xbf" + STORE.encode())
    return folder / "kérnel 1.cpp"


def stored_by(path, **options):
    out = np.zeros(2, np.int32)
    ptogen.load(path, **options).launch(out)
    return out[1]


def test_a_changed_header_macro_or_generation_gives_a_new_build(tmp_path):
    assert stored_by(write_kernel(tmp_path, "7")) == 7
    path = write_kernel(tmp_path, "BASE + __CCE_AICORE__")
    assert stored_by(path, defines={"BASE": 1000}) == 1220
    assert stored_by(path, defines={"BASE": 2000}, arch="a5") == 2310


def test_a_build_shared_by_two_folders_names_the_right_header(tmp_path):
    for folder in tmp_path / "first place", tmp_path / "sécond":
        (finding,) = ptogen.load(write_kernel(folder, "7")).check(np.zeros(1, np.int32)).findings
        assert str(finding).startswith(f"{folder}/value.h:2:5: error: out-of-bounds")


@pytest.mark.parametrize(
    ("body", "complaint"),
    [
        ("undeclared();", r"k\.cpp:4:5: error: 'undeclared' was not declared"),
        ("pto::Tile<pto::TileType::Vec, float, 8, 3> ragged;", r"k\.cpp:4:\d+: error: static assertion failed"),
        ("elsewhere();", r"k\.cpp:1:1: error: `elsewhere\(\)` is used but never defined"),
    ],
)
def test_wrong_cpp_is_refused_at_its_line(tmp_path, body, complaint):
    text = f"#include <pto/pto-inst.hpp>\nvoid elsewhere();\n__global__ AICORE void k() {{\n    {body}\n}}\n"
    (tmp_path / "k.cpp").write_text(text)
    with pytest.raises(ptogen.CompileError, match=complaint):
        ptogen.load(tmp_path / "k.cpp")


def test_a_missing_compiler_is_a_clear_error(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.delenv("PTOGEN_CXX", raising=False)
    with pytest.raises(ptogen.ToolchainError, match=r"needs g\+\+ 12 or later"):
        ptogen.load(write_kernel(tmp_path, "7"))
