"""Patterns that cost time. Each match estimates what its advice would save."""

from collections.abc import Iterable, Iterator
from math import ceil

from ptogen.audit.idle_flags import idle_waits
from ptogen.audit.pattern import Match, Pattern, paths
from ptogen.audit.patterns.cube import mixed
from ptogen.audit.patterns.movement import addresses, stream, unrolled_pairs
from ptogen.audit.recording import Event, RecordedAccess, Recording, Statement
from ptogen.audit.savings import saving
from ptogen.audit.sketch import Sketch

_WORTH_OVERLAPPING = 0.1  # of the whole time
_MANY = 8
_SHORT_RUN = 128
_ONE_REPEAT = 256


def _serialised(recording: Recording) -> Iterator[Match]:
    paired = {each for pair in unrolled_pairs(recording) for each in pair}
    single = (each for each in recording.named("TLOAD") if len(each.work) > 2 and len(set(addresses(each))) == 1)
    for loads in _by_loop(each for each in single if each not in paired):
        loop, core = loads[0].loops[-1], loads[0].core
        inside = [
            event for each in recording.statements if each.core == core and loop in each.loops for event in each.events
        ]
        # Other patterns answer for full barriers.
        flags = [event for event in inside if event.type in ("set", "wait") and not event.crosses_cores]
        gain = saving(recording, flags)
        if gain > _WORTH_OVERLAPPING * recording.report.cycles:
            yield Match(loads, gain)


def _full_barriers(recording: Recording) -> Iterator[Match]:
    for statement in recording.statements:
        if (
            statement.in_loop
            and not statement.work
            and (statement.first.type, statement.first.pipe) == ("barrier", "ALL")
        ):
            yield Match([statement], saving(recording, statement.events))


def _redundant_flags(recording: Recording) -> Iterator[Match]:
    for wait, sets in idle_waits(recording.streams).items() if recording.is_complete else ():
        statements = [*sorted(sets, key=lambda each: each.cpp_line), wait]
        yield Match(statements, saving(recording, [event for each in statements for event in each.events]))


def _by_loop(statements: Iterable[Statement]) -> Iterable[list[Statement]]:
    groups: dict[object, list[Statement]] = {}
    for each in statements:
        if each.loops:
            groups.setdefault((each.core, each.loops), []).append(each)
    return groups.values()


def _scalar_loop(recording: Recording) -> Iterator[Match]:
    def elements(statement: Statement) -> int:
        return (
            sum(access.bytes for access in {each for event in statement.work for each in event.reads + event.writes})
            // 4
        )

    for statements in _by_loop(each for each in recording.named("GetValue", "SetValue") if elements(each) >= _MANY):
        yield Match(statements, saving(recording, [event for each in statements for event in each.work]))


def _merging(recording: Recording, member: Statement, factor: int) -> int:
    """What it saves to do several iterations of a loop in one, moving the same bytes."""
    loop = [each for each in recording.statements if (each.core, each.loops) == (member.core, member.loops)]
    removed = [event for each in loop for at, event in enumerate(each.events) if at % factor]
    granule, longer = recording.costs["gm_granule"], {}
    for event in (event for each in loop for event in each.work[::factor]):
        if access := event.in_memory:  # short bursts have room to grow within their granules
            longer[event] = event.duration * ceil(factor * access.run / granule) // ceil(access.run / granule)
    return saving(recording, removed, longer)


def _short_runs(recording: Recording) -> Iterator[Match]:
    def is_short(access: RecordedAccess | None) -> bool:
        return access is not None and access.run < _SHORT_RUN and access.bytes >= _MANY * access.run

    transfers = recording.named("TLOAD", "TSTORE")
    for statements in _by_loop(each for each in transfers if each.in_loop and is_short(each.first.in_memory)):
        yield Match(statements, _merging(recording, statements[0], 4))


def _repeats(load: Statement) -> list[Event]:
    """Executions that fetch what the one before did, from an array that this core never writes."""
    return [
        now
        for before, now in zip(load.work, load.work[1:], strict=False)
        if now.reads == before.reads and not now.sources
    ]


def _reloading(recording: Recording) -> Iterator[Match]:
    written = {access.array for each in recording.statements for access in each.first.writes}
    for load in recording.named("TLOAD"):
        repeats, access = _repeats(load), load.first.in_memory
        if load.in_loop and access and access.array not in written and len(repeats) >= max(2, len(load.work) // 2):
            yield Match([load], saving(recording, repeats))


def _idle_core(recording: Recording) -> Iterator[Match]:
    def work(core: str) -> list[Event]:
        events = (event for each in recording.streams if each.core == core for event in each.events)
        return [
            event for event in events if event.type == "work" and event.pipe != "S" and (event.reads or event.writes)
        ]

    first = work("vector0")
    if first and any(each.core == "cube" for each in recording.streams) and not work("vector1"):
        halved = {event: event.duration // 2 for event in first}
        yield Match([first[0].statement], saving(recording, durations=halved))


def _round_trip(recording: Recording) -> Iterator[Match]:
    for store, load in paths(recording, "TSTORE", "TLOAD"):
        if store.first.reads and store.first.reads[0].space == "UB":
            yield Match([store, load], saving(recording, [event for event in load.work if event.sources]))


def _tiny(recording: Recording) -> Iterator[Match]:
    for statements in _by_loop(
        each for each in recording.statements if len(each.work) >= _MANY and each.first.pipe == "V"
    ):
        if all(access.bytes <= _ONE_REPEAT for each in statements for access in each.first.reads + each.first.writes):
            yield Match(statements, _merging(recording, statements[0], _MANY))


def _unread(recording: Recording) -> Iterator[Match]:
    for each in recording.statements if recording.is_complete else ():
        on_chip = (
            each.first.pipe != "S" and each.first.writes and all(access.space != "GM" for access in each.first.writes)
        )
        hands_on = any(event.crosses_cores for event in each.events) or each.first.pipe in ("FIX", "MTE3")
        if on_chip and not hands_on and not any(event.is_read for event in each.work):
            yield Match([each], saving(recording, each.work))


def _copies(recording: Recording) -> Iterator[Match]:
    for each in recording.named("TMOV"):
        sources = each.producers
        # A copy that outlives the next write of its source is what carries a value round a loop.
        sole = len(sources) == 1 and recording.consumers[sources[0]] == [each] and sources[0].loops == each.loops
        if each.first.pipe == "V" and sole and sources[0].first.pipe == "V":
            yield Match([sources[0], each], saving(recording, each.work))


def _surplus_flag(k: Sketch, present: bool) -> None:
    k.store(k.op("texpands", k.tile("ones"), 1.0))
    for verb in ("set", "wait") * present:
        k.line(f"pto.{verb}_flag[<PIPE_MTE3>, <PIPE_V>, <EVENT_ID7>]")
    k.store(k.op("texpands", k.tile("twos"), 2.0), "y")


def _by_element(k: Sketch, present: bool) -> None:
    row = k.load(k.tile("row", 1))
    if not present:
        k.store(k.op("tmuls", row, row, 2.0))
        return
    with k.loop(64) as i:
        value = k.value(f"pto.tgetval ins({row.name}, {i.name} : {row.type}, index) outs : f32", "f32", "value")
        k.op("tsetval", row, i, k.value(f"arith.addf {value.name}, {value.name} : f32", "f32"))
    k.store(row)


def _in_strips(width: int, height: int, k: Sketch) -> None:
    with k.loop(64, height) as row, k.loop(64, width) as col:
        strip = k.load(k.tile("strip", height, width), row=row, col=col)
        k.store(k.op("texp", strip, strip), row=row, col=col)


def _invariant(k: Sketch, present: bool) -> None:
    weights = k.tile("weights", 32, 256)
    if not present:
        k.load(weights, "y")
    with k.loop(256, 32) as row:
        rows = k.load(k.tile("rows", 32, 256), row=row)
        k.store(k.op("tmul", rows, rows, k.load(weights, "y") if present else weights), row=row)


def _through_memory(k: Sketch, present: bool) -> None:
    rows = k.load(k.tile("rows"))
    k.store(k.op("texp", rows, rows), "y")
    k.store(k.op("tneg", k.tile("result"), k.load(k.tile("again"), "y") if present else rows))


def _dead_fill(k: Sketch, present: bool) -> None:
    rows = k.tile("rows", 64, 256)
    if present:
        k.op("texpands", rows, 0.0)
    k.store(k.load(rows))


def _copied(k: Sketch, present: bool) -> None:
    rows, result = k.load(k.tile("rows", 64, 256)), k.tile("result", 64, 256)
    k.store(k.op("tmov", result, k.op("texp", rows, rows)) if present else k.op("texp", result, rows))


PATTERNS = (
    Pattern(
        "Serialised pipeline",
        "high",
        _serialised,
        lambda k, present: stream(k, 1 if present else 3),
        meaning="A load has one buffer, so it waits for the iteration before, and the pipes take turns.",
        signature="A load in a loop always writes one address, and spare buffers would save a tenth of the time.",
        variants="In UB or in L1.",
        look_alikes="A single buffer in a loop that one pipe limits anyway.",
        limits="The estimate assumes room for as many buffers as help.",
        gaps="Smaller tiles may be needed to make that room.",
        variation="three slots",
        advice="give the loop's tiles two or three slots",
        block_advice="use smaller blocks, so that two of each fit on the chip",
    ),
    Pattern(
        "Full barrier in a loop",
        "high",
        _full_barriers,
        lambda k, present: stream(k, 3, "pto.barrier <PIPE_ALL>" * present),
        meaning="Every pipe is drained in each iteration, so nothing overlaps across it.",
        signature="pipe_barrier(PIPE_ALL) runs more than once inside a loop.",
        variants="Written by hand, or inserted as a last resort.",
        look_alikes="The barrier at a kernel's end; a barrier on one pipe.",
        limits="The estimate lets the pipes overlap fully, whatever another core may rely on.",
        gaps="A barrier's fixed cost is an assumption of the cost model.",
        variation="no barrier",
        advice="replace the barrier by flags between the pipes that share data",
    ),
    Pattern(
        "Redundant flag",
        "medium",
        _redundant_flags,
        _surplus_flag,
        meaning="A flag orders nothing that is not ordered without it.",
        signature="No dependence of the run relies on the wait, directly or through later flags.",
        variants="Implied by other flags, or between pipes that share no data.",
        look_alikes="The sets before a loop and the waits after it that keep a needed flag balanced.",
        limits="It holds for this run only; `ptogen check` judges all trip counts.",
        gaps="Of two flags that each suffice, only the later is named.",
        variation="no flag between the two independent stores",
        advice="delete the set and the wait, if `ptogen check` agrees",
    ),
    Pattern(
        "Scalar loop over a tile",
        "high",
        _scalar_loop,
        _by_element,
        meaning="The scalar unit visits a tile element by element, and issues nothing else meanwhile.",
        signature="GetValue or SetValue in a loop, on eight or more elements.",
        variants="Reading, writing or both.",
        look_alikes="One carried value that is read again and again.",
        limits="Values that steer later loads may have no vector form.",
        gaps="The estimate takes the vector form to cost nothing.",
        variation="one vector instruction",
        advice="use a vector instruction on the whole tile",
        block_advice="address memory by ranges, and keep to ops that work on a whole block",
    ),
    Pattern(
        "Short strided transfers",
        "medium",
        _short_runs,
        lambda k, present: _in_strips(8 if present else 64, 64, k),
        meaning="A transfer moves many short runs, and the loop needs many such transfers.",
        signature="In a loop, eight or more runs of under 128 bytes in one transfer.",
        variants="Loads and stores; a column of a row-major matrix.",
        look_alikes="A narrow matrix whose rows are adjacent.",
        limits="The estimate is for tiles four times as wide, which saves fixed costs and part-used granules.",
        gaps="The size of a granule is an assumption of the cost model.",
        variation="one wide tile instead of eight strips",
        advice="make the tile wider along the contiguous axis",
        block_advice="make the block longer along the axis that is contiguous in memory",
    ),
    Pattern(
        "Reloading a loop invariant",
        "high",
        _reloading,
        _invariant,
        meaning="The same bytes are fetched again in each iteration.",
        signature="At least half of a load's executions read what the one before read.",
        variants="Weights, gains or tables; an inner loop of one iteration.",
        look_alikes="A buffer that this kernel or its other core refills.",
        limits="An operand that comes back only with the outer loop does not match.",
        gaps="The repeated loads are taken to hit in L2.",
        variation="the load stands before the loop",
        advice="load it once before the loop, into a tile of its own",
        block_advice="load it once, before the loop",
    ),
    Pattern(
        "Idle second vector core",
        "high",
        _idle_core,
        lambda k, present: mixed(k, both_cores=not present),
        meaning="A mixed block has two vector cores, and one does all the work.",
        signature="Vector core 0 moves or computes tiles, and core 1 does not.",
        variants="A branch on the core's number; an empty valid shape for core 1.",
        look_alikes="A kernel without cube work, whose blocks have one core each.",
        limits="Work that is serial by nature, such as a scan, matches too.",
        gaps="The estimate takes each core to load as fast as one alone.",
        variation="each core takes half of the rows",
        advice="split the rows by get_subblockid()",
    ),
    Pattern(
        "Round trip through global memory",
        "high",
        _round_trip,
        _through_memory,
        meaning="A vector core loads what it has just stored.",
        signature="A TLOAD of exactly the bytes of an earlier TSTORE from the same core.",
        variants="A running total that is kept in global memory.",
        look_alikes="A hand-off between cores; a store and a load of different shapes.",
        limits="There may be no room to keep the tile.",
        gaps="The store may be needless too, which only the caller knows.",
        variation="the tile is used where it is",
        advice="keep the tile in UB instead of loading it again",
        block_advice="use the value that was stored instead of loading it again",
    ),
    Pattern(
        "Tiny vector instructions",
        "medium",
        _tiny,
        lambda k, present: _in_strips(64, 1 if present else 64, k),
        meaning="Each instruction does one repeat or less, so its fixed cost is most of its time.",
        signature="A loop of eight or more iterations whose vector operands are all 256 bytes or less.",
        variants="One row at a time.",
        look_alikes="Small statistics beside large tiles in the same loop.",
        limits="Iterations that depend on each other cannot be merged.",
        gaps="The estimate takes eight rows to cost the vector unit what one does.",
        variation="all rows in one tile",
        advice="work on several rows at once",
        block_advice="use larger blocks, or give each program several rows",
    ),
    Pattern(
        "Unread result",
        "medium",
        _unread,
        _dead_fill,
        meaning="An instruction writes a tile that nothing reads.",
        signature="No later instruction of the run reads any of its results.",
        variants="A fill before a load of the whole tile; a prefetch past the last iteration.",
        look_alikes="A fill that shows through a ragged load.",
        limits="Other inputs may take a branch that reads it.",
        gaps="A write for the other core on A5 is not followed.",
        variation="no fill",
        advice="delete it, unless other inputs need it",
    ),
    Pattern(
        "Copy of a fresh result",
        "medium",
        _copies,
        _copied,
        meaning="A result is computed into one tile only to be copied to another.",
        signature="A TMOV inside UB is the only reader of a vector instruction in the same loop.",
        variants="The way that front ends carry a value round a loop.",
        look_alikes="A copy whose source has other readers.",
        limits="The destination's old value may still be needed when the result is computed.",
        gaps="Memory planning could merge the two tiles.",
        variation="the result is computed in its final tile",
        advice="compute straight into the destination",
    ),
)
