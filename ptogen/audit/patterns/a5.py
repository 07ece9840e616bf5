"""A5's register loops and threads, each of which runs as one instruction."""

from ptogen.audit.pattern import Pattern, flows
from ptogen.audit.sketch import Sketch
from ptogen.target import Arch


def _chain(k: Sketch, present: bool) -> None:
    rows = k.load(k.tile("rows"))
    k.store(k.op("tmul", k.tile("result"), k.op("texp", k.tile("powers"), rows), rows) if present else rows)


def _by_threads(k: Sketch, present: bool) -> None:
    row, result = k.load(k.tile("row", 1)), k.tile("result", 1)
    if present:
        pointer = "!pto.ptr<f32, vec>"
        k.line(f'"pto.threads"({row.name}, {result.name}) ({{')
        k.line(f"^bb0(%thread: i32, %from: {pointer}, %to: {pointer}):")
        element = k.value(f'"pto.thread_load"(%from, %thread) : ({pointer}, i32) -> f32', "f32", "element")
        k.line(f'"pto.thread_store"(%to, %thread, {element.name}) : ({pointer}, i32, f32) -> ()')
        k.line(f"}}) {{count = 64, operandSegmentSizes = array<i32: 1, 0, 0, 1>}} : ({row.type}, {result.type}) -> ()")
    k.store(result if present else row)


PATTERNS = (
    Pattern(
        "Register loop",
        "high",
        flows("__VEC_SCOPE__"),
        _chain,
        meaning="Several vector steps are done in registers, between one load from UB and one store.",
        signature="A __VEC_SCOPE__ runs.",
        variants="Written by hand, or by register fusion.",
        look_alikes="None: a tile instruction's own loop counts as that instruction.",
        limits="What it computes is not matched. Audit without fusion to see the patterns inside.",
        gaps="Its cycles come from a schedule of its steps, by the vendor's cost model.",
        variation="nothing is computed",
        arch=Arch.A5,
    ),
    Pattern(
        "Thread function",
        "high",
        flows("async_invoke"),
        _by_threads,
        meaning="Threads do irregular work element by element, such as gathers, atomics and integer division.",
        signature="cce::async_invoke starts threads.",
        variants="Written by hand, or by the SIMT partition.",
        look_alikes="MGATHER and MSCATTER, which start threads of their own.",
        limits="All its cycles go to the line of the launch.",
        gaps="The costs of threads are assumed, and their arithmetic is not counted.",
        variation="the row is stored as it was loaded",
        arch=Arch.A5,
    ),
)
