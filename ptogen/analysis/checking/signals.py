"""Waits for a signal between cores that outnumber the signals, which hangs every launch."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Mapping
from math import inf

from ptogen.analysis.checking.findings import Finding
from ptogen.analysis.integers import ValueRanges
from ptogen.dialects.pto.sync import SECTIONS
from ptogen.ir.nodes import Block, Operation
from ptogen.symbolic.polynomials import ZERO, Polynomial, extreme, unknown
from ptogen.target import CROSS_CORE_IDS, Arch, Core

_SETS = ("pto.sync.set", "pto.set_cross_block", "pto.set_intra_block")
WAITS = ("pto.sync.wait", "pto.wait_cross_block", "pto.wait_intra_block")
_UNCOUNTED = ("func.call", "pto.tpush", "pto.tpop", "pto.syncall")  # they may signal inside
_Key = tuple[str, bool, int]  # "wait", "own" or "other" (the kind of core that gets it); one to one; the id
_Counts = dict[_Key, Polynomial]


def unanswered_waits(kernel: Mapping[Core, Operation], arch: Arch) -> Iterator[Finding]:
    ops = [op for function in kernel.values() for op in function.find((*_SETS, *WAITS, *_UNCOUNTED))]
    if not ops or any(op.name in _UNCOUNTED or _id(op) is None for op in ops):
        return
    counter = _Counter(arch)
    counts = {core: counter.regions(function, core) for core, function in kernel.items()}
    for core, own in counts.items():
        other = counts.get(Core.VECTOR if core is Core.CUBE else Core.CUBE)
        for (verb, is_direct, id_), waits in own.items():
            signals = own.get(("own", is_direct, id_))
            if verb != "wait" or (other is None and signals is None):  # its partner may be in another file
                continue
            ids = [id_, id_ + CROSS_CORE_IDS] if is_direct and core is Core.VECTOR else [id_ % CROSS_CORE_IDS]
            for each in ids:
                given = (signals or ZERO) + (other or {}).get(("other", is_direct, each), ZERO)
                if (missing := (waits - given).low) > 0:
                    message = f"the {core} core's waits for signal {id_} outnumber those sent by at least {missing}"
                    sent = [op for (key, op) in counter.last.items() if key[1][0] != "wait" and key[1][2] == each]
                    notes = tuple((op, "it is sent here") for op in sent[:1])
                    yield Finding("deadlock", True, counter.last[core, (verb, is_direct, id_)], message, notes)
                    break


def _id(op: Operation) -> int | None:
    number: int | None = op.operands[0].constant if op.operands else op.attrs["event_id"]
    return number


class _Counter:
    def __init__(self, arch: Arch) -> None:
        self.arch = arch
        self.integers = ValueRanges()
        self.last: dict[tuple[Core, _Key], Operation] = {}

    def regions(self, op: Operation, core: Core) -> _Counts:
        if SECTIONS.get(op.name, core) is not core:
            return {}
        arms = [self._block(block, core) for block in op.blocks] + [{}] * (op.name == "scf.if" and not op.regions[1])
        times = self._trips(op)
        counts = {}
        for key in {key: None for arm in arms for key in arm}:
            first, *others = choices = [arm.get(key, ZERO) for arm in arms]
            low, high = min(each.low for each in choices), max(each.high for each in choices)
            counts[key] = (first if all(each == first for each in others) else unknown(low, high)) * times
        return counts

    def _trips(self, op: Operation) -> Polynomial:
        if op.name == "scf.for" and "unsignedCmp" not in op.attrs:
            lower, upper, step = self.integers.each(op.operands[:3])
            if step.low > 0 and not (upper - lower).depth + step.depth:
                return extreme("max", (upper - lower).ceildiv(step), ZERO)
        return unknown(0, inf) if op.name in ("scf.for", "scf.while") or len(op.regions[0]) > 1 else Polynomial(1)

    def _block(self, block: Block, core: Core) -> _Counts:
        counts: _Counts = defaultdict(lambda: ZERO)
        for op in block.ops:
            if op.regions:
                for key, count in self.regions(op, core).items():
                    counts[key] += count
            elif op.name in _SETS or op.name in WAITS:
                verb = "wait" if op.name in WAITS else "other" if op.attr("ffts_mode") == 2 else "own"
                key = verb, self.arch is Arch.A5 and "intra" in op.name, _id(op) or 0
                counts[key] += 1
                self.last[core, key] = op
        return counts
