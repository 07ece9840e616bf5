"""Instructions that reach the global memory of other devices, the DMA engine, and the barrier among all cores."""

from math import prod
from typing import Unpack

from ptogen.dialects.constraints import Constraint
from ptogen.dialects.pto.instructions import rules as must
from ptogen.dialects.pto.instructions.calls import write_call
from ptogen.dialects.pto.instructions.declaration import (
    ATOMIC,
    COMPARISONS,
    WORD,
    Details,
    Effects,
    exactly,
    flags,
    handle,
    instruction,
    keyword,
    reads,
    writes,
)
from ptogen.dialects.pto.instructions.inspection import DRAINS
from ptogen.ir.definition import POINTER, TILE, VIEW, Attribute, Inner, Kind, Operand, Use
from ptogen.ir.nodes import Operation
from ptogen.ir.types import I1, PointerType, Type, ViewType
from ptogen.ir.writer import Writer
from ptogen.parser.parser import Parser
from ptogen.parser.syntax import Format
from ptogen.target import Arch, Pipe, Space

_PING, _PONG = Operand("ping", TILE, Use.SCRATCH), Operand("pong", TILE, Use.SCRATCH, optional=True)
_SRC, _DST = reads("src", VIEW), writes("dst", VIEW)
_SESSION = Operand("session", handle("async_session"))
_EVENT, _CONTEXT = handle("async_event"), handle("prefetch_async_context")
_IN, _OUT, _THROUGH = (Pipe.MTE2,), (Pipe.MTE3,), (Pipe.MTE2, Pipe.MTE3)
_SYNC_WORDS = 16  # one cache line of i32


def _fixed(names: str) -> Constraint:
    return must.each(names, "must have constant, positive sizes", lambda view: all(view.shape))


def _staged(sources: str, destinations: str) -> Effects:
    """The details of a copy that goes through one or two tiles, with a flag id for each."""
    pipes = {sources: _IN, destinations: _OUT, "ping": _THROUGH, "pong": _THROUGH}
    return {
        "pipe": Pipe.MTE3,
        "apart": lambda op, arch: [("ping", "pong")],
        "inner": lambda op, arch: Inner(pipes, flags("MTE2>MTE3 MTE3>MTE2", 1 + ("pong" in op.roles))),
    }


_STAGING = must.in_vec("ping pong"), must.same_type("ping pong")
for _name, _summary, _attributes in [
    ("tput", "Copies a view to another device, or adds it there.", [ATOMIC]),
    ("tget", "Copies a view from another device.", []),
]:
    instruction(
        f"comm.{_name}",
        _summary,
        [_DST, _SRC, _PING, _PONG],
        f"comm::{_name.upper()}{'<atomicType?>' * len(_attributes)}(dst, src, ping, pong)",
        *_STAGING,
        must.same_element("dst src ping"),
        must.same_shape("dst src"),
        must.each("dst src", "must have no size of zero", lambda view: 0 not in view.shape),
        must.each("dst src", "must be a partition, or have constant sizes", lambda v: v.partition or all(v.shape)),
        attributes=_attributes,
        syntax=Format("(%dst, %src, buf(%ping(?, %pong?)) : &dst, &src, &ping(?, &pong?))"),
        **_staged("src", "dst"),
    )


class _CollectiveSyntax(Format):
    def parse(self, parser: Parser, op: Operation) -> None:
        """The types follow in one list, whose length only the values tell."""
        parser.expect("(")
        values = parser.values()
        parser.expect(",", "recv")
        values += parser.enclosed("(", parser.value, ")")
        parser.expect(",", "group")
        members = parser.enclosed("(", parser.value, ")")
        parser.expect(":")
        parser.types_of(values + members)
        parser.expect(")")
        parser.bind(op, values + members)
        op.attrs.update(parser.dictionary())


def _collective(
    name: str, summary: str, operands: list[Operand], members: Use, *rules: Constraint, **details: Unpack[Details]
) -> None:
    roles = [operand.name for operand in operands]
    function = f"comm::{name.upper()}"

    def emit(writer: Writer, op: Operation) -> None:
        views = op.many("group")
        view_type = writer.type_of(views[0])
        if any(writer.type_of(view) != view_type for view in views):
            raise op.error("the views of the group must have the same strides and layout")
        array = writer.alias("Members", f"{view_type}[{len(views)}]")
        table = writer.temporary("members", array, f" = {{{', '.join(map(writer.value, views))}}}")
        create = f" = comm::ParallelGroup<{view_type}>::Create({table}, {len(views)}, {int(op.attr('root'))})"
        group = writer.temporary("group", "auto", create)
        others = [writer.value(op[role]) for role in [*roles, "ping", "pong"] if role in op.roles]
        reduction = [_REDUCTIONS[op.attr("reduceOp")]] if name == "treduce" else []
        writer.call(function, [group, *others, *reduction])

    values, types = (", ".join(mark + role for role in roles) for mark in "%&")
    details["attributes"] = [Attribute("root", int, required=True), *details.get("attributes", ())]
    details["syntax"] = _CollectiveSyntax(
        f"({values}, recv(%ping(?, %pong?)), group(%group) : {types}, &ping(?, &pong?), &group)"
    )
    details["emit"] = emit
    instruction(
        f"comm.{name}",
        summary,
        [*operands, _PING, _PONG, Operand("group", VIEW, members, variadic=True)],
        f"{function}(group, {', '.join(roles)}, ping, pong{', reduceOp' * (name == 'treduce')})",
        *_STAGING,
        _fixed(f"{roles[0]} group"),
        must.has("group"),
        must.same_type("group"),
        must.same_element(f"{roles[0]} group ping"),
        must.satisfy(
            "root must be the place of a member of the group",
            lambda op: 0 <= op.attr("root") < len(op.many("group")),
            "root",
        ),
        *rules,
        **details,
    )


def _reduce_inner(op: Operation, arch: Arch) -> Inner:
    tiles = dict.fromkeys(["ping", "pong"], (Pipe.MTE2, Pipe.V)) | {"acc": (Pipe.MTE2, Pipe.V, Pipe.MTE3)}
    pairs = "MTE2>V V>MTE2 V>MTE3 MTE2>MTE3 MTE3>MTE2"
    return Inner({"group": _IN, "dst": _OUT, **tiles}, flags(pairs, 2 + ("pong" in op.roles)))


_REDUCE_OP = keyword("reduceOp", "reduce_op", "comm::ReduceOp", "sum max min", required=True)
_REDUCTIONS = _REDUCE_OP.choices or {}
_collective(
    "tbroadcast",
    "Copies src to every member.",
    [_SRC],
    Use.WRITE,
    must.same_type("src group"),
    **_staged("src", "group"),
)
_collective("tscatter", "Gives each member its part of src.", [_SRC], Use.WRITE, **_staged("src", "group"))
_collective("tgather", "Joins the views of all members in dst.", [_DST], Use.READ, **_staged("group", "dst"))
_collective(
    "treduce",
    "Reduces the views of all members, element by element.",
    [_DST, Operand("acc", TILE, Use.SCRATCH)],
    Use.READ,
    must.same_type("acc ping"),
    attributes=[_REDUCE_OP],
    pipe=Pipe.MTE3,
    apart=lambda op, arch: [("acc", "ping"), ("acc", "pong"), ("ping", "pong")],
    inner=_reduce_inner,
)

_SIGNAL_RULE = _fixed("signal")
_SIGNAL_FORMAT = "(%signal, %value : &signal, &value){}"
_WAIT_CMP = keyword("cmp", "wait_cmp", "comm::WaitCmp", COMPARISONS, required=True)
_VALUE = Operand("value", WORD)
instruction(
    "comm.tnotify",
    "Sets a signal on another device, or adds to it.",
    [Operand("signal", VIEW, Use.UPDATE), _VALUE],
    "comm::TNOTIFY(signal, value, notifyOp)",
    _SIGNAL_RULE,
    attributes=[keyword("notifyOp", "notify_op", "comm::NotifyOp", "atomic_add set", required=True)],
    syntax=Format(_SIGNAL_FORMAT),
    pipe=Pipe.S,
)
for _name, _summary, _results in [
    ("twait", "Waits until every signal compares true with the value.", []),
    ("ttest", "Whether every signal compares true with the value.", [exactly(I1)]),
]:
    instruction(
        f"comm.{_name}",
        _summary,
        [reads("signal", VIEW), _VALUE],
        f"comm::{_name.upper()}(signal, value, cmp)",
        _SIGNAL_RULE,
        results=_results,
        attributes=[_WAIT_CMP],
        syntax=Format(_SIGNAL_FORMAT + " -> &result" * len(_results)),
        pipe=Pipe.S,
    )


def _flat(names: str) -> Constraint:
    return must.each(names, "must be one row of constant length", lambda v: all(v.shape) and prod(v.shape[:-1]) == 1)


def _byte_pointer(writer: Writer, op: Operation) -> str:
    return f"reinterpret_cast<__gm__ uint8_t*>({writer.value(op['workspace'])})"


def _emit_session(writer: Writer, op: Operation) -> None:
    def number(name: str) -> str:
        return f"{int(op.attr(name))}u"

    session = writer.declare(op.result, "comm::AsyncSession")
    config = (
        f"comm::sdma::SdmaBaseConfig{{{', '.join(map(number, ['block_bytes', 'comm_block_offset', 'queue_num']))}}}"
    )
    arguments = [writer.value(op["scratch"]), _byte_pointer(writer, op), session, number("sync_id"), config]
    writer.call("comm::BuildAsyncSession", [*arguments, number("channel_group_idx")], ["comm::DmaEngine::SDMA"])


_WORKSPACE = Operand("workspace", POINTER)
instruction(
    "comm.build_async_session",
    "Opens a session with the DMA engine.",
    [Operand("scratch", TILE, Use.SCRATCH), _WORKSPACE],
    "comm::BuildAsyncSession<comm::DmaEngine::SDMA>(scratch, workspace, ...)",
    must.in_vec("scratch"),
    must.relate("sync_id must be from 0 to 7", lambda id_: 0 <= id_ < 8, "sync_id"),
    must.positive("block_bytes"),
    must.positive("queue_num"),
    must.not_negative("comm_block_offset"),
    must.relate("channel_group_idx must fit 32 unsigned bits", lambda index: 0 <= index < 2**32, "channel_group_idx"),
    results=[_SESSION.kind],
    attributes=[
        Attribute("sync_id", int, 0),
        Attribute("block_bytes", int, 32768),
        Attribute("comm_block_offset", int, 0),
        Attribute("queue_num", int, 1),
        Attribute("channel_group_idx", int, 2**32 - 1),
    ],
    syntax=Format("(%scratch, %workspace : &scratch, &workspace){} -> &result"),
    pipe=Pipe.S,
    emit=_emit_session,
)
for _name, _way in ("tput_async", "to"), ("tget_async", "from"):
    instruction(
        f"comm.{_name}",
        f"Has the DMA engine copy a view {_way} another device.",
        [_DST, _SRC, _SESSION],
        f"comm::{_name.upper()}<comm::DmaEngine::SDMA>(dst, src, session)",
        must.same_element("dst src"),
        _flat("dst src"),
        must.same_shape("dst src"),
        results=[_EVENT],
        syntax=Format("(%dst, %src, %session : &dst, &src, &session){} -> &result"),
        pipe=Pipe.S,
    )
for _name, _summary in (
    ("wait", "Waits for a transfer of the DMA engine."),
    ("test", "Whether such a transfer is done."),
):
    instruction(
        f"comm.{_name}_async_event",
        _summary,
        [Operand("event", _EVENT), _SESSION],
        f"event.{_name.title()}(session)",
        results=[exactly(I1)],
        syntax=Format("(%event, %session : &event, &session){} -> &result"),
        pipe=Pipe.S,
    )
instruction(
    "make_prefetch_async_context",
    "Makes the context that asynchronous prefetches share.",
    [_WORKSPACE],
    "PrefetchAsyncContext(reinterpret_cast<__gm__ uint8_t*>(workspace))",
    results=[_CONTEXT],
    syntax=Format("(%workspace : &workspace){} -> &result"),
    pipe=None,
)
instruction(
    "get_prefetch_async_session",
    "The session inside a prefetch context.",
    [Operand("ctx", _CONTEXT)],
    "ctx.session",
    results=[_SESSION.kind],
    syntax=Format(" %ctx{} : &ctx -> &result"),
    pipe=None,
    emit=lambda writer, op: writer.declare(op.result, "auto&", f" = {writer.value(op['ctx'])}.session"),
)
instruction(
    "tprefetch_async",
    "Has the DMA engine bring a view into the L2 cache.",
    [Operand("src", VIEW), Operand("ctx", _CONTEXT)],
    "TPREFETCH_ASYNC(src, ctx)",
    _flat("src"),
    results=[_EVENT],
    syntax=Format("(%src, %ctx : &src, &ctx){} -> &result"),
    pipe=Pipe.S,
)


def _holds_a_line(workspace: Type) -> bool:
    return (
        not isinstance(workspace, ViewType)
        or None in workspace.shape
        or prod(size or 0 for size in workspace.shape) >= _SYNC_WORDS
    )


def _is_soft(op: Operation) -> bool:
    return bool(op.attr("mode") == "soft")


def _emit_barrier(writer: Writer, op: Operation) -> None:
    if not _is_soft(op):
        write_call(writer, op, _HARD_CALL)
        return
    workspace = op["gm_workspace"]
    view = writer.value(workspace)
    if isinstance(workspace.type, PointerType):
        size = _SYNC_WORDS
        shape = f"pto::Shape<1, 1, 1, 1, {size}>, pto::Stride<{size}, {size}, {size}, {size}, 1>"
        view = writer.temporary("line", f"GlobalTensor<{writer.spell(workspace.type.element)}, {shape}>", f"({view})")
    cores = [writer.value(value) for value in op.many("used_cores")]
    writer.call("SYNCALL", [view, *cores], ["SyncAllMode::Soft", _CORE_TYPES[op.attr("core_type")]])


_HARD_CALL = "SYNCALL<core_type>()"
_CORE_TYPE = keyword(
    "core_type", ".sync_core_type", "SyncCoreType", "aiv_only:AIVOnly aic_only:AICOnly mix", required=True
)
_CORE_TYPES = _CORE_TYPE.choices or {}
_MEMORY = Kind("a pointer or a tensor view", lambda type_: isinstance(type_, PointerType | ViewType))
instruction(
    "syncall",
    "Waits for all cores of a kind, by the hardware's signals or through global memory.",
    [Operand("gm_workspace", _MEMORY, Use.UPDATE, optional=True), Operand("used_cores", WORD, optional=True)],
    {_is_soft: "SYNCALL<mode, core_type>(gm_workspace, used_cores)", "": _HARD_CALL},
    must.when("in hard mode", lambda op: not _is_soft(op), must.lacks("gm_workspace used_cores")),
    must.when("in soft mode", _is_soft, must.has("gm_workspace")),
    must.lives("gm_workspace", Space.GM),
    must.each("gm_workspace", f"must have at least {_SYNC_WORDS} elements", _holds_a_line),
    attributes=[keyword("mode", ".sync_all_mode", "SyncAllMode", "hard soft", required=True), _CORE_TYPE],
    syntax=Format(
        "((?%gm_workspace(?, %used_cores?) : &gm_workspace(?, &used_cores?)?)) mode = $mode, core_type = $core_type"
    ),
    pipe=Pipe.S,
    inner=lambda op, arch: DRAINS,
    emit=_emit_barrier,
)
