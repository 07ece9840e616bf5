"""A load or store gets a warning exactly when the library refuses it."""

import pytest
from support.snippets import compiled, function

from ptogen.common.diagnostics import Source
from ptogen.cxx import reader
from ptogen.cxx.source import CoreKind, CppSource

NZ = "blayout=col_major, slayout=row_major"
ADDING = "{atomicType = #pto<atomic_type atomic_add>}"


def transfer(name, tile, shape, layout):
    element = tile.split(",")[1].rpartition("x")[2]
    view, tile = f"!pto.tensor_view<{'x'.join(map(str, shape))}x{element}>", f"!pto.tile_buf<{tile}>"
    sizes, strides = (", ".join(f"%{n}" for n in each) for each in (shape, [*[64] * (len(shape) - 1), 1]))
    moves = (
        f"tload ins(%v : {view}) outs(%t : {tile})" if name == "load" else f"tstore ins(%t : {tile}) outs(%v : {view})"
    )
    body = f"""{" ".join(f"%{n} = arith.constant {n} : index" for n in {1, 64, *shape})}
    %v = pto.make_tensor_view %x, shape = [{sizes}], strides = [{strides}] {{layout = #pto.layout<{layout}>}} : {view}
    %t = pto.alloc_tile : {tile}
    pto.{moves} {ADDING if name == "add" else ""}"""
    return function(body, f"%x: !pto.ptr<{element}>")


@pytest.mark.parametrize(
    ("name", "arch", "tile", "shape", "layout", "reason"),
    [
        ("load", "a5", "vec, 16x16xf32, valid=16x1", (16, 16), "nd", "must have the tile's valid shape, 16x1"),
        ("load", "a5", "vec, 16x16xf32", (2, 16, 16), "nd", "must have the tile's valid shape, 16x16"),
        ("load", "a5", "vec, 16x16xf32", (2, 8, 16), "nd", None),
        ("load", "a3", "vec, 16x16xf32, valid=16x1", (16, 16), "nd", None),
        ("load", "a3", "vec, 4096x32xi8", (2, 2048, 32), "nd", "at most 4095 rows"),
        ("load", "a3", "vec, 4096x32xi8", (4096, 32), "nd", None),
        ("load", "a3", f"mat, 32x32xf16, {NZ}, fractal=1024", (32, 32), "nd", "fractal=512"),
        ("load", "a3", f"mat, 32x32xf16, {NZ}", (2, 16, 32), "nd", "size 1 in all but its last two"),
        ("load", "a3", f"mat, 32x32xf16, {NZ}", (32, 32), "nz", "16 rows of 32 bytes"),
        ("load", "a3", f"mat, 32x32xf16, {NZ}", (2, 2, 16, 16), "nz", None),
        ("store", "a3", f"acc, 32x32xf32, {NZ}, fractal=1024", (32, 32), "dn", "it needs layout nd or nz"),
        ("store", "a3", f"acc, 32x32xf32, {NZ}, fractal=1024", (2, 2, 16, 16), "nz", None),
        ("add", "a3", "vec, 16x16xui16", (16, 16), "nd", "to add, dst must hold"),
        ("add", "a3", "vec, 16x16xi16", (16, 16), "nd", None),
    ],
)
def test_the_warning_agrees_with_the_library(name, arch, tile, shape, layout, reason):
    program = compiled(transfer(name, tile, shape, layout), arch=arch)
    errors = reader.read(CppSource(Source("k.cpp", program.cpp), program.arch), CoreKind.UNIFIED).errors()
    assert bool(errors) == bool(program.warnings) == bool(reason)
    assert all(reason in warning.message for warning in program.warnings)
