"""Hand-written host functions that launch instances of kernel templates."""

import numpy as np
import pytest

import ptogen

FILL = """#include <pto/npu/kernels/Pto_prefetch.hpp>
template <int Value>
__global__ AICORE void fill(__gm__ int* out) { out[0] = Value; }
"""
PLAIN = "void start(int* out, void* stream) { pto::PTO_PREFETCH(out, 4, stream); fill<3><<<1, 0, stream>>>(out); }\n"
TEMPLATE = "template <int N>\nvoid start(int* out, void* stream) { fill<N + 1><<<1, nullptr, stream>>>(out); }\n"
OVERLOAD = "template <int N>\nvoid start(int* out, int, void* stream) { start<10 * N>(out, stream); }\n"
INSTANCE = "template void start<4>(int* out,\n    void* stream);\n"


def load(tmp_path, text, name=None):
    (tmp_path / "k.cpp").write_text(FILL + text)
    return ptogen.load(tmp_path / "k.cpp", kernel=name)


@pytest.mark.parametrize(
    ("text", "name", "value"),
    [
        (PLAIN, None, 3),
        (PLAIN, "start", 3),
        (TEMPLATE, "start<7>", 8),
        (TEMPLATE + INSTANCE, None, 5),
        (TEMPLATE + INSTANCE, "start", 5),
        (TEMPLATE + OVERLOAD, "start<2>(int*, int, void*)", 21),
    ],
)
def test_the_launcher_runs_its_instance(tmp_path, text, name, value):
    kernel, out = load(tmp_path, text, name), np.zeros(1, np.int32)
    kernel.launch(out, *[0] * (len(kernel.parameters) - 1))
    assert out[0] == value


@pytest.mark.parametrize(
    ("text", "name", "message"),
    [
        (TEMPLATE + INSTANCE + INSTANCE.replace("4", "5"), None, "name one of start<4>, start<5>"),
        (TEMPLATE + OVERLOAD, "start<2>", "name an overload with its parameter types"),
        (TEMPLATE, "stort<2>", "has no kernel `stort<2>`"),
    ],
)
def test_an_unclear_name_is_explained(tmp_path, text, name, message):
    with pytest.raises(ptogen.ArgumentError, match=message):
        load(tmp_path, text, name)
