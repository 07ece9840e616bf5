"""Barriers that the target or the scalar cache calls for or forbids, whatever sync is asked for."""

import pytest
from support.snippets import compiled, function

from ptogen.ir.printer import print_ir

STORE = function(
    "%at = arith.constant 0 : index pto.store_scalar %n, %x[%at] : !pto.ptr<i32>, i32", "%x: !pto.ptr<i32>, %n: i32"
)
WRITE_BACK = ["pipe_barrier(PIPE_ALL);", "dcci((__gm__ void*)0, cache_line_t::ENTIRE_DATA_CACHE);", "dsb(DSB_ALL);"]


@pytest.mark.parametrize("barrier", ["pto.barrier <PIPE_V>", "pto.barrier_sync[<TVEC>]"])
def test_a5_has_no_barrier_on_the_vector_pipe(barrier):
    text = function(f"scf.if %c {{\n{barrier}\npto.barrier <PIPE_MTE2>\n}}", "%c: i1")
    a3, a5 = (compiled(text, arch=arch).cpp for arch in ("a3", "a5"))
    assert "pipe_barrier(PIPE_V)" in a3
    assert "PIPE_V" not in a5
    assert "pipe_barrier(PIPE_MTE2)" in a5


@pytest.mark.parametrize("insert_sync", [False, True])
def test_scalar_stores_are_written_back_once(insert_sync):
    program = compiled(STORE, insert_sync=insert_sync)
    assert [line.strip() for line in program.cpp.splitlines()[-5:-1]] == ["x[0] = n;", *WRITE_BACK]
    assert compiled(print_ir(program.module), insert_sync=insert_sync).cpp == program.cpp
