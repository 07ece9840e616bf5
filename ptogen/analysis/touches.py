"""What each op of a function touches: on which pipe, how, and which bytes."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import partial

from ptogen.analysis.aliases import WINDOWS, is_handle
from ptogen.analysis.calls import Calls
from ptogen.analysis.footprint import Footprint, anywhere
from ptogen.analysis.integers import Integers
from ptogen.analysis.places import Footprints, Places, space_of
from ptogen.analysis.rings import TAKES_ENTRY, Rings
from ptogen.ir.definition import Inner, Use
from ptogen.ir.nodes import Operation, Value
from ptogen.ir.types import PointerType, ViewType
from ptogen.symbolic.folding import BINARY, CASTS
from ptogen.symbolic.polynomials import Polynomial
from ptogen.target import LIBRARY_SCRATCH, Pipe, Space

Touch = tuple[Pipe, Value | None, Use, Footprints]
_SCRATCH = [Footprint(Space.VEC, Polynomial(LIBRARY_SCRATCH.start), len(LIBRARY_SCRATCH))]
# The commonest ops, which touch nothing and take only numbers.
INERT = {"pto.alloc_tile", *(f"arith.{name}" for name in (*BINARY, *CASTS, "cmpi", "constant"))}
_SPECIAL = {"pto.set_validshape", "pto.set_quant_vector", "pto.tassign", "pto.tget_scale_addr", *TAKES_ENTRY}


class Touches:
    """Ask in textual order, and call `pass_by` for the ops that run on no pipe."""

    def __init__(self, function: Operation, ops: list[Operation], calls: Calls, integers: Integers) -> None:
        self.calls = calls
        self.integers = integers
        self.places = Places(function, ops, integers, function in calls.called)
        self.rings = Rings(integers)
        self.resized: set[Value] = set()
        self.left_out: set[Value] = set()  # views and pointers that are not worth placing
        self._quant_tiles: list[Value] = []
        self._moved_in: dict[Operation, list[Value]] = defaultdict(list)  # by op with a body
        for op in ops:
            if op.name in _SPECIAL:
                self._note(op)

    def _note(self, op: Operation) -> None:
        if op.name == "pto.set_validshape":
            self.resized.update(self.places.aliases.candidates(op.operands[0]))
        elif op.name == "pto.set_quant_vector":
            self._quant_tiles.append(op.operands[0])
        elif op.name == "pto.tassign":
            self._note_move(op, op.operands[0], partial(self._assigned, op))
        elif op.name == "pto.tget_scale_addr":
            self._note_move(op, op["dst"], lambda: [anywhere(("scales", space_of(op["src"])))])
        else:
            self.rings.note(op)
            self._note_move(op, op.operands[0], partial(self.rings.any_entry, op))

    def _note_move(self, op: Operation, tile: Value, place: Callable[[], Footprints]) -> None:
        for root in self.places.aliases.candidates(tile):
            self.places.moves[root].append(place)
            for outer in op.ancestors():
                self._moved_in[outer].append(root)

    def _assigned(self, op: Operation) -> Footprints:
        return self.places.at_address(op.operands[0], self.integers[op.operands[1]])

    def _scales(self, matrix: Value) -> Footprints:
        """MX scales lie in a memory of their own, at a place that follows from that of their matrix."""
        memory = ("scales", space_of(matrix))
        bounds = [each.bounds() for each in self.places[matrix]]
        if not all(isinstance(each.memory, Space) for each in bounds):
            return [anywhere(memory)]
        return [Footprint(memory, each.start, each.width).bounds() for each in bounds]

    def leave_out_uncontested(self, ops: list[Operation]) -> None:
        """Skips the arrays that are only read, or that only the scalar unit touches, which saves most of the work."""
        arrays = {value: value for value in self.places.function.body.arguments if value not in self.places.aliased}
        written, queued = set(), set()
        for op in ops:
            for value in () if op.name in INERT else op.operands:
                if not isinstance(value.type, (ViewType, PointerType)):
                    continue
                if value not in arrays:  # it may be any of several
                    return
                if op.name in WINDOWS and is_handle(op.result):
                    arrays[op.result] = arrays[value]
                    continue
                if op.name not in ("pto.tload", "pto.load_scalar"):
                    written.add(arrays[value])
                if op.name not in ("pto.load_scalar", "pto.store_scalar"):
                    queued.add(arrays[value])
        contested = written & queued
        self.left_out = {
            value for value, array in arrays.items() if array not in contested and space_of(array) is Space.GM
        }

    def forget_moves_in(self, op: Operation) -> None:
        """The tiles that it points elsewhere can now be at any of their places."""
        self.places.forget(self._moved_in.get(op, []))

    def pass_by(self, op: Operation) -> None:
        if op.name == "pto.tassign":
            self.places.move(op.operands[0], self._assigned(op))
        elif op.name == "pto.tget_scale_addr":
            self.places.move(op["dst"], self._scales(op["src"]))
        elif op.name in WINDOWS and is_handle(op.result) and op.result not in self.left_out:
            self.places[op.result]  # a window stays where its source was when it was made

    def of_instruction(self, op: Operation, pipe: Pipe, inner: Inner) -> Iterator[Touch]:
        places = self.places
        if op.name in TAKES_ENTRY:
            places.move(op.operands[0], self.rings.take(op))
            if pipe is Pipe.S:  # it holds up all later work, and touches nothing
                return
        elif op.name == "pto.comm.tnotify":  # it announces what was stored before
            yield pipe, op.operands[0], Use.READ, places.any_global()
        elif op.name == "pto.tpush" and pipe is Pipe.FIX:
            yield from ((pipe, tile, Use.READ, [each.blurred() for each in places[tile]]) for tile in self._quant_tiles)
        is_element = "offset" in op.roles and pipe is Pipe.S
        for role, value, use in op.definition.accesses(op):
            if value not in self.left_out:
                footprints = places.element(value, op["offset"]) if is_element else places[value]
                if role == "dst" and op.name == "pto.tload" and value not in self.resized:
                    footprints = places.valid_rows(value)
                for each in inner.operand_pipes.get(role) or (pipe,):
                    yield each, value, use, footprints
        if inner.library_scratch:
            yield pipe, None, Use.SCRATCH, _SCRATCH

    def of_call(self, op: Operation) -> Iterator[Touch]:
        """As the scalar unit's work: a call that queues any other gets barriers."""
        use = Use.UPDATE if self.calls.effects(op).writes else Use.READ
        return ((Pipe.S, value, use, self.places[value]) for value in op.operands if is_handle(value))
