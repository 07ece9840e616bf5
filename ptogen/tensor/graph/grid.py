"""Numbers the tiles of a kernel. Each is one program."""

from ptogen.symbolic.polynomials import Variable, product
from ptogen.tensor.block.types import Index
from ptogen.tensor.graph.nests import Nest
from ptogen.tensor.graph.tiles import Lane, TileBuilder


class Programs:
    """`lanes` has an axis and a size for two of the variables. Each program loops over those that are `looped`."""

    def __init__(self, tiles: TileBuilder, nest: Nest) -> None:
        self._tiles = tiles
        self._on_cube = nest.on_cube
        self.lanes = {each: (axis, tiles.tiling.shape[axis]) for axis, each in enumerate(nest.lanes) if each}
        counts = {each: each.extent.ceildiv(self.lanes.get(each, (0, 1))[1]) for each in nest.variables}
        self.looped = [each for each in nest.swept if each not in self.lanes or counts[each] != 1]
        self._counts = {each: count for each, count in counts.items() if each not in self.looped}
        self.count = product(self._counts.values())

    def bind(self, number: Index) -> None:
        """Gives the variables their values in that program."""
        tiles, b = self._tiles, self._tiles.b
        spread = [each for each, count in self._counts.items() if count != 1]
        for variable in reversed(self._counts):
            place: Index = 0
            if variable in spread:
                count = b.index("ceildivsi", tiles.scalar(variable.extent), self.lanes.get(variable, (0, 1))[1])
                place = number if variable is spread[0] else b.index("remsi", number, count)
                number = b.index("divsi", number, count)
            if variable in self.lanes:
                self._bind_lane(variable, *self.lanes[variable], place)
            else:
                tiles.bindings[variable] = place

    def _bind_lane(self, variable: Variable, axis: int, size: int, place: Index) -> None:
        b, extent = self._tiles.b, variable.extent.number or 0
        start = b.index("muli", place, size)
        if not (self._on_cube and extent > size and extent % size):
            self._tiles.bind_lane(variable, axis, size, start)
            return
        # The cube is slow to load part of a tile. So the last lies at the end, and the one before it stores less.
        first, following = (b.index("minsi", b.index("addi", start, by), extent - size) for by in (0, size))
        live = b.map("select", b.compare("eq", first, start), b.as_value(b.index("subi", following, first)), size)
        self._tiles.bindings[variable] = Lane(axis, size, first, live, is_inside=True)
