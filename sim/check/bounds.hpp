// Finds the memory or array that an access belongs to, and checks that it stays inside.
#pragma once

#include "../machine/block.hpp"

namespace ptosim::machine {

// Where an access lies, and what to subtract from a host address to get an address there.
struct Home {
    int memory = kNotOnChip;
    int array = -1;
    int64_t base = 0;
};

__attribute__((cold)) inline void report_access(Core& core, const Rule& rule, Use use, const Place& place,
                                                const std::string& problem, const char* cure) {
    const Pipe pipe = core.active_pipe();
    report(core, rule, core.origin(), pipe, [&](Finding& finding) {
        finding.message =
            formatted("%s %s %s, %s", core.origin().name, action_of(use), place.text().c_str(), problem.c_str());
        finding.cure = cure;
        finding.parties[0].action = action_of(use);
        finding.parties[0].place = place;
    });
}

inline bool can_reach(const Core& core, Space space) {
    if (core.seat == Seat::Unified || (core.seat == Seat::Cube) == (space != Space::UB)) return true;
    return core.identity.arch == Arch::A5 && (space == Space::UB || space == Space::L1);
}

inline bool check_chip_bounds(Core& core, int memory, int64_t address, Span bytes, Use use) {
    const Space space = space_of_memory(memory);
    const int64_t size = capacity(core.identity.arch, space);
    if (!can_reach(core, space)) {
        report_access(core, rules::kMissingMemory, use, {space, "", address, bytes},
                      formatted("which a %s core cannot reach", label(core.identity.kind)),
                      "move this into the other core's section");
        return false;
    }
    if (bytes.begin < 0 || bytes.end > size) {
        const std::string problem = address == Chip::kWildAddress ? "or further: its address is far outside that memory"
                                                                  : "which has " + std::to_string(size) + " bytes";
        report_access(core, rules::kPastMemory, use, {space, "", address, bytes}, problem,
                      "give the tile a lower address or a smaller shape");
        return false;
    }
    core.block.chip->window(memory);
    core.block.chip->note_use(memory, bytes.end);
    return true;
}

// A site that has run off an array and goes on is still overrunning that array, even once it is inside the next.
inline Overrun* continued_overrun(Core& core, Span bytes, Use use) {
    for (Overrun& overrun : core.overruns) {
        if (overrun.site != core.origin().site || overrun.use != use) continue;
        const Span array = core.block.run.arrays[overrun.array].span;
        if (array.end < bytes.end && bytes.begin - (array.end - array.begin) < overrun.end) return &overrun;
    }
    return nullptr;
}

// The array that the access may use, or -1.
inline int check_array_bounds(Core& core, int64_t start, Span bytes, Use use) {
    const Arrays& arrays = core.block.run.arrays;
    Overrun* const overrun = continued_overrun(core, bytes, use);
    const int holder = overrun ? -1 : arrays.holding(bytes);
    const int index = overrun ? overrun->array : holder >= 0 ? holder : arrays.nearest(bytes);
    if (index < 0) {
        report_access(core, rules::kOutsideArray, use, {Space::GM, "", start, bytes}, "but the launch has no arrays",
                      "");
        return -1;
    }
    const Array& array = arrays[index];
    const int64_t base = array.span.begin;
    const Place place = {Space::GM, array.name, start - base, {bytes.begin - base, bytes.end - base}};
    core.block.counts.arrays[index].merge({use == Use::Read, use != Use::Read, place.bytes});
    if (use != Use::Read) arrays.back_up(index);
    if (holder < 0) {
        if (overrun) {
            overrun->end = bytes.end;
        } else if (bytes.begin <= array.span.end && array.span.end < bytes.end) {
            core.overruns.push_back({core.origin().site, use, index, bytes.end});
        }
        report_access(core, rules::kOutsideArray, use, place,
                      "which has " + std::to_string(array.span.end - base) + " bytes",
                      "cut the last tile to what remains, or pass a larger array");
    } else if (array.read_only && use != Use::Read) {
        report_access(core, rules::kReadOnly, use, place, "which is read-only", "pass a writable array");
        return -1;
    }
    SiteTotals* const totals = core.running ? core.running->totals : core.call_totals;
    if (totals && 0 <= holder && holder < 64) totals->arrays[use != Use::Read] |= uint64_t{1} << holder;
    return holder;
}

// Empty, after a report, if `bytes` of the operand that starts at host address `start` may not be accessed.
inline std::optional<Home> find_home(Core& core, int64_t start, Span bytes, Use use) {
    const int memory = core.block.chip->memory_at(start);
    if (0 <= start && start < Chip::kWildAddress) {
        report(core, rules::kNoAddress,
               formatted("%s %s an operand that has no address", core.origin().name, action_of(use)),
               "give a tile its place with TASSIGN, and a GlobalTensor a pointer to an array");
        return std::nullopt;
    }
    if (memory == kNotOnChip) {
        const int array = check_array_bounds(core, start, bytes, use);
        return array < 0 ? std::nullopt : std::optional<Home>({kNotOnChip, array, 0});
    }
    const int64_t address = Chip::address_in_window(start), base = start - address;
    if (!check_chip_bounds(core, memory, address, {bytes.begin - base, bytes.end - base}, use)) return std::nullopt;
    return Home{memory, -1, base};
}

inline void check_alignment(Core& core, const Piece& piece) {
    const Space space = space_of_memory(piece.memory);
    const int64_t needed = tile_alignment(core.identity.arch, space);
    const int64_t address = Chip::address_in_window(host_address(piece.operand->matrix.data));
    if ((address & (needed - 1)) == 0) return;
    report_access(core, rules::kAlignment, piece.operand->use,
                  {space, "", address, {piece.strip.begin, piece.strip.end}},
                  "but a tile there must start at a multiple of " + std::to_string(needed), "align the tile's address");
}

}  // namespace ptosim::machine
