"""How data gets to a vector core and away again."""

from collections.abc import Callable, Iterator
from itertools import combinations

from ptogen.audit.pattern import Match, Matcher, Pattern, flows
from ptogen.audit.recording import Recording, Statement
from ptogen.audit.sketch import Sketch


def addresses(statement: Statement) -> list[int]:
    return [event.writes[0].begin for event in statement.work if event.writes]


def _rotating(fits: Callable[[int], bool]) -> Matcher:
    def match(recording: Recording) -> Iterator[Match]:
        for load in recording.named("TLOAD", "TMOV", "TEXTRACT"):
            used = addresses(load)
            slots = len(set(used))
            whole = len({event.writes[0].bytes for event in load.work[:slots] if event.writes}) == 1
            if load.in_loop and fits(slots) and len(used) > slots and whole and used[0] != used[1]:
                yield Match([load])

    return match


def unrolled_pairs(recording: Recording) -> Iterator[tuple[Statement, Statement]]:
    """Two transfers in one loop that bring the same kind of tile to two places."""
    alike: dict[object, list[Statement]] = {}
    for each in recording.named("TLOAD", "TMOV", "TEXTRACT"):
        if each.in_loop and each.first.reads and each.first.writes:
            source, target = each.first.reads[0], each.first.writes[0]
            alike.setdefault(
                (each.name, each.loops, source.array, source.space, target.space, target.bytes), []
            ).append(each)
    for group in alike.values():
        for first, second in combinations(group, 2):
            users = recording.consumers[first], recording.consumers[second]
            if (
                all(users)
                and set(users[0]).isdisjoint(users[1])
                and set(addresses(first)).isdisjoint(addresses(second))
            ):
                yield first, second


def _ping_pong(recording: Recording) -> Iterator[Match]:
    yield from _rotating(lambda slots: slots == 2)(recording)
    yield from map(Match, unrolled_pairs(recording))


def _streaming(recording: Recording) -> Iterator[Match]:
    for store in recording.named("TSTORE"):
        chain, size = [store], store.first.reads[0].bytes if store.first.reads else 0
        for statement in chain:
            chain += [each for each in statement.producers if each not in chain and statement.name != "TLOAD"]
        inner = [each for each in chain[1:] if each.name != "TLOAD"]
        sizes = {access.bytes for each in inner for access in each.first.reads + each.first.writes}
        same_shape = all(size in (each, 2 * each, each // 2, 4 * each, each // 4) for each in sizes)
        if inner and len(inner) < len(chain) - 1 and same_shape and all(each.first.pipe == "V" for each in inner):
            yield Match(chain)


def _ratio(conversion: Statement) -> float:
    event = conversion.first
    return event.writes[0].bytes / max(event.reads[0].bytes, 1) if event.reads and event.writes else 1


def _atomic(recording: Recording) -> Iterator[Match]:
    for store in recording.named("TSTORE"):
        if store.first.writes and store.first.writes[0] in store.first.reads:
            yield Match([store])


def _scalar_control(recording: Recording) -> Iterator[Match]:
    for statement in recording.statements:
        if statement.first.pipe == "S" and statement.first.in_memory:
            yield Match([statement])


def _remote(recording: Recording) -> Iterator[Match]:
    names = ("TPUT", "TGET", "TNOTIFY", "TWAIT", "TTEST", "TBROADCAST", "TREDUCE", "TPUT_ASYNC", "TGET_ASYNC")
    return (Match([each]) for each in recording.named(*names))


def stream(k: Sketch, slots: int = 1, between: str = "") -> None:
    with k.loop(8) as i:
        row, tile = k.arith("muli", i, 32), k.slot("rows", slots, i, 32, 256)
        k.load(tile, row=row)
        k.op("texp", tile, tile)
        k.store(tile, row=row)
        if between:
            k.line(between)


def _elementwise(k: Sketch, present: bool) -> None:
    rows = k.load(k.tile("rows"))
    k.store(k.op("tabs", rows, rows) if present else k.op("trowexpand", k.tile("wide"), k.reduce("trowmax", rows)))


def _copy(k: Sketch, present: bool) -> None:
    rows = k.load(k.tile("rows"))
    k.store(rows if present else k.op("tneg", rows, rows))


def _fill(k: Sketch, present: bool) -> None:
    k.store(k.op("texpands", k.tile("rows"), 0.0) if present else k.load(k.tile("rows")))


def _widen(k: Sketch, present: bool) -> None:
    rows = (
        k.op("tcvt", k.tile("rows"), k.load(k.tile("packed", element="f16"), "a"))
        if present
        else k.load(k.tile("rows"))
    )
    k.store(k.op("texp", rows, rows))


def _narrow(k: Sketch, present: bool) -> None:
    rows = k.load(k.tile("rows"))
    k.op("texp", rows, rows)
    k.store(*((k.op("tcvt", k.tile("packed", element="f16"), rows), "narrow") if present else (rows, "out")))


def _accumulate(k: Sketch, present: bool) -> None:
    k.store(k.load(k.tile("rows")), attributes="{atomicType = #pto<atomic_type atomic_add>}" * present)


def _pad(k: Sketch, present: bool) -> None:
    ragged = k.load(k.tile("ragged", more=", valid=16x40")._replace(shape=(16, 40)))
    rows = k.op("tfillpad", k.tile("padded", more=", pad=3"), ragged) if present else ragged
    k.store(k.op("trowexpand", k.tile("wide"), k.reduce("trowmax", rows)))


def _scalar_factor(k: Sketch, present: bool) -> None:
    factor = (
        k.value(f"pto.load_scalar %y[{k.number(0).name}] : !pto.ptr<f32> -> f32", "f32", "factor") if present else 2.0
    )
    rows = k.load(k.tile("rows"))
    k.store(k.op("tmuls", rows, rows, factor))


def _put(k: Sketch, present: bool) -> None:
    staging = k.tile("staging")
    if present:
        target, source = (k.part(array, staging.shape) for array in ("out", "x"))
        types = f"{target.type}, {source.type}, {staging.type}"
        k.line(f"pto.comm.tput({target.name}, {source.name}, buf({staging.name}) : {types})")
    else:
        k.store(k.load(staging))


PATTERNS = (
    Pattern(
        "Ping-pong buffering",
        "high",
        _ping_pong,
        lambda k, present: stream(k, 2 if present else 1),
        meaning="Two buffers take turns, so that one is filled while the other is used.",
        signature="A transfer in a loop whose destination alternates between two addresses.",
        variants="A loop unrolled by two, with one transfer and one user for each buffer.",
        look_alikes="Two operands of one instruction that come from the same array.",
        limits="A loop of one or two iterations does not show the turns.",
        gaps="The sync may still keep the two buffers from overlapping.",
        variation="one buffer instead of two",
    ),
    Pattern(
        "Ring of slots",
        "high",
        _rotating(lambda slots: 2 < slots <= 16),
        lambda k, present: stream(k, 3 if present else 2),
        meaning="Three or more buffers take turns, so that load, compute and store all overlap.",
        signature="A transfer in a loop that cycles through 3 to 16 addresses.",
        variants="A multi-slot tile, or an address computed from the counter.",
        look_alikes="Ping-pong buffering; rows that are gathered into one tile, each once.",
        limits="The loop must come back to its first slot in the run.",
        gaps="A tile that is assembled from rows again and again may be taken for a ring.",
        variation="two slots instead of three",
    ),
    Pattern(
        "Element-wise stream",
        "high",
        _streaming,
        _elementwise,
        meaning="Tiles are loaded, changed element by element, and stored. Memory bandwidth sets its speed.",
        signature="All that feeds a TSTORE is loads and vector instructions on tiles of its own shape.",
        variants="Several inputs; conversions on the way.",
        look_alikes="A chain with a reduction or a broadcast in it; a plain copy.",
        limits="Shapes are compared by their bytes.",
        gaps="A transpose or a gather of the same size is counted as element-wise.",
        variation="a row maximum, broadcast back, instead of an absolute value",
    ),
    Pattern(
        "Copy through UB",
        "high",
        flows("TLOAD", "TSTORE"),
        _copy,
        meaning="Global memory is copied to global memory, with no arithmetic.",
        signature="A TSTORE of bytes that a TLOAD wrote.",
        variants="Rows picked by an index, as in an embedding or a cache update.",
        look_alikes="A tile that is changed in place between the two.",
        limits="A tile that is only partly changed matches too.",
        gaps="The producer of the source may be able to store it in its final place.",
        variation="the tile is negated in place",
    ),
    Pattern(
        "Fill of global memory",
        "high",
        flows("TEXPANDS", "TSTORE"),
        _fill,
        meaning="An array is set to a constant, usually before atomic adds or as padding.",
        signature="A TSTORE of bytes that TEXPANDS wrote.",
        variants="One tile stored many times.",
        look_alikes="An accumulator that starts as a constant and is added to before the store.",
        limits="A constant that is converted first is seen as narrowing instead.",
        gaps="The first writer of the array may make the fill needless.",
        variation="the tile is loaded instead",
    ),
    Pattern(
        "Widening after a load",
        "high",
        flows("TLOAD TPOP", "TCVT", where=lambda path: _ratio(path[1]) > 1),
        _widen,
        meaning="Data is kept narrow in memory and computed on in a wider type.",
        signature="A TCVT of loaded bytes that writes more than it reads.",
        variants="f16 or bf16 to f32; i8 to f16.",
        look_alikes="A conversion between types of one size.",
        limits="Only the first conversion of a chain is included.",
        gaps="Whether the narrow type would be exact enough is not judged.",
        variation="the input is f32 already",
    ),
    Pattern(
        "Narrowing before a store",
        "high",
        flows("TCVT", "TSTORE TPUSH", where=lambda path: _ratio(path[0]) < 1),
        _narrow,
        meaning="A result is rounded to the narrow type in which it is kept.",
        signature="A TCVT that writes less than it reads, and feeds a store or a push.",
        variants="In place, at the address of its source.",
        look_alikes="A conversion whose result stays on chip.",
        limits="The rounding mode is not examined.",
        gaps="A result from the cube could be narrowed by the fixpipe for nothing.",
        variation="the f32 result is stored as it is",
    ),
    Pattern(
        "Atomic accumulation",
        "high",
        _atomic,
        _accumulate,
        meaning="Partial results are added up in global memory, as when blocks split K.",
        signature="A TSTORE that adds.",
        variants="From UB or from L0C.",
        look_alikes="A load, an add and a plain store.",
        limits="The order of the additions, and so the last bits of a float, is open.",
        gaps="Contention for one line is not in the cost model.",
        variation="a plain store",
    ),
    Pattern(
        "Padding a ragged tile",
        "high",
        flows("TFILLPAD TFILLPAD_INPLACE TFILLPAD_EXPAND"),
        _pad,
        meaning="What lies outside the valid shape is set to a neutral value, so that whole tiles can be computed on.",
        signature="TFILLPAD in any form.",
        variants="Zeros before a sum or a matmul; the lowest value before a maximum.",
        look_alikes="An instruction that simply works on the valid shape.",
        limits="Whether the value is neutral for what follows is not checked.",
        gaps="Only the last tile of a loop may need it.",
        variation="the reduction takes the valid shape",
    ),
    Pattern(
        "Scalar parameters from memory",
        "high",
        _scalar_control,
        _scalar_factor,
        meaning="The scalar unit reads or writes single values, such as lengths, indices and counts.",
        signature="A plain access to global memory.",
        variants="An index that picks the rows of later loads.",
        look_alikes="A constant or an argument; GetValue on a tile.",
        limits="What the value is used for is not followed.",
        gaps="Hits in the scalar cache are not in the cost model.",
        variation="the factor is a constant",
    ),
    Pattern(
        "Exchange with another device",
        "high",
        _remote,
        _put,
        meaning="Data or a signal goes to the memory of another device.",
        signature="Any instruction of pto::comm.",
        variants="Put or get; notify and wait; collectives.",
        look_alikes="A copy through UB.",
        limits="An audit runs one device, so a wait for another may not end.",
        gaps="The link is costed like local memory.",
        variation="a load and a store",
    ),
)
