"""Spells kernels with views and cube tiles in few words."""

import re

from support.snippets import function, loaded

_LAYOUTS = {
    "mat": "blayout=col_major, slayout=row_major",
    "left": "slayout=row_major",
    "right": "slayout=col_major",
    "acc": "blayout=col_major, slayout=row_major, fractal=1024",
}


class Text:
    """An operand is a name, such as "%a", or a number."""

    def __init__(self, parameters, core="vector"):
        self.parameters, self.core, self.lines, self.types, self.numbers = parameters, core, [], {}, set()

    def __call__(self, line):
        """`&a` stands for the type of %a."""
        self.lines.append(re.sub(r"&(\w+)", lambda match: self.types[match[1]], line))

    def index(self, *operands):
        self.numbers.update(each for each in operands if isinstance(each, int))
        return [f"%c{each}" if isinstance(each, int) else each for each in operands]

    def declare(self, name, space, shape, more=""):
        self.types[name] = f"!pto.tile_buf<{', '.join(filter(None, [space, shape, _LAYOUTS.get(space), more]))}>"

    def tile(self, name, space, shape, valid=None, more=""):
        self.declare(name, space, shape + ", valid=?x?" * bool(valid), more)
        sizes = "valid_row = {} valid_col = {}".format(*self.index(*valid)) if valid else ""
        self(f"%{name} = pto.alloc_tile {sizes} : &{name}")

    def subview(self, name, source, space, shape, corner):
        self.declare(name, space, shape)
        corner, sizes = ", ".join(self.index(*corner)), ", ".join(shape.split("x")[:2])
        self(f"%{name} = pto.subview %{source}[{corner}] sizes [{sizes}] : &{source} -> &{name}")

    def _box(self, array, width, corner, sizes):
        element, name = re.search(rf"%{array}: !pto.ptr<(\w+)>", self.parameters)[1], f"%box{len(self.lines)}"
        view, part = f"!pto.tensor_view<?x?x{element}>", f"!pto.partition_tensor_view<?x?x{element}>"
        shape, strides, corner, sizes = (
            ", ".join(self.index(*each)) for each in ((4096, width), (width, 1), corner, sizes)
        )
        self(f"{name}_all = pto.make_tensor_view %{array}, shape = [{shape}], strides = [{strides}] : {view}")
        self(f"{name} = pto.partition_view {name}_all, offsets = [{corner}], sizes = [{sizes}] : {view} -> {part}")
        return f"{name} : {part}"

    def load(self, tile, array, width, sizes, corner=(0, 0)):
        self(f"pto.tload ins({self._box(array, width, corner, sizes)}) outs(%{tile} : &{tile})")

    def store(self, tile, array, width, sizes, corner=(0, 0)):
        self(f"pto.tstore ins(%{tile} : &{tile}) outs({self._box(array, width, corner, sizes)})")

    def op(self, name, sources, result):
        names, types = (", ".join(mark + each for each in sources.split()) for mark in "%&")
        self(f"pto.{name} ins({names} : {types}) outs(%{result} : &{result})")

    def __str__(self):
        constants = [f"%c{number} = arith.constant {number} : index" for number in sorted(self.numbers | {0, 1})]
        attributes = f"attributes {{pto.entry, pto.kernel_kind = #pto.kernel_kind<{self.core}>}}"
        return function("\n".join(constants + self.lines), self.parameters, attributes=attributes)

    def loaded(self, **options):
        return loaded(str(self), **{"insert_sync": True} | options)
