"""Short spellings of vector kernels, and of what the passes make of them.

    load a ROW | store a ROW | add a b c (the last is the result) | tile a [ADDRESS] | ring r COUNT | slot a r INDEX
    set V MTE2 0 | wait V MTE2 0 | barrier V | for i BOUND { | if CONDITION { | %v = addi i 1

ROW counts blocks of 8 rows of %x (load) or %y (store, reload). Any other line is MLIR, with TILE for the tile type.
"""

import re

from ptogen.common.files import source_from_text
from ptogen.compiler import transform
from ptogen.options import Options

TILE = "!pto.tile_buf<vec, 8x64xf32>"
PART = "!pto.partition_tensor_view<8x64xf32>"
FIRST_LINE = 2  # of the body
_HEAD = (
    "func.func @k(%x: !pto.ptr<f32>, %y: !pto.ptr<f32>, %n: index, %c: i1) "
    "attributes {pto.entry, pto.kernel_kind = #pto.kernel_kind<vector>} { "
    + " ".join(f"%{number} = arith.constant {number} : index" for number in (*range(17), 64, 4096))
    + "".join(
        f" %{name}s = pto.make_tensor_view %{name}, shape = [%4096, %64], strides = [%64, %1] "
        ": !pto.tensor_view<?x?xf32>"
        for name in "xy"
    )
)


def _box(array, row, line):
    return (
        f"%row{line} = arith.muli %{row}, %8 : index %box{line} = pto.partition_view %{array}s, "
        f"offsets = [%row{line}, %0], sizes = [%8, %64] : !pto.tensor_view<?x?xf32> -> {PART}"
    )


def _expand(text, line, rings):
    match text.split():
        case ["load" | "reload" as verb, tile, row]:
            box = _box("x" if verb == "load" else "y", row, line)
            return f"{box} pto.tload ins(%box{line} : {PART}) outs(%{tile} : TILE)"
        case ["store", tile, row]:
            return f"{_box('y', row, line)} pto.tstore ins(%{tile} : TILE) outs(%box{line} : {PART})"
        case ["add", lhs, rhs, result]:
            return f"pto.tadd ins(%{lhs}, %{rhs} : TILE, TILE) outs(%{result} : TILE)"
        case ["tile", name]:
            return f"%{name} = pto.alloc_tile : TILE"
        case ["tile", name, address]:
            return f"%at{line} = arith.constant {address} : i64 %{name} = pto.alloc_tile addr = %at{line} : TILE"
        case ["ring", name, count]:
            rings[name] = f"!pto.multi_tile_buf<TILE, count={count}>"
            return f"%{name} = pto.alloc_multi_tile : {rings[name]}"
        case ["slot", name, ring, index]:
            return f"%{name} = pto.multi_tile_get %{ring}[%{index}] : {rings[ring]} -> TILE"
        case ["set" | "wait" as verb, source, target, id_]:
            if id_.isdigit():
                return f"pto.{verb}_flag[<PIPE_{source}>, <PIPE_{target}>, <EVENT_ID{id_}>]"
            return f"pto.{verb}_flag_dyn[<PIPE_{source}>, <PIPE_{target}>, %{id_}]"
        case ["barrier", pipe]:
            return f"pto.barrier <PIPE_{pipe}>"
        case ["for", counter, bound, "{"]:
            return f"scf.for %{counter} = %0 to %{bound} step %1 {{"
        case ["if", condition, "{"]:
            return f"scf.if %{condition} {{"
        case [result, "=", name, lhs, rhs] if name.isalpha():
            name = f"cmpi {name}," if name in ("eq", "ne", "slt", "sge", "sgt") else name
            return f"{result} = arith.{name} %{lhs}, %{rhs} : index"
    return text


def kernel(body, tile=TILE, before=""):
    """Statements are parted by newlines or semicolons, and each gets a line of its own."""
    rings = {}
    statements = filter(None, map(str.strip, re.split("[;\n]", body)))
    lines = [_expand(text, line, rings) for line, text in enumerate(statements, FIRST_LINE)]
    return "\n".join([f"{before} {_HEAD}", *lines, "return }"]).replace("TILE", tile)


def compiled(text, **options):
    return transform(source_from_text(text, "k.pto"), Options(**options))[0]


def outline(module):
    """The last function in one line, as in "tload set(MTE2>V) for{ wait(MTE2>V) tadd }"."""
    return " ".join(word for each in module.functions[-1].body.ops for word in _words(each))


def _words(op):
    name = op.name.split(".", 1)[1]
    if "_flag" in name:
        pipes = ">".join(op.attrs[end].removeprefix("PIPE_") for end in ("src_pipe", "dst_pipe"))
        return [f"{name.split('_')[0]}({pipes}{'*' * bool(op.operands)})"]
    if name == "barrier":
        return [f"barrier({op.attrs['pipe'].removeprefix('PIPE_')})"]
    if op.regions:
        arms = [[word for each in region[0].ops for word in _words(each)] for region in op.regions if region]
        return [f"{name}{{", *" }else{ ".join(" ".join(arm) for arm in arms).split(), "}"]
    return [name] if op.definition.pipe(op, "a3") or name in ("call", "get_buf", "rls_buf", "cmo.cacheinvalid") else []
