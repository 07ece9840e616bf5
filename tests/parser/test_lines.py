"""Reading a line at a time gives what reading token by token does."""

from itertools import islice

import pytest
from support.mutation import mutants
from support.snippets import EXAMPLES, GOLDEN, function

from ptogen import CompileError
from ptogen.common.diagnostics import Source
from ptogen.dialects import parse
from ptogen.ir.printer import print_ir
from ptogen.options import Options
from ptogen.parser import lines

KERNELS = [path.read_text() for path in sorted([*EXAMPLES.glob("*.pto"), *GOLDEN.glob("*.pto")])]
VIEW = "!pto.tensor_view<?xf32>"
PARAMETERS = f"%a: index, %b: index, %d: i32, %v: {VIEW}"


def outcome(text, by_lines):
    try:
        module = parse(Source("k.pto", text), by_lines=by_lines)
    except CompileError as refusal:
        return str(refusal)
    return print_ir(module), [str(op.location) for op in module.walk()]


@pytest.mark.parametrize(
    "body",
    [
        "%x = arith.subi %a, %a : index\n%y = arith.subi %a, %b : index\n%z = arith.subi %b, %a : index",
        "%x = arith.addi %a, %b : index\n%y = arith.addi %a, %d : index",
        "%x = arith.addi %a, %b : index\n%x = arith.addi %a, %b : index",
        "%x = arith.addi %a, %b : index\n%y = arith.addi %a, %missing : index",
        "%x = arith.addi %a,\n%b : index",
        '%x = arith.addi %a, %b : index loc("k.py":1:2)\n%y = arith.addi %x#0, %b : index loc("k.py":3:4)',
        '%x = arith.addi %a, %b : index loc("k.py":1:2) %y = arith.addi %x, %b : index',
        "%x = arith.addi %a, %b : index %y = arith.addi %a, %b : index",
        'pto.print ins("%d", %d : i32)',
        "%four = arith.constant 4 : index\n%five = arith.constant 5 : index\n"
        f"%x = pto.partition_view %v, offsets = [%a], sizes = [%four] : {VIEW}\n"
        f"%y = pto.partition_view %v, offsets = [%a], sizes = [%five] : {VIEW}",
    ],
)
def test_lines_that_look_alike_keep_their_own_meaning(body):
    text = function(body, PARAMETERS)
    assert outcome(text, True) == outcome(text, False)


def test_mutants_are_read_alike():
    for text, _, _ in islice(mutants([(text, Options()) for text in KERNELS], 3), 300):
        assert outcome(text, True) == outcome(text, False)


def test_one_form_is_parsed_once_and_its_ops_share_nothing():
    body = "\n".join(f"%x{index} = arith.cmpi sge, %a, %b : index" for index in range(50))
    lines._form.cache_clear()
    first, second, *_ = parse(Source("k.pto", function(body, PARAMETERS)), by_lines=True).functions[0].body.ops
    assert lines._form.cache_info()[:2] == (49, 1)
    first.attrs.clear()
    first.roles.clear()
    assert (second.attrs, second.roles) == ({"predicate": "sge"}, ["lhs", "rhs"])
