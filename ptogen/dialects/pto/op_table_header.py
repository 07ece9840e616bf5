"""Writes the op table for the instruction library. Send the module's output to include/pto/common/op_table.hpp."""

import sys
from collections.abc import Iterator, Mapping

from ptogen.dialects.pto import op_table
from ptogen.dialects.pto.op_table import CONVERSIONS, PRODUCTS, TYPES, DType
from ptogen.target import Arch

_CPP = {
    DType.I4: "pto::int4b_t",
    **{DType[f"{sign.upper()}I{bits}"]: f"{sign}int{bits}_t" for bits in (8, 16, 32, 64) for sign in ("", "u")},
    DType.F16: "half",
    DType.BF16: "bfloat16_t",
    DType.F32: "float",
    DType.FP8E4M3: "float8_e4m3_t",
    DType.FP8E5M2: "float8_e5m2_t",
    DType.HIF8: "hifloat8_t",
    DType.E8M0: "float8_e8m0_t",
    DType.FP4E2M1: "float4_e2m1x2_t",
    DType.FP4E1M2: "float4_e1m2x2_t",
}
_OPENING = """\
// Generated from ptogen/dialects/pto/op_table.py; see docs/contributing.md.
#pragma once

#include "../numerics/dtype.hpp"
#include "arch_macro.hpp"

// clang-format off
namespace ptosim::op_table {
"""


def _list(dtypes: DType) -> str:
    return ", ".join(_CPP[dtype] for dtype in dtypes if dtype in _CPP)


def _identifier(name: str) -> str:
    return name.replace(".", "_").replace(" ", "_")


def _limits() -> Iterator[str]:
    for name, value in vars(op_table).items():
        if type(value) is int and name != "KIB":
            yield f"inline constexpr int32_t k{name.title().replace('_', '')} = {value};"
    yield ""


def _conversions() -> Iterator[str]:
    for route, table in CONVERSIONS.items():
        yield f"constexpr DTypeSet {_identifier(route)}(bool a5, DType source) {{"
        for arch, test in (Arch.A3, "!a5"), (Arch.A5, "a5"):
            for source, targets in table.on(arch).items():
                yield f"    if ({test} && source == dtype_of<{_list(source)}>) return dtype_set<{_list(targets)}>;"
        yield "    return 0;\n}\n"
    yield "constexpr DTypeSet products(bool a5, DTypeSet factors) {"
    for arch, test in (Arch.A3, "!a5"), (Arch.A5, "a5"):
        for factors, product in PRODUCTS[arch]:
            yield f"    if ({test} && !(factors & ~dtype_set<{_list(factors)}>)) return dtype_set<{_list(product)}>;"
    yield "    return 0;\n}\n"


def _pairs(pairs: Mapping[DType, DType]) -> str:
    return "; ".join(f"{_list(source)} to {_list(targets)}" for source, targets in pairs.items())


def _macros(arch: Arch) -> Iterator[str]:
    """An op's first row goes by the op's name, and another also by its form or operand."""
    yield f'#define PTOSIM_GENERATION "{arch.title}"'
    for op, rows in TYPES.items():
        for row in rows:
            key = f"_{row.key}" if row.form or row is not rows[0] else ""
            yield f"#define PTOSIM_TYPES_{_identifier(op.upper() + key)} ({_list(row.in_cpp(arch))})"
    for route, table in CONVERSIONS.items():
        yield f'#define PTOSIM_PAIRS_{_identifier(route)} "{_pairs(table.on(arch))}"'
    yield f'#define PTOSIM_PAIRS_products "{_pairs(dict(PRODUCTS[arch]))}"'


def header() -> str:
    macros = ["#ifdef PTO_NPU_ARCH_A5", *_macros(Arch.A5), "#else", *_macros(Arch.A3), "#endif"]
    return "\n".join(
        [_OPENING, *_limits(), *_conversions(), "}  // namespace ptosim::op_table\n", *macros, "// clang-format on\n"]
    )


if __name__ == "__main__":
    sys.stdout.write(header())
