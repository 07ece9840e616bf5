"""For gdb: prints a tile as its valid rows, in logical order whatever its layout."""

import struct

import gdb

_SMALL_FLOATS = {
    "half": lambda bits: struct.unpack("<e", bits)[0],
    "bfloat16_t": lambda bits: struct.unpack("<f", b"\0\0" + bits)[0],
}


class TilePrinter:
    def __init__(self, tile, layout):
        self._tile = tile
        self._memory, self._element, rows, cols, outer, _, _, inner, box = map(layout.template_argument, range(9))
        self._rows, self._cols = int(rows), int(cols)
        self._by_rows, self._inner_by_rows = (str(order).endswith("RowMajor") for order in (outer, inner))
        run = int(box) // 16 // {512: self._element.sizeof, 32: 1}.get(int(box), 4)
        self._box = (1, 1) if str(inner).endswith("NoneBox") else (16, run) if self._inner_by_rows else (run, 16)
        self._valid = int(tile["RowMaskInternal"]), int(tile["ColMaskInternal"])

    def to_string(self):
        memory = str(self._memory).rpartition(":")[2]
        return f"{memory} tile of {self._rows} x {self._cols}, valid {self._valid[0]} x {self._valid[1]}"

    def children(self):
        cols = min(self._valid[1], self._cols)
        for row in range(min(self._valid[0], self._rows) if self._tile["data_"] else 0):
            yield f"[{row}]", " ".join(self._text(row, col) for col in range(cols))

    def _text(self, row, col):
        h, w = self._box
        box = row // h * (self._cols // w) + col // w if self._by_rows else col // w * -(-self._rows // h) + row // h
        within = row % h * w + col % w if self._inner_by_rows else col % w * h + row % h
        element = self._tile["data_"][box * h * w + within]
        if self._element.code != gdb.TYPE_CODE_STRUCT:
            return f"{float(element):.9g}" if self._element.code == gdb.TYPE_CODE_FLT else str(int(element))
        bits = bytes(gdb.selected_inferior().read_memory(element.address, self._element.sizeof))
        decode = _SMALL_FLOATS.get(self._element.name)
        return f"{decode(bits):.5g}" if decode else f"0x{bits[::-1].hex()}"


def _printer_for(value):
    layout = value.type.strip_typedefs().unqualified()
    is_ours = (layout.name or "").startswith("pto::Tile<") and "k_aligned_" in layout
    return TilePrinter(value, layout) if is_ours else None


gdb.pretty_printers.append(_printer_for)
gdb.execute("set breakpoint pending on")
gdb.execute("set print pretty on")
