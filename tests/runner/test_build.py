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


def test_a_header_named_by_a_macro_is_read_again(tmp_path):
    folder = tmp_path / "a $b #c"
    path = write_kernel(folder, "7")
    path.write_text(STORE.replace('#include "value.h"', '#define NAME "value.h"\n#include NAME  // by macro'))
    assert stored_by(path) == 7
    (folder / "value.h").write_text("inline void put(int* p) { p[1] = 8; }\n")
    assert stored_by(path) == 8


def test_a_new_header_that_shadows_another_is_used(tmp_path):
    path = write_kernel(tmp_path / "near", "7")
    (tmp_path / "near/value.h").rename(tmp_path / "value.h")
    assert stored_by(path, include_dirs=[tmp_path]) == 7
    write_kernel(tmp_path / "near", "8")
    assert stored_by(path, include_dirs=[tmp_path]) == 8


def test_a_macro_may_have_a_name_that_the_emulators_headers_use(tmp_path):
    assert stored_by(write_kernel(tmp_path, "TYPE(2.5) + T"), defines={"TYPE": "int", "T": 4}) == 6


def test_a_folder_without_a_library_is_refused(tmp_path, monkeypatch):
    monkeypatch.setenv("PTOGEN_ISA", str(tmp_path))
    with pytest.raises(ptogen.ArgumentError, match="PTOGEN_ISA must be a folder that holds"):
        ptogen.load(write_kernel(tmp_path, "7"))
    assert stored_by(write_kernel(tmp_path, "7"), isa="") == 7


def test_launches_inside_a_recording_are_listed(tmp_path):
    kernel, out = ptogen.load(write_kernel(tmp_path, "7")), np.zeros(2, np.int32)
    with ptogen.record() as outer:
        first = kernel.launch(out)
        with ptogen.record() as inner:
            second = kernel.check(out[:1])
    kernel.launch(out)
    assert (outer, inner) == ([first, second], [second])


@pytest.mark.parametrize(
    "code",
    [
        "void work(int* p) {\n#ifdef __DAV_CUBE__\n    fetsh<16>(p);\n#endif\n}",
        "void work(int* p) {\n#ifdef __DAV_CUBE__\n    fetsh(p);\n#else\n    p[0] = 1;\n#endif\n}",
        "#ifdef __DAV_CUBE__\n\nvoid work(Fetsh* p) {}\n#else\nvoid work(int*) {}\n#endif",
    ],
)
def test_a_typo_in_code_for_one_kind_of_core_is_refused(tmp_path, code):
    (tmp_path / "k.cpp").write_text(f"#include <pto/pto-inst.hpp>\n{code}\n__global__ void k(int* p) {{ work(p); }}\n")
    with pytest.raises(ptogen.CompileError, match=r"k\.cpp:4:"):
        ptogen.load(tmp_path / "k.cpp")


def test_a_vector_kernel_need_not_build_for_the_cube(tmp_path):
    helper = "#ifdef __DAV_VEC__\nvoid put(int* p) { p[1] = 7; }\n#else\n#error vector only\n#endif\n"
    (tmp_path / "k.cpp").write_text(f"#include <pto/pto-inst.hpp>\n{helper}__global__ void k(int* p) {{ put(p); }}\n")
    assert stored_by(tmp_path / "k.cpp") == 7
