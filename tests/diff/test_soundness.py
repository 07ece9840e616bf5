"""Where `diff` says that two kernels are equal, they store the same bytes."""

import random

import numpy as np
import pytest

import ptogen
from ptogen.cli.main import main
from ptogen.common.diagnostics import Source
from ptogen.diff.compare import compare
from ptogen.diff.kernels import as_cpp, read_kernels
from ptogen.diff.steps import Scope
from ptogen.options import Options

HEAD = "#include <pto/pto-inst.hpp>\nusing namespace pto;\n"
KERNELS, MUTANTS = 8, 7


class Hole:
    """A word of a kernel, and what a mutant may have in its place."""

    def __init__(self, rng, *choices):
        self.choices, self.word = choices, rng.choice(choices)


def statements(rng, depth, in_loop):
    def variable():
        return Hole(rng, "a", "b", "c")

    def value():
        return [Hole(rng, "0", "1", "2", "-3", "a", "b", "(b < 0 ? 0 : b)", "x[i & 7]")]

    def assignment():
        return [variable(), Hole(rng, " = ", " = ", " += ", " -= "), *value(), ";"]

    words = []
    for _ in range(rng.randint(1, 3)):
        kind = rng.choice(
            ["set", "set", "store", "lambda"] + ["jump"] * 3 * in_loop + ["if", "loop", "loop"] * (depth > 0)
        )
        test = [Hole(rng, "x[i & 7]", "!x[i & 7]", "a > 1", "i == 2")]
        if kind == "set":
            words += assignment()
        elif kind == "store":
            words += ["out[3] += ", variable(), ";"]
        elif kind == "lambda":
            words += ["{ auto f = [", Hole(rng, "=", "&"), "] { return a; };", *assignment(), variable(), " = f(); }"]
        elif kind == "jump":
            words += [
                "if (",
                *test,
                ") {",
                *assignment(),
                Hole(rng, "break;", "continue;", "continue;", "return;"),
                "}",
            ]
        elif kind == "if":
            arms = [statements(rng, depth - 1, in_loop) for _ in range(2)]
            words += ["if (", *test, ") {", *arms[0], "} else {", *arms[1], "}"]
        else:
            advance = Hole(rng, "", "", ", a += 1", ", b = a", ", c = 0")
            words += ["for (int64_t i = 0; i < n; ++i", advance, ") {", *statements(rng, depth - 1, True), "}"]
    return words


def family(rng):
    """The body of a kernel, and of its mutants."""
    words = ["int64_t a = 0, b = 0, c = 0; for (int64_t i = 0; i < n; ++i) {", *statements(rng, 1, True)]
    words += [Hole(rng, "a = 0;", "b = 0;", "a = b = c = 0;"), "} out[0] = a; out[1] = b; out[2] = c;"]
    holes = [word for word in words if isinstance(word, Hole)]
    for changed in [None, *rng.choices(holes, k=MUTANTS)]:
        other = changed and rng.choice([each for each in changed.choices if each != changed.word])
        yield "".join(other if word is changed else getattr(word, "word", word) for word in words)


def test_kernels_that_are_called_equal_store_equal_bytes(tmp_path):
    rng = random.Random(0)
    bodies = [body for _ in range(KERNELS) for body in family(rng)]
    parameters = "(__gm__ int64_t* x, __gm__ int64_t* out, int64_t n)"
    text = HEAD + "".join(f"AICORE void k{at}{parameters} {{ {body} }}\n" for at, body in enumerate(bodies))
    reading = read_kernels(as_cpp(Source("k.cpp", text), Options())[0], Scope())
    inputs = np.random.default_rng(0).integers(0, 2, (16, 8))
    out = np.zeros((len(inputs), len(bodies), 4), np.int64)
    calls = "".join(
        f"k{at}(x + 8 * r, out + 4 * (r * {len(bodies)} + {at}), 1 + r % 6);\n" for at in range(len(bodies))
    )
    text += f"__global__ AICORE void every{parameters} {{ for (int r = 0; r < n; ++r) {{ {calls} }} }}\n"
    (tmp_path / "k.cpp").write_text(text)
    ptogen.load(tmp_path / "k.cpp").launch(inputs, out, len(inputs))

    def alone(at):
        source = as_cpp(Source("k.cpp", f"k{at}"), Options())[0]
        return reading._replace(source=source, functions=[each for each in reading.functions if each.name == f"k{at}"])

    verdicts = []
    for at, body in enumerate(bodies):
        if original := at % (MUTANTS + 1):
            found = compare(alone(at - original), alone(at))
            assert "not understood" not in {each.kind for each in found}, found
            assert found or (out[:, at - original] == out[:, at]).all(), f"{bodies[at - original]}\n{body}"
            verdicts.append(bool(found))
    assert 5 < sum(verdicts) < len(verdicts) - 5


def differences(first, second):
    texts = (f"{HEAD}{each}" for each in (first, second))
    return compare(*(read_kernels(as_cpp(Source("k.cpp", text), Options())[0], Scope()) for text in texts))


@pytest.mark.parametrize(
    ("body", "old", "new"),
    [
        ("int r = 0; for (int i = 0; i < n; i++) { if (x[i]) { r += 1; continue; } r = 0; } x[0] = r;", "+= 1", "+= 2"),
        ("int r = 0; for (int i = 0; i < n; i++) { r = 1; if (x[i]) break; r = 0; } x[0] = r;", "r = 1", "r = 2"),
        ("int r = 0; while ((r = 1) && x[n++]) r = 0; x[0] = r;", "r = 1", "r = 2"),
        ("int r = 0; for (int i = 0; i < n; i += r) { r = 2; if (x[i]) continue; r = 1; x[i] = 1; }", "+= r", "+= 1"),
        ("float a = x[0], b = x[1]; x[2] = a < b ? a : b;", "a < b ? a : b", "b < a ? b : a"),
        ("int a = 0, b = 0; (n ? a : b) = 1; x[0] = a;", "= 1", "= 2"),
        ("Row t[2]; Row u = t[0]; TASSIGN(t[0], 0); TASSIGN(u, 256); TEXPANDS(t[0], 1.f);", "Row u", "Row& u"),
    ],
)
def test_a_value_on_one_path_only_counts(body, old, new):
    text = (
        f"using Row = Tile<TileType::Vec, float, 1, 64>; __global__ AICORE void k(__gm__ float* x, int n) {{ {body} }}"
    )
    assert differences(text, text.replace(old, new))


TEMPLATE = """
template <typename Row> AICORE void fill(Row rows[2], int which, float value) { TEXPANDS(rows[which], value); }
template <int Width> __global__ AICORE void k(int steps) {
    Tile<TileType::Vec, float, 1, Width> slots[2];
    TASSIGN(slots[0], 0);
    TASSIGN(slots[1], 4096);
    auto scaled = [=](auto step) { return 0.5f * step * steps; };
    for (int i = 0; i < steps; ++i) fill(slots, i % 2, scaled(i));
}
"""
LAUNCHER = (
    "template <int W> void start(void* stream) { k<W><<<8, nullptr, stream>>>(3); }\ntemplate void start<64>(void*);"
)


@pytest.mark.parametrize(
    ("use", "old", "new", "kinds"),
    [
        ("template __global__ AICORE void k<64>(int);", "slots", "buffers", set()),
        ("template __global__ AICORE void k<64>(int);", "4096", "8192", {"address"}),
        (LAUNCHER, "0.5f", "0.25f", {"operand"}),
        (LAUNCHER, "<64>", "<128>", {"type"}),
        (LAUNCHER, "<<<8", "<<<4", {"launch"}),
        ("", "4096", "8192", {"not understood"}),
    ],
)
def test_templates_lambdas_and_arrays_of_tiles_are_followed(use, old, new, kinds):
    assert {each.kind for each in differences(TEMPLATE + use, (TEMPLATE + use).replace(old, new))} == kinds


def test_an_instance_can_be_named(tmp_path, capsys):
    (tmp_path / "a.cpp").write_text(HEAD + TEMPLATE)
    (tmp_path / "b.cpp").write_text(HEAD + TEMPLATE.replace("4096", "8192"))
    assert main(["diff", str(tmp_path / "a.cpp"), str(tmp_path / "b.cpp"), "--kernel", "k<8>"]) == 1
    assert "was {0, 4096}[" in capsys.readouterr().out


GRAPH = """func.func @f(%x: tensor<4xf32>, %y: tensor<4xf32>) -> tensor<4xf32> {
  %w = arith.constant dense<[1.0, 2.0, 3.0, 4.0]> : tensor<4xf32>
  %p = arith.mulf %x, %w : tensor<4xf32>
  %r = arith.subf %p, %y : tensor<4xf32>
  return %r : tensor<4xf32>
}"""


@pytest.mark.parametrize(
    ("old", "new", "status"),
    [("3.0", "9.0", 1), ("%x: tensor<4xf32>, %y", "%y: tensor<4xf32>, %x", 1), ("%x", "%z", 0), ("@f", "@g", 0)],
)
def test_a_golden_holds_its_weights_and_launches(old, new, status, tmp_path):
    (tmp_path / "f.mlir").write_text(GRAPH)
    assert main(["golden", str(tmp_path), "--update"]) == 0
    (tmp_path / "f.mlir").write_text(GRAPH.replace(old, new))
    assert main(["golden", str(tmp_path), "--structural"]) == status
