"""Resolves the pipes between cube and vector cores, leaving only the ops that the library has calls for."""

from ptogen.dialects.pto.instructions.pipe_front_end import INITIALISERS, STEPS
from ptogen.dialects.pto.instructions.pipes import ON_CHIP, THROUGH_MEMORY
from ptogen.ir.nodes import Module
from ptogen.options import Options

_PIPE_OPS = {*INITIALISERS, *STEPS, ON_CHIP, THROUGH_MEMORY, "pto.set_quant_scalar", "pto.set_quant_vector"}


def lower_pipes(module: Module, options: Options) -> None:
    functions = [function for function in module.functions if function.find(_PIPE_OPS)]
    if not functions:
        return
    from ptogen.passes.pipes import entries, epilogues, front_end, pairing, unsplit

    for function in functions:
        front_end.replace_front_end_ops(function, module.arch)
    ends = pairing.find_ends(functions)
    for end in ends:
        entries.check_entries(end)
    channels = pairing.pair(ends)
    for channel in channels:
        pairing.settle_split(channel)
        epilogues.check_epilogue(channel)
    pairing.assign_flags(channels)
    for function in functions:
        epilogues.repeat_scales(function, channels)
        entries.name_entries(function)
        unsplit.keep_to_first_vector_core(function, module.arch)
