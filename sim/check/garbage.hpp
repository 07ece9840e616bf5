// Garbage on chip: where it came from, and reports of it reaching GM, an address or a scalar.
#pragma once

#include "bounds.hpp"

namespace ptosim::machine {

// The taint for garbage that the core's present instruction first read, or made.
inline Shadow::Taint new_taint(Core& core, Use use) {
    std::vector<TaintSource>& taints = core.block.taints;
    const Origin& origin = core.origin();
    const auto known = std::find_if(taints.begin(), taints.end(), [&](const TaintSource& source) {
        return source.origin.site == origin.site && source.use == use;
    });
    if (known != taints.end()) return static_cast<Shadow::Taint>(known - taints.begin() + 1);
    taints.push_back({origin, core.on(core.active_pipe()), use});
    return static_cast<Shadow::Taint>(taints.size());
}

// The taint of whatever is computed from the garbage in `strip`.
inline Shadow::Taint inherited_taint(Core& core, int memory, const Strip& strip) {
    const Shadow::Taint taint = core.block.chip->shadow(memory).taint_in(strip);
    return taint != Shadow::kUntouched ? taint : new_taint(core, Use::Read);
}

// `fate` ends the sentence "TSTORE reads these bytes and ...".
inline void report_garbage(Core& core, int memory, int64_t address, const Strip& strip, const char* fate) {
    const Shadow& shadow = core.block.chip->shadow(memory);
    const Shadow::Taint taint = shadow.taint_in(strip);
    const TaintSource* source = taint == Shadow::kUntouched ? nullptr : &core.block.taints[taint - 1];
    const bool clobbered = source && source->use != Use::Read;
    const Origin& origin = core.origin();
    Finding* finding = core.block.findings().count(clobbered ? rules::kClobbered : rules::kNeverWritten, origin.site);
    if (!finding) return;

    const Place place = {space_of_memory(memory), "", address, shadow.first_garbage(strip)};
    const std::string history =
        !source     ? "they were never written"
        : clobbered ? formatted("they come from bytes that %s %s", source->origin.name, action_of(source->use))
                    : formatted("they come from never-written bytes that %s read", source->origin.name);
    finding->message =
        formatted("%s reads %s and %s, but %s", origin.name, place.text().c_str(), fate, history.c_str());
    finding->cure = !clobbered ? "load or fill the tile first, or shrink the valid shape to what was written"
                    : source->use == Use::Scratch
                        ? "keep live tiles out of UB 184 KiB to 192 KiB, or pass that instruction a tmp tile"
                        : "give the tmp tile bytes of its own";
    finding->parties = {{origin, core.on(core.active_pipe()), "reads", place}};
    if (source) {
        finding->parties.push_back(
            {source->origin, source->actor, clobbered ? "overwrites them" : "reads never-written bytes"});
    }
}

inline void report_garbage(Core& core, const Piece& piece, const char* fate) {
    report_garbage(core, piece.memory, Chip::address_in_window(host_address(start_of(*piece.operand))), piece.strip,
                   fate);
}

// The machine does not see memcpy, nor any raw store of a kernel that was built without the hooks. Bytes that no
// instruction has touched, yet no longer hold their first value, were written in such a way.
inline void notice_unseen_writes(Chip& chip, int memory, const Strip& strip) {
    constexpr int64_t kWordBytes = 4;
    Shadow& shadow = chip.shadow(memory);
    const char* bytes = chip.window(memory);
    for (int64_t index = 0; index < strip.count; ++index) {
        const Span row = strip.row(index);
        const Span garbage = {shadow.first_garbage(row).begin, row.end};
        // All bytes are equal if they equal themselves shifted by one.
        if (garbage.empty() ||
            (bytes[garbage.begin] == char(Chip::kGarbageByte) &&
             !std::memcmp(bytes + garbage.begin, bytes + garbage.begin + 1, garbage.end - garbage.begin - 1))) {
            continue;
        }
        for (int64_t word = garbage.begin & -kWordBytes; word < garbage.end; word += kWordBytes) {
            int32_t value;
            std::memcpy(&value, bytes + word, kWordBytes);
            if (value != -1 && shadow.is_untouched({word, word + kWordBytes})) {
                shadow.clear(Span{word, word + kWordBytes});
            }
        }
    }
}

// The first piece of a source of the running instruction that has garbage and that `wanted` accepts, or null.
template <typename Wanted>
const Piece* find_garbage_source(Core& core, Wanted&& wanted) {
    for (const Piece& piece : core.block.pieces) {
        if (piece.operand->use != Use::Read || piece.memory == kNotOnChip || !wanted(*piece.operand)) continue;
        if (core.block.chip->shadow(piece.memory).has_garbage(piece.strip)) return &piece;
    }
    return nullptr;
}

}  // namespace ptosim::machine
