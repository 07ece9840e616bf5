// Estimates how long a scope keeps pipe V busy.
//
// Steps enter a window in order. Each takes its turn on the load and store ports or on the arithmetic units, and starts
// once its sources are ready. So a loop costs its busiest resource, or its chain of dependences if that is longer.
#pragma once

#include "lanewise.hpp"
#include "trace.hpp"

namespace ptosim::a5 {

struct Occupancy {
    double ports, store_port, units, latency;
};

inline Occupancy occupancy_of(const Step& step, const machine::Costs& cost) {
    const Op op = step.op;
    if (step.is_second) return {0, op == Op::StoreInterleaved ? cost.register_store : 0, 0, 0};
    if (op == Op::Gather || op == Op::Scatter) return {cost.register_gather, 0, 0, cost.gather_latency};
    if (is_load(op)) return {cost.register_access, 0, 0, cost.access_latency};
    if (is_store(op)) return {cost.register_access, cost.register_store, 0, cost.access_latency};
    if (op == Op::Divide || op == Op::Modulo || is_between(op, Op::Exp, Op::Sqrt)) {
        return {0, 0, cost.register_sfu * 4 / step.width(), cost.sfu_latency};
    }
    if (is_between(op, Op::Sum, Op::CountBefore) || op == Op::Squeeze)
        return {0, 0, cost.register_reduce, cost.reduce_latency};
    // The scalar side of the loop makes the predicates of tails.
    if (op == Op::Count || op == Op::Pattern || op >= Op::StartStream) return {};
    return {0, 0, cost.register_alu, cost.alu_latency};
}

class Timing {
  public:
    double cycles(const Trace& trace, const machine::Costs& cost) {
        const uint32_t window = std::max<uint32_t>(uint32_t(cost.scope_window), 1);
        double barrier = 0, entered = 0, ports = 0, store_port = 0, units = 0, end = 0;
        ready_.resize(trace.end);
        starts_.clear();
        for (uint32_t id = kFirstStep; id < trace.end; ++id) {
            const Step& step = trace.steps[id];
            const Occupancy needs = occupancy_of(step, cost);
            const bool queues = needs.units > 0 || needs.store_port > 0;
            if (queues && starts_.size() >= window) entered = std::max(entered, starts_[starts_.size() - window]);
            if (step.op == Op::Barrier) entered = barrier = end;
            const double earliest = queues ? entered : barrier;
            double start = step.is_second ? std::max(earliest, ready_[id - 1]) : earliest;
            const auto queue_for = [&](double& resource, double time) {
                if (time > 0) start = std::max(start, resource = std::max(resource, barrier) + time);
            };
            queue_for(ports, needs.ports);
            queue_for(store_port, needs.store_port);
            queue_for(units, needs.units);
            step.for_each_source([&](uint32_t source) { start = std::max(start, ready_[source]); });
            if (queues) starts_.push_back(start);
            end = std::max(end, ready_[id] = start + needs.latency);
        }
        return std::ceil(cost.scope_fixed + end);
    }

  private:
    std::vector<double> ready_;
    std::vector<double> starts_;  // of the steps that wait in the window; loads have a queue of their own
};

}  // namespace ptosim::a5
