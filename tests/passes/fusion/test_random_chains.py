"""Seeded kernels of fusible instructions store the same bytes fused and unfused."""

import random

import ml_dtypes
import numpy as np
import pytest
from support.snippets import compiled

from ptogen.runner.loading import load_program

ROWS, COLS, SLOTS, OUTPUTS = 16, 160, 8, 6
DTYPES = {
    "f32": np.float32,
    "f16": np.float16,
    "bf16": ml_dtypes.bfloat16,
    "i32": np.int32,
    "i16": np.int16,
    "i8": np.int8,
}
INTEGER_WORK = "add sub mul max min and or xor not adds muls maxs mins subs ands expands mov"
FLOAT_WORK = (
    "add sub mul div max min abs neg relu exp log sqrt rsqrt recip adds subs muls divs maxs mins lrelu expands mov"
)
WORK = {"f32": FLOAT_WORK, "f16": FLOAT_WORK, "i32": INTEGER_WORK, "i16": INTEGER_WORK, "bf16": "add mul max mov"}
CONVERSIONS = {"f32": "f16 bf16 i32 f32", "f16": "f32 i8", "bf16": "f32", "i32": "f32", "i16": "f32 i32", "i8": "f16"}


class Chain:
    """With `pinned`, tiles share a few addresses, as PyPTO's do."""

    def __init__(self, rng, pinned):
        self.rng, self.pinned, self.lines, self.tiles, self.count = rng, pinned, [], {}, 0
        self.cols = rng.choice([COLS, COLS, 64, 70, 7, None])
        self.rows = rng.choice([ROWS, 1, 5, None])
        self.stored = dict.fromkeys(DTYPES, 0)

    def kind(self, element, spread="tile"):
        rows, cols = (size or "?" for size in (self.rows, self.cols))
        if spread == "row":
            return f"!pto.tile_buf<vec, {ROWS}x1x{element}, valid={rows}x1, blayout=col_major>"
        shape = f"{ROWS}x32xui8" if spread == "mask" else f"{ROWS}x{COLS}x{element}"
        return (
            f"!pto.tile_buf<vec, {shape}, valid={1 if spread == 'column' else rows}x{32 if spread == 'mask' else cols}>"
        )

    def fresh(self, element, spread="tile", keep=()):
        self.count += 1
        name, kind, fields = f"%t{self.count}", self.kind(element, spread), ""
        taken = {self.tiles[each][2] for each in keep}
        slot = self.rng.choice([each for each in range(SLOTS) if each not in taken]) if self.pinned else self.count
        if self.pinned:
            self.lines.append(f"%at{self.count} = arith.constant {slot * ROWS * COLS * 4} : i64")
            fields = f" addr = %at{self.count}"
        rows, cols = kind.partition("valid=")[2].split("x")[:2]
        fields += " valid_row = %rows" * (rows == "?") + " valid_col = %cols" * cols.startswith("?")
        self.lines.append(f"{name} = pto.alloc_tile{fields} : {kind}")
        self.replaced = [each for each, (_, _, at, _) in self.tiles.items() if at == slot]
        self.tiles[name] = element, spread, slot, kind
        return name

    def emit(self, verb, ins, out, attributes=""):
        types = [self.tiles[each][3] if each in self.tiles else each.rpartition("_")[2] for each in ins]
        self.lines.append(
            f"pto.t{verb} ins({', '.join(ins)}{attributes} : {', '.join(types)}) outs({out} : {self.tiles[out][3]})"
        )
        for each in self.replaced:
            del self.tiles[each]
        return out

    def view(self, array, element, block, spread):
        self.count += 1
        rows = "%c1" if spread == "column" else f"%c{self.rows}" if self.rows else "%rows"
        cols = "%c1" if spread == "row" else f"%c{self.cols}" if self.cols else "%cols"
        strides = f"[%c1, %c{ROWS}] {{layout = #pto.layout<dn>}}" if spread == "row" else f"[%c{COLS}, %c1]"
        whole, part = f"!pto.tensor_view<?x?x{element}>", f"!pto.partition_tensor_view<?x?x{element}>"
        at, pointer, sizes = self.count, f"!pto.ptr<{element}>", f"[{rows}, {cols}]"
        self.lines += [
            f"%o{at} = arith.constant {block * ROWS * COLS} : index",
            f"%p{at} = pto.addptr %{array}_{element}, %o{at} : {pointer} -> {pointer}",
            f"%w{at} = pto.make_tensor_view %p{at}, shape = {sizes}, strides = {strides} : {whole}",
            f"%v{at} = pto.partition_view %w{at}, offsets = [%c0, %c0], sizes = {sizes} : {whole} -> {part}",
        ]
        return f"%v{at} : {part}"

    def load(self, element, spread="tile", keep=()):
        view, tile = self.view("x", element, self.rng.randrange(4), spread), self.fresh(element, spread, keep)
        self.lines.append(f"pto.tload ins({view}) outs({tile} : {self.tiles[tile][3]})")
        for each in self.replaced:
            del self.tiles[each]
        return tile

    def store(self, tile):
        element, spread, _, kind = self.tiles[tile]
        if self.stored[element] < OUTPUTS:
            self.lines.append(
                f"pto.tstore ins({tile} : {kind}) outs({self.view('y', element, self.stored[element], spread)})"
            )
            self.stored[element] += 1

    def pick(self, element=None):
        found = [name for name, each in self.tiles.items() if each[1] == "tile" and element in (None, each[0])]
        return self.rng.choice(found[-2:] * 3 + found) if found else None

    def step(self):
        rng, first = self.rng, self.pick() or self.load("f32")
        element, choice = (
            self.tiles[first][0],
            rng.choice(["work"] * 6 + ["convert"] * 2 + ["select", "spread", "reduce", "load", "store"]),
        )
        second, scalar = self.pick(element), f"%{rng.choice(['two', 'given'])}_{element}"
        both, is_float = [first, second], element in ("f32", "f16")
        if choice == "work" and element in WORK:
            verb = rng.choice(WORK[element].split())
            unary = verb in ("abs", "neg", "not", "relu", "exp", "log", "sqrt", "rsqrt", "recip", "mov")
            ins = (
                [scalar]
                if verb == "expands"
                else [first]
                if unary
                else [first, scalar]
                if verb[-1] == "s" or verb == "lrelu"
                else both
            )
            self.emit(verb, ins, self.fresh(element, keep=[first] * (verb == "mov")))
        elif choice == "convert":
            target = rng.choice(CONVERSIONS[element].split())
            rounding, saturation = rng.choice(["RINT", "FLOOR", "CEIL", "TRUNC", "ROUND"]), rng.choice(["ON", "OFF"])
            modes = f" {{rmode = #pto<round_mode {rounding}>, sat_mode = #pto<saturation_mode {saturation}>}}"
            self.emit("cvt", [first], self.fresh(target, keep=[first]), modes)
        elif choice == "select" and element in ("f32", "f16", "i32"):
            mode = f" {{cmpMode = #pto<cmp {rng.choice(['eq', 'ne', 'lt', 'le', 'gt', 'ge'])}>}}"
            verb, other = rng.choice([("cmp", second), ("cmps", scalar)])
            mask = self.emit(verb, [first, other], self.fresh("ui8", "mask", both), mode)
            self.emit("sel", [mask, *both], self.fresh(element, keep=[mask]))
        elif choice == "spread" and is_float:
            spread = rng.choice(["row", "column"])
            values, verb = self.load(element, spread, [first]), rng.choice(["add", "sub", "mul", "div", "max", ""])
            self.emit(f"{spread[:3]}expand{verb}", [first, values][not verb :], self.fresh(element, keep=[values]))
        elif choice == "reduce" and element in ("f32", "i32"):  # only integers add up the same in any order
            verb = rng.choice(["max", "min", "sum"][: 2 + (element == "i32")])
            self.store(self.emit(f"row{verb}", [first], self.fresh(element, "row", [first])))
        elif choice == "load":
            self.load(rng.choice(list(DTYPES)))
        elif choice == "store":
            self.store(first)

    def function(self, name):
        for _ in range(self.rng.randint(6, 20)):
            self.step()
        for _ in range(2):
            self.store(self.pick() or self.load("f32"))
        arrays = ", ".join(f"%{array}_{each}: !pto.ptr<{each}>" for array in "xy" for each in DTYPES)
        head = [f"%c{each} = arith.constant {each} : index" for each in (0, 1, 2, 5, 7, ROWS, 64, 70, COLS)]
        for each in DTYPES:
            head.append(f"%two_{each} = arith.constant {'2' if each[0] == 'i' else '2.5'} : {each}")
            head.append(f"%given_{each} = pto.load_scalar %x_{each}[%c7] : !pto.ptr<{each}> -> {each}")
        body = "\n".join(self.lines)
        body = f"scf.for %i = %c0 to %c2 step %c1 {{\n{body}\n}}" if self.rng.random() < 0.5 else body
        attributes = "attributes {pto.entry, pto.kernel_kind = #pto.kernel_kind<vector>}"
        return f"func.func @{name}({arrays}, %rows: index, %cols: index) {attributes} {{\n" + "\n".join(
            [*head, body, "return\n}\n"]
        )


def compare(seed, count):
    rng, data = random.Random(seed), np.random.default_rng(seed)
    text = "".join(Chain(rng, pinned=at % 2).function(f"k{at}") for at in range(count))
    programs = [compiled(text, arch="a5", insert_sync=True, op_fusion=fused) for fused in (False, True)]
    assert len(programs[1].module.find({"pto.fused"})) >= count
    numbers = data.standard_normal(4 * ROWS * COLS) * data.choice([1, 1, 1, 50], 4 * ROWS * COLS)
    inputs = [numbers.astype(np.float32).astype(each) for each in DTYPES.values()]
    for at in range(count):
        results, sizes = [], (rng.choice([ROWS, 3]), rng.choice([COLS, 129, 64, 1]))
        for program in programs:
            results.append([np.zeros(OUTPUTS * ROWS * COLS, each) for each in DTYPES.values()])
            load_program(program, f"k{at}").launch(*inputs, *results[-1], *sizes)
        for unfused, fused in zip(*results, strict=True):
            np.testing.assert_array_equal(fused.astype(np.float64), unfused.astype(np.float64), f"k{at} of seed {seed}")


def test_fused_values_equal_unfused_ones():
    compare(0, 12)


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(1, 13))
def test_many_more(seed):
    compare(seed, 20)
