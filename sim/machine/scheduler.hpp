// Runs a launch to its end. Blocks that meet one another take turns on the launching thread.
#pragma once

#include "accounts.hpp"
#include "independent_blocks.hpp"

namespace ptosim::machine {

class Scheduler {
  public:
    explicit Scheduler(Run& run) : run_(run), accounts_(run), blocks_(run), resident_on_(run.launch.devices) {}

    void run() {
        const Guard guard(run_);
        for (bool moved = true; moved && run_.stop == Stop::None;) {
            moved = run_residents();
            moved |= start_blocks();
        }
        run_.stop == Stop::None ? report_stuck() : collect_stopped();
        for (auto& block : resident_) {
            block->halted = true;
            accounts_.retire(std::move(block));
        }
        if (run_.stop == Stop::None) accounts_.close();
        share_memory(run_);
    }

  private:
    bool run_residents() {
        bool moved = false;
        for (auto& block : resident_) {
            moved |= run_block(*block);
            if (!block->ended) continue;
            --resident_on_[block->device()];
            accounts_.retire(std::move(block));
        }
        resident_.erase(std::remove(resident_.begin(), resident_.end(), nullptr), resident_.end());
        return moved;
    }

    bool start_blocks() {
        bool started = false;
        while (!blocks_.empty() && resident_on_[blocks_.next_device()] < run_.wave_size()) {
            std::unique_ptr<Block> block = blocks_.next();
            if (!block) break;
            started = true;
            accounts_.admit(*block);
            if (!block->ended) run_block(*block);
            if (block->ended) {
                accounts_.retire(std::move(block));
            } else {
                ++resident_on_[block->device()];
                resident_.push_back(std::move(block));
            }
        }
        return started;
    }

    // Blocks that wait for one that was halted have no fault of their own.
    void report_stuck() {
        std::vector<Block*> stuck;
        for (const auto& block : resident_) stuck.push_back(block.get());
        if (!accounts_.any_halted()) report_deadlock(stuck);
    }

    void collect_stopped() {
        if (run_.stop != Stop::TimeLimit) return;
        while (!blocks_.empty()) {
            std::unique_ptr<Block> block = blocks_.next();
            if (!block) break;
            accounts_.admit(*block);
            resident_.push_back(std::move(block));
        }
        // The limit may have passed between two turns, with no core there to be stopped.
        if (Finding* finding = run_.findings.count(rules::kTimeLimit, nullptr)) {
            word_time_limit(*finding, run_);
            if (!resident_.empty()) {
                finding->parties = {{resident_[0]->cores[0]->call, resident_[0]->cores[0]->actor, "was here"}};
            }
        }
    }

    Run& run_;
    Accounts accounts_;
    IndependentBlocks blocks_;
    std::vector<std::unique_ptr<Block>> resident_;
    std::vector<uint32_t> resident_on_;  // by device
};

}  // namespace ptosim::machine
