"""Checks a kernel's own sync within each core, for all trip counts, with no data.

What the analysis cannot prove right is a suspicion. It becomes a finding if nothing in it is approximate, or if a trial
run with chosen values shows it; otherwise it is reported as undecided.
"""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Iterator, Mapping

from ptogen.analysis.calls import Calls
from ptogen.analysis.checking.balance import Balance
from ptogen.analysis.checking.findings import Finding
from ptogen.analysis.checking.needless import find_needless
from ptogen.analysis.checking.races import cross_core_waits, describe, find_conflicts
from ptogen.analysis.checking.signals import unanswered_waits
from ptogen.analysis.checking.trials import trials
from ptogen.analysis.cures import Cures
from ptogen.analysis.flow import Branch, Flow, Node
from ptogen.analysis.hazards import Hazards
from ptogen.analysis.reading import read_flows
from ptogen.ir.nodes import Module, Operation
from ptogen.target import Core

__all__ = ["Finding", "check_module"]
_MOST_ACCESSES = 30_000
_MOST_FRUITLESS_OPS = 5_000  # of trials that add nothing to a function that is known to be wrong


def check_module(module: Module, kernels: Iterable[Mapping[Core, Operation]] = ()) -> list[Finding]:
    """The module's tiles must have their addresses. `kernels` says which functions are launched together."""
    calls = Calls(module)
    findings = [finding for function in module.functions for finding in _check_function(function, calls)]
    findings += [finding for kernel in kernels for finding in unanswered_waits(kernel, module.arch)]
    findings = sorted(
        {each.subject: each for each in reversed(findings)}.values(), key=lambda each: each.op.location.offset
    )
    return list(_with_cures(findings, module)) if findings else []


def _with_cures(findings: list[Finding], module: Module) -> Iterator[Finding]:
    """A race may have shown in an unrolled copy, and its cure must name the loops of the original."""
    cures, originals = Cures(), {(op.location.offset, op.name): op for op in module.walk()}
    for each in findings:
        if each.kind == "race" and each.gap:
            (source, target, core), parties = each.gap, (each.notes[0][0], each.op)
            earlier, later = (originals[op.location.offset, op.name] for op in parties)
            each = each._replace(cure=cures.order(earlier, source, later, target, core) or "")
        yield each


def _check_function(function: Operation, calls: Calls) -> list[Finding]:
    suspicions: list[Finding] = []
    needless: list[Finding] = []
    for flow in read_flows(function, calls, only_contested=True):
        if len(flow.accesses) > _MOST_ACCESSES:
            limit = f"at most {_MOST_ACCESSES:,} operands that touch memory, and this has {len(flow.accesses):,}"
            raise function.error(f"`check` takes {limit}; `ptogen run` has no such limit")
        hazards, balance = Hazards(flow), Balance(flow)
        found = _suspicions(flow, hazards, balance)
        suspicions += found
        if not any(finding.is_error for finding in found):
            needless += find_needless(flow, hazards, balance.webs)
    unseen = [call for call in calls.sites[function] if calls.effects(call).queues_work]
    if unseen and not _only_dispatches(function, calls):
        # The proof stops at a call. Only trials follow it.
        suspicions += [Finding("undecided", False, call, "sync is missing around this call") for call in unseen]
        suspicions, needless = [each._replace(certain=False) for each in suspicions], []
    findings = _confirmed(function, calls, suspicions)
    if function in calls.called:  # its callers may set or take flags for it, and rely on its barriers
        return [each if each.kind in ("race", "undecided") else each.undecided() for each in findings]
    return findings + needless


def _only_dispatches(function: Operation, calls: Calls) -> bool:
    """Whether it does no work itself, and calls at most one function for each kind of core."""
    kinds = [
        callee.attrs.get("pto.kernel_kind") if (callee := calls.callee(call)) else None
        for call in calls.sites[function]
    ]
    return len(set(kinds)) == len(kinds) and not any(op.definition.pipe(op, calls.arch) for op in calls.ops[function])


def _suspicions(flow: Flow, hazards: Hazards, balance: Balance) -> list[Finding]:
    flags_are_plain = not flow.irregular and not any(
        _is_guarded(each) or (each.id and each.id.terms) for each in flow.signals
    )
    found = [each._replace(certain=each.certain and flags_are_plain) for each in balance.findings.values()]
    waits_pair_plainly = not balance.has_early_wait or any(each.kind == "deadlock" for each in found)
    waits = cross_core_waits(flow)
    races: dict[Hashable, Finding] = {}
    for conflict in find_conflicts(flow, hazards):
        is_guarded = _is_guarded(conflict.earlier.step) or _is_guarded(conflict.later.step)
        race = describe(conflict, flow, flags_are_plain and waits_pair_plainly and not is_guarded, waits)
        races.setdefault((race.subject, race.certain), race)
    return [*found, *races.values()]


def _is_guarded(node: Node) -> bool:
    return any(isinstance(sequence.owner, Branch) for sequence in node.parent.outwards())


def _confirmed(function: Operation, calls: Calls, suspicions: list[Finding]) -> list[Finding]:
    shown: dict[Hashable, Finding] = {each.identity: each for each in suspicions if each.certain}
    in_doubt = {each.identity: each for each in suspicions if each.identity not in shown}
    fruitless = 0
    for trial in trials(function, calls) if in_doubt else ():
        known = len(shown)
        findings = [
            each
            for flow in read_flows(trial.function, calls, trial)
            for each in _suspicions(flow, Hazards(flow), Balance(flow, trial.is_complete))
        ]
        when = f", for example when {trial.witness}" if trial.chosen else ""
        for each in findings:
            if each.certain:
                shown.setdefault(each.identity, each._replace(message=each.message + when))
        if trial.is_complete and not trial.chosen:  # the function has only this one run
            in_doubt = {each.identity: each for each in findings}
        fruitless = 0 if len(shown) > known else fruitless + trial.size
        is_wrong = any(each.is_error for each in shown.values())
        if in_doubt.keys() <= shown.keys() or (is_wrong and fruitless > _MOST_FRUITLESS_OPS):
            break
    places = {each.op.location.offset for each in shown.values()}
    return [*shown.values(), *(each.undecided() for each in in_doubt.values() if each.op.location.offset not in places)]
