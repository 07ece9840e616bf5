from support.snippets import compiled, function


def on(core, name, parameters="", entry=""):
    return function("", parameters, name, f"attributes {{{entry}pto.kernel_kind = #pto.kernel_kind<{core}>}}")


def test_a_cube_and_a_vector_function_make_one_kernel():
    shared = "%x: !pto.ptr<f32>, %n: index"
    (kernel,) = compiled(
        on("cube", "f_aic", shared) + on("vector", "f_aiv", f"{shared}, %__pypto_spmd_subblock_idx: i32")
    ).kernels
    assert kernel.name == "f"
    assert [each.role for each in kernel.parameters] == ["user", "user", "subblock_idx"]
    assert {str(core): entry.parameters for core, entry in kernel.entries.items()} == {
        "cube": (0, 1),
        "vector": (0, 1, 2),
    }


def test_unrelated_entries_stay_apart():
    program = compiled(on("cube", "first", entry="pto.entry, ") + on("vector", "second", entry="pto.entry, "))
    assert [(each.name, *each.entries) for each in program.kernels] == [("first", "cube"), ("second", "vector")]


def test_nested_modules_hand_down_their_kind_and_keep_their_own_names():
    inner = "func.func private @helper() {{ return }}\n" + "func.func @{0}() {{ call @helper() : () -> ()\nreturn }}"
    modules = [
        f"module attributes {{pto.kernel_kind = #pto.kernel_kind<{core}>}} {{ {inner.format(f'f_{core}')} }}"
        for core in ("cube", "vector")
    ]
    program = compiled("module {\n" + "\n".join(modules) + "\n}")
    assert [list(each.entries) for each in program.kernels] == [["cube", "vector"]]
    assert "    helper_vector();" in program.cpp
