"""Flags, barriers and signals between cores, as named events or as the bare intrinsics.

Both styles come from one spelling of each intrinsic, so that the style cannot change what the device does.
"""

from functools import cache

from ptogen.dialects.pto.sync import pipe_of
from ptogen.emitter.spelling import comment
from ptogen.emitter.writer import EventType, FunctionWriter
from ptogen.ir.nodes import Operation, Value
from ptogen.ir.types import ViewType
from ptogen.target import FLAG_IDS, Arch, Pipe

_SIGNAL_KINDS = ("AllCores", "BothVectors", "CrossCore")  # by FFTS mode


def _word(pipe: Pipe) -> str:
    return pipe.name.capitalize()


def _statement(writer: FunctionWriter, op: Operation, text: str) -> None:
    guards = op.attrs.get("guards") if writer.shared.options.annotate_sync else None
    writer.line(f"{text};  {comment(guards)}" if guards else f"{text};")


def _event(writer: FunctionWriter, op: Operation, event: EventType, hint: str, id_: str | Value, sets: bool) -> None:
    """`event` has `{id}` in its calls, and `id_` is a constant's text or a run-time value."""
    shared, is_static = writer.shared, isinstance(id_, str)
    id_text = id_ if isinstance(id_, str) else f"static_cast<{event.id_type}>({writer.integer(id_)})"
    if shared.options.sync_style == "intrinsic":
        _statement(writer, op, (event.set_call if sets else event.wait_call).format(id=id_text))
        return
    if is_static:
        name = writer.once(*_constant_event(event.name, hint, id_text), "{type} {name};")
    else:
        event = event._replace(name=f"{event.name}At", is_static=False)
        name = f"ptogen::{event.name}{{{id_text}}}"
        if not sets:  # TSYNC takes only a variable
            name = writer.temporary(f"{hint}_now", f"ptogen::{event.name}", f"{{{id_text}}}")
    shared.events[event.name] = event
    _statement(writer, op, f"{name}.Set()" if sets else f"TSYNC({name})")


@cache
def _constant_event(type_name: str, hint: str, id_text: str) -> tuple[str, str]:
    """A name for its variable, and its type."""
    return f"{hint}_{id_text.removeprefix('EVENT_ID')}", f"ptogen::{type_name}<{id_text}>"


@cache
def _flag_event(source: Pipe, target: Pipe) -> tuple[EventType, str]:
    calls = (f"{verb}_flag({source}, {target}, {{id}})" for verb in ("set", "wait"))
    event = EventType(f"{_word(source)}To{_word(target)}", "event_t", True, *calls)
    return event, f"{source.name}_to_{target.name}".lower()


def _flag(writer: FunctionWriter, op: Operation) -> None:
    event, hint = _flag_event(pipe_of(op, "src_pipe"), pipe_of(op, "dst_pipe"))
    id_: str | Value = op["event_id"] if op.operands else op.attrs["event_id"]
    if isinstance(id_, Value) and id_.constant in range(FLAG_IDS):
        id_ = f"EVENT_ID{id_.constant}"
    _event(writer, op, event, hint, id_, "set" in op.name)


def _signal(writer: FunctionWriter, op: Operation) -> None:
    pipe, sets = pipe_of(op, "pipe"), "set" in op.name
    if "intra_block" in op.name and writer.arch is Arch.A5:
        calls = (f"{verb}_intra_block({pipe}, {{id}})" for verb in ("set", "wait"))
        event, hint = EventType(f"IntraBlock{_word(pipe)}", "int", True, *calls), f"intra_block_{pipe.name}"
    elif sets:
        mode = 0 if "cross_block" in op.name else 2 if "intra_block" in op.name else op.attr("ffts_mode")
        signal = f"ffts_cross_core_sync({pipe}, getFFTSMsg({'FFTS_MODE_VAL' if mode == 2 else int(mode)}, {{id}}))"
        event = EventType(f"{_SIGNAL_KINDS[mode]}From{_word(pipe)}", "int", True, signal, "")
        hint = f"signal_from_{pipe.name}"
    else:
        # This wait holds the whole core. A5's wait_flag_dev takes a pipe, so there the built-in itself is called.
        builtin = "__builtin_cce_" if writer.arch is Arch.A5 else ""
        event = EventType("CrossCoreWait" + "A5" * bool(builtin), "int", True, "", f"{builtin}wait_flag_dev({{id}})")
        hint = "signal"
    id_ = op["event_id_dyn"] if op.operands else str(int(op.attrs["event_id"]))
    _event(writer, op, event, hint.lower(), id_, sets)


def _buffer(writer: FunctionWriter, op: Operation) -> None:
    id_ = writer.integer(op["buf_id"]) if op.operands else int(op.attrs["buf_id"])
    _statement(writer, op, f"{op.name[4:11]}({pipe_of(op, 'op_type')}, {id_}, {int(op.attr('mode'))})")


def flush_cache(writer: FunctionWriter) -> None:
    writer.call("dcci", ["(__gm__ void*)0", "cache_line_t::ENTIRE_DATA_CACHE"])


def _invalidate(writer: FunctionWriter, op: Operation) -> None:
    if not op.operands:
        flush_cache(writer)
        return
    place = op["addr"]
    pointer = writer.views[place].pointer if isinstance(place.type, ViewType) else writer.expression(place)
    writer.call("dcci", [f"(__gm__ void*){pointer.within(0)}", "cache_line_t::SINGLE_CACHE_LINE"])


def _fence(writer: FunctionWriter, op: Operation) -> None:
    writer.call("pipe_barrier", [Pipe.ALL])
    writer.call("dsb", ["DSB_DDR"])


def _set_ffts(writer: FunctionWriter, op: Operation) -> None:
    writer.call("set_ffts_base_addr", [f"reinterpret_cast<uint64_t>({writer.value(op['ffts'])})"])


HANDLERS = {
    **{f"pto.{verb}_flag{dynamic}": _flag for verb in ("set", "wait") for dynamic in ("", "_dyn")},
    **{f"pto.{verb}_buf{dynamic}": _buffer for verb in ("get", "rls") for dynamic in ("", "_dyn")},
    **{f"pto.{verb}_{reach}_block": _signal for verb in ("set", "wait") for reach in ("cross", "intra")},
    **dict.fromkeys(["pto.sync.set", "pto.sync.wait"], _signal),
    "pto.barrier": lambda writer, op: _statement(writer, op, f"pipe_barrier({pipe_of(op, 'pipe')})"),
    "pto.cmo.cacheinvalid": _invalidate,
    "pto.fence.barrier_all": _fence,
    "pto.set_ffts": _set_ffts,
}
