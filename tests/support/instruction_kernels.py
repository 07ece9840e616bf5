"""Small kernels around one instruction, written as `tadd src0=8x64xf32 src1=8x64xf32 dst=8x64xf32`.

A tile is `[SPACE:]SHAPE[/VALID][/LAYOUT][/FIELD=N]`, a view `view:SHAPE` and a scalar `NUMBER:TYPE`. `a,b=...` gives
two operands a tile each, `a+b=...` one tile for both. Other fields are attributes.
"""

from dataclasses import replace
from math import prod

from ptogen.compiler import compile_text
from ptogen.ir.attributes import UNIT
from ptogen.ir.builder import Builder, new_module
from ptogen.ir.definition import DEFINITIONS, Use
from ptogen.ir.printer import print_ir
from ptogen.ir.types import INDEX, FunctionType, PointerType, TileType, ViewType, scalar_type
from ptogen.options import Options
from ptogen.parser.types import parse_type
from ptogen.target import Arch, Space

LAYOUTS = {
    "ND": ("row_major", "none_box"),
    "DN": ("col_major", "none_box"),
    "NZ": ("col_major", "row_major"),
    "ZN": ("row_major", "col_major"),
    "ZZ": ("row_major", "row_major"),
    "NN": ("col_major", "col_major"),
}
USUAL = {"mat": "NZ", "left": "ZZ", "right": "ZN", "acc": "NZ/fractal=1024"}


def tile_type(text):
    space, _, rest = text.rpartition(":")
    shape, *details = rest.split("/")
    tile = parse_type(f"!pto.tile_buf<{space or 'vec'}, {shape}>")
    for detail in [*USUAL.get(space, "ND").split("/"), *details]:
        if detail in LAYOUTS:
            tile = replace(tile, blayout=LAYOUTS[detail][0], slayout=LAYOUTS[detail][1])
        elif "=" in detail:
            name, number = detail.split("=")
            tile = replace(tile, **{name: int(number)})
        else:
            rows, cols = (None if size == "?" else int(size) for size in detail.split("x"))
            tile = replace(tile, valid_rows=rows, valid_cols=cols)
    return tile


def _attribute(text):
    return {"true": True, "false": False}.get(text, int(text) if text.lstrip("-").isdigit() else text)


class _Kernel:
    def __init__(self, module, name):
        self.function = Builder(module.body).function(name, [], {"pto.entry": UNIT})
        self.builder = Builder(self.function.body)

    def view(self, shape, element, by_columns=False):
        build = self.builder
        pointer = self.function.body.add_argument(PointerType(element), "array")
        steps = (1, shape[0]) if by_columns else [prod(shape[axis + 1 :]) for axis in range(len(shape))]
        sizes, strides = ([build.constant(number) for number in numbers] for numbers in (shape, steps))
        layout = "dn" if by_columns else "nd"
        whole = build.value(
            "pto.make_tensor_view", ViewType(shape, element), ptr=pointer, shape=sizes, strides=strides, layout=layout
        )
        corner = [build.constant(0)] * len(shape)
        return build.value(
            "pto.partition_view", ViewType(shape, element, True), source=whole, offsets=corner, sizes=sizes
        )

    def operand(self, name, text):
        kind, _, rest = text.partition(":")
        if kind == "view":
            view = parse_type(f"!pto.tensor_view<{rest}>")
            return self.view(view.shape, view.element)
        if rest and kind not in list(Space):
            type_ = scalar_type(rest)
            return self.builder.constant(float(kind) if type_.is_float else int(kind), type_)
        if "x" not in text:
            return self.builder.constant(int(text), INDEX)
        tile = tile_type(text)
        sizes = zip(("valid_row", "valid_col"), tile.valid, tile.shape, strict=True)
        dynamic = {role: self.builder.constant(size) for role, valid, size in sizes if valid is None}
        return self.builder.value("pto.alloc_tile", tile, name, **dynamic)

    def transfer(self, name, value):
        tile = value.tile
        shape = tuple(size if valid is None else valid for valid, size in zip(tile.valid, tile.shape, strict=True))
        view = self.view(shape, tile.element, tile.layout == "DN")
        self.builder.op(name, **({"src": view, "dst": value} if name == "pto.tload" else {"src": value, "dst": view}))

    def instruction(self, text, rounds):
        name, *fields = text.split()
        definition, given = DEFINITIONS[f"pto.{name}"], {}
        for field in fields:
            roles, _, spec = field.partition("=")
            for group in roles.split(","):
                first = group.partition("+")[0]
                if first not in definition.operand:
                    given[first] = _attribute(spec)
                elif definition.operand[first].variadic:
                    given.setdefault(first, []).append(self.operand(first, spec))
                else:
                    given |= dict.fromkeys(group.split("+"), self.operand(first, spec))
        if name == "tmrgsort" and "blockLen" not in given:
            given["excuted"] = self.function.body.add_argument(parse_type("vector<4xi16>"), "counts")
        if not rounds:
            self.builder.op(definition.name, **given)
            return
        loop = self.builder.loop(*map(self.builder.constant, (0, rounds, 1)))
        with self.builder.inside(loop.body):
            self._fed(definition, given)
            self.builder.op("scf.yield")

    def _fed(self, definition, given):
        """Loads what the instruction reads and stores what it writes."""
        tiles = [
            (value, operand)
            for operand in definition.operands
            for value in (given.get(operand.name, []) if operand.variadic else [given.get(operand.name)])
            if value and isinstance(value.type, TileType)
        ]
        for value, operand in tiles:
            if Use.READ in operand.use:
                self.transfer("pto.tload", value)
        self.builder.op(definition.name, **given)
        for value, operand in tiles:
            if operand.output and operand.use is not Use.SCRATCH:
                self.transfer("pto.tstore", value)

    def finish(self):
        self.builder.op("func.return")
        inputs = tuple(argument.type for argument in self.function.body.arguments)
        self.function.attrs["function_type"] = FunctionType(inputs, ())


def kernels_text(instructions, rounds=0):
    """A function k0, k1, ... for each. With `rounds`, it loads, computes and stores that many times."""
    module = new_module()
    for number, text in enumerate(instructions):
        kernel = _Kernel(module, f"k{number}")
        kernel.instruction(text, rounds)
        kernel.finish()
    return print_ir(module)


def compile_instruction(text, arch="a3"):
    return compile_text(kernels_text([text]), "kernel.pto", Options(arch=Arch(arch)))
