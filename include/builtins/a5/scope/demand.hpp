// Finds the bytes of UB that a scope really uses.
//
// A load always fills a whole register, so at the end of a row it reaches into other tiles, which other pipes may be
// writing. That does no harm unless those lanes reach a store. A pass from the last step to the first tells which do.
#pragma once

#include "conversion.hpp"
#include "reduction.hpp"
#include "ub.hpp"

namespace ptosim::a5 {

class Demand {
  public:
    explicit Demand(Trace& trace) : trace_(trace) {
        for (uint32_t id = trace.end; id-- > kFirstStep;) pass_back(trace.steps[id], trace.effects[id]);
    }

    // visit(address, bytes) for what a load or a store uses of UB.
    template <typename Visit>
    void for_each_run(uint32_t id, Visit&& visit) {
        const Step& step = trace_.steps[id];
        const Effect& effect = trace_.effects[id];
        const auto visit_from = [&](int64_t address, const ByteSet& bytes) {
            bytes.for_each_run([&](int begin, int end) { visit(address + begin, end - begin); });
        };
        if (is_indexed(step.op)) {
            const IndexedLanes lanes(step);
            const ByteSet used = is_store(step.op) ? effect.active : effect.active & effect.demand;
            for (int i = 0; i < lanes.count(); ++i) {
                if (used.lane(i * lanes.width, lanes.width)) visit(trace_.addresses[effect.address + i], lanes.element);
            }
        } else if (is_store(step.op)) {
            visit_from(effect.address, effect.active);
        } else if (step.op == Op::LoadPredicate) {
            ByteSet bytes;
            for (int i = 0; i < kRegisterBytes; ++i)
                bytes.add_lane(predicate_source(step, i) / 8, effect.demand.has(i));
            visit_from(effect.address, bytes);
        } else if (!effect.map) {
            visit_from(effect.address, effect.demand);
        } else {
            // Whole pairs, so that a load which takes every other element is one run.
            const bool skips = effect.map->reach > kRegisterBytes && effect.map->width < kBlock;
            const WideSet& sources = sources_of(*effect.map, effect.demand);
            for (const int half : {0, 1}) {
                const ByteSet& bytes = sources.halves[half];
                visit_from(effect.address + half * kRegisterBytes,
                           skips ? bytes.lanes_touched(2 * effect.map->width) : bytes);
            }
        }
    }

  private:
    void need(uint32_t id, const ByteSet& bytes) { trace_.effects[id].demand |= bytes; }

    void need_through(const Step& step, const LaneMap* map, const ByteSet& bytes) {
        if (!map) return need(step.a, bytes);
        const WideSet& sources = sources_of(*map, bytes);
        need(step.a, sources.halves[0]);
        need(step.b, sources.halves[1]);
    }

    void pass_back(const Step& step, const Effect& effect) {
        const ByteSet &demand = effect.demand, &active = effect.active, all = ByteSet::all();
        if (is_store(step.op)) {
            need(step.mask, all);
            if (step.op == Op::StorePredicate) return need(step.a, all);
            if (step.op == Op::Scatter) need(step.c, active.lanes_touched(IndexedLanes(step).width));
            return need_through(step, effect.map, active);
        }
        if (!demand.any()) return;
        if (is_lanewise(step.op) || step.op == Op::Select) {
            const bool selects = step.op == Op::Select;
            const ByteSet used = (selects ? demand : demand.lanes_touched(dependent_bytes(step))) & active;
            need(step.a, used);
            need(step.b, selects ? demand & ~active : used);
            need(step.c, used);
            need(step.merged, demand & ~active);
            return need(step.mask, demand.lanes_touched(step.width()));
        }
        need(step.mask, all);
        if (step.op == Op::Convert) {
            const ConversionLanes lanes(step);
            need(step.a, lanes.sources_of(demand.lanes_touched(lanes.to_bytes) & active));
            need(step.merged, demand & ~active);
        } else if (is_between(step.op, Op::Sum, Op::Smallest)) {
            need(step.a, reduction_sources(step, demand) & active);
        } else if (is_between(step.op, Op::Histogram, Op::CumulativeHistogram)) {
            need(step.a, active);
            need(step.b, demand);
        } else if (step.op == Op::ToPredicate) {
            const int bytes = kRegisterBytes / step.width() / 8;
            need(step.a, ByteSet::first((step.variant + 1) * bytes) & ~ByteSet::first(step.variant * bytes));
        } else if (is_between(step.op, Op::Interleave, Op::Squeeze)) {
            need_through(step, effect.map, demand);
            need(step.c, demand.lanes_touched(step.width()));
        } else if (step.op == Op::Gather) {
            need(step.c, (demand & active).lanes_touched(IndexedLanes(step).width));
        } else if (step.op == Op::GatherBlocks) {
            for (int i = 0; i < kRegisterBytes / kBlock; ++i) {
                if (active.has(i * kBlock)) trace_.effects[step.c].demand.add_lane(4 * i, ByteSet::ones(4));
            }
        }
    }

    // Loops ask the same few questions again and again.
    const WideSet& sources_of(const LaneMap& map, const ByteSet& results) {
        Answer& answer = answers_[reinterpret_cast<uintptr_t>(&map) / sizeof map % std::size(answers_)];
        if (answer.map != &map || !(answer.results == results)) answer = {&map, results, map.sources_of(results)};
        return answer.sources;
    }

    struct Answer {
        const LaneMap* map = nullptr;
        ByteSet results;
        WideSet sources;
    };

    Trace& trace_;
    Answer answers_[11];
};

}  // namespace ptosim::a5
