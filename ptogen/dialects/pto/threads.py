"""`pto.threads`: scalar code that A5's SIMT threads run, as one instruction of pipe V."""

from ptogen.ir.definition import INTEGER, POINTER, SCALAR, TILE, Attribute, OpDef, Operand, Use, define
from ptogen.ir.nodes import Operation
from ptogen.ir.types import I32, PointerType
from ptogen.target import Arch, Pipe, Space

WARP_LANES, MOST_THREADS = 32, 1024  # with more, a thread has only 16 registers
ATOMICS = {
    **{"addi": "atomicAdd", "addf": "atomicAdd", "andi": "atomicAnd", "ori": "atomicOr", "xori": "atomicXor"},
    **{"maxsi": "atomicMax", "maxui": "atomicMax", "minsi": "atomicMin", "minui": "atomicMin"},
    **{"exchange": "atomicExch", "cas": "atomicCAS"},
}
_PLACE = [Operand("ptr", POINTER), Operand("offset", INTEGER)]


def _check_launch(op: Operation, arch: Arch) -> str | None:
    if arch is not Arch.A5:
        return "only A5 has threads"
    if op.attrs["count"] not in range(WARP_LANES, MOST_THREADS + 1, WARP_LANES):
        return f"count must be a multiple of {WARP_LANES}, up to {MOST_THREADS}"
    if any(each.tile.space is not Space.VEC for each in op.many("ins") + op.many("outs")):
        return "its tiles must be in vec"
    pointers = [PointerType(each.dtype, Space.VEC) if TILE.accepts(each.type) else each.type for each in op.operands]
    if len(op.blocks) != 1 or [each.type for each in op.body.arguments] != [I32, *pointers]:
        return "its one block takes the thread's number in i32, and a pointer for each operand"
    for inner in op.walk():
        if not inner.name.startswith(("arith.", "math.", "scf.", "pto.thread_")):
            return f"a thread cannot run {inner.name}"
    return None


def _check_access(op: Operation, arch: Arch) -> str | None:
    launch = next((each for each in op.ancestors() if each.name == "pto.threads"), None)
    if launch is None or op["ptr"] not in launch.body.arguments:
        return "must stand in a pto.threads, and use one of its pointers"
    if any(each.type != op["ptr"].dtype for each in (*op.operands[2:], *op.results)):
        return f"the elements are {op['ptr'].dtype}"
    if op.name != "pto.thread_load" and launch.roles[launch.body.arguments.index(op["ptr"]) - 1] in ("ins", "reads"):
        return "may write only to the outs and updates of its pto.threads"
    if ("expected" in op.roles) != (op.attr("function") == "cas"):
        return "cas, and nothing else, takes an expected value"
    return None


for _definition in (
    OpDef(
        "pto.threads",
        "Runs its region on `count` threads (A5), with a pointer for each operand. The SIMT partition makes it.",
        [
            Operand("ins", TILE, Use.READ, variadic=True),
            Operand("reads", POINTER, Use.READ, variadic=True),
            Operand("updates", POINTER, Use.UPDATE, variadic=True),
            Operand("outs", TILE, Use.WRITE, variadic=True, output=True),
        ],
        attributes=[Attribute("count", int, required=True)],
        regions=1,
        pipe=Pipe.V,
        apart=lambda op, arch: [("outs", "ins")],
        rules=[_check_launch],
    ),
    OpDef("pto.thread_load", "A thread reads one element.", _PLACE, results=[SCALAR], pure=True, rules=[_check_access]),
    OpDef(
        "pto.thread_store", "A thread writes one element.", [*_PLACE, Operand("value", SCALAR)], rules=[_check_access]
    ),
    OpDef(
        "pto.thread_atomic",
        "A thread updates one element atomically, and gets what it held.",
        [*_PLACE, Operand("expected", SCALAR, optional=True), Operand("value", SCALAR)],
        results=[SCALAR],
        attributes=[Attribute("function", required=True, choices=ATOMICS)],
        rules=[_check_access],
    ),
):
    define(_definition)
