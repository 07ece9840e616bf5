// Which bytes of one on-chip memory hold garbage, and since when.
#pragma once

#include <vector>

#include "strip.hpp"

namespace ptosim::machine {

class Bits {
  public:
    void resize(int64_t count) { words_.resize((count + 63) / 64); }
    uint64_t word(int64_t index) const { return words_[index]; }
    uint64_t word_at(uint64_t position) const {
        const auto held = [&](uint64_t index) { return index < words_.size() ? words_[index] : ~uint64_t{0}; };
        return held(position >> 6) >> (position & 63) | held((position >> 6) + 1) << 1 << (~position & 63);
    }

    bool any(Span span) const {
        uint64_t found = 0;
        each_word(span, [&](int64_t index, uint64_t mask) { found |= words_[index] & mask; });
        return found != 0;
    }
    // The first position in `span` that holds `value`, or its end.
    int64_t find(Span span, bool value) const {
        const uint64_t flip = value ? 0 : ~uint64_t{0};
        for (int64_t position = span.begin; position < span.end; position = (position | 63) + 1) {
            const uint64_t rest = (words_[position >> 6] ^ flip) >> (position & 63);
            if (rest) return std::min(span.end, position + __builtin_ctzll(rest));
        }
        return span.end;
    }
    void set(Span span, bool value) {
        const uint64_t fill = value ? ~uint64_t{0} : 0;
        each_word(span, [&](int64_t index, uint64_t mask) { words_[index] = (words_[index] & ~mask) | (fill & mask); });
    }

  private:
    template <typename Visit>
    static void each_word(Span span, Visit&& visit) {
        if (span.empty()) return;
        const int64_t first = span.begin >> 6, last = (span.end - 1) >> 6;
        const uint64_t head = ~uint64_t{0} << (span.begin & 63), tail = ~uint64_t{0} >> (-span.end & 63);
        if (first == last) return visit(first, head & tail);
        visit(first, head);
        for (int64_t index = first + 1; index < last; ++index) visit(index, ~uint64_t{0});
        visit(last, tail);
    }

    std::vector<uint64_t> words_;
};

// One bit a byte, under one bit for each 64 bytes, so that a tile with no garbage is cleared in a few words.
class Shadow {
  public:
    // Names the instruction that made or first read some garbage; see Block::taints.
    using Taint = uint32_t;
    static constexpr Taint kUntouched = 0;

    // Makes the first `bytes` garbage that no instruction has touched.
    void reset(int64_t size, int64_t bytes) {
        bytes_.resize(size);
        summary_.resize(size / 64);
        taints_.resize(size / kTaintBytes);
        spoil(Span{0, bytes}, kUntouched);
    }

    bool has_garbage(Span span) const { return summary_.any(words_of(span)) && bytes_.any(span); }
    bool is_garbage(Span span) const { return bytes_.find(span, false) == span.end; }
    bool is_untouched(Span word) const { return taints_[word.begin / kTaintBytes] == kUntouched && is_garbage(word); }
    bool has_garbage(const Strip& strip) const { return !first_garbage_row(strip).empty(); }

    // Of the 64 bytes from `address` on. Those past the memory's end count as garbage.
    uint64_t garbage_bits(int64_t address) const { return bytes_.word_at(address); }

    // The first unbroken garbage; empty if there is none.
    Span first_garbage(Span span) const {
        const int64_t begin = bytes_.find(span, true);
        return {begin, bytes_.find({begin, span.end}, false)};
    }
    Span first_garbage(const Strip& strip) const { return first_garbage(first_garbage_row(strip)); }
    Taint taint_in(const Strip& strip) const {
        const Span garbage = first_garbage(strip);
        return garbage.empty() ? kUntouched : taints_[garbage.begin / kTaintBytes];
    }

    void spoil(Span span, Taint taint) {
        if (span.empty()) return;
        bytes_.set(span, true);
        summary_.set(words_of(span), true);
        std::fill(taints_.begin() + span.begin / kTaintBytes, taints_.begin() + (span.end - 1) / kTaintBytes + 1,
                  taint);
    }
    void spoil(const Strip& strip, Taint taint) {
        for (int64_t index = 0; index < strip.count; ++index) spoil(strip.row(index), taint);
    }

    void clear(Span span) {
        const Span words = words_of(span);
        if (!summary_.any(words)) return;
        bytes_.set(span, false);
        summary_.set({words.begin + (bytes_.word(words.begin) != 0), words.end - (bytes_.word(words.end - 1) != 0)},
                     false);
    }
    void clear(const Strip& strip) {
        if (!summary_.any(words_of({strip.begin, strip.end}))) return;
        for (int64_t index = 0; index < strip.count; ++index) clear(strip.row(index));
    }

  private:
    static constexpr int64_t kTaintBytes = 32;

    static Span words_of(Span span) { return span.empty() ? Span{0, 0} : Span{span.begin >> 6, (span.end + 63) >> 6}; }

    Span first_garbage_row(const Strip& strip) const {
        if (!summary_.any(words_of({strip.begin, strip.end}))) return {0, 0};
        for (int64_t index = 0; index < strip.count; ++index) {
            if (bytes_.any(strip.row(index))) return strip.row(index);
        }
        return {0, 0};
    }

    Bits bytes_, summary_;
    std::vector<Taint> taints_;
};

}  // namespace ptosim::machine
