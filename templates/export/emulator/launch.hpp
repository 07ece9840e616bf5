// Read before a kernel's text, in which `kernel<<<a, b, c>>>(...)` has become `kernel * Configuration(a, b, c)(...)`.
#pragma once

#include <runtime/rt_ffts.h>
#include <pto/pto-inst.hpp>
#include <tuple>

#include "runtime.hpp"

namespace emulator {

template <typename... Arguments>
struct Call {
    uint32_t blocks;
    std::tuple<Arguments...> arguments;
};

struct Configuration {
    template <typename... Rest>
    explicit Configuration(uint32_t count, Rest...) : blocks(count) {}

    template <typename... Arguments>
    Call<Arguments...> operator()(Arguments... arguments) const {
        return {blocks, {arguments...}};
    }

    uint32_t blocks;
};

template <typename... Parameters, typename... Arguments>
void operator*(void (*kernel)(Parameters...), Call<Arguments...> call) {
    enqueue(call.blocks, [=] { std::apply(kernel, call.arguments); });
}

}  // namespace emulator
