// SplitMix64: the same sequence on every host, which <random>'s distributions do not promise.
#pragma once

#include <stdint.h>

namespace ptosim::machine {

inline uint64_t scrambled(uint64_t bits) {
    bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
    return bits ^ bits >> 31;
}

class Random {
  public:
    explicit Random(uint64_t seed = 0) : state_(scrambled(seed)) {}
    uint64_t below(uint64_t limit) { return scrambled(state_ += 0x9e3779b97f4a7c15) % limit; }

  private:
    uint64_t state_;
};

}  // namespace ptosim::machine
