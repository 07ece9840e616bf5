"""Drops inserted flags and barriers that later ones have made needless. Each is tried in turn, which is slow."""

from ptogen.analysis.calls import Calls
from ptogen.analysis.checking.balance import Balance
from ptogen.analysis.checking.needless import needless_insertions
from ptogen.analysis.checking.races import find_conflicts
from ptogen.analysis.hazards import Hazards
from ptogen.analysis.reading import read_flows
from ptogen.analysis.segments import MOST_ACCESSES
from ptogen.ir.nodes import Module
from ptogen.passes.sync.scalar_cache import widen_stores_to_lines


def prune_sync(module: Module) -> None:
    calls = Calls(module)
    for function in module.functions:
        for flow in read_flows(function, calls, only_contested=True):
            if flow.irregular or len(flow.accesses) > MOST_ACCESSES:
                continue
            widen_stores_to_lines(flow)
            hazards, balance = Hazards(flow), Balance(flow)
            if balance.findings or find_conflicts(
                flow, hazards, strict=True
            ):  # only what is proved right can be proved spare
                continue
            needless = needless_insertions(flow, hazards, balance.webs)
            for block in {op.parent for op in needless if op.parent}:
                block.ops = [op for op in block.ops if op not in needless]
