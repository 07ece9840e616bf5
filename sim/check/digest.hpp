// A fast checksum of stored bytes, by which two cores that store the same values are told from two that do not.
#pragma once

#include <cstring>

#include "../memory/strip.hpp"
#include "../support/random.hpp"

namespace ptosim::machine {

// Fletcher's sums on 32-byte words. Where the runs are whole words, it does not matter how the bytes are cut into runs.
class Digest {
  public:
    // `strip` holds host addresses.
    Digest& add(const Strip& strip) {
        Words sum = sum_, weighted = weighted_;
        for (int64_t index = 0; index < strip.count; ++index) {
            const char* bytes = reinterpret_cast<const char*>(strip.row(index).begin);
            int64_t left = strip.run;
            for (Words word; left >= kWordBytes; bytes += kWordBytes, left -= kWordBytes) {
                std::memcpy(&word, bytes, kWordBytes);
                weighted += sum += word;
            }
            if (left) {
                Words word = {};
                std::memcpy(&word, bytes, left);
                weighted += sum += word;
            }
        }
        sum_ = sum, weighted_ = weighted;
        return *this;
    }

    uint64_t value() const {
        uint64_t hash = 1;
        for (int lane = 0; lane < 4; ++lane) hash = scrambled(hash + sum_[lane]) + scrambled(weighted_[lane] + lane);
        return hash;
    }

  private:
    static constexpr int64_t kWordBytes = 32;
    typedef uint64_t Words __attribute__((vector_size(kWordBytes)));

    Words sum_ = {}, weighted_ = {};
};

}  // namespace ptosim::machine
