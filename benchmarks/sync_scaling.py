"""How the CPU time of memory planning and sync insertion grows with a kernel's length."""

import gc
import time

from ptogen.common.files import source_from_text
from ptogen.compiler import transform
from ptogen.options import Options
from ptogen.passes.manager import run_passes
from ptogen.passes.pipeline import PLACEMENT, PREPARATION

TILE = "!pto.tile_buf<vec, 8x64xf32>"
PART = "!pto.partition_tensor_view<8x64xf32>"
LENGTHS = 5_000, 50_000
HEAD = """func.func @long(%x: !pto.ptr<f32>, %y: !pto.ptr<f32>, %n: index) attributes {pto.entry} {
%c0 = arith.constant 0 : index
%c1 = arith.constant 1 : index
%c8 = arith.constant 8 : index
%c64 = arith.constant 64 : index
%rows = arith.constant 1000000 : index
%some = arith.cmpi sgt, %n, %c8 : index
%xs = pto.make_tensor_view %x, shape = [%rows, %c64], strides = [%c64, %c1] : !pto.tensor_view<?x?xf32>
%ys = pto.make_tensor_view %y, shape = [%rows, %c64], strides = [%c64, %c1] : !pto.tensor_view<?x?xf32>"""


def stage(number):
    """A load, two vector instructions and a store, on tiles of its own that the planner must place."""
    a, b = f"%a{number}", f"%b{number}"
    box = f"offsets = [%row{number}, %c0], sizes = [%c8, %c64] : !pto.tensor_view<?x?xf32> -> {PART}"
    return [
        f"%row{number} = arith.constant {8 * number} : index",
        f"{a} = pto.alloc_tile : {TILE}",
        f"{b} = pto.alloc_tile : {TILE}",
        f"%from{number} = pto.partition_view %xs, {box}",
        f"%to{number} = pto.partition_view %ys, {box}",
        f"pto.tload ins(%from{number} : {PART}) outs({a} : {TILE})",
        f"pto.tmul ins({a}, {a} : {TILE}, {TILE}) outs({b} : {TILE})",
        f"pto.tadd ins({a}, {b} : {TILE}, {TILE}) outs({b} : {TILE})",
        f"pto.tstore ins({b} : {TILE}) outs(%to{number} : {PART})",
    ]


def loop(name, body):
    return [f"scf.for %{name} = %c0 to %n step %c1 {{", *body, "}"]


def straight(length):
    return [line for number in range(length // 9) for line in stage(number)]


def many_loops(length):
    pieces = ([*stage(2 * each), "scf.if %some {", *stage(2 * each + 1), "}"] for each in range(length // 22))
    return [line for number, piece in enumerate(pieces) for line in loop(f"i{number}", piece)]


SHAPES = {
    "straight-line": straight,
    "many loops with branches": many_loops,
    "one long loop": lambda length: loop("i", straight(length)),
    "loops inside one loop": lambda length: loop("i", many_loops(length)),
}


def seconds(body):
    options = Options(sync="flags")
    module, _ = transform(source_from_text("\n".join([HEAD, *body, "return", "}"]), "long.pto"), options, PREPARATION)
    times = {}
    for each in PLACEMENT:
        start = time.process_time()
        run_passes(module, options, (each,))
        times[each.name] = time.process_time() - start
    return times["plan-memory"], times["insert-sync"]


def main():
    gc.set_threshold(100_000)  # as the command line does
    seconds(many_loops(2000))
    print(f"CPU seconds at {LENGTHS[0]} and {LENGTHS[1]} lines")
    for name, shape in SHAPES.items():
        pairs = zip(("planning", "sync"), *(seconds(shape(length)) for length in LENGTHS), strict=True)
        print(
            f"{name:26}", *(f"{what} {short:.2f} to {long:.2f} (x{long / short:.1f});" for what, short, long in pairs)
        )


if __name__ == "__main__":
    main()
