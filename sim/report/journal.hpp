// Every access of a launch, in order, for a debugger to follow values back. The launch runs on one thread.
#pragma once

#include <array>
#include <cstring>
#include <map>

#include "../abi.hpp"
#include "../memory/footprint.hpp"

namespace ptosim::machine {

// An operand without its address. Accesses name these by number.
struct Shape {
    const char *instruction, *dtype;
    Operand operand;
};

class Journal {
  public:
    explicit Journal(ptosim_journal& output) : output_(output) { output.count = 0; }

    bool seeks_non_finite() const { return output_.seek_non_finite; }
    const std::vector<Shape>& shapes() const { return shapes_; }

    uint32_t shape_number(const char* instruction, const char* dtype, const Operand& operand) {
        Key key = {host_address(instruction), host_address(dtype), operand.is_matrix};
        if (const Matrix& m = operand.matrix; operand.is_matrix) {
            const int64_t fields[] = {m.rows,     m.cols,     m.full_rows, m.full_cols, m.element_bits,
                                      m.box_rows, m.box_cols, m.first_row, m.first_col, static_cast<int>(m.order)};
            std::copy(std::begin(fields), std::end(fields), key.begin() + 3);
        } else {
            key[3] = operand.range.bytes;
            std::memcpy(&key[4], operand.range.axes, operand.range.axis_count * sizeof(Range::Axis));
        }
        const auto [entry, is_new] = numbers_.try_emplace(key, shapes_.size());
        if (is_new) shapes_.push_back({instruction, dtype, operand});
        return entry->second;
    }

    void begin_step() {
        end_step();
        ++step_;
    }

    // `memory` is the host address that the access's offset counts from. Null if there is no room to keep it.
    ptosim_access* add(const ptosim_access& access, const char* memory) {
        const uint64_t number = output_.count++;
        for (; next_probe_ < output_.probe_count && output_.probes[next_probe_].access == number; ++next_probe_) {
            const ptosim_probe& probe = output_.probes[next_probe_];
            access.use == static_cast<uint8_t>(Use::Read) ? copy(probe, memory)
                                                          : void(after_step_.emplace_back(&probe, memory));
        }
        if (number >= output_.capacity) return nullptr;
        ptosim_access& kept = output_.accesses[number] = access;
        kept.step = step_;
        return &kept;
    }

    // Once the step's results are in memory.
    void end_step() {
        for (const auto& [probe, memory] : after_step_) copy(*probe, memory);
        after_step_.clear();
    }

  private:
    using Key = std::array<int64_t, 4 + 2 * Range::kMaxAxes>;

    static void copy(const ptosim_probe& probe, const char* memory) {
        std::memcpy(probe.copy, memory + probe.offset, probe.bytes);
    }

    ptosim_journal& output_;
    std::map<Key, uint32_t> numbers_;
    std::vector<Shape> shapes_;
    std::vector<std::pair<const ptosim_probe*, const char*>> after_step_;
    uint64_t next_probe_ = 0;
    uint32_t step_ = 0;
};

}  // namespace ptosim::machine
