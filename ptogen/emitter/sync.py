"""Flags, barriers and signals between cores, as named events or as the bare intrinsics.

Both styles come from one spelling of each intrinsic, so that the style cannot change what the device does.
"""

from functools import cache
from typing import NamedTuple

from ptogen.dialects.pto.sync import pipe_of
from ptogen.emitter.spelling import comment
from ptogen.emitter.statements import Call
from ptogen.emitter.writer import FunctionWriter
from ptogen.ir.nodes import Operation, Value
from ptogen.ir.types import ViewType
from ptogen.target import FLAG_IDS, Arch, Pipe

_SIGNAL_NAMES = ("all_cores", "both_vectors", "signal")  # by FFTS mode
Intrinsic = tuple[str, str]  # a function, and its arguments with `{}` for each parameter and `{id}`


class Events(NamedTuple):
    """A kind of event, and the macro that declares those of one pipe or pair of pipes."""

    macro: str
    parameters: tuple[str, ...]
    id_type: str
    set: Intrinsic | None
    wait: Intrinsic | None

    @property
    def definition(self) -> str:
        calls = (f"{each[0]}({each[1]})" if each else "" for each in (self.set, self.wait))
        return ", ".join(call.format(*self.parameters, id=f"{self.id_type}(id)") for call in calls)


_FLAGS = Events("FLAGS", ("from", "to"), "event_t", ("set_flag", "{}, {}, {id}"), ("wait_flag", "{}, {}, {id}"))
_INTRA_BLOCK = Events(
    "INTRA_BLOCK", ("pipe",), "int", ("set_intra_block", "{}, {id}"), ("wait_intra_block", "{}, {id}")
)
_SIGNALS = Events("SIGNALS", ("pipe", "mode"), "int", ("ffts_cross_core_sync", "{}, getFFTSMsg({}, {id})"), None)
# This wait holds the whole core. A5's wait_flag_dev takes a pipe, so there the built-in itself is called.
_WAITS = {
    Arch.A3: Events("WAITS", (), "int", None, ("wait_flag_dev", "{id}")),
    Arch.A5: Events("A5_WAITS", (), "int", None, ("__builtin_cce_wait_flag_dev", "{id}")),
}
EVENTS = {each.macro: each for each in (_FLAGS, _INTRA_BLOCK, _SIGNALS, *_WAITS.values())}


def _call(writer: FunctionWriter, op: Operation, function: str, arguments: str) -> None:
    guards = op.attrs.get("guards") if writer.shared.options.annotate_sync else None
    writer.statements.append(Call(writer.origin, function, arguments, comment(guards) if guards else ""))


def _event(writer: FunctionWriter, op: Operation, kind: Events, hint: str, id_: int | Value, *arguments: str) -> None:
    sets = "set" in op.name
    id_text = str(id_) if isinstance(id_, int) else writer.integer(id_)
    if writer.shared.options.sync_style == "tsync":
        event = f"{writer.events(hint, kind.macro, *arguments)}[{id_text}]"
        _call(writer, op, f"{event}.Set" if sets else "TSYNC", "" if sets else event)
        return
    if isinstance(id_, Value) and id_.constant not in range(FLAG_IDS):
        id_text = f"static_cast<{kind.id_type}>({id_text})"
    elif kind is _FLAGS:
        id_text = f"EVENT_ID{id_text}"
    intrinsic = kind.set if sets else kind.wait
    assert intrinsic
    _call(writer, op, intrinsic[0], intrinsic[1].format(*arguments, id=id_text))


@cache
def _flag_hint(source: Pipe, target: Pipe) -> str:
    return f"{source.name}_to_{target.name}".lower()


def _flag(writer: FunctionWriter, op: Operation) -> None:
    source, target = pipe_of(op, "src_pipe"), pipe_of(op, "dst_pipe")
    id_ = op["event_id"] if op.operands else int(op.attrs["event_id"].removeprefix("EVENT_ID"))
    _event(writer, op, _FLAGS, _flag_hint(source, target), id_, source, target)


def _signal(writer: FunctionWriter, op: Operation) -> None:
    pipe, id_ = pipe_of(op, "pipe"), op["event_id_dyn"] if op.operands else int(op.attrs["event_id"])
    if "intra_block" in op.name and writer.arch is Arch.A5:
        _event(writer, op, _INTRA_BLOCK, f"intra_block_{pipe.name.lower()}", id_, pipe)
    elif "set" in op.name:
        mode = 0 if "cross_block" in op.name else 2 if "intra_block" in op.name else int(op.attr("ffts_mode"))
        hint = f"{_SIGNAL_NAMES[mode]}_from_{pipe.name.lower()}"
        _event(writer, op, _SIGNALS, hint, id_, pipe, str(mode))
    else:
        _event(writer, op, _WAITS[writer.arch], "signals", id_)


def _buffer(writer: FunctionWriter, op: Operation) -> None:
    id_ = writer.integer(op["buf_id"]) if op.operands else int(op.attrs["buf_id"])
    _call(writer, op, op.name[4:11], f"{pipe_of(op, 'op_type')}, {id_}, {int(op.attr('mode'))}")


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
    "pto.barrier": lambda writer, op: _call(writer, op, "pipe_barrier", pipe_of(op, "pipe")),
    "pto.cmo.cacheinvalid": _invalidate,
    "pto.fence.barrier_all": _fence,
    "pto.set_ffts": _set_ffts,
}
