"""Finds the two ends of each pipe, and settles what they must agree on: their shape, their split and their flags."""

from collections.abc import Hashable, Iterable
from typing import NamedTuple

from ptogen.common.diagnostics import error, note
from ptogen.dialects.pto.instructions.fixpipe import EPILOGUE, epilogue_of
from ptogen.dialects.pto.instructions.pipes import BOTH_WAYS, ON_CHIP, THROUGH_MEMORY, TO_CUBE, TO_VECTOR, flags_taken
from ptogen.dialects.pto.instructions.reservations import reservation
from ptogen.ir.nodes import Operation
from ptogen.target import CROSS_CORE_IDS


class End(NamedTuple):
    function: Operation
    init: Operation
    steps: list[Operation]  # its allocations, pushes, pops and frees


Channel = list[End]


def find_ends(functions: Iterable[Operation]) -> list[End]:
    ends: dict[Operation | None, End] = {}
    for function in functions:
        for op in function.walk():
            if op.name in (ON_CHIP, THROUGH_MEMORY):
                ends[op] = End(function, op, [])
            elif "pipe_handle" in op.roles:
                ends[op["pipe_handle"].op].steps.append(op)
    return list(ends.values())


def _keys(init: Operation) -> list[Hashable]:
    """What an end has in common with its peer: the consumer's buffers, or for a ring of views its id."""
    direction = init.attr("dir_mask")
    if "local_addr" not in init.roles:
        return [(init.attrs.get("id", init), direction)]
    buffers = [("local_addr", TO_VECTOR if direction == BOTH_WAYS else direction), ("peer_local_addr", TO_CUBE)]
    return [(reserved, way) for role, way in buffers if (reserved := reservation(init.optional(role)))]


def pair(ends: list[End]) -> list[Channel]:
    channels: list[Channel] = []
    by_key: dict[Hashable, Channel] = {}
    for end in ends:
        keys = _keys(end.init)
        if not keys and "flag_base" not in end.init.attrs:
            raise error(
                end.init.location,
                "the pipe's other end cannot be found: take its buffer from pto.reserve_buffer or "
                "pto.import_reserved_buffer, or give flag_base",
            )
        channel = next((by_key[key] for key in keys if key in by_key), [])
        if not channel:
            channels.append(channel)
        channel.append(end)
        by_key |= dict.fromkeys(keys, channel)
    for channel in channels:
        _check_ends(channel)
    return channels


def _check_ends(channel: Channel) -> None:
    first = channel[0].init
    by_buffer = "local_addr" in first.roles and _keys(first)
    if by_buffer and (len(channel) != 2 or channel[0].function is channel[1].function):
        others = [note(end.init.location, "this one shares its buffer") for end in channel[1:]]
        raise error(
            first.location,
            "a pipe is initialised once in each of two functions, with the same buffer and direction; "
            f"this one is initialised {len(channel)} time{'s' * (len(channel) > 1)}",
            *others,
        )
    for _, other, _ in channel[1:]:
        for name, value in _settings(first).items():
            if _settings(other)[name] != value:
                remark = note(first.location, "this is the other end")
                raise error(other.location, f"the two ends of a pipe must have the same {name}", remark)


def _settings(init: Operation) -> dict[str, object]:
    settings = {name: init.attr(name) for name in ("dir_mask", "slot_size", "slot_num")}
    return settings | {
        "local_slot_num": init.attr("local_slot_num") or init.attr("slot_num"),
        EPILOGUE.name: epilogue_of(init),
    }


def settle_split(channel: Channel) -> None:
    """A pipe is either split between the vector cores or not, for all its steps."""
    claims = [(end.init, end.init.attr("nosplit"), "nosplit") for end in channel if "nosplit" in end.init.attrs]
    claims += [(step, step.attr("split") == 0, "split") for end in channel for step in end.steps]
    unsplit = bool(claims) and claims[0][1]
    for op, claim, name in claims:
        if claim != unsplit:
            remark = note(claims[0][0].location, f"here it is {'not ' * unsplit}split")
            raise error(op.location, f"this {name} contradicts the pipe's other ops: all are split, or none", remark)
    for end in channel:
        end.init.attrs["nosplit"] = unsplit


def _given_base(channel: Channel) -> int | None:
    bases = {end.init.attrs["flag_base"] for end in channel if "flag_base" in end.init.attrs}
    if len(bases) > 1:
        raise error(channel[-1].init.location, "the two ends of a pipe must have the same flag_base")
    return min(bases, default=None)


def _order(channel: Channel) -> tuple[bool, float, int]:
    """Given flags first, then by id, so that two ends that are compiled apart get the same flags."""
    id_ = min(end.init.attrs.get("id", float("inf")) for end in channel)
    return _given_base(channel) is None, id_, channel[0].init.attr("dir_mask")


def assign_flags(channels: list[Channel]) -> None:
    taken: dict[Operation, set[int]] = {end.function: set() for channel in channels for end in channel}
    for channel in sorted(channels, key=_order):
        init, given = channel[0].init, _given_base(channel)
        width, used = flags_taken(init), set().union(*(taken[end.function] for end in channel))
        candidates = range(0, CROSS_CORE_IDS - width + 1, 2) if given is None else [given]
        base = next((base for base in candidates if used.isdisjoint(range(base, base + width))), None)
        if base is None and given is not None and _keys(init):
            raise error(init.location, f"another pipe of this function has cross-core ids from flag_base = {given}")
        if base is None and given is None:
            raise error(
                init.location,
                f"the pipes of a function need more than the {CROSS_CORE_IDS} cross-core ids: two for each direction",
            )
        for end in channel:
            end.init.attrs["flag_base"] = given if base is None else base
            taken[end.function].update(range(end.init.attr("flag_base"), end.init.attr("flag_base") + width))
