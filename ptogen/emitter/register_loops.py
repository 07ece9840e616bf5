"""Writes `pto.fused` as a call of a function that holds its loop; see templates/register_loops.cpp.j2."""

from __future__ import annotations

from typing import NamedTuple

from ptogen.dialects.pto.fused import LOADS, REDUCTIONS, STORES, Step, accumulators, is_dense, lanes_of, steps_of
from ptogen.emitter.expressions import Size, product, text_of
from ptogen.emitter.names import Names, identifier
from ptogen.emitter.spelling import comment, literal, spell
from ptogen.emitter.statements import Call
from ptogen.emitter.writer import FunctionWriter
from ptogen.ir.nodes import Operation, Value
from ptogen.ir.types import ScalarType
from ptogen.symbolic.folding import as_signed, as_unsigned
from ptogen.target import REPEAT_BYTES

# By the bytes of a lane and of an element.
_LOAD_MODES = {(4, 4): "NORM", (4, 2): "UNPK_B16", (4, 1): "UNPK4_B8", (2, 2): "NORM", (2, 1): "UNPK_B8"}
_STORE_MODES = {(4, 4): "NORM_B32", (4, 2): "PK_B32", (4, 1): "PK4_B32", (2, 2): "NORM_B16", (2, 1): "PK_B16"}
_FOLDS = {"row_sum": "add", "row_max": "max", "row_min": "min"}
_TAKEN = {"row", "repeat", "remaining", "mask", "all", "first", "control", "vlds", "vsts", "vbr", "mem_bar"}
_TAKEN |= {"pset_b32", "CreatePredicate", *(f"{across}{fold}" for across in ("v", "vc") for fold in _FOLDS.values())}
_MOST_IN_A_SCOPE = 4
Builtin = tuple[str, ...]  # its name and arguments


class Pointer(NamedTuple):
    element: str
    name: str
    parameter: str
    direction: str


class Loop(NamedTuple):
    """Built-ins by where they run: once, before each row, for each register of it, and after it."""

    rows: int | str  # a number, or a parameter
    cols: int | str
    repeats: int | str  # of all the bodies in a row
    stride: int  # the elements of one repeat
    lane_type: str
    once: list[Builtin]
    before_row: list[Builtin]
    bodies: list[list[Builtin]]  # one for each accumulator
    after_row: list[Builtin]


class Scope(NamedTuple):
    pointers: list[Pointer]
    parameters: list[str]
    registers: dict[str, list[str]]  # by type
    loops: list[Loop]
    saturates: bool


def _constant(number: float, element: ScalarType) -> str:
    if element.is_float:
        return literal(number, element)
    return literal((as_unsigned if element.is_unsigned else as_signed)(int(number), element.bits), element)


def _neutral(step: Step) -> str:
    if step.action == "row_sum":
        return _constant(0, step.element)
    sign, element = -1 if step.action == "row_max" else 1, step.element
    if element.is_float:
        return _constant(sign * float("inf"), element)
    least = 0 if element.is_unsigned else -(1 << element.bits - 1)
    return _constant(least if sign < 0 else least - 1, element)


class _ScopeWriter:
    """`tiles` and `numbers` are the arguments of the call."""

    def __init__(self, writer: FunctionWriter, loops: dict[Operation, list[Step]]) -> None:
        steps = [step for each in loops.values() for step in each]
        self.writer = writer
        self.names = Names(_TAKEN | {step.action for step in steps if step.action[0] == "v"})
        self.scope = Scope([], [], {}, [], any(mode.startswith("RS_") for step in steps for mode in step.modes))
        self.tiles: list[str] = []
        self.numbers: list[str] = []
        for op, own in loops.items():
            self._write(op, own)

    def _write(self, op: Operation, steps: list[Step]) -> None:
        pitches = list(map(int, op.attrs["pitches"]))
        self.lanes = lanes_of(steps)
        self.loop = self._open(op, steps, pitches)
        self.scope.loops.append(self.loop)
        tiles = list(zip(op.many("ins") + op.many("outs"), pitches, strict=True))
        ins, outs, scalars = iter(tiles), iter(tiles[op.roles.count("ins") :]), iter(op.many("scalars"))
        results: list[str] = []
        for step in steps:
            sources = [results[each] for each in step.sources]
            if step.action in LOADS:
                results.append(self._load(step, *next(ins)))
            elif step.action in STORES:
                results.append(self._store(step, sources[0], *next(outs)))
            elif step.action == "scalar":
                results.append(self._scalar(step, next(scalars)))
            else:
                results.append(self._compute(step, sources))

    def _open(self, op: Operation, steps: list[Step], pitches: list[int]) -> Loop:
        rows, cols = self.writer.size(op["rows"]), self.writer.size(op["cols"])
        if is_dense(steps, pitches, cols):
            rows, cols = 1, product(rows, cols)
        # A body that has no elements left still loads, so all must lie within the shortest row.
        loads = zip((step for step in steps if step.action in LOADS), pitches, strict=False)
        shortest = min((pitch for step, pitch in loads if step.action != "load_row_value"), default=0)
        parts = accumulators(steps, -(-(cols if isinstance(cols, int) else shortest) // self.lanes))
        stride, lane_type = self.lanes * parts, "float" if self.lanes * 4 == REPEAT_BYTES else "half"
        repeats = -(-cols // stride) if isinstance(cols, int) else self.names.fresh("repeats")
        sizes = self._size("rows", rows), self._size("cols", cols), repeats, stride
        return Loop(*sizes, lane_type, [], [], [[] for _ in range(parts)], [])

    def _parameter(self, type_text: str, stem: str, argument: str) -> str:
        name = self.names.fresh(stem)
        self.scope.parameters.append(f"{type_text} {name}")
        self.numbers.append(argument)
        return name

    def _size(self, stem: str, size: Size) -> int | str:
        return size if isinstance(size, int) else self._parameter("uint32_t", stem, text_of(size))

    def _scalar(self, step: Step, value: Value) -> str:
        if value.constant is not None:
            return _constant(value.constant, step.element)
        return self._parameter(spell(step.element), identifier(step.name, "v"), self.writer.value(value))

    def _register(self, step: Step) -> str:
        name = self.names.fresh(identifier(step.name, "v"))
        type_text = "MaskReg" if step.gives == "p" else f"RegTensor<{spell(step.element)}>"
        self.scope.registers.setdefault(type_text, []).append(name)
        return name

    def _pointer(self, stem: str, tile: Value, direction: str) -> str:
        name = self.names.fresh(f"{stem}_ub")
        self.scope.pointers.append(Pointer(spell(tile.tile.element), name, self.names.fresh(f"{stem}_data"), direction))
        self.tiles.append(f"{self.writer.value(tile)}.data()")
        return name

    def _offset(self, pitch: int, part: int | None = None) -> str:
        """Of the row, or with `part`, of that body's register in it."""
        terms = ["row" if pitch == 1 else f"row * {pitch}"] * (self.loop.rows != 1 and pitch > 0)
        if part is not None:
            terms += [f"repeat * {self.loop.stride}"] * (self.loop.repeats != 1) + [str(part * self.lanes)] * (part > 0)
        return " + ".join(terms) or "0"

    def _load(self, step: Step, tile: Value, pitch: int) -> str:
        register = self._register(step)
        head = "vlds", register, self._pointer(register, tile, "in")
        if step.action == "load_row_value":
            self.loop.before_row.append((*head, self._offset(pitch), f"BRC_B{step.element.bits}"))
            return register
        mode = _LOAD_MODES[REPEAT_BYTES // self.lanes, step.element.bytes]
        for part, body in enumerate(self.loop.bodies):
            body.append((*head, self._offset(pitch if step.action == "load" else 0, part), mode))
        return register

    def _store(self, step: Step, source: str, tile: Value, pitch: int) -> str:
        pointer = self._pointer(identifier(step.name, "v"), tile, "out")
        if step.action in REDUCTIONS:
            total = self._reduce(step, source)
            self.loop.after_row.append(("vsts", total, pointer, self._offset(pitch), "ONEPT_B32", "first"))
            return ""
        mode = _STORE_MODES[REPEAT_BYTES // self.lanes, step.element.bytes]
        for part, body in enumerate(self.loop.bodies):
            body.append(("vsts", source, pointer, self._offset(pitch, part), mode, "mask"))
        return ""

    def _reduce(self, step: Step, source: str) -> str:
        """Lane by lane first, since work across lanes is slow."""
        loop, fold = self.loop, _FOLDS[step.action]
        partials = [self._register(step) for _ in loop.bodies]
        if loop.repeats == 1:
            loop.after_row.append((f"vc{fold}", partials[0], source, "mask", "MODE_ZEROING"))
            return partials[0]
        for partial, body in zip(partials, loop.bodies, strict=True):
            loop.before_row.append(("vbr", partial, _neutral(step)))
            body.append((f"v{fold}", partial, partial, source, "mask", "MODE_MERGING"))
        while len(partials) > 1:
            partials, others = partials[::2], partials[1::2]
            pairs = zip(partials, others, strict=True)
            loop.after_row.extend((f"v{fold}", kept, kept, other, "all", "MODE_ZEROING") for kept, other in pairs)
        loop.after_row.append((f"vc{fold}", partials[0], partials[0], "all", "MODE_ZEROING"))
        return partials[0]

    def _compute(self, step: Step, sources: list[str]) -> str:
        builtin = step.action, self._register(step), *sources
        if step.action == "vtrc":
            builtin = *builtin, *step.modes, "mask"
        elif step.action not in ("vbr", "vsel"):
            builtin = *builtin, "mask", *(step.modes or ["MODE_ZEROING"] * (step.gives == "r"))
        for body in [self.loop.once] if step.action == "vbr" else self.loop.bodies:
            body.append(builtin)
        return builtin[1]


def write_fused(writer: FunctionWriter, op: Operation) -> None:
    """Loops that follow each other share a scope, since opening one costs more than a barrier inside it."""
    waiting, following = writer.waiting_loops, writer.next_effects.get(op)
    waiting.append(op)
    if following and following.name == op.name and len(waiting) < _MOST_IN_A_SCOPE:
        return
    loops = {each: steps_of(each) for each in waiting}
    waiting.clear()
    written = _ScopeWriter(writer, loops)
    # Scopes that differ only in their names, as those of an unrolled kernel do, share a function.
    nameless = _ScopeWriter(writer, {each: [step._replace(name="v") for step in loops[each]] for each in loops})
    hint = f"fused_{identifier(loops[op][-1].name, 'v')}"
    function = writer.helper("register_loops.cpp.j2", hint, repr(nameless.scope), written.scope)
    remark = comment(" ".join(str(name).upper() for each in loops for name in each.attr("replaces")))
    writer.statements.append(Call(writer.origin, function, ", ".join([*written.tiles, *written.numbers]), remark))
