"""Where sync is put. That it is enough is the business of test_random_kernels.py."""

import numpy as np
import pytest
from support.kernel_text import TILE, compiled, kernel, outline

from ptogen.analysis import segments
from ptogen.analysis.checking import check_module
from ptogen.common.diagnostics import CompileError
from ptogen.compiler import compile_text
from ptogen.options import Options
from ptogen.runner.loading import load_program
from ptogen.target import Arch


def synced(body, sync="flags", tile=TILE, **options):
    return outline(compiled(kernel(body, tile), sync=sync, **options)).removesuffix(" barrier(ALL)")


def in_loop(body, **options):
    return synced(body, **options).partition("for{ ")[2].rpartition(" }")[0]


def test_sets_are_early_and_waits_late():
    assert synced("tile a; tile b; tile d; load a 0; load b 1; add d d d; add a a a") == (
        "tload set(MTE2>V) tload tadd wait(MTE2>V) tadd"
    )


def test_what_a_chain_implies_gets_no_flag():
    assert synced("tile a; tile b; load a 0; load b 1; add a b a; store b 0").count("set(") == 2
    assert "MTE2>MTE3" not in synced("tile a; tile b; load a 0; load b 1; add b b b; store b 0; store a 1")


def test_tiles_conflict_by_address_not_by_name():
    assert "MTE3>MTE2" in synced("tile a 0; tile b 2016; store a 0; load b 0")
    assert synced("tile a 0; tile b 2048; store a 0; load b 0") == "tstore tload"


def test_a_loop_carried_flag_is_primed_and_drained():
    assert synced("tile a; for i n {; load a i; store a i; }") == (
        "set(MTE3>MTE2) for{ wait(MTE3>MTE2) tload set(MTE2>MTE3) wait(MTE2>MTE3) tstore set(MTE3>MTE2) } "
        "wait(MTE3>MTE2)"
    )


def test_a_loop_that_may_not_run_orders_nothing_after_it():
    body = "tile a; tile b; load a 0; for i BOUND {; load b i; add b b b; }; add a a a"
    assert synced(body.replace("BOUND", "n")).count("wait(MTE2>V)") == 2
    assert synced(body.replace("BOUND", "3")).count("wait(MTE2>V)") == 1


def test_waits_that_meet_before_a_loop_become_one():
    body = "tile a; tile b; load a 0; load b 1; for i n {; add a a a; add b b b; }"
    assert synced(body).startswith("tload tload set(MTE2>V) wait(MTE2>V) for{")


def test_a_flag_carried_around_a_branch_serves_its_arms():
    arms = "load a i; store a i; } else {; add b b a; store a i"
    assert (
        in_loop(f"tile a; tile b; for i n {{; %e = remui i 3; %f = eq e 0; if f {{; {arms}; }}; }}").count(
            "set(MTE3>V)"
        )
        == 1
    )


def test_a_wait_sinks_into_the_arms_and_both_share_the_flag():
    body = "tile a; tile b; tile d; load a 0; if c {; add b b b; add a a a; } else {; add d d d; add a a a; }"
    assert synced(body) == "tload set(MTE2>V) if{ tadd wait(MTE2>V) tadd }else{ tadd wait(MTE2>V) tadd }"


def test_global_memory_is_compared_by_rows_across_iterations():
    assert "barrier" not in synced("tile a; for i n {; store a i; }")
    assert "barrier(MTE3)" in in_loop("tile a; for i n {; store a 0; }")
    assert "MTE3>MTE2" in in_loop("tile a; tile b; for i n {; %j = addi i 1; reload a i; store b j; }")
    assert "MTE3>MTE2" not in in_loop("tile a; tile b; for i n {; %j = addi i 1; reload a j; store b i; }")


def test_the_stores_of_a_grid_stride_loop_are_apart():
    count = "%all = pto.get_block_num; %blocks = arith.index_cast %all : i64 to index"
    body = f"tile a; {count}; for i n {{; %j = muli i STRIDE; store a j; }}"
    assert "barrier" not in synced(body.replace("STRIDE", "blocks"))
    assert "barrier(MTE3)" in synced(body.replace("i n", "i 4").replace("STRIDE", "n"))  # which may be 0


def test_rows_gathered_into_one_matrix_are_apart():
    boxes = "blayout=col_major, slayout=row_major"
    whole, rows = f"!pto.tile_buf<mat, 64x64xf32, {boxes}>", f"!pto.tile_buf<mat, 16x64xf32, valid=ROWSx64, {boxes}>"
    part = "!pto.partition_tensor_view<ROWSx64xf32>"
    body = f"""%m = pto.alloc_tile : {whole}; for i n {{
        %r = pto.subview %m[%i, %0] sizes [16, 64] valid [%ROWS, %64] : {whole} -> {rows}
        %p = pto.partition_view %xs, offsets = [%i, %0], sizes = [%ROWS, %64] : !pto.tensor_view<?x?xf32> -> {part}
        pto.tload ins(%p : {part}) outs(%r : {rows}); }}"""
    assert synced(body.replace("ROWS", "1")) == "for{ tload }"
    assert synced(body.replace("ROWS", "2")) == "for{ barrier(MTE2) tload }"


def test_each_slot_has_its_own_flags_whatever_its_number_is():
    body = "ring r 3; for i n {; %k = muli i i; %s = remui k 3; slot a r s; load a i; store a i; }"
    assert in_loop(body) == "wait(MTE3>MTE2*) tload set(MTE2>MTE3*) wait(MTE2>MTE3*) tstore set(MTE3>MTE2*)"


def test_a_row_at_a_run_time_offset_stays_in_its_slot():
    row, part = "!pto.tile_buf<vec, 1x64xf32>", "!pto.partition_tensor_view<1x64xf32>"
    body = f"""ring r 2; for i n {{; %s = remui i 2; slot a r s; for j n {{
        %row = pto.subview %a[%j, %0] sizes [1, 64] : TILE -> {row}
        %p = pto.partition_view %xs, offsets = [%j, %0], sizes = [%1, %64] : !pto.tensor_view<?x?xf32> -> {part}
        pto.tload ins(%p : {part}) outs(%row : {row}); }}; store a i; }}"""
    assert "wait(MTE3>MTE2*)" in synced(body)


def test_a_prefetch_needs_no_barrier_and_does_not_wait_for_the_load_ahead():
    text = synced(
        """ring r 2; tile d; slot first r 0; load first 0
        for i n {; %j = addi i 1; %s = remui j 2; %t = remui i 2
        slot a r s; slot b r t; load a j; add b b d; store d i; }"""
    )
    assert "barrier" not in text
    assert "wait(MTE2>V) tload set(MTE2>V)" in text


def test_slots_run_faster_than_one_tile():
    def cycles(count):
        body = f"ring r 4; for i n {{; %s = remui i {count}; slot a r s; load a i; add a a a; store a i; }}"
        x, y = np.ones((4096, 64), np.float32), np.zeros((4096, 64), np.float32)
        report = load_program(compile_text(kernel(body), "k.pto", Options(sync="flags"))).launch(x, y, 64, 0)
        assert (y[:512] == 2).all()
        return report.cycles

    assert cycles(4) < cycles(1) / 3


@pytest.mark.parametrize("ids", [8, 2, 1])
def test_too_few_ids_merge_flags_instead_of_adding_barriers(ids):
    steps = [
        f"{verb} t{k} {rest}".replace("K", str(k))
        for verb, rest in [("load", "K"), ("add", "tK tK"), ("store", "K")]
        for k in range(12)
    ]
    body = "; ".join([*(f"tile t{k}" for k in range(12)), "for i n {", *steps, "}"])
    module = compiled(kernel(body), sync="flags", flag_ids=ids)
    assert outline(module).count("barrier(ALL)") == 1
    assert len({op.attrs["event_id"] for op in module.walk() if op.name == "pto.set_flag"}) == ids
    assert [each for each in check_module(module) if each.kind != "needless-sync"] == []


def test_hand_written_flags_stay_and_only_what_is_missing_is_added():
    module = compiled(
        kernel("tile a; load a 0; set MTE2 V 0; wait MTE2 V 0; add a a a; load a 1; add a a a"), sync="flags"
    )
    assert outline(module).startswith("tload set(MTE2>V) wait(MTE2>V) tadd set(V>MTE2) wait(V>MTE2) tload set(MTE2>V)")
    assert [op.attrs["event_id"] for op in module.walk() if op.name == "pto.set_flag"][-1] != "EVENT_ID0"


def test_a_barrier_stands_in_when_the_author_holds_every_id():
    assert "tload barrier(ALL) tadd" in synced("tile a; set MTE2 V 0; load a 0; add a a a; wait MTE2 V 0", flag_ids=1)


def test_vector_barriers_follow_the_generation_and_the_length():
    body = "tile a; tile b; add a a b; add b b a"
    assert synced(body) == "tadd barrier(V) tadd"
    assert synced(body, arch=Arch.A5) == "tadd tadd"
    long = "!pto.tile_buf<vec, 16x64xf32>"
    assert synced("tile a; tile b; tile d; add a a b; add b b d", tile=long) == "tadd tadd"
    assert synced(body, tile=long) == "tadd barrier(V) tadd"  # the second also overwrites what the first reads


def test_a_scalar_read_waits_but_is_never_waited_for():
    read = "%v = pto.tgetval ins(%a, %0 : TILE, index) outs : f32"
    write = "pto.tsetval ins(%0, %v : index, f32) outs(%b : TILE)"
    assert synced(f"tile a; tile b; load a 0; {read}; load a 1; {write}; store b 0") == (
        "tload set(MTE2>S) wait(MTE2>S) tgetval tload tsetval set(S>MTE3) wait(S>MTE3) tstore"
    )


def test_the_scalar_cache_is_flushed_only_around_shared_bytes():
    copy = """%v = pto.load_scalar %ARRAY[%0] : !pto.ptr<f32> -> f32
        pto.tsetval ins(%0, %v : index, f32) outs(%b : TILE)"""
    assert "wait(MTE3>S) cmo.cacheinvalid load_scalar" in synced(
        f"tile a; tile b; store a 0; {copy.replace('ARRAY', 'y')}"
    )
    assert "cmo" not in synced(f"tile a; tile b; store a 0; {copy.replace('ARRAY', 'x')}")


def test_scalar_stores_are_written_back_once_and_only_if_a_transfer_follows():
    stores = "%v = arith.constant 1.0 : f32; for i n {; pto.store_scalar %v, %y[%i] : !pto.ptr<f32>, f32; }"
    assert "store_scalar } cmo.cacheinvalid set(S>MTE2)" in synced(f"tile a; {stores}; reload a 0")
    assert "cmo" not in synced(f"tile a; reload a 0; {stores}")


def test_a_tile_that_is_pointed_elsewhere_is_followed():
    move = "%p = arith.constant 4096 : i64; %moved = pto.tassign %a, %p : TILE -> TILE"
    assert synced(f"tile a 0; store a 0; {move}; load moved 0") == "tstore tload"
    assert "MTE3>MTE2" in synced(f"tile a 0; tile b 4096; store b 0; {move}; load a 0")


def test_a_call_is_fenced_and_its_flags_are_avoided():
    helper = f"""func.func private @helper(%t: {TILE}) {{ pto.set_flag[<PIPE_MTE2>, <PIPE_V>, <EVENT_ID0>]
    pto.wait_flag[<PIPE_MTE2>, <PIPE_V>, <EVENT_ID0>]
    pto.tadd ins(%t, %t : {TILE}, {TILE}) outs(%t : {TILE}) return }}"""
    module = compiled(
        kernel("tile a; load a 0; add a a a; func.call @helper(%a) : (TILE) -> (); store a 0", before=helper),
        sync="flags",
    )
    assert "barrier(ALL) call barrier(ALL) tstore" in outline(module)
    assert [op.attrs["event_id"] for op in module.functions[-1].walk() if op.name == "pto.set_flag"] == ["EVENT_ID1"]


def test_jumps_get_barriers():
    module = compiled(
        kernel("tile a; cf.br ^again; ^again:; load a 0; store a 0; cf.cond_br %c, ^again, ^done; ^done:"), sync="flags"
    )
    names = [op.name for op in module.walk() if op.name in ("pto.barrier", "pto.tload", "pto.tstore")]
    assert names == ["pto.barrier", "pto.tload", "pto.barrier", "pto.tstore", "pto.barrier"]


def test_barriers_everywhere():
    assert synced("tile a; load a 0; add a a a", sync="barriers") == "barrier(ALL) tload barrier(ALL) tadd"


def test_buffer_ids_replace_flags_on_a5_only():
    body = "tile a; for i n {; load a i; store a i; }"
    assert synced(body, sync="buffer-ids", arch=Arch.A5) == "for{ get_buf tload rls_buf get_buf tstore rls_buf }"
    with pytest.raises(CompileError, match="only A5 has buffer ids"):
        synced(body, sync="buffer-ids")


def test_annotations_reach_the_cpp():
    cpp = compile_text(kernel("tile a; load a 0; add a a a"), "k.pto", Options(sync="flags", annotate_sync=True)).cpp
    assert "tload writes %a (line 3) before tadd reads %a (line 4)" in cpp


def test_a_long_kernel_is_cut_at_barriers(monkeypatch):
    monkeypatch.setattr(segments, "MOST_ACCESSES", 12)
    module = compiled(kernel("tile a; for i n {;" + "load a i; add a a a; store a i;" * 6 + "}"), sync="flags")
    assert 2 < outline(module).count("barrier(ALL)") < 8
    assert [each for each in check_module(module) if each.kind != "needless-sync"] == []
