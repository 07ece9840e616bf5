// The executable and shared libraries of this process.
#pragma once

#include <link.h>
#include <stdint.h>

#include "../memory/strip.hpp"

namespace ptosim::machine {

struct Segment {
    Span span = {0, 0};  // empty if no module holds the address
    const char* path = "";
    int64_t load_offset = 0;
};

// The loaded code or static data that holds `address`.
inline Segment segment_at(int64_t address) {
    struct Search {
        int64_t address;
        Segment found;
    } search = {address, {}};
    if (address == 0) return {};
    dl_iterate_phdr(
        [](dl_phdr_info* module, size_t, void* context) {
            Search& state = *static_cast<Search*>(context);
            for (int i = 0; i < module->dlpi_phnum; ++i) {
                const auto& header = module->dlpi_phdr[i];
                const int64_t begin = module->dlpi_addr + header.p_vaddr, end = begin + header.p_memsz;
                if (header.p_type != PT_LOAD || state.address < begin || end <= state.address) continue;
                state.found = {{begin, end}, module->dlpi_name, static_cast<int64_t>(module->dlpi_addr)};
                return 1;
            }
            return 0;
        },
        &search);
    return search.found;
}

}  // namespace ptosim::machine
