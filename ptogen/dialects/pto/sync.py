"""Explicit synchronisation, and the sections that give code to one kind of core."""

from collections.abc import Sequence

from ptogen.dialects.constraints import Constraint, type_rule
from ptogen.ir.builder import make
from ptogen.ir.definition import INDEX_KIND, VIEW, Advice, Attribute, OpDef, Operand, define
from ptogen.ir.nodes import Block, Operation
from ptogen.ir.types import PointerType, ShapedType
from ptogen.parser.parser import Parser
from ptogen.parser.syntax import Custom, Format
from ptogen.target import BUFFER_IDS, CROSS_CORE_IDS, FLAG_IDS, Arch, Core, Pipe

SECTIONS = {"pto.section.cube": Core.CUBE, "pto.section.vector": Core.VECTOR}
# The kinds of instruction by which some ops name a pipe.
_PIPE_OF_KIND = {
    "TLOAD": Pipe.MTE2,
    "TSTORE_VEC": Pipe.MTE3,
    "TMATMUL": Pipe.M,
    **dict.fromkeys(["TSTORE_ACC", "TMOV_M2S", "TMOV_V2M"], Pipe.FIX),
    **dict.fromkeys(["TMOV_M2L", "TMOV_M2B"], Pipe.MTE1),
    **dict.fromkeys(["TVEC", "TVECWAIT_EVENT", "TMOV_M2V"], Pipe.V),
}
_NAMED_PIPES = _PIPE_OF_KIND | {pipe.value: pipe for pipe in Pipe}
_PIPES = {pipe.value: pipe for pipe in Pipe}
_GUARDS = Attribute("guards")  # on inserted sync: the dependency, for a comment in the C++
_EVENT = Attribute(
    "event_id", required=True, choices={f"EVENT_ID{id_}": f"EVENT_ID{id_}" for id_ in range(FLAG_IDS)}, spelling="<{}>"
)
_RUN_TIME_ID = Operand("event_id_dyn", INDEX_KIND, optional=True)
_CROSS_CORE_SYNTAX = Format(" $pipe, (?%event_id_dyn?)(?$event_id?)")


def pipe_of(op: Operation, attribute: str) -> Pipe:
    """The pipe that an attribute names, directly or by a kind of instruction."""
    return _NAMED_PIPES[op.attrs[attribute]]


def inserted_barrier(beside: Operation, pipe: Pipe = Pipe.ALL, guards: str | None = None) -> Operation:
    barrier = make("pto.barrier", beside.location, pipe=pipe, guards=guards)
    barrier.is_inserted = True
    return barrier


def is_full_barrier(op: Operation) -> bool:
    return op.name == "pto.barrier" and op.attrs["pipe"] == Pipe.ALL


def make_section(core: Core, ops: Sequence[Operation]) -> Operation:
    section = make(f"pto.section.{core}", ops[0].location)
    section.add_region([Block()])
    section.body.set_ops(ops)
    return section


def _pipe(name: str) -> Attribute:
    return Attribute(name, required=True, choices=_PIPES, spelling="<{}>")


def _kind(name: str) -> Attribute:
    return Attribute(name, required=True, choices=_NAMED_PIPES, spelling="#pto.sync_op_type<{}>")


def _check_flag(op: Operation, arch: Arch) -> str | None:
    source, destination = (pipe_of(op, name) for name in list(op.definition.attributes)[:2])
    if Pipe.ALL in (source, destination):
        return "a flag joins two single pipes; for PIPE_ALL use pto.barrier"
    number = op["event_id"].constant if op.operands else None
    return None if number is None or 0 <= number < FLAG_IDS else f"flag ids are 0 to {FLAG_IDS - 1}, not {number}"


def _check_buffer(op: Operation, arch: Arch) -> str | None:
    number = op["buf_id"].constant if op.operands else op.attrs["buf_id"]
    if pipe_of(op, "op_type") is Pipe.ALL:
        return "a buffer id is taken by one pipe, not by PIPE_ALL"
    if number is not None and not 0 <= number < BUFFER_IDS:
        return f"buffer ids are 0 to {BUFFER_IDS - 1}, not {number}"
    if op.attr("mode") not in (0, 1):
        return (str if op.attr("mode") < 0 else Advice)("the mode is 0 or 1")
    return None


def _buffer_syntax(id_: str) -> Custom:
    """Older files name the pipe by a string, and have no brackets."""
    older = Format(f" $op_type, {id_}(?, $mode?)")
    bracketed = Format(f"[{older.text.lstrip()}]")
    return Custom(lambda parser, op: (bracketed if parser.peek() == "[" else older).parse(parser, op), bracketed.print)


def _check_cross_core(op: Operation, arch: Arch) -> str | None:
    if ("event_id" in op.attrs) == bool(op.operands):
        return "needs one id, either a number or an index value"
    number = op["event_id_dyn"].constant if op.operands else op.attrs["event_id"]
    # On A5 the cube core reaches its second vector core by adding 16.
    limit = CROSS_CORE_IDS * (2 if "intra_block" in op.name and arch is Arch.A5 else 1)
    if number is not None and not 0 <= number < limit:
        return f"the ids are 0 to {limit - 1}, not {number}"
    if op.attrs["pipe"] in (Pipe.S, Pipe.M, Pipe.ALL) and (arch is Arch.A5 or "_block" in op.name):
        return f"the pipe must be PIPE_V, PIPE_FIX or one of the PIPE_MTE, not {op.attrs['pipe']}"
    if "cross_block" in op.name and op.attr("ffts_mode") != 0:
        return "ffts_mode must be 0; pto.sync.set takes the other modes"
    return None if op.attr("ffts_mode") in (0, 1, 2) else "ffts_mode is 0, 1 or 2"


@type_rule
def _check_ffts(op: Operation, arch: Arch) -> str | None:
    type_ = op["ffts"].type
    if isinstance(type_, PointerType | ShapedType) and str(type_.element) in ("i64", "ui64", "si64", "i8", "ui8"):
        return None
    return f"the address must be a pointer to 64-bit integers or bytes, as in !pto.ptr<i64>, not {type_}"


def _read_section(parser: Parser, op: Operation) -> None:
    parser.region(op)
    op.attrs.update(parser.dictionary())


def _check_section(op: Operation, arch: Arch) -> str | None:
    if len(op.regions[0]) != 1 or op.body.arguments:
        return "the body must be one block without arguments"
    if any(outer.name in SECTIONS for outer in op.ancestors()):
        return "a section cannot stand inside another"
    return None


def _read_invalidate(parser: Parser, op: Operation) -> None:
    if parser.accept("all"):
        op.attrs["space"] = parser.attribute()
        return
    op.add("addr", parser.value())
    parser.expect("single_cache_line", ":")
    parser.type_of(op["addr"])


@type_rule
def _check_invalidate(op: Operation, arch: Arch) -> str | None:
    if op.operands and not (isinstance(op["addr"].type, PointerType) or VIEW.accepts(op["addr"].type)):
        return "the line is named by a pointer or a tensor view"
    return None


_FLAG_RULE = Constraint("", _check_flag, lambda op, arch: op.operands)
_PIPE_PAIR = [_pipe("src_pipe"), _pipe("dst_pipe")]
for _verb, _old_verb, _summary in (
    ("set", "record", "Raises a flag once the source pipe's earlier work is complete"),
    ("wait", "wait", "Holds the destination pipe until a flag is up, and lowers it"),
):
    define(
        OpDef(
            f"pto.{_verb}_flag",
            f"{_summary}.",
            attributes=[*_PIPE_PAIR, _EVENT, _GUARDS],
            syntax=Format("[$src_pipe, $dst_pipe, $event_id]"),
            rules=[_FLAG_RULE],
        )
    )
    define(
        OpDef(
            f"pto.{_verb}_flag_dyn",
            f"{_summary}; the id is a value.",
            [Operand("event_id", INDEX_KIND)],
            attributes=[*_PIPE_PAIR, _GUARDS],
            syntax=Format("[$src_pipe, $dst_pipe, %event_id]"),
            rules=[_FLAG_RULE],
        )
    )
    define(
        OpDef(
            f"pto.{_old_verb}_event",
            f"{_summary}; the pipes are named by kinds of instruction.",
            attributes=[_kind("src_op"), _kind("dst_op"), _EVENT],
            syntax=Format("[$src_op, $dst_op, $event_id]"),
            rules=[_FLAG_RULE],
        )
    )
_MODE = Attribute("mode", int, default=0)
for _name, _summary in ("get_buf", "Takes a buffer id for a pipe (A5)"), ("rls_buf", "Releases a buffer id (A5)"):
    define(
        OpDef(
            f"pto.{_name}",
            f"{_summary}.",
            attributes=[_kind("op_type"), Attribute("buf_id", int, required=True), _MODE, _GUARDS],
            syntax=_buffer_syntax("$buf_id"),
            rules=[_check_buffer],
        )
    )
    define(
        OpDef(
            f"pto.{_name}_dyn",
            f"{_summary}; the id is a value.",
            [Operand("buf_id", INDEX_KIND)],
            attributes=[_kind("op_type"), _MODE, _GUARDS],
            syntax=_buffer_syntax("%buf_id"),
            rules=[_check_buffer],
        )
    )
for _name, _summary, _mode in (
    ("sync.set", "Signals other cores once a pipe's earlier work is complete.", 2),
    ("sync.wait", "Waits for a signal from other cores.", 2),
    ("set_cross_block", "Signals all cores of this kind.", 0),
    ("wait_cross_block", "Waits for the signal of all cores of this kind.", 0),
    ("set_intra_block", "Signals between the cube and vector cores of a block.", 2),
    ("wait_intra_block", "Waits for a signal from inside the block.", 2),
):
    define(
        OpDef(
            f"pto.{_name}",
            _summary,
            [_RUN_TIME_ID],
            attributes=[_pipe("pipe"), Attribute("event_id", int), Attribute("ffts_mode", int, default=_mode)],
            syntax=_CROSS_CORE_SYNTAX,
            rules=[_check_cross_core],
        )
    )
for _name, _core in SECTIONS.items():
    define(
        OpDef(
            _name,
            f"Code that only {_core} cores run.",
            regions=1,
            syntax=Custom(
                _read_section, lambda printer, op: f" {printer.region(op.regions[0])}{printer.attributes(op)}"
            ),
            rules=[_check_section],
        )
    )
for _definition in (
    OpDef("pto.barrier", "Drains one pipe, or all.", attributes=[_pipe("pipe"), _GUARDS], syntax=Format(" $pipe")),
    OpDef(
        "pto.barrier_sync",
        "Drains the pipe of a kind of instruction.",
        attributes=[_kind("op_type")],
        syntax=Format("[$op_type]"),
    ),
    OpDef(
        "pto.set_ffts",
        "Gives the address that signals between cores need.",
        [Operand("ffts")],
        syntax=Format(" %ffts{} : &ffts"),
        rules=[_check_ffts],
    ),
    OpDef(
        "pto.cmo.cacheinvalid",
        "Writes back and drops one line of the scalar cache, or all of it.",
        [Operand("addr", optional=True)],
        attributes=[Attribute("space", default="gm", choices={"gm": "gm"}, spelling="#pto.address_space<{}>")],
        syntax=Custom(_read_invalidate),
        rules=[_check_invalidate],
    ),
    OpDef(
        "pto.fence.barrier_all",
        "Makes earlier stores visible before what follows.",
        attributes=[
            Attribute(
                "scope", required=True, choices={"gm": "DSB_DDR", "all": "DSB_DDR"}, spelling="#pto.fence_scope<{}>"
            )
        ],
        syntax=Format(" $scope"),
    ),
):
    define(_definition)
