from support.snippets import function

from ptogen.compiler import transform
from ptogen.files import source_from_text
from ptogen.ir.printer import print_ir
from ptogen.options import Options
from ptogen.passes.pipeline import PREPARATION


def folded(body):
    text = function(
        f"{body}\npto.store_scalar %v, %p[%r] : !pto.ptr<i8>, i8", "%p: !pto.ptr<i8>, %v: i8, %n: index, %c: i1"
    )
    module, _ = transform(source_from_text(text, "k.pto"), Options(), PREPARATION)
    return [line.strip() for line in print_ir(module).splitlines()[2:-3]]


def test_constants_fold_and_what_is_unused_goes():
    lines = folded("%a = arith.constant 6 : index\n%b = arith.muli %a, %a : index\n%r = arith.addi %b, %a : index")
    assert lines == ["%0 = arith.constant 42 : index", "pto.store_scalar %v, %p[%0] : !pto.ptr<i8>, i8"]


def test_a_division_by_zero_is_left_for_the_run():
    assert "%r = arith.divsi %z, %z : index" in folded("%z = arith.constant 0 : index\n%r = arith.divsi %z, %z : index")


def test_equal_computations_are_shared_only_where_the_first_is_visible():
    inner = "scf.if %c {\n%a = arith.muli %n, %n : index\npto.store_scalar %v, %p[%a] : !pto.ptr<i8>, i8\n}\n"
    outer = "%r = arith.muli %n, %n : index\n"
    assert "".join(folded(outer + inner)).count("muli") == 1
    assert "".join(folded(inner + outer)).count("muli") == 2


def test_a_clamp_at_zero_goes_only_if_it_cannot_matter():
    clamp = "%z = arith.constant 0 : index\n%r = arith.maxsi %x, %z : index"
    assert "maxsi" not in "".join(folded(f"%b = pto.get_block_idx\n%x = arith.index_cast %b : i64 to index\n{clamp}"))
    assert "maxsi" in "".join(folded(f"%x = arith.addi %n, %n : index\n{clamp}"))


def test_a_carried_value_that_nothing_reads_goes():
    loop = """%dead, %r = scf.for %i = %n to %n step %n iter_args(%a = %n, %b = %n) -> (index, index) {
        %square = arith.muli %i, %i : index
        %sum = arith.addi %b, %i : index
        scf.yield %square, %sum : index, index }"""
    assert folded(loop)[:3] == [
        "%r = scf.for %i = %n to %n step %n iter_args(%b = %n) -> (index) {",
        "%sum = arith.addi %b, %i : index",
        "scf.yield %sum : index",
    ]
