// A first-in, first-out queue that, unlike std::deque, allocates nothing until it is used.
#pragma once

#include <utility>
#include <vector>

namespace ptosim::machine {

template <typename T>
class Queue {
  public:
    bool empty() const { return size_ == 0; }
    size_t size() const { return size_; }
    T& front() { return slots_[head_]; }
    const T& front() const { return slots_[head_]; }
    const T& operator[](size_t index) const { return slots_[(head_ + index) & (slots_.size() - 1)]; }

    // The new last slot, which may still hold an earlier element's value.
    T& push() {
        if (size_ == slots_.size()) grow();
        return slots_[(head_ + size_++) & (slots_.size() - 1)];
    }
    void pop() {
        head_ = (head_ + 1) & (slots_.size() - 1);
        --size_;
    }

  private:
    void grow() {
        std::vector<T> larger(size_ ? 2 * size_ : 2);
        for (size_t i = 0; i < size_; ++i) larger[i] = std::move(slots_[(head_ + i) & (size_ - 1)]);
        slots_.swap(larger);
        head_ = 0;
    }

    std::vector<T> slots_;
    size_t head_ = 0, size_ = 0;
};

}  // namespace ptosim::machine
