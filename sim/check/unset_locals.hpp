// Kernels are built so that each local starts as a pattern. One that is stored as it began was never set.
#pragma once

#include "../machine/block.hpp"

namespace ptosim::machine {

// Shorter values would match by chance.
inline bool has_unset_pattern(const char* bytes, int64_t size) {
    constexpr uint32_t kWord = 0x01010101u * kUnsetByte;
    for (int64_t at = 0; at + 4 <= size; at += 4) {
        if (!std::memcmp(bytes + at, &kWord, 4)) return true;
    }
    return false;
}

inline void check_for_unset_locals(Core& core, const ScalarRun& stored) {
    const char* memory = stored.memory == kNotOnChip ? nullptr : core.block.chip->window(stored.memory);
    for (int64_t index = 0; index < stored.strip.count && !core.loaded_unset_pattern; ++index) {
        const int64_t begin = host_address(memory) + stored.strip.row(index).begin;
        if (!has_unset_pattern(reinterpret_cast<const char*>(begin), stored.strip.run)) continue;
        return report(core, rules::kUnsetLocal, stored.origin, Pipe::S, [&](Finding& finding) {
            finding.message = formatted("%s writes bytes of 0x%X, which a local variable holds until it is set",
                                        stored.origin.name, kUnsetByte);
            finding.cure = "give the variable a value on every path";
        });
    }
}

}  // namespace ptosim::machine
