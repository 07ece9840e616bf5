"""What is fused, and what must not be."""

import numpy as np
import pytest
from support.kernel_text import kernel
from support.snippets import compiled, loaded, refusal

import ptogen
from ptogen.cli.main import main
from ptogen.dialects.pto.fused import steps_of
from ptogen.ir.printer import print_ir

TILES = "tile a; tile b; tile m; tile d; load a 0;"
CHAIN = f"{TILES} add a a b; add b a m; add m m d; store d 0"
FLAT = "!pto.tile_buf<vec, 1x512xf32>"
FUSED = {"arch": "a5", "op_fusion": True, "insert_sync": True}


def work(body, **options):
    """Each instruction, with a register loop as its actions."""
    ops = compiled(kernel(body), **FUSED | options).module.walk()
    return [
        " ".join(step.action for step in steps_of(op)) if op.name == "pto.fused" else op.name[4:]
        for op in ops
        if op.name in ("pto.fused", "pto.tadd", "pto.tload", "pto.tstore")
    ]


@pytest.mark.parametrize(
    ("body", "loops"),
    [
        (CHAIN, ["load vadd vadd vadd store"]),
        (f"{CHAIN}; store b 1", ["load vadd vadd vadd store store"]),
        (f"{TILES} add a a b; load m 1; add b m d; store d 0", ["load vadd load vadd store"]),
        # The second load replaces what the first sum reads.
        (f"{TILES} add a a b; load a 1; add b a d; store d 0", ["tadd", "tadd"]),
        # The next iteration reads m before it is written.
        (
            f"{TILES} load m 0; for i n {{; add a m b; add b b m; add m b d; store d i; }}",
            ["load load vadd vadd vadd store store"],
        ),
        # Two sums that share nothing.
        (f"{TILES} load b 1; add a a m; add b b d; store m 0; store d 1", ["tadd", "tadd"]),
        # m starts halfway through a, so the loop would overwrite what it has yet to load.
        ("tile a 0; tile b 4096; tile m 1024; load a 0; add a a b; add b b m; store m 0", ["tadd", "tadd"]),
        ("tile a 0; tile b 4096; tile m 0; load a 0; add a a b; add b b m; store m 0", ["load vadd vadd store"]),
        # Another name for b's bytes is read later.
        (
            "tile a 0; tile b 4096; tile m 8192; tile e 4096; load a 0; add a a b; add b b m; store m 0; store e 1",
            ["load vadd vadd store store"],
        ),
        # A tile without gaps has the same elements in any shape.
        (
            f"{TILES} add a a b; %flat = pto.treshape %b : TILE -> {FLAT}; %all = pto.treshape %d : TILE -> {FLAT};"
            f"pto.texp ins(%flat : {FLAT}) outs(%all : {FLAT}); add d b m; store m 0",
            ["load vadd vexp vadd store"],
        ),
        (f"{TILES} add a a b; set V MTE2 0; wait V MTE2 0; add b b m; store m 0", ["tadd", "tadd"]),
    ],
)
def test_what_joins_a_loop_and_what_reaches_ub(body, loops):
    assert [each for each in work(body) if each not in ("tload", "tstore")] == loops


def test_pto_input_is_fused_only_on_request_and_only_for_a5():
    assert "tadd" in work(CHAIN, op_fusion=None)
    assert "has no effect" in str(compiled(kernel(CHAIN), **FUSED | {"arch": "a3"}).warnings[0])


def test_tiles_that_live_in_registers_take_no_ub():
    names = [f"t{at}" for at in range(8)]
    body = "".join(f"tile {name};" for name in ["a", *names]) + "pto.texpands ins(%one : f32) outs(%a : TILE);"
    body += "".join(f"add a {name} {after};" for name, after in zip(["a", *names], names, strict=False))
    body += "".join(f"add {name} t7 t7;" for name in names[:-1]) + "pto.tprint ins(%t7 : TILE)"
    text = kernel(f"%one = arith.constant 1.0 : f32; {body}", tile="!pto.tile_buf<vec, 128x128xf32>")
    assert "UB" in refusal(text, arch="a5")
    assert compiled(text, **FUSED).cpp.count("TASSIGN") == 1


def test_no_instruction_moves_where_that_would_overflow_ub():
    body = "tile sum; pto.texpands ins(%one : f32) outs(%sum : TILE);"
    load = "%v{0} = pto.partition_view %xs, offsets = [%0, %0], sizes = [%256, %64] : !pto.tensor_view<?x?xf32> -> !p;"
    load += "tile t{0}; pto.tload ins(%v{0} : !p) outs(%t{0} : TILE); add t{0} t{0} t{0}; add sum t{0} sum;"
    body += "".join(map(load.format, range(6))) + "pto.tprint ins(%sum : TILE)"
    constants = "%one = arith.constant 1.0 : f32; %256 = arith.constant 256 : index;"
    text = kernel(constants + body, "!pto.tile_buf<vec, 256x64xf32>", "!p = !pto.partition_tensor_view<256x64xf32>")
    assert len(compiled(text, **FUSED).module.find({"pto.fused"})) == 6


def test_fused_ir_parses_back_and_its_steps_stay_text():
    program = compiled(kernel(CHAIN), **FUSED)
    text = print_ir(program.module)
    assert compiled(text, arch="a5").cpp.count("vadd(") == 3
    assert "cannot read the step" in refusal(text.replace("= vadd", "= trap(); vadd"), arch="a5")
    assert "cannot read the step" in refusal(text.replace("f32 0 0", "f32 0 9"), arch="a5")


def test_a_missing_flag_is_reported_at_the_last_line_of_the_loop():
    x = np.ones((8, 64), np.float32)
    report = loaded(kernel(CHAIN), **FUSED | {"insert_sync": False}).check(x, x.copy(), 1, True)
    assert [6, 9] in [sorted(each.lines) for each in report.findings if each.kind == "race"]


def test_diff_reads_register_loops(tmp_path, capsys):
    files = {"a": CHAIN, "renamed": CHAIN.replace(" m", " e"), "changed": CHAIN.replace("add b a m", "add b b m")}
    for name, body in files.items():
        (tmp_path / f"{name}.pto").write_text(kernel(body))
    flags = ["--pto-arch=a5", "--enable-op-fusion", "--enable-insert-sync"]
    assert main(["diff", str(tmp_path / "a.pto"), str(tmp_path / "renamed.pto"), *flags]) == 0
    assert main(["diff", str(tmp_path / "a.pto"), str(tmp_path / "changed.pto"), *flags]) == 1
    assert capsys.readouterr().out.startswith("operand: vadd: operand 3 was a, is b\n  - " + f"{tmp_path}/a.pto:9")


@pytest.mark.parametrize(("fixed", "cols"), [("2048", 2048), ("2000", 2000), ("?", 1), ("?", 1500), ("?", 2048)])
def test_a_long_row_is_reduced_in_parts(fixed, cols):
    wide, sums = f"!pto.tile_buf<vec, 8x2048xf32, valid=8x{fixed}>", "!pto.tile_buf<vec, 8x1xf32, blayout=col_major>"
    whole, part = "!pto.tensor_view<?x?xf32>", "!pto.partition_tensor_view<8x?xf32>"
    body = f"""%pitch = arith.constant 2048 : index
        %all = pto.make_tensor_view %x, shape = [%8, %n], strides = [%pitch, %1] : {whole}
        %from = pto.partition_view %all, offsets = [%0, %0], sizes = [%8, %n] : {whole} -> {part}
        %a = pto.alloc_tile {"valid_col = %n" * (fixed == "?")} : {wide}
        pto.tload ins(%from : {part}) outs(%a : {wide})
        %out = pto.make_tensor_view %y, shape = [%8, %2], strides = [%1, %8] {{layout = #pto.layout<dn>}} : {whole}"""
    for at, verb in enumerate(["max", "sum"]):
        body += f"""; %{verb} = pto.alloc_tile : {sums}
            pto.trow{verb} ins(%a : {wide}) outs(%{verb} : {sums})
            %to{at} = pto.partition_view %out, offsets = [%0, %{at}], sizes = [%8, %1] : {whole} -> {part}
            pto.tstore ins(%{verb} : {sums}) outs(%to{at} : {part})"""
    x, y = np.random.default_rng(0).integers(-900, -1, (8, 2048)).astype(np.float32), np.zeros((2, 8), np.float32)
    loop = loaded(kernel(body), **FUSED)
    assert not loop.launch(x, y, cols, True).warnings and loop.cpp.count("MODE_MERGING") >= 8
    np.testing.assert_array_equal(y, [x[:, :cols].max(1), x[:, :cols].sum(1)])


def test_a_graph_is_fused_by_default(tmp_path):
    (tmp_path / "f.mlir").write_text("""func.func @f(%x: tensor<5000xf32>) -> tensor<5000xf32> {
      %square = arith.mulf %x, %x : tensor<5000xf32>
      %sum = arith.addf %square, %x : tensor<5000xf32>
      return %sum : tensor<5000xf32>
    }""")
    x = np.arange(5000, dtype=np.float32)
    for choice in None, False:
        out, loop = np.zeros_like(x), ptogen.load(tmp_path / "f.mlir", arch="a5", op_fusion=choice)
        loop.launch(x, out)
        np.testing.assert_array_equal(out, x * x + x)
        assert ("vlds" in ptogen.compile(tmp_path / "f.mlir", arch="a5", op_fusion=choice)) == (choice is None)
