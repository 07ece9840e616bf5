// Finds the elements that an instruction turns into NaN or infinity, as against those that it only passes on.
#pragma once

#include <optional>

#include "garbage_flow.hpp"

namespace ptosim::machine {

enum class Finiteness : uint8_t { Finite, Infinite, NaN };

struct FloatFormat {
    std::string_view name;
    int bytes;
    uint32_t infinity;

    static const FloatFormat* named(const char* dtype) {
        static constexpr FloatFormat kFormats[] = {
            {"f32", 4, 0x7F800000}, {"f16", 2, 0x7C00}, {"bf16", 2, 0x7F80}, {"f8e5m2", 1, 0x7C}};
        for (const FloatFormat& format : kFormats) {
            if (format.name == dtype) return &format;
        }
        return nullptr;
    }

    // Of the least finite element in `bytes`, which are host addresses.
    Finiteness worst(Span span) const {
        const uint32_t largest = bytes == 4   ? largest_magnitude<uint32_t>(span)
                                 : bytes == 2 ? largest_magnitude<uint16_t>(span)
                                              : largest_magnitude<uint8_t>(span);
        return largest < infinity ? Finiteness::Finite : largest == infinity ? Finiteness::Infinite : Finiteness::NaN;
    }
    Finiteness at(int64_t address) const { return worst(Span{address, address + bytes}); }
    Finiteness worst(const Operand& operand) const {
        Finiteness found = Finiteness::Finite;
        for_each_strip(operand, [&](const Strip& strip) {
            for (int64_t index = 0; index < strip.count; ++index) found = std::max(found, worst(strip.row(index)));
        });
        return found;
    }
    int64_t address(const Matrix& matrix, int64_t row, int64_t col) const {
        return host_address(matrix.data) + matrix.offset(row, col) * bytes;
    }

  private:
    template <typename Bits>
    static uint32_t largest_magnitude(Span span) {
        Bits largest = 0;
        for (int64_t at = span.begin; at + int64_t{sizeof(Bits)} <= span.end; at += sizeof(Bits)) {
            Bits bits;
            std::memcpy(&bits, reinterpret_cast<const void*>(at), sizeof bits);
            largest = std::max<Bits>(largest, bits & Bits(~Bits{0}) >> 1);
        }
        return largest;
    }
};

// A NaN in a source explains anything in the results that it feeds, and an infinity explains an infinity.
class NonFiniteSources {
  public:
    // Before the instruction runs, since it may work in place.
    void add(const Operand& source, const FloatFormat& format) {
        const Finiteness worst = format.worst(source);
        for (const Finiteness level : {Finiteness::Infinite, Finiteness::NaN}) {
            if (worst < level) return;
            Source& added = sources_.emplace_back(Source{level, source.flow, std::nullopt});
            if (!source.is_matrix || source.flow == Flow::All) continue;
            added.mask.emplace(source.matrix.rows, source.matrix.cols);
            for_each_element(source.matrix, [&](int64_t row, int64_t col) {
                added.mask->at(row, col) = format.at(format.address(source.matrix, row, col)) >= level;
            });
        }
    }

    // The host address of the first element of `result` that is at `level` and that no source explains, or 0.
    int64_t first_unexplained(const Operand& result, const FloatFormat& format, Finiteness level) const {
        if (format.worst(result) < level) return 0;
        int64_t first = 0;
        const auto consider = [&](int64_t address) { first = !first && format.at(address) == level ? address : first; };
        ElementMask explained(result.is_matrix ? result.matrix.rows : 0, result.is_matrix ? result.matrix.cols : 0);
        for (const Source& source : sources_) {
            if (source.level != level) continue;
            if (!source.mask || !result.is_matrix) return 0;
            explained.add(*source.mask, source.flow);
        }
        if (result.is_matrix) {
            for_each_element(result.matrix, [&](int64_t row, int64_t col) {
                if (!explained.at(row, col)) consider(format.address(result.matrix, row, col));
            });
            return first;
        }
        for_each_strip(result.range, [&](const Strip& strip) {
            for (int64_t index = 0; index < strip.count; ++index) {
                for (int64_t at = 0; at < strip.run; at += format.bytes) consider(strip.row(index).begin + at);
            }
        });
        return first;
    }

  private:
    struct Source {
        Finiteness level;
        Flow flow;
        std::optional<ElementMask> mask;  // without one, it explains all results
    };

    template <typename Visit>
    static void for_each_element(const Matrix& matrix, Visit&& visit) {
        for (int64_t row = 0; row < matrix.rows; ++row) {
            for (int64_t col = 0; col < matrix.cols; ++col) visit(row, col);
        }
    }

    std::vector<Source> sources_;
};

}  // namespace ptosim::machine
