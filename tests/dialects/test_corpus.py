"""The vendor's public inputs: what ptoas accepts is accepted, and what it refuses is refused unless it is sound."""

import re

import pytest
from support.corpus import manifest

from ptogen.cli.flags import parse_flags
from ptogen.cli.terminal import UsageError
from ptogen.common.diagnostics import CompileError
from ptogen.common.files import read_source
from ptogen.compiler import compile_file, compile_text, transform
from ptogen.ir.printer import print_ir

SOUND = {
    "lit/pto/inttoptr_addptr_use_invalid.pto": "a pointer made from an integer can be advanced like any other",
    "lit/pto/inttoptr_make_tensor_view_invalid.pto": "a pointer made from an integer can carry a view like any other",
    "lit/pto/subview_unresolved_tile_arg_invalid.pto": "a tile that is passed in knows its address at run time",
}


def inputs(shared, expect, group="test"):
    rows = manifest(shared, expect=expect, group=group)
    return [(row["path"], shared / "corpus" / row["path"], row["flags"].split()) for row in rows]


def refusal(path, flags):
    try:
        compile_file(path, parse_flags(flags))
    except (CompileError, UsageError) as error:
        return str(error)
    return None


def bare(cpp):
    """Printing moves lines, which comments name, and numbers the names that were unique only within a scope."""
    return "".join(re.sub(r"(_\d+)+\b|//.*", "", cpp).split())


def test_what_ptoas_accepts_is_accepted(shared):
    assert not [fault for _, path, flags in inputs(shared, "accept") if (fault := refusal(path, flags))]


def test_what_ptoas_refuses_is_refused_unless_it_is_sound(shared):
    assert {name for name, path, flags in inputs(shared, "reject") if not refusal(path, flags)} == set(SOUND)


def test_the_model_kernels_are_accepted_with_no_warning(shared):
    programs = (compile_file(path, parse_flags(flags)) for _, path, flags in inputs(shared, "accept", "model"))
    assert not [str(warning) for program in programs for warning in program.module.warnings]


@pytest.mark.parametrize("group", ["test", pytest.param("model", marks=pytest.mark.slow)])
def test_every_op_is_printed_so_that_it_reads_back_the_same(shared, group):
    for name, path, flags in inputs(shared, "accept", group):
        options = parse_flags(flags)
        printed = print_ir(transform(read_source(path), options, passes=())[0])
        again, first = compile_text(printed, str(path), options), compile_file(path, options)
        assert bare(again.cpp) == bare(first.cpp), name
