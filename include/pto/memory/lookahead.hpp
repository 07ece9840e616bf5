// Fetches a kernel's next operand tiles into the host's cache while the current ones are multiplied. A product with
// few rows otherwise spends a third of its time waiting for the host's memory. Only speed depends on this state.
#pragma once

#include <cstdint>

namespace ptosim {

class Lookahead {
  public:
    static Lookahead& of_this_thread() {
        static thread_local Lookahead lookahead;
        return lookahead;
    }

    // A guess is made once three large loads in a row have been evenly spaced.
    void saw_load(const void* start, int64_t row_pitch, int32_t rows, int64_t row_bytes) {
        if (rows * row_bytes < kLargeLoad) return;
        const uintptr_t address = reinterpret_cast<uintptr_t>(start), step = address - last_;
        const bool as_guessed = step == step_ && rows == rows_;
        fetched_ = as_guessed && fetched_ > rows ? fetched_ - rows : 0;
        wanted_ = as_guessed ? kTilesAhead * rows : 0;
        last_ = address, step_ = step, row_pitch_ = row_pitch, rows_ = rows, row_bytes_ = row_bytes;
    }

    // Whole rows, as far as the bytes granted so far go.
    void fetch(int64_t bytes) {
        if (fetched_ >= wanted_) return;
        for (credit_ += bytes; credit_ >= row_bytes_; credit_ -= row_bytes_, ++fetched_) {
            const int32_t tile = fetched_ >= rows_;
            const uintptr_t row = last_ + (1 + tile) * step_ + (fetched_ - tile * rows_) * row_pitch_;
            // Each row is on a page of its own, and the host looks up several pages in the time of one.
            if (fetched_ % kPagesAtOnce == 0) {
                for (int32_t i = kPagesAtOnce; i < 2 * kPagesAtOnce; ++i) prefetch(row + i * row_pitch_);
            }
            for (uintptr_t line = row & ~uintptr_t{63}; line < row + row_bytes_; line += 64) prefetch(line);
        }
    }

  private:
    static constexpr int64_t kLargeLoad = 16384;
    static constexpr int32_t kTilesAhead = 2, kPagesAtOnce = 8;

    static void prefetch(uintptr_t address) { __builtin_prefetch(reinterpret_cast<const void*>(address), 0, 2); }

    uintptr_t last_ = 0, step_ = 0;
    int64_t row_pitch_ = 0, row_bytes_ = 0, credit_ = 0;
    int32_t rows_ = 0, fetched_ = 0, wanted_ = 0;  // the last two count rows past the latest load
};

}  // namespace ptosim
