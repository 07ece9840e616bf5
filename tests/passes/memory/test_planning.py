import pytest
from support.kernel_text import FIRST_LINE, compiled, kernel, outline

from ptogen.common.diagnostics import CompileError
from ptogen.passes.memory import OutOfMemory
from ptogen.target import LIBRARY_SCRATCH, Arch, Space

KIB = 1024
COLUMN = "!pto.tile_buf<vec, 8x1xf32, blayout=col_major>"
BROADCAST = f"%f = pto.alloc_tile : {COLUMN}; pto.trowexpandmul ins(%b, %f : TILE, {COLUMN}) outs(%b : TILE)"


def reserve(start_kib, end_kib):
    return (
        f'%rest = pto.reserve_buffer {{name = "rest", size = {(end_kib - start_kib) * KIB}, '
        f"location = #pto.address_space<vec>, auto = false, base = {start_kib * KIB}}} -> i32"
    )


def with_room_for(tiles, body, sync="flags"):
    return compiled(kernel(f"{reserve(2 * tiles, 192)}; {body}"), sync=sync)


def addresses(module):
    return {op.result.name: op["addr"].constant for op in module.walk() if op.name.startswith("pto.alloc")}


def test_nothing_is_shared_while_there_is_room_and_pinned_tiles_are_avoided():
    at = addresses(compiled(kernel("tile a; tile p 2048; ring r 2; slot s r 1; load a 0; load p 0; load s 0")))
    assert at == {"a": 0, "p": 2048, "r": 4096}


def test_a_run_time_address_takes_all_that_it_can_reach():
    body = """tile a; %s = INDEX; %o = muli s 4096; %at = arith.index_cast %o : index to i64
        %p = pto.alloc_tile addr = %at : TILE; load a 0; load p 0"""
    bounded = compiled(kernel(body.replace("INDEX", "remui n 2")))
    assert addresses(bounded)["a"] == 6 * KIB and not bounded.warnings
    assert not bounded.find({"cf.assert"})
    [check] = compiled(kernel(body.replace("INDEX", "addi n 2"))).find({"cf.assert"})
    assert check.attrs["msg"] == "%p lies on planned tiles, which take bytes 0 to 2048"


def test_a_scratch_tile_that_a5_ignores_disturbs_no_other():
    body = f"""%s = remui n 2; %o = muli s 4096; %at = arith.index_cast %o : index to i64
        %p = pto.alloc_tile addr = %at : TILE; tile a; tile idle; tile b; %f = pto.alloc_tile : {COLUMN}
        load p 0; load a 0; load b 1; pto.trowmax ins(%a, %idle : TILE, TILE) outs(%f : {COLUMN}); store a 0"""
    at = addresses(compiled(kernel(body), arch=Arch.A5))
    assert (at["idle"], at["a"], at["b"]) == (0, 6 * KIB, 8 * KIB)


def test_sharing_prefers_tiles_of_one_pipe():
    body = """tile a; tile b; tile d; tile e; tile out
        for i n {; load a i; add a a b; add b b d; add d d e; add e e out; store out i; }"""
    at = addresses(with_room_for(4, body))
    assert at["e"] == at["b"]
    assert len({at["a"], at["b"], at["d"], at["out"]}) == 4


def test_a_tile_that_carries_data_round_a_loop_keeps_its_bytes():
    body = "tile a; tile b; for i n {; FIRST; store a i; load b i; store b i; }"
    at = addresses(with_room_for(1, body.replace("FIRST", "load a i")))
    assert at["a"] == at["b"]
    with pytest.raises(OutOfMemory):
        with_room_for(1, body.replace("FIRST", "if c {; load a i; }"))


def test_a_result_takes_the_place_of_a_dying_source_as_a_last_resort():
    body = "tile a; tile b; load a 0; add a a b; store b 0"
    assert len(set(addresses(with_room_for(2, body)).values())) == 2
    assert len(set(addresses(with_room_for(1, body)).values())) == 1


def test_dead_pinned_bytes_are_borrowed_as_a_last_resort():
    assert addresses(with_room_for(1, "tile p 0; tile a; load p 0; store p 0; load a 1; store a 1"))["a"] == 0
    with pytest.raises(OutOfMemory):
        with_room_for(1, "tile p 0; tile a; load p 0; load a 1; store a 1; store p 0")


def test_without_inserted_sync_only_ordered_tiles_share():
    def plan(*order):
        uses = [f"load {t} 0; set MTE2 MTE3 0; wait MTE2 MTE3 0; store {t} {row}" for row, t in enumerate("abd")]
        return with_room_for(
            2, f"tile a; tile b; tile d; {uses[0]}; {order[0]}; {uses[1]}; {order[1]}; {uses[2]}", "none"
        )

    ordered = plan("set MTE3 MTE2 0", "wait MTE3 MTE2 0")
    at = addresses(ordered)
    assert at["d"] == at["a"] != at["b"]
    assert not ordered.warnings and "barrier" not in outline(ordered)
    unordered = plan("", "")
    assert "barrier(ALL) tload" in outline(unordered)
    assert "own sync does not order" in unordered.warnings[0].message


def test_overflow_lists_the_live_tiles():
    with pytest.raises(OutOfMemory) as failure:
        with_room_for(1, "tile a; tile b; load a 0; load b 1; store a 0; store b 1")
    (error,) = failure.value.diagnostics
    assert failure.value.space is Space.VEC
    assert error.location.line == FIRST_LINE + 4
    assert "the 2 that are live here need 4 KiB" in error.message
    assert error.notes[0].message == f"%a takes 2 KiB, and is used from line {FIRST_LINE + 3} to line {FIRST_LINE + 5}"


def test_planned_tiles_keep_clear_of_the_librarys_scratch():
    body = f"{reserve(0, 183)}; tile b; load b 0"
    assert addresses(compiled(kernel(body), sync="flags"))["b"] == 183 * KIB
    with pytest.raises(OutOfMemory, match="library's scratch"):
        compiled(kernel(f"{body}; {BROADCAST}"), sync="flags")


def test_a_live_tile_in_the_librarys_scratch_is_spared():
    start = f"tile high {LIBRARY_SCRATCH.start}; tile b 0; load high 0; load b 1"
    live, dead = kernel(f"{start}; {BROADCAST}; store high 0"), kernel(f"{start}; store high 0; {BROADCAST}")
    assert "scratch" in addresses(compiled(live, sync="flags"))
    assert "scratch" not in addresses(compiled(dead, sync="flags"))
    assert "where a tile holds data" in compiled(live).warnings[0].message


def test_pinned_tiles_past_the_end_are_refused():
    with pytest.raises(CompileError, match="194592"):
        compiled(kernel("tile a 194592; load a 0"))
