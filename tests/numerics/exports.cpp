// The numerics and the arithmetic behind C names, so that a test can build them for several hosts and compare.
#include "../../sim/linkage.hpp"
#undef PTOSIM_BODY
#define PTOSIM_BODY inline
#include "pto/vector/arithmetic_body.hpp"
#include "pto/vector/reduce_body.hpp"

using namespace ptosim;

extern "C" {

void decode_all(int type, const void* from, float* to, int count) { to_f32(DType(type), from, to, size_t(count)); }

void encode_all(int type, const float* from, void* to, int count, int mode, int saturate) {
    from_f32(DType(type), from, to, size_t(count), Rounding(mode), Overflow(saturate));
}

void apply(const char* name, uint8_t* from, uint8_t* to, int count) {
    using namespace vec;
    const Grid dst{to, 1, count, count, DType::F32};
    const Source src{Spread::Tile, {from, 1, count, count, DType::F32}};
    switch (name[0]) {
        case 'e':
            return evaluate({Formula::Exp, dst, src});
        case 'l':
            return evaluate({Formula::Log, dst, src});
        case 'm':
            return evaluate({Formula::MulAdd, dst, src, src, src});
        default:
            return reduce::reduce_rows({Formula::Add, dst.strided(1), src.grid.shaped(count / 100, 100).strided(100)});
    }
}
}

static_assert(std::is_trivial_v<half> && sizeof(half) == 2 && sizeof(float8_e4m3_t) == 1);
static_assert(half(1.5f).bits == 0x3e00 && bfloat16_t(-2).bits == 0xc000 && float(half::from_bits(1)) == 0x1p-24f);
static_assert((half(2048) + half(1)).bits == half(2048).bits, "sums of halves round to half");
static_assert(half(2048) + 1.0f == 2049.0f, "a mixed sum is a float");
static_assert(half(1.00048828125 + 1e-12).bits == 0x3c01, "a double is rounded once");
static_assert(int(pto::int4b_t(-3)) == -3 && dtype_of<uint32_t> == DType::U32 && dtype_of<long long> == DType::I64);
