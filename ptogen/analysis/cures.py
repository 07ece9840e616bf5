"""The sync that would order two instructions, in the dialect's words and with its places, ready to be pasted in."""

from ptogen.dialects.pto.sync import SECTIONS
from ptogen.ir.nodes import Operation
from ptogen.target import FLAG_IDS, Core, Pipe

_LOOPS = ("scf.for", "scf.while")
_CHOICES_OF_TILE = ("pto.multi_tile_get", "arith.select")


class Cures:
    """Each cure gets a flag id of its own, so that all those of one report can be applied together."""

    def __init__(self) -> None:
        self._given: dict[tuple[Operation, Pipe, Pipe], list[int]] = {}

    def order(self, earlier: Operation, source: Pipe, later: Operation, target: Pipe, core: Core) -> str | None:
        """None where no place is sure to work, as across a call or a jump."""
        if source is target:
            return f"put `pto.barrier <{source}>` before {_place(later)}"
        if core is Core.CUBE and Pipe.S in (source, target):  # an A2/A3 cube core has no flags with S
            return f"put `pto.barrier <{Pipe.ALL}>` before {_place(later)}"
        function = next(each for each in later.ancestors() if each.name == "func.func")
        siblings = _siblings(earlier, later)
        if siblings is None or (id_ := self._free_id(function, source, target)) is None:
            return None
        (before, after), flag = siblings, f"[<{source}>, <{target}>, <EVENT_ID{id_}>]"
        cure = f"put `pto.set_flag{flag}` after {_place(before)} and `pto.wait_flag{flag}` before {_place(after)}"
        if after.parent and after.parent.ops.index(before) < after.parent.ops.index(after):
            is_bare = not any(op.name.startswith(("pto.set_flag", "pto.get_buf")) for op in function.walk())
            return cure + ", or pass --enable-insert-sync" * is_bare
        if (loop := next((each for each in after.ancestors() if each.name in _LOOPS), None)) is None:
            return None
        cure += f"; as that wait comes first, also set the flag before {_place(loop)} and wait for it after"
        has_slots = any(value.op and value.op.name in _CHOICES_OF_TILE for value in later.operands)
        return cure + "; an id for each buffer, by `pto.set_flag_dyn`, keeps their overlap" * has_slots

    def _free_id(self, function: Operation, source: Pipe, target: Pipe) -> int | None:
        """The highest, since run-time ids and the library's own count from 0."""
        given = self._given.setdefault((function, source, target), [])
        flags = (op.attrs for op in function.walk() if op.name in ("pto.set_flag", "pto.wait_flag"))
        used = {each["event_id"] for each in flags if (each["src_pipe"], each["dst_pipe"]) == (source, target)}
        free = [id_ for id_ in range(FLAG_IDS) if f"EVENT_ID{id_}" not in used and id_ not in given]
        given += free[-1:]
        return max(free, default=None)


def _siblings(first: Operation, second: Operation) -> tuple[Operation, Operation] | None:
    """The two ops, or the loops and branches around them, in the innermost block that holds both."""
    around_second = {each.parent: each for each in (second, *second.ancestors())}
    before = next(each for each in (first, *first.ancestors()) if each.parent in around_second)
    pair = before, around_second[before.parent]
    return None if any(each.name in (*SECTIONS, "func.func") for each in pair) else pair


def _place(op: Operation) -> str:
    kind = "the loop of " if op.name in _LOOPS else "the branch of " if op.regions else ""
    return f"{kind}line {op.location.line}"
