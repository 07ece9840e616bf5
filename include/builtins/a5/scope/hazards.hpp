// Finds the missing mem_bar. The loads and stores of one scope run out of order unless a barrier or a register joins
// them.
#pragma once

#include "trace.hpp"

namespace ptosim::a5 {

class Hazards {
  public:
    void begin(const Trace& trace) {
        trace_ = &trace;
        latest_load_.resize(trace.end);
        for (uint32_t id = kFirstStep; id < trace.end; ++id) {
            uint32_t latest = is_load(trace.steps[id].op) ? id : 0;
            trace.steps[id].for_each_source([&](uint32_t source) { latest = std::max(latest, latest_load_[source]); });
            latest_load_[id] = latest;
        }
        order(Ordering::All);
    }

    // Later stores mostly depend on later loads, so a barrier for those is taken to hold them back too.
    void order(Ordering ordering) {
        const int ordered = int(ordering == Ordering::StoreLoad ? Ordering::All : ordering);
        stores_before_loads_.epoch += (ordered & int(Ordering::StoreLoad)) != 0;
        loads_before_stores_.epoch += (ordered & int(Ordering::LoadStore)) != 0;
        stores_before_stores_.epoch += (ordered & int(Ordering::StoreStore)) != 0;
    }

    void access(uint32_t id, int64_t address, int64_t bytes) {
        const bool stores = is_store(trace_->steps[id].op);
        const int64_t end = std::min(address + bytes, kUbBytes);
        for (int64_t begin = address; 0 <= begin && begin < end; begin = (begin | (kBlock - 1)) + 1) {
            const int64_t block = begin / kBlock, count = std::min(end, (block + 1) * kBlock) - begin;
            const uint32_t mask = uint32_t(ByteSet::ones(int(count)) << begin % kBlock);
            stores ? store(id, block, mask) : load(id, block, mask);
        }
    }

  private:
    // For each block of UB, the bytes touched since the last barrier, and the last step that did.
    struct Pending {
        struct Block {
            uint64_t epoch;
            uint32_t bytes, step;
        };

        uint64_t epoch = 0;
        std::vector<Block> blocks = std::vector<Block>(kUbBytes / kBlock);

        const Block* meeting(int64_t block, uint32_t bytes) const {
            return blocks[block].epoch == epoch && (blocks[block].bytes & bytes) ? &blocks[block] : nullptr;
        }
        void add(int64_t block, uint32_t bytes, uint32_t step) {
            blocks[block] = {epoch, blocks[block].epoch == epoch ? blocks[block].bytes | bytes : bytes, step};
        }
    };

    void load(uint32_t id, int64_t block, uint32_t bytes) {
        if (const auto* store = stores_before_loads_.meeting(block, bytes)) {
            report(InnerRace::StoreThenLoad, *store, id, block, bytes, "put mem_bar(VST_VLD) between the two");
        }
        loads_before_stores_.add(block, bytes, id);
    }

    void store(uint32_t id, int64_t block, uint32_t bytes) {
        const auto* load = loads_before_stores_.meeting(block, bytes);
        // Loads keep their order, so a store comes after every load up to the last one that it depends on.
        if (load && latest_load_[id] < load->step - trace_->steps[load->step].is_second) {
            report(InnerRace::Overwrite, *load, id, block, bytes, "put mem_bar(VLD_VST) between the two");
        }
        // With a load between the two, the checks of that load cover both.
        const auto* store = stores_before_stores_.meeting(block, bytes);
        if (store && store->step != id && !(load && load->step > store->step)) {
            report(InnerRace::Overwrite, *store, id, block, bytes, "put mem_bar(VST_VST) between the two");
        }
        stores_before_loads_.add(block, bytes, id);
        stores_before_stores_.add(block, bytes, id);
    }

    __attribute__((cold)) void report(InnerRace kind, const Pending::Block& earlier, uint32_t id, int64_t block,
                                      uint32_t bytes, const char* cure) const {
        const auto access_by = [&](uint32_t step) {
            return InnerAccess{trace_->steps[step].site, is_store(trace_->steps[step].op) ? Use::Write : Use::Read};
        };
        const uint32_t shared = earlier.bytes & bytes, first = __builtin_ctz(shared), end = 32 - __builtin_clz(shared);
        report_race(kind, access_by(earlier.step), access_by(id),
                    Range(trace_->ub + block * kBlock + first, end - first),
                    " in the same scope, with no barrier between", cure);
    }

    const Trace* trace_ = nullptr;
    Pending stores_before_loads_, loads_before_stores_, stores_before_stores_;
    std::vector<uint32_t> latest_load_;  // that each value depends on
};

}  // namespace ptosim::a5
