"""Seeded random kernels without sync, for every pipe of cube and vector cores.

They have loops, branches, calls, aliases, slots, run-time valid shapes, and tiles that go from one core to the other.
"""

from random import Random
from types import MappingProxyType

ROWS = 256  # of each array that a core sees
PARAMETERS = (
    "%x: !pto.ptr<f32>, %y: !pto.ptr<f32>, %h: !pto.ptr<f16>, %z: !pto.ptr<f32>, %ring: !pto.ptr<f32>, "
    "%n: i32, %m: i32, %bits: i32"
)
SMALL, LARGE, HALF = (f"!pto.tile_buf<vec, {shape}xf32>" for shape in ("8x64", "16x64", "16x32"))
SHAPES = {SMALL: (8, 64), LARGE: (16, 64), HALF: (16, 32)}
COLUMN = "!pto.tile_buf<vec, 8x1xf32, blayout=col_major>"
RAGGED = "!pto.tile_buf<vec, 8x64xf32, valid=?x?>"
PLANNED_FROM = 160 << 10  # the pinned tiles of UB lie above this
SLOT_BYTES, SLOTS = 4096, 8  # of a pipe between cores
CALLEES = f"""
func.func private @accumulate(%a: {SMALL}, %b: {SMALL}) {{
  pto.tadd ins(%a, %b : {SMALL}, {SMALL}) outs(%b : {SMALL})
  return
}}
func.func private @reload(%a: {SMALL}, %b: {SMALL}, %from: !pto.ptr<f32>) {{
  %0 = arith.constant 0 : index
  %1 = arith.constant 1 : index
  %8 = arith.constant 8 : index
  %64 = arith.constant 64 : index
  %128 = arith.constant 128 : index
  %view = pto.make_tensor_view %from, shape = [%8, %64], strides = [%128, %1] : !pto.tensor_view<?x?xf32>
  %part = pto.partition_view %view, offsets = [%0, %0], sizes = [%8, %64]
      : !pto.tensor_view<?x?xf32> -> !pto.partition_tensor_view<8x64xf32>
  pto.tmax ins(%a, %b : {SMALL}, {SMALL}) outs(%b : {SMALL})
  pto.tload ins(%part : !pto.partition_tensor_view<8x64xf32>) outs(%a : {SMALL})
  func.call @accumulate(%a, %b) : ({SMALL}, {SMALL}) -> ()
  return
}}"""


class Tile:
    """Handles with different `group`s in one `family` may overlap in part, which one instruction must not do."""

    def __init__(self, name, type_, family=None, group=None):
        self.name, self.type, self.family, self.group = name, type_, family or name, group

    def suits(self, other):
        return self.type == other.type and (self.family != other.family or self.group == other.group)


class Exchange:
    """What both ends of a pipe agree on."""

    def __init__(self, random, seed):
        self.functions = {"aic": f"k{seed}_aic", "aiv": f"k{seed}_aiv"}
        self.directions = random.choice([["c2v"], ["v2c"], ["c2v", "v2c"], ["v2c", "c2v"]])
        self.trips = random.choice(["%N", "%N", "%M"])
        self.bit = random.choice([None, None, 1, 2])  # that skips an iteration's exchange

    def opening(self, side):
        lines, buffers = [], ["gm_slot_buffer = %ring : !pto.ptr<f32>"]
        for direction in sorted(self.directions):
            consumer, space = ("aiv", "vec") if direction == "c2v" else ("aic", "mat")
            if side == consumer:
                place = f"size = {SLOT_BYTES * SLOTS}, location = #pto.address_space<{space}>, auto = true"
                lines.append(f'%{direction} = pto.reserve_buffer {{name = "{direction}", {place}}} -> i32')
            else:
                peer = f"peer_func = @{self.functions[consumer]}"
                lines.append(f'%{direction} = pto.import_reserved_buffer {{name = "{direction}", {peer}}} -> i32')
            buffers.append(f"{direction}_consumer_buf = %{direction} : i32")
        mask = sum(1 if each == "c2v" else 2 for each in self.directions)
        attributes = f"id = 0, dir_mask = {mask}, slot_size = {SLOT_BYTES}"
        return [*lines, f"pto.{side}_initialize_pipe {{{attributes}}} ({', '.join(buffers)})"]


class Writer:
    """With `crowded`, all but a little of the memory is reserved, so that planned tiles must share bytes."""

    def __init__(self, random, arch, crowded, exchange=None):
        self.random, self.arch, self.crowded, self.exchange = random, arch, crowded, exchange
        self.lines, self.counters, self.tiles, self.rings = [], [], [], []
        self.names = 0
        self.constants = {}
        self.held_flags = set()

    def value(self, text):
        self.names += 1
        self.lines.append(f"%v{self.names} = {text}")
        return f"%v{self.names}"

    def constant(self, number, type_="index"):
        name = f"%{type_}_{number}".replace(".", "p")
        self.constants[name] = f"{name} = arith.constant {number} : {type_}"
        return name

    def binary(self, name, lhs, rhs):
        return self.value(f"arith.{name} {lhs}, {self.constant(rhs) if isinstance(rhs, int) else rhs} : index")

    def index(self, limit):
        """Something from 0 up to the limit."""
        random = self.random
        if not self.counters or random.random() < 0.25:
            return self.constant(random.randrange(limit))
        number = random.choice(self.counters + self.counters[-1:] * 2)
        if random.random() < 0.15:
            number = self.binary(random.choice(["addi", "muli"]), number, random.choice(["%N", *self.counters]))
        return self.binary("remui", self.binary("addi", number, random.choice([0, 0, 1, 2])), limit)

    def condition(self):
        random = self.random
        if self.counters and random.random() < 0.7:
            counter = random.choice(self.counters)
            lhs, predicate, rhs = random.choice(
                [
                    (counter, "eq", 0),
                    (counter, "sge", 1),
                    (counter, "sge", 2),
                    (self.index(2), "eq", 0),
                    (counter, "slt", "%M"),
                ]
            )
        else:
            lhs, predicate, rhs = self.binary("andi", "%B", 1 << random.randrange(4)), "ne", 0
        return self.binary(f"cmpi {predicate},", lhs, rhs)

    def box(self, array, element, rows, columns, valid=None):
        random = self.random
        if self.counters and random.random() < 0.4:
            stride = random.choice([rows // 2, rows]) // (2 if rows > 16 else 1)
            row = self.binary("muli", self.binary("addi", self.counters[-1], random.randrange(2)), min(stride, 16))
        else:
            row = self.binary("muli", self.index(3), random.choice([rows // 2, rows]))
        column = self.constant(random.choice([0, 32, 64]))
        type_ = f"!pto.partition_tensor_view<{'?x?' if valid else f'{rows}x{columns}'}x{element}>"
        sizes = ", ".join(valid or map(self.constant, (rows, columns)))
        part = self.value(
            f"pto.partition_view %{array}_view, offsets = [{row}, {column}], "
            f"sizes = [{sizes}] : !pto.tensor_view<?x?x{element}> -> {type_}"
        )
        return Tile(part, type_)

    def instruction(self, name, sources, target):
        names, types = (", ".join(getattr(each, field) for each in sources) for field in ("name", "type"))
        self.lines.append(f"pto.{name} ins({names} : {types}) outs({target.name} : {target.type})")

    def allocate(self, type_, address=None, **alias):
        at = "" if address is None else f"addr = {self.constant(address, 'i64')} "
        return Tile(self.value(f"pto.alloc_tile {at}: {type_}"), type_, **alias)

    def ring(self, type_, count):
        ring_type = f"!pto.multi_tile_buf<{type_}, count={count}>"
        self.rings.append((self.value(f"pto.alloc_multi_tile : {ring_type}"), ring_type, type_, count))
        for slot in range(count):
            self.fill(self.slot(self.rings[-1], self.constant(slot)))

    def slot(self, ring, number):
        name, ring_type, type_, _ = ring
        return Tile(self.value(f"pto.multi_tile_get {name}[{number}] : {ring_type} -> {type_}"), type_, name)

    def pick(self, type_=None, beside=()):
        tiles = [tile for tile in self.tiles if type_ in (None, tile.type) and all(map(tile.suits, beside))]
        return self.random.choice(tiles + tiles[-2:] * 3)

    def block(self, length, depth):
        """What it defines is out of reach afterwards."""
        outer = list(self.tiles)
        for ring in self.rings if depth else ():
            for _ in range(self.random.choice([0, 1, 1, 2])):
                self.tiles.append(self.slot(ring, self.index(ring[3])))
        for _ in range(length):
            chance = self.random.random() if depth < 3 else 1
            if chance < 0.2:
                self.loop(depth + 1)
            elif chance < 0.32:
                self.branch(depth + 1)
            elif chance < 0.35:
                self.own_flag(depth + 1)
            else:
                self.statement()
        self.tiles = outer

    def body(self):
        if not (exchange := self.exchange):
            return self.block(self.random.randint(4, 9), 0)
        self.block(self.random.randrange(3), 0)
        self.lines.append(f"scf.for %round = {self.constant(0)} to {exchange.trips} step {self.constant(1)} {{")
        self.counters.append("%round")
        if exchange.bit:
            bit = self.binary("andi", self.binary("addi", "%B", "%round"), exchange.bit)
            self.lines.append(f"scf.if {self.binary('cmpi ne,', bit, 0)} {{")
        for direction in exchange.directions:
            self.block(self.random.randrange(3), 2)
            self.push() if direction == self.SENDS else self.pop()
        self.lines += ["}"] * bool(exchange.bit)
        self.block(self.random.randrange(3), 2)
        self.lines.append("}")
        self.counters.pop()

    def loop(self, depth):
        random = self.random
        lower, step = self.constant(random.choice([0, 0, 1])), self.constant(random.choice([1, 1, 2]))
        upper = random.choice(["%N", "%N", "%M", self.constant(random.randrange(5))])
        self.names += 1
        counter, first, second = (f"%{letter}{self.names}" for letter in "iab")
        kind, one = random.random(), self.pick()
        other = self.pick(one.type)
        outer = list(self.tiles)
        self.counters.append(counter)
        if kind < 0.08:
            self.value(f"scf.while ({first} = {lower}) : (index) -> index {{")
            self.counters.pop()
            self.block(random.randrange(2), 3)
            self.counters.append(counter)
            self.lines.append(f"scf.condition({self.binary('cmpi slt,', first, upper)}) {first} : index")
            self.lines.append(f"}} do {{ ^bb0({counter}: index):")
            self.block(random.randint(1, 4), depth)
            self.lines.append(f"scf.yield {self.binary('addi', counter, step)} : index")
        elif kind < 0.2 and one.family != other.family and one.group is other.group is None:
            carried = f"iter_args({first} = {one.name}, {second} = {other.name}) -> ({one.type}, {one.type})"
            self.lines.append(f"%r{self.names}:2 = scf.for {counter} = {lower} to {upper} step {step} {carried} {{")
            self.tiles += [Tile(first, one.type), Tile(second, one.type)] if self.is_plain(one, other) else []
            self.block(random.randint(2, 5), depth)
            self.lines.append(f"scf.yield {second}, {first} : {one.type}, {one.type}")
        else:
            self.lines.append(f"scf.for {counter} = {lower} to {upper} step {step} {{")
            self.block(random.randint(2, 6), depth)
        self.lines.append("}")
        self.counters.pop()
        self.tiles = outer

    def is_plain(self, *tiles):
        return all(tile.group is None and tile.type != HALF for tile in tiles)

    def branch(self, depth):
        self.lines.append(f"scf.if {self.condition()} {{")
        self.block(self.random.randint(1, 3), depth)
        if self.random.random() < 0.5:
            self.lines.append("} else {")
            self.block(self.random.randint(1, 3), depth)
        self.lines.append("}")

    def own_flag(self, depth):
        source, target = self.random.sample(self.PIPES, 2)
        flag = f"[<PIPE_{source}>, <PIPE_{target}>, <EVENT_ID{self.random.randrange(2)}>]"
        if flag not in self.held_flags:
            self.held_flags.add(flag)
            self.lines.append(f"pto.set_flag{flag}")
            self.block(self.random.randrange(3), depth)
            self.lines.append(f"pto.wait_flag{flag}")
            self.held_flags.remove(flag)

    def select(self):
        one = self.pick()
        other = self.pick(one.type)
        if self.is_plain(one, other):
            self.tiles.append(
                Tile(self.value(f"arith.select {self.condition()}, {one.name}, {other.name} : {one.type}"), one.type)
            )


class VectorWriter(Writer):
    PIPES, SENDS = ("MTE2", "V", "MTE3"), "v2c"
    WEIGHTS = MappingProxyType(
        {"load": 5, "store": 4, "unary": 3, "binary": 4, "scalar": 1.2, "global": 0.5, "temporary": 3, "select": 0.7}
        | {"computed": 0.8, "move": 0.4, "window": 0.6, "library": 0.6, "call": 0.6, "ragged": 1.5}
    )

    def write(self):
        random = self.random
        self.temporaries = 0
        start = len(self.lines)
        for offset in 0, 2048, random.choice([32, 1024, 2016]):
            self.tiles.append(self.allocate(SMALL, PLANNED_FROM + offset, family="pinned", group=offset))
        self.tiles += [self.allocate(SMALL), self.allocate(SMALL), self.allocate(LARGE)]
        self.movable = self.tiles[2]
        self.whole = whole = self.allocate(LARGE, group="whole")
        self.tiles.append(whole)
        for tile in self.tiles:
            self.fill(tile)
        for row, column, type_ in (0, 0, SMALL), (8, 0, SMALL), (4, 0, SMALL), (0, 0, HALF), (0, 32, HALF):
            offsets, sizes = f"{self.constant(row)}, {self.constant(column)}", list(SHAPES[type_])
            name = self.value(f"pto.subview {whole.name}[{offsets}] sizes {sizes} : {LARGE} -> {type_}")
            self.tiles.append(Tile(name, type_, whole.family, (row, column)))
        for _ in range(random.randrange(3)):
            self.ring(SMALL, random.randint(2, 4))
        self.resized = self.allocate_ragged(self.constant(8), self.constant(64))
        self.instruction("texpands", [Tile(self.constant("0.25", "f32"), "f32")], self.resized)
        random.shuffle(self.tiles)
        self.body()
        for row, tile in enumerate(random.sample(self.tiles, 4)):
            rows, columns = SHAPES[tile.type]
            type_ = f"!pto.partition_tensor_view<{rows}x{columns}xf32>"
            offsets = f"{self.constant(ROWS - 16 - 16 * row)}, {self.constant(0)}"
            sizes = f"{self.constant(rows)}, {self.constant(columns)}"
            part = f"pto.partition_view %y_view, offsets = [{offsets}], sizes = [{sizes}] : !pto.tensor_view<?x?xf32>"
            self.instruction("tstore", [tile], Tile(self.value(f"{part} -> {type_}"), type_))
        free = 2048 * (7 + sum(ring[3] for ring in self.rings) + self.temporaries * 2 // 3 + 1)
        free += SLOT_BYTES * SLOTS * bool(self.exchange and "c2v" in self.exchange.directions)
        if self.crowded:
            self.lines[start:start] = [
                f'%{name} = pto.reserve_buffer {{name = "{name}", size = {size}, '
                f"location = #pto.address_space<vec>, auto = false, base = {base}}} -> i32"
                for name, base, size in [("low", free, PLANNED_FROM - free), ("high", 168 << 10, 16 << 10)]
            ]

    def fill(self, tile):
        if self.random.random() < 0.5:
            self.instruction("tload", [self.box("x", "f32", *SHAPES[tile.type])], tile)
        else:
            self.instruction("texpands", [Tile(self.constant(f"{self.random.randrange(9)}.5", "f32"), "f32")], tile)

    def push(self):
        self.temporaries += 2
        tile = self.allocate("!pto.tile_buf<vec, 16x32xf16>")
        self.instruction("tcvt", [self.pick(HALF)], tile)
        if self.arch == "a5":
            rows, tile = tile, self.allocate("!pto.tile_buf<vec, 16x32xf16, blayout=col_major, slayout=row_major>")
            self.instruction("tmov", [rows], tile)
        self.lines.append(f"pto.tpush_to_aic({tile.name} : {tile.type}) {{id = 0, split = 1}}")

    def pop(self):
        popped = Tile(self.value(f"pto.tpop_from_aic {{id = 0, split = 1}} -> {HALF}"), HALF)
        self.block(self.random.randrange(2), 3)
        if self.random.random() < 0.5:
            self.instruction("tstore", [popped], self.box("y", "f32", 16, 32))
        else:
            self.instruction("tmuls", [popped, Tile(self.constant("0.75", "f32"), "f32")], self.pick(HALF))
        self.block(self.random.randrange(2), 3)
        self.lines.append("pto.tfree_from_aic {id = 0, split = 1}")

    def allocate_ragged(self, rows, columns, at=""):
        return Tile(self.value(f"pto.alloc_tile {at}valid_row = {rows} valid_col = {columns} : {RAGGED}"), RAGGED)

    def ragged(self):
        """Work on a valid shape that only the run knows: of a new tile, of pinned bytes, or of one that is resized."""
        random = self.random
        rows = self.binary("addi", self.index(8), 1)
        columns = self.binary("muli", self.binary("addi", self.index(8), 1), 8)
        kind = random.choice(["new", "pinned", "resized"])
        if kind == "resized":
            tile = self.resized
            self.lines.append(f"pto.set_validshape {tile.name}, {rows}, {columns} : {RAGGED}")
        else:
            self.temporaries += kind == "new"
            at = f"addr = {self.constant(PLANNED_FROM, 'i64')} " * (kind == "pinned")
            tile = self.allocate_ragged(rows, columns, at)
        if kind == "new" or random.random() < 0.5:
            self.instruction("tload", [self.box(random.choice("xy"), "f32", 8, 64, (rows, columns))], tile)
        if random.random() < 0.7:
            self.instruction("tmuls", [tile, Tile(self.constant("0.75", "f32"), "f32")], tile)
        self.instruction("tstore", [tile], self.box("y", "f32", 8, 64, (rows, columns)))

    def call(self):
        one = self.pick(SMALL)
        other = self.pick(SMALL, beside=[one])
        tiles, types = f"{one.name}, {other.name}", f"{SMALL}, {SMALL}"
        if self.random.random() < 0.5:
            self.lines.append(f"func.call @accumulate({tiles}) : ({types}) -> ()")
        else:
            self.lines.append(
                f"func.call @reload({tiles}, %{self.random.choice('xy')}) : ({types}, !pto.ptr<f32>) -> ()"
            )

    def statement(self):
        random = self.random
        kind = random.choices(list(self.WEIGHTS), list(self.WEIGHTS.values()))[0]
        tile = self.pick()
        if kind == "load":
            self.instruction("tload", [self.box(random.choice("xy"), "f32", *SHAPES[tile.type])], tile)
        elif kind == "store":
            self.instruction("tstore", [tile], self.box("y", "f32", *SHAPES[tile.type]))
        elif kind == "unary":
            self.instruction("tmuls", [self.pick(beside=[tile]), Tile(self.constant("0.75", "f32"), "f32")], tile)
        elif kind == "binary":
            sources = [self.pick(beside=[tile]), self.pick(beside=[tile])]
            self.instruction(random.choice(["tadd", "tsub", "tmax"]), sources, tile)
        elif kind == "scalar":
            source = self.pick()
            number = self.value(f"pto.tgetval ins({source.name}, {self.index(32)} : {source.type}, index) outs : f32")
            if random.random() < 0.5:
                self.instruction("tsetval", [Tile(self.index(32), "index"), Tile(number, "f32")], tile)
            else:
                self.instruction("tadds", [tile, Tile(number, "f32")], tile)
        elif kind == "temporary":
            self.temporaries += 1
            new = self.allocate(SMALL)
            self.fill(new) if random.random() < 0.5 else self.instruction("tadd", [self.pick(SMALL)] * 2, new)
            other = self.pick(SMALL)
            self.instruction("tadd", [new, other], other)
            self.tiles += [new] * (random.random() < 0.3)
        elif kind in ("select", "call", "ragged"):
            getattr(self, kind)()
        elif kind == "global":
            at = self.binary("addi", self.binary("muli", self.index(3), 8 * 128), 64)
            number = self.value(f"pto.load_scalar %y[{at}] : !pto.ptr<f32> -> f32")
            self.instruction("tadds", [tile, Tile(number, "f32")], tile)
            self.lines.append(f"pto.store_scalar {number}, %y[{self.binary('addi', at, 1)}] : !pto.ptr<f32>, f32")
        elif kind in ("computed", "move"):
            offset = self.binary("addi", self.binary("muli", self.index(2), 2048), PLANNED_FROM)
            address = self.value(f"arith.index_cast {offset} : index to i64")
            if kind == "move":
                self.value(f"pto.tassign {self.movable.name}, {address} : {SMALL} -> {SMALL}")
            else:
                self.tiles.append(
                    Tile(self.value(f"pto.alloc_tile addr = {address} : {SMALL}"), SMALL, "pinned", address)
                )
        elif kind == "window":
            offsets = f"{self.binary('muli', self.index(2), random.choice([4, 8]))}, {self.constant(0)}"
            name = self.value(f"pto.subview {self.whole.name}[{offsets}] sizes [8, 64] : {LARGE} -> {SMALL}")
            self.tiles.append(Tile(name, SMALL, self.whole.family, name))
        else:
            self.temporaries += 1
            source, column = self.pick(SMALL), self.allocate(COLUMN)
            self.instruction("trowmax", [source, self.allocate(SMALL)], column)
            self.instruction("trowexpandsub", [source, column], source)


class CubeWriter(Writer):
    PIPES, SENDS = ("MTE2", "MTE1", "FIX"), "c2v"

    def write(self):
        random = self.random
        self.size = size = 32 if self.exchange else random.choice([16, 32, 64])
        boxed = "blayout=col_major, slayout=row_major"
        self.mat = f"!pto.tile_buf<mat, {size}x{size}xf16, {boxed}>"
        self.left = f"!pto.tile_buf<left, {size}x{size}xf16, {boxed if self.arch == 'a5' else 'slayout=row_major'}>"
        self.right = f"!pto.tile_buf<right, {size}x{size}xf16, slayout=col_major>"
        self.acc = f"!pto.tile_buf<acc, {size}x{size}xf32, {boxed}, fractal=1024>"
        for type_ in self.mat, self.left, self.right, self.acc:
            for address in None, random.choice([None, 0]), random.choice([None, 0]):
                self.tiles.append(self.allocate(type_, address))
                self.fill(self.tiles[-1])
        for type_ in random.sample([self.mat, self.left, self.right], random.randrange(3)):
            self.ring(type_, random.randint(2, 3))
        self.body()
        self.instruction("tstore", [self.pick(self.acc)], self.box("z", "f32", size, size))

    def push(self):
        self.lines.append(f"pto.tpush_to_aiv({self.pick(self.acc).name} : {self.acc}) {{id = 0, split = 1}}")

    def pop(self):
        popped = Tile(self.value(f"pto.tpop_from_aiv {{id = 0, split = 1}} -> {self.mat}"), self.mat)
        self.block(self.random.randrange(2), 3)
        self.instruction("tmov", [popped], self.pick(self.random.choice([self.left, self.right])))
        self.block(self.random.randrange(2), 3)
        self.lines.append("pto.tfree_from_aiv {id = 0, split = 1}")

    def fill(self, tile):
        if tile.type == self.mat:
            self.instruction("tload", [self.box("h", "f16", self.size, self.size)], tile)
        elif tile.type == self.acc:
            self.instruction("tmatmul", [self.pick(self.left), self.pick(self.right)], tile)
        else:
            self.instruction("tmov", [self.pick(self.mat)], tile)

    def statement(self):
        kind = self.random.choices(
            ["fill", "accumulate", "store", "back", "temporary", "select"], [8, 3, 2, 2, 1, 0.5]
        )[0]
        acc = self.pick(self.acc)
        if kind == "fill":
            self.fill(self.pick())
        elif kind == "accumulate":
            self.instruction("tmatmul.acc", [acc, self.pick(self.left), self.pick(self.right)], acc)
        elif kind == "store":
            self.instruction("tstore", [acc], self.box("z", "f32", self.size, self.size))
        elif kind == "back":
            if self.random.random() < 0.5:
                self.instruction("tmov", [acc], self.pick(self.mat))
            else:
                self.instruction("tstore", [acc], self.box("h", "f16", self.size, self.size))
        elif kind == "temporary":
            new = self.allocate(self.mat)
            self.fill(new)
            self.instruction("tmov", [new], self.pick(self.random.choice([self.left, self.right])))
        else:
            self.select()


def _function(name, kind, body, parameters=PARAMETERS, start=()):
    lines = [
        f"%{name} = arith.index_cast %{source} : i32 to index"
        for name, source in zip("NMB", ("n", "m", "bits"), strict=True)
    ]
    lines += [
        f"%{name} = arith.constant {number} : index" for name, number in (("rows", ROWS), ("columns", 128), ("one", 1))
    ]
    lines += start
    for array, element in zip("xyhz", ("f32", "f32", "f16", "f32"), strict=True):
        geometry = "shape = [%rows, %columns], strides = [%columns, %one]"
        lines.append(f"%{array}_view = pto.make_tensor_view %{array}, {geometry} : !pto.tensor_view<?x?x{element}>")
    attributes = "pto.entry" + f", pto.kernel_kind = #pto.kernel_kind<{kind}>" * (kind != "mixed")
    return "\n".join([f"func.func @{name}({parameters}) attributes {{{attributes}}} {{", *lines, *body, "return", "}"])


def kernel(seed, arch, crowded):
    """A kernel named `kSEED`. It differs with `crowded` only in the room that the planner has."""
    random = Random(seed)
    kind = random.choices(["vector", "cube", "mixed", "piped"], [5, 2, 1, 2])[0]
    exchange = Exchange(random, seed) if kind == "piped" else None

    def written(writer_class):
        writer = writer_class(random, arch, crowded, exchange)
        writer.write()
        return [*writer.constants.values(), *writer.lines]

    if kind in ("vector", "cube"):
        return _function(f"k{seed}", kind, written(VectorWriter if kind == "vector" else CubeWriter))
    cube, vector = written(CubeWriter), written(VectorWriter)
    if kind == "mixed":  # two cores would store to the same rows
        test = ["%half = pto.get_subblock_idx", "%zero = arith.constant 0 : i64"]
        test += ["%first = arith.cmpi eq, %half, %zero : i64", "scf.if %first {"]
        sections = ["pto.section.cube {", *cube, "}", "pto.section.vector {", *test, *vector, "}", "}"]
        return _function(f"k{seed}", kind, sections)
    own_rows = [
        "%half = pto.get_subblock_idx",
        "%core = arith.index_cast %half : i64 to index",
        "%size = arith.muli %rows, %columns : index",
        "%skip = arith.muli %core, %size : index",
        "%y = pto.addptr %both, %skip : !pto.ptr<f32> -> !pto.ptr<f32>",
    ]
    shared = PARAMETERS.replace("%y:", "%both:")
    return "\n".join(
        [
            _function(exchange.functions["aic"], "cube", exchange.opening("aic") + cube),
            _function(exchange.functions["aiv"], "vector", exchange.opening("aiv") + vector, shared, own_rows),
        ]
    )


def module(seeds, arch, crowded):
    return "\n".join(["module {", CALLEES, *(kernel(seed, arch, crowded) for seed in seeds), "}"])
