// Runs blocks on several host threads for as long as they keep to themselves.
#pragma once

#include <sched.h>

#include <condition_variable>
#include <system_error>
#include <thread>

#include "../host/guard.hpp"
#include "block_runner.hpp"

namespace ptosim::machine {

// Hands out the launch's blocks in a fixed order, each already run until it ended or needed other blocks. Up to that
// point a block shares nothing with the launch, so which thread ran it cannot show in the results.
class IndependentBlocks {
  public:
    explicit IndependentBlocks(Run& run)
        : run_(run), may_hire_(run.block_count() > 1 && run.launch.schedule_seed == 0 && !run.journal) {}
    IndependentBlocks(const IndependentBlocks&) = delete;
    IndependentBlocks& operator=(const IndependentBlocks&) = delete;
    ~IndependentBlocks() { dismiss_helpers(); }

    bool empty() const { return handed_out_ == run_.block_count(); }
    uint32_t next_device() const { return block_at(handed_out_) % run_.launch.devices; }

    // Null if the launch was stopped before the block began.
    std::unique_ptr<Block> next() {
        std::unique_lock<std::mutex> lock(mutex_);
        while (!done_.count(handed_out_)) {
            if (claimed_ == handed_out_ || may_claim()) {
                run_one(lock, true);
            } else {
                changed_.wait(lock);
            }
        }
        std::unique_ptr<Block> block = std::move(done_.extract(handed_out_++).mapped());
        changed_.notify_all();
        lock.unlock();
        if (!block || !block->ended) dismiss_helpers();
        return block;
    }

  private:
    static constexpr double kSecondsBeforeHiring = 100e-6;  // about three times what starting a thread costs
    static constexpr uint32_t kMostAhead = 64;

    // A seeded schedule rotates each wave of blocks, and reverses it for every other seed.
    uint32_t block_at(uint32_t position) const {
        const uint64_t seed = scrambled(run_.launch.schedule_seed);
        if (run_.launch.schedule_seed == 0) return position;
        const uint32_t wave = run_.wave_size() * run_.launch.devices, first = position / wave * wave;
        const uint32_t size = std::min(wave, run_.block_count() - first),
                       rotated = (position - first + (seed >> 40)) % size;
        return first + (seed >> 8 & 1 ? size - 1 - rotated : rotated);
    }

    bool may_claim() const { return !closed_ && claimed_ < run_.block_count() && claimed_ - handed_out_ < kMostAhead; }

    void run_one(std::unique_lock<std::mutex>& lock, bool on_launching_thread) {
        const uint32_t position = claimed_++;
        lock.unlock();
        std::unique_ptr<Block> block;
        try {
            if (run_.stop == Stop::None) block = std::make_unique<Block>(run_, block_at(position));
            if (block && on_launching_thread && may_hire_) block->on_checkpoint = [this] { hire_helpers_if_slow(); };
            if (block) run_block(*block);
            if (block) block->on_checkpoint = nullptr;
        } catch (const std::bad_alloc&) {
            run_.stop = Stop::OutOfMemory;
            block.reset();
        }
        lock.lock();
        closed_ |= !block || !block->ended;
        done_[position] = std::move(block);
        changed_.notify_all();
    }

    void hire_helpers_if_slow() {
        if (!may_hire_ || seconds_now() - run_.started < kSecondsBeforeHiring) return;
        may_hire_ = false;
        cpu_set_t allowed;
        const uint32_t processors = sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed) : 1;
        const uint32_t threads = std::min(
            {run_.launch.threads ? run_.launch.threads : processors, 1 + run_.block_count() - claimed_, kMostAhead});
        try {
            while (helpers_.size() + 1 < threads) helpers_.emplace_back([this] { help(); });
        } catch (const std::system_error&) {
            // The launch goes on with the threads that it got.
        }
    }

    void help() try {
        const Guard guard(run_);
        std::unique_lock<std::mutex> lock(mutex_);
        while (!closed_ && claimed_ < run_.block_count()) may_claim() ? run_one(lock, false) : changed_.wait(lock);
    } catch (const std::bad_alloc&) {
        run_.stop = Stop::OutOfMemory;
    }

    void dismiss_helpers() {
        may_hire_ = false;
        {
            const std::lock_guard<std::mutex> lock(mutex_);
            closed_ = true;
        }
        changed_.notify_all();
        for (std::thread& helper : std::exchange(helpers_, {})) helper.join();
    }

    Run& run_;
    bool may_hire_;
    std::vector<std::thread> helpers_;

    std::mutex mutex_;
    std::condition_variable changed_;
    uint32_t claimed_ = 0, handed_out_ = 0;
    bool closed_ = false;
    std::map<uint32_t, std::unique_ptr<Block>> done_;
};

}  // namespace ptosim::machine
