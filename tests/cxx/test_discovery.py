import signal

import pytest

from ptogen.common.diagnostics import CompileError, Source
from ptogen.cxx.discovery.kernels import discover
from ptogen.cxx.reader import interrupts_deferred, read
from ptogen.cxx.signature import Supplier, from_json, to_json
from ptogen.cxx.source import CoreKind, CppSource

START = """#include <pto/pto-inst.hpp>
using namespace pto;
template <typename T> AICORE void vector_work() { Tile<TileType::Vec, T, 8, 64> t; TADD(t, t, t); }
static AICORE void cube_work() { TileAcc<float, 16, 16> c; TileLeft<half, 16, 16> a; TileRight<half, 16, 16> b;
                                 TMATMUL(c, a, b); }
"""
KERNELS = """
extern "C" __global__ AICORE void vector_only() { vector_work<float>(); }
__global__ AICORE void cube_only() { cube_work(); }
__global__ AICORE void scalar_only(__gm__ int* p) { p[0] = 1; }
__global__ AICORE void guarded(__gm__ int* p) {
#ifdef __DAV_CUBE__
    cube_work();
#else
    (void)p;
#endif
}
__global__ AICORE void mixed() {
#ifdef __DAV_CUBE__
    cube_work();
#else
    wait_flag_dev(0);
#endif
}
#ifdef __DAV_CUBE__
constexpr bool kCube = true;
#else
constexpr bool kCube = false;
#endif
__global__ AICORE void by_constant() { if constexpr (kCube) cube_work(); else vector_work<half>(); }
__global__ AICORE void halves(uint64_t ffts, int* p) {
    set_ffts_base_addr(ffts);
    if (get_subblockid()) vector_work<float>();
}
struct Tiling { int rows, columns, depth; };
enum class Mode : short { Plain };
namespace ops {
__global__ AICORE void typed(const half* a, bfloat16_t* b, uint8_t* c, void* d, int8_t* e, uint32_t f, float g, bool h,
                             Mode i, Tiling j, int64_t) {}
}
AICORE void start(uint64_t* base) { uint64_t address = (uint64_t)base; set_ffts_base_addr(address); }
__global__ AICORE void supplied(int* out, uint8_t* sync, int32_t __pypto_spmd_block_idx) { start((uint64_t*)sync); }
void launch_cube(uint32_t blocks, void* stream) { cube_only<<<blocks, nullptr, stream>>>(); }
"""


def source(text):
    return CppSource(Source("k.cpp", START + text))


@pytest.fixture(scope="module")
def kernels():
    return {signature.name: signature for signature in discover(source(KERNELS))}


def cores(signature):
    return [function.core.value for function in signature.functions]


def test_kernels_and_stubs_are_found_with_their_cores(kernels):
    assert {name: cores(signature) for name, signature in kernels.items()} == {
        "vector_only": ["vector"],
        "cube_only": ["cube"],
        "scalar_only": ["vector"],
        "guarded": ["cube"],
        "mixed": ["cube", "vector"],
        "by_constant": ["cube", "vector"],
        "halves": ["cube", "vector"],
        "ops::typed": ["vector"],
        "supplied": ["vector"],
        "launch_cube": ["cube"],
    }
    assert [name for name, signature in kernels.items() if signature.is_stub] == ["launch_cube"]


def test_parameter_types(kernels):
    assert ", ".join(map(str, kernels["ops::typed"].parameters)) == (
        "a: f16[], b: bf16[], c: any[], d: any[], e: i8[], f: ui32, g: f32, h: i1, i: i16, j: 12 bytes, arg10: i64"
    )


def test_what_a_runtime_supplies_is_recognised(kernels):
    suppliers = [parameter.supplier for parameter in kernels["supplied"].parameters]
    assert suppliers == [Supplier.CALLER, Supplier.FFTS, Supplier.BLOCK_INDEX]


def test_signatures_survive_the_cache(kernels):
    assert from_json(to_json(list(kernels.values()))) == list(kernels.values())


def test_unmarked_functions_pair_up_by_name():
    (pair,) = discover(
        source(
            "AICORE void k_aic(float* x) { cube_work(); }\nAICORE void k_aiv(float* x, int n) { vector_work<float>(); }"
        )
    )
    assert pair.name == "k"
    assert [(function.name, function.arguments) for function in pair.functions] == [("k_aic", (0,)), ("k_aiv", (0, 1))]


def test_both_kinds_of_work_without_guards_share_one_core():
    (kernel,) = discover(source("AICORE void both() { cube_work(); vector_work<float>(); }"))
    assert cores(kernel) == ["unified"]


def test_a_template_is_named_with_its_arguments():
    text = "template <typename T, int N> __global__ AICORE void fill(T* p) { vector_work<T>(); }"
    (kernel,) = discover(source(text), "fill<half, 4>")
    assert (kernel.name, str(kernel.parameters[0])) == ("fill<half, 4>", "p: f16[]")


@pytest.mark.parametrize(("text", "complaint"), [("int x;", "k.cpp:1:1: error: no kernel"), ("\nnot C++", "k.cpp:2:")])
def test_a_text_without_kernels_is_refused(text, complaint):
    with pytest.raises(CompileError, match=complaint):
        discover(CppSource(Source("k.cpp", text)))


def test_an_error_inside_the_instruction_set_is_put_at_the_users_line():
    unit = read(source("void k() {\n  Tile<TileType::Vec, float, 8, 3> ragged;\n}"), CoreKind.VECTOR)
    assert [(error.location.file, error.location.line) for error in unit.errors()][:1] == [("k.cpp", 7)]


def test_ctrl_c_during_a_walk_comes_after_it(interruptible):
    steps = []
    with pytest.raises(KeyboardInterrupt), interrupts_deferred():
        signal.raise_signal(signal.SIGINT)
        steps.append("went on")
    assert steps == ["went on"]
