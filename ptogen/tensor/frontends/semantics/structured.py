"""Linalg, HFusion and HIVM ops in one form: loops, a map from them to each operand, and a function of elements."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from ptogen.ir.nodes import Operation, Value
from ptogen.ir.types import F32, I32, ScalarType, ShapedType
from ptogen.tensor.frontends.semantics.evaluator import Unsupported, dtype_of, sizes_of
from ptogen.tensor.frontends.semantics.scalars import Algebra, is_named, named, rounded
from ptogen.tensor.frontends.syntax.affine import AffineMap, Term, affine_map

# Takes one element of each input and of each output, and returns the outputs' new elements.
Body = Callable[[Algebra, list[Any]], list[Any]]
COPIES = frozenset(
    [f"hivm.hir.{name}" for name in ("load", "store", "copy", "nd2nz", "nz2nd")]
    + ["linalg.copy", "hfusion.load", "hfusion.store"]
)
_PRODUCTS = {
    "matmul": "mk,kn,mn",
    "matmul_transpose_a": "km,kn,mn",
    "matmul_transpose_b": "mk,nk,mn",
    "batch_matmul": "bmk,bkn,bmn",
    "batch_matmul_transpose_a": "bkm,bkn,bmn",
    "batch_matmul_transpose_b": "bmk,bnk,bmn",
    "batch_reduce_matmul": "bmk,bkn,mn",
    "matvec": "mk,k,m",
    "vecmat": "k,kn,n",
    "batch_matvec": "bmk,bk,bm",
    "batch_vecmat": "bk,bkn,bn",
    "dot": "k,k,",
}
_QUANTISATIONS = ("NO_QUANT", "F322F16", "F322BF16", "S322I8", "QF322F32_PRE")
_WINDOWED = re.compile(r"(depthwise_)?conv_\dd_(n\w+?)_([a-z]+)|pooling_(n[a-z]+)_(sum|max|min)")


@dataclass(frozen=True)
class Structured:
    inputs: Sequence[Value]
    outputs: Sequence[Value]
    maps: Sequence[AffineMap]
    body: Body | None  # None: the op's region
    reduced: Sequence[int] = ()
    ignores_outputs: bool = False  # a reduction that does not start from what its outputs hold
    is_product: bool = False

    @property
    def rank(self) -> int:
        return len(self.maps[0].names) if self.maps else 0


def loop_of(index: Operation, loops: int) -> int:
    """The one that a `linalg.index` asks for."""
    if index.attrs["dim"] >= loops:
        raise Unsupported(f"there is no loop {index.attrs['dim']} around it")
    return int(index.attrs["dim"])


def structured(op: Operation) -> Structured | None:
    form = _form(op)
    if form is None:
        return None
    operands = [*form.inputs, *form.outputs]
    if [(len(each.names), len(each.results)) for each in form.maps] != [
        (form.rank, len(sizes_of(each.type))) for each in operands
    ]:
        raise Unsupported("needs a map for each operand, from all its loops to each axis of that operand")
    if not {loop for each in form.maps for loop in each.dimensions} >= {*range(form.rank), *form.reduced}:
        raise Unsupported("each of its loops must simply be an axis of some operand")
    if form.body is None and not (op.blocks and op.body.ops and len(op.body.yields) == len(form.outputs)):
        raise Unsupported("its body must yield an element for each output")
    return form


def _form(op: Operation) -> Structured | None:
    dialect, _, name = op.name.replace(".hir.", ".").partition(".")
    inputs, outputs = op.many("ins") + op.many("quant_scale"), op.many("outs")
    name = "matmul" if name == "mix_matmul" else name
    if dialect not in ("linalg", "hfusion", "hivm") or not outputs or not (inputs or name in ("generic", "map")):
        return None
    is_empty = all(each.op and each.op.name.endswith((".empty", ".alloc_tensor")) for each in outputs)
    if name == "generic":
        reduced = [loop for loop, kind in enumerate(op.attrs["iterator_types"]) if kind != "parallel"]
        return Structured(
            inputs, outputs, list(map(affine_map, map(str, op.attrs["indexing_maps"]))), None, reduced, is_empty
        )
    if name in ("reduce", "vreduce"):
        return _reduction(op, is_empty or dialect == "hivm")
    if name in _PRODUCTS or name in ("contract", "mmadL1", "batchMmadL1"):
        return _product(op, name, is_empty or op.name in ("hivm.hir.matmul", "hivm.hir.mix_matmul"))
    if window := _WINDOWED.fullmatch(name):
        return _windowed(op, window)
    rank = len(sizes_of(outputs[0].type))
    loops = [f"d{loop}" for loop in range(rank)]
    if name in ("transpose", "vtranspose"):
        order = op.attrs.get("permutation", [1, 0])
        picks: list[list[Term]] = [[loops[order.index(axis)] for axis in range(rank)]]
    elif name == "broadcast":
        picks = [[loop for axis, loop in enumerate(loops) if axis not in op.attrs["dimensions"]]]
    else:
        picks = [_stretched(each, outputs[0], loops) for each in inputs]
    maps = [AffineMap(loops, pick) for pick in picks] + [AffineMap(loops, loops)] * len(outputs)
    if "indexing_maps" in op.attrs:
        maps = list(map(affine_map, map(str, op.attrs["indexing_maps"])))
    return Structured(inputs, outputs, maps, _payload(op, len(inputs)) if name == "map" else _function(op, name))


def _stretched(source: Value, target: Value, loops: Sequence[str]) -> list[Term]:
    if not sizes_of(source.type):
        return []
    if len(sizes_of(source.type)) != len(loops):
        return list(loops)  # which is refused, unless the op has maps of its own
    sizes = zip(loops, sizes_of(source.type), sizes_of(target.type), strict=True)
    return [0 if own == 1 and full != 1 else loop for loop, own, full in sizes]


def _payload(op: Operation, count: int) -> Body | None:
    """The short form `{ arith.addf }`, on the first `count` elements."""
    names = [key.partition(".")[2] for key in op.attrs if key.startswith(("arith.", "math."))]
    return None if op.regions or not names else lambda a, elements: [named(a, names[0], elements[:count])]


def _is_signed(op: Operation) -> bool:
    """Whether a named op reads its integers as signed: the first that it has decides, unless an attribute does."""
    elements = (each.type.element if isinstance(each.type, ShapedType) else each.type for each in op.operands)
    integers = (each for each in elements if isinstance(each, ScalarType) and each.is_integer and each.bits > 1)
    says_unsigned = op.attrs.get("cast") == "cast_unsigned" or op.attrs.get("unsigned_mode") in ("ui2si", "ui2ui")
    return not (says_unsigned or op.attrs.get("is_signed") is False or next(integers, I32).is_unsigned)


def _function(op: Operation, name: str) -> Body:
    attrs, dtype, count = op.attrs, dtype_of(op.many("outs")[0].type), len(op.many("ins"))
    signed = _is_signed(op)
    if attrs.get("transpose") or attrs.get("round") is True:
        raise Unsupported("transposing or rounding inside an element-wise op is not supported")
    if op.name in COPIES or name in ("fill", "transpose", "vtranspose", "broadcast", "vbrc"):
        return lambda a, elements: [a.convert(elements[0], dtype, signed)]
    if name == "bitcast" or attrs.get("cast") == "bitcast":
        return lambda a, elements: [a.map("bitcast", elements[0], dtype=dtype)]
    if name in ("cast", "vcast"):
        if attrs.get("enable_overflow") is False and not dtype.is_float:
            raise Unsupported("a saturating cast to integers is not supported; clamp first")
        mode = attrs.get("round_mode") or attrs.get("mode") or "rint"
        return lambda a, elements: [rounded(a, elements[0], dtype, mode, signed)]
    if name == "fixpipe":
        return _drain(op)
    words = (attrs.get(key) for key in ("fun", "kind", "compare_fn", "compare_mode"))
    function = str(next(filter(None, words), "eq" if name == "vcmp" else name)).lower().removeprefix("v")
    if not signed and function in ("max", "min", "div"):
        function += "_unsigned"
    elif not signed and function in ("lt", "le", "gt", "ge", "shr"):
        function = "shrui" if function == "shr" else f"u{function}"
    if not is_named(function):
        raise Unsupported(
            "this op is not supported" if function in name else f"the function '{function}' is not supported"
        )

    def body(a: Algebra, elements: list[Any]) -> list[Any]:
        operands = elements[:count]
        if function in ("select", "sel") and operands[0].dtype.bits > 1:
            operands[0] = a.map("cmpi.ne", operands[0], 0)
        elif name.startswith("elemwise") and function not in ("select", "ldexp", "powi"):
            operands = [a.convert(each, dtype, signed) for each in operands]
        return [a.convert(named(a, function, operands), dtype)]

    return body


def _drain(op: Operation) -> Body:
    scaling, activation = op.attrs.get("pre_quant", "NO_QUANT"), op.attrs.get("pre_relu", "NO_RELU")
    splits = op.attrs.get("dual_dst_mode", "NO_DUAL") != "NO_DUAL" or op.attrs.get("dma_mode") == "nz2dn"
    if scaling not in _QUANTISATIONS or activation not in ("NO_RELU", "NORMAL_RELU") or splits:
        raise Unsupported("a leaky ReLU, a transposed target and one that is split between cores are not supported")
    dtype, is_scaled = dtype_of(op.many("outs")[0].type), bool(op.many("quant_scale"))

    def body(a: Algebra, elements: list[Any]) -> list[Any]:
        value = elements[0] if activation == "NO_RELU" else named(a, "relu", elements[:1])
        if is_scaled:
            value = a.map("mulf", a.convert(value, F32), a.convert(elements[1], F32))
        if not dtype.is_float and dtype.bits < 32:  # narrow integers saturate
            limits = (a.constant(each, value.dtype) for each in (-(1 << dtype.bits - 1), (1 << dtype.bits - 1) - 1))
            value = named(a, "min", [named(a, "max", [value, next(limits)]), next(limits)])
        return [a.convert(value, dtype) if dtype.is_float else rounded(a, value, dtype, "rint")]

    return body


def _reduction(op: Operation, ignores_outputs: bool) -> Structured:
    inputs, outputs = op.many("ins"), op.many("outs")
    loops = [f"d{loop}" for loop in range(len(sizes_of(inputs[0].type)))]
    if op.name == "linalg.reduce":
        reduced, body = op.attrs["dimensions"], _payload(op, 2)
        kept: list[Term] = [loop for axis, loop in enumerate(loops) if axis not in reduced]
    else:
        reduced, function = op.attrs["reduce_dims"], op.attrs["words"][0]
        if not is_named(function) or op.attrs.get("unsigned_src") or not _is_signed(op):
            raise Unsupported(f"the reduction '{function}' is not supported for these operands")
        kept = [0 if axis in reduced else loop for axis, loop in enumerate(loops)]

        def body(a: Algebra, elements: list[Any]) -> list[Any]:
            return [named(a, function, elements)]

    maps = [AffineMap(loops, loops)] * len(inputs) + [AffineMap(loops, kept)] * len(outputs)
    return Structured(inputs, outputs, maps, body, reduced, ignores_outputs)


def _multiply_and_add(op: Operation) -> Body:
    signed = _is_signed(op)

    def body(a: Algebra, elements: list[Any]) -> list[Any]:
        *factors, total = elements
        return [named(a, "add", [total, named(a, "mul", [a.convert(each, total.dtype, signed) for each in factors])])]

    return body


def _product(op: Operation, name: str, ignores_outputs: bool) -> Structured:
    extras = set(op.roles) - {"ins", "outs", "sync_related_args", "tiling_params", "block_sizes", "process_sizes"}
    if extras or len(op.many("ins")) != (6 if "madL1" in name else 2):
        raise Unsupported(f"a product with {', '.join(sorted(extras)) or 'a bias'} is not supported")
    if "indexing_maps" in op.attrs:
        maps = list(map(affine_map, map(str, op.attrs["indexing_maps"])))
    else:
        specs = _PRODUCTS.get(name, _PRODUCTS["batch_matmul" if "batch" in name else "matmul"]).split(",")
        for place, flag in enumerate(("a_transpose", "b_transpose")):
            if flag in op.attrs or flag in op.attrs.get("words", ()):
                specs[place] = specs[place][:-2] + specs[place][:-3:-1]
        loops = list(dict.fromkeys(specs[2] + specs[0]))
        maps = [AffineMap(loops, spec) for spec in specs]
    reduced = [loop for loop in range(len(maps[2].names)) if loop not in maps[2].dimensions]
    return Structured(op.many("ins")[:2], op.many("outs"), maps, _multiply_and_add(op), reduced, ignores_outputs, True)


def _windowed(op: Operation, name: re.Match[str]) -> Structured:
    """A convolution or a pooling, from the layouts in its name."""
    is_depthwise, image, function = name[1], name[2] or name[4], name[5]
    spatial = [letter for letter in image if letter in "dhw"]
    window = name[3] or "".join(spatial)

    def steps(key: str) -> dict[str, int]:
        numbers = list(map(int, re.findall(r"\d+", str(op.attrs.get(key, 1)))))
        if len(numbers) not in (1, len(spatial)):
            raise Unsupported(f"needs {len(spatial)} {key}")
        return dict(zip(spatial, numbers * len(spatial) if len(numbers) == 1 else numbers, strict=True))

    strides, dilations = steps("strides"), steps("dilations")
    result = list(image + "m" * ("m" in window) if function or is_depthwise else image.replace("c", "f"))
    weights = [f"k{letter}" if letter in spatial else letter for letter in window]
    pixels: list[Term] = [
        [[x, "*", strides[x]], "+", [f"k{x}", "*", dilations[x]]] if x in spatial else x for x in image
    ]
    loops = list(dict.fromkeys(result + weights))
    maps = [AffineMap(loops, pixels), AffineMap(loops, weights), AffineMap(loops, result)]
    body: Body = (
        (lambda a, x: [named(a, function, [x[2], a.convert(x[0], x[2].dtype)])]) if function else _multiply_and_add(op)
    )
    return Structured(op.many("ins"), op.many("outs"), maps, body, range(len(result), len(loops)))
