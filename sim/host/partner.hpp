// A second host thread that takes half of a large copy or product, for a launch with fewer blocks than processors.
#pragma once

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <mutex>
#include <system_error>
#include <thread>

#include "../instruction.hpp"

namespace ptosim::machine {

// A half takes a few microseconds, so both sides spin. Whenever the partner is not ready, the caller does it all.
class Partner {
  public:
    Partner() = default;
    Partner(const Partner&) = delete;
    Partner& operator=(const Partner&) = delete;
    ~Partner() {
        if (!thread_.joinable()) return;
        {
            const std::lock_guard<std::mutex> lock(mutex_);
            dismissed_ = true;
        }
        woken_.notify_one();
        thread_.join();
    }

    void share(const SharedWork& work, int32_t middle) {
        if (++requests_ == kRequestsBeforeHiring) hire();
        work_ = work, middle_ = middle;
        const bool offered = change(State::Ready, State::Offered);
        // The first requests are always cut, so that a body which cannot be shows that on any host, however busy.
        if (!offered && requests_ > kRequestsBeforeHiring) {
            if (state_ == State::Asleep) woken_.notify_one();
            return work.run(work.context, 0, work.count);
        }
        work.run(work.context, 0, middle);
        if (!offered || change(State::Offered, State::Away)) return work.run(work.context, middle, work.count);
        for (const auto start = Time::now(); state_ == State::Taken;) {
            if (Time::now() - start > kPatience) std::this_thread::yield();
        }
    }

  private:
    using Time = std::chrono::steady_clock;
    // Only the caller makes and withdraws an offer, and it wakes a partner that is Asleep but not one that is Away.
    enum class State { Away, Ready, Offered, Taken, Asleep };

    static constexpr uint64_t kRequestsBeforeHiring = 16;
    static constexpr std::chrono::microseconds kPatience{100};
    // A turn that takes this long means that something else wants the processor, so the partner rests.
    static constexpr std::chrono::milliseconds kDisplaced{1}, kRest{30};

    bool change(State from, State to) { return state_ == from && state_.compare_exchange_strong(from, to); }

    void hire() try {
        thread_ = std::thread([this] { serve(); });
    } catch (const std::system_error&) {
        // The block goes on alone.
    }

    void serve() {
        for (auto idle_since = Time::now(); !dismissed_;) {
            const auto start = Time::now();
            change(State::Away, State::Ready);
            if (change(State::Offered, State::Taken)) {
                work_.run(work_.context, middle_, work_.count);
                state_ = State::Away;
                idle_since = Time::now();
            } else {
                std::this_thread::yield();
            }
            const bool displaced = Time::now() - start > kDisplaced, unused = start - idle_since > kPatience;
            if ((displaced || unused) && (state_ == State::Away || change(State::Ready, State::Away))) {
                rest(displaced ? State::Away : State::Asleep);
                idle_since = Time::now();
            }
        }
    }

    // A call to wake that comes too early is repeated with the next request.
    void rest(State as) {
        std::unique_lock<std::mutex> lock(mutex_);
        state_ = as;
        if (!dismissed_) woken_.wait_for(lock, kRest);
        state_ = State::Away;
    }

    // What the two threads pass to and fro shares one cache line.
    alignas(64) std::atomic<State> state_{State::Away};
    std::atomic<bool> dismissed_{false};
    SharedWork work_ = {};
    int32_t middle_ = 0;
    uint64_t requests_ = 0;

    std::mutex mutex_;
    std::condition_variable woken_;
    std::thread thread_;
};

}  // namespace ptosim::machine
