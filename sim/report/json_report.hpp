// The report for launchers; docs/machine-model.md describes it.
#pragma once

#include <cmath>

#include "../machine/run.hpp"
#include "../support/json.hpp"
#include "selection.hpp"

namespace ptosim::machine {

class JsonReport {
  public:
    explicit JsonReport(const Run& run) : run_(run), totals_(run.totals) {
        json_.object([&] {
            write_findings("findings", Grade::Error);
            write_findings("warnings", Grade::Warning);
            json_.field("cycles", std::llround(totals_.cycles)).field("clock_ghz", run.costs.clock_ghz);
            json_.field("instructions", totals_.counts.instructions).field("sets", totals_.counts.sets);
            json_.field("barriers", totals_.counts.barriers).field("signals", totals_.counts.signals);
            json_.field("launch_microseconds", run.launch_microseconds());
            write_work();
            json_.key("pipes").list([&] { write_pipes(); });
            json_.key("arrays").list([&] { write_arrays(); });
            write_possible_strays();
            write_waits();
            if (run.has(PTOSIM_SITES)) write_sites();
            if (run.has(PTOSIM_TRACE)) write_trace();
            if (run.journal) write_shapes();
            if (!run.output.places.empty()) write_output();
        });
    }

    const std::string& text() const { return json_.text(); }

  private:
    using Site = decltype(Totals::sites)::value_type;

    void write_who(const Origin& origin, const Actor& actor) {
        json_.field("site", host_address(origin.site)).field("name", origin.name).field("execution", origin.execution);
        json_.field("device", actor.block % run_.launch.devices).field("block", actor.block / run_.launch.devices);
        json_.field("core", label(actor.seat)).field("pipe", label(actor.pipe));
    }

    void write_findings(const char* key, Grade grade) {
        json_.key(key).objects(select_findings(run_.findings, grade), [&](const Finding* finding) {
            json_.field("kind", label(finding->rule.kind))
                .field("rule", finding->rule.name)
                .field("count", finding->count);
            json_.field("message", finding->message).field("cure", finding->cure);
            json_.key("parties").objects(finding->parties, [&](const Party& party) {
                write_who(party.origin, party.actor);
                json_.field("action", party.action);
                if (!party.is_access()) return;
                const Place& place = party.place;
                json_.field("space", label(place.space)).field("array", place.array).field("address", place.address);
                json_.field("begin", place.bytes.begin).field("end", place.bytes.end);
            });
        });
    }

    void write_work() {
        const Traffic& traffic = totals_.traffic;
        json_.key("work").object([&] {
            json_.field("loaded", std::llround(traffic.loaded)).field("stored", std::llround(traffic.stored));
            json_.field("behind_l2", std::llround(traffic.behind_l2));
            json_.field("multiply_adds", totals_.counts.multiply_adds).field("cube_cycles", totals_.counts.cube_cycles);
            json_.field("vector_bytes", totals_.counts.vector_bytes);
        });
        json_.key("cores").object([&] {
            for (const CoreKind kind : {CoreKind::Cube, CoreKind::Vector, CoreKind::Unified}) {
                json_.field(label(kind), totals_.cores[static_cast<int>(kind)]);
            }
        });
        json_.key("limits").object([&] {
            json_.field("cores", std::llround(traffic.core_cycles)).field("l2", std::llround(traffic.l2_cycles));
            json_.field("memory", std::llround(traffic.memory_cycles));
        });
    }

    void write_pipes() {
        for (const CoreKind kind : {CoreKind::Cube, CoreKind::Vector, CoreKind::Unified}) {
            const double available = totals_.cycles * totals_.cores[static_cast<int>(kind)];
            for (const Pipe pipe : kPipes) {
                const Cycles busy = totals_.busy[static_cast<int>(kind)][index_of(pipe)];
                if (busy == 0) continue;
                json_.object([&] {
                    json_.field("core", label(kind)).field("pipe", label(pipe)).field("busy", std::llround(busy));
                    json_.field("share", std::round(busy / available * 1e4) / 1e4);
                });
            }
        }
    }

    void write_arrays() {
        for (int i = 0; run_.arrays.declared() && i < run_.arrays.count(); ++i) {
            const ArrayUse& use = totals_.counts.arrays[i];
            const Span wanted = use.wanted.empty() ? Span{0, 0} : use.wanted;
            json_.object([&] {
                json_.field("name", run_.arrays[i].name).field("loads", use.loads).field("stores", use.stores);
                json_.field("begin", wanted.begin).field("end", wanted.end);
            });
        }
    }

    void write_possible_strays() {
        json_.key("possible_strays").list([&] {
            for (const auto& [site, sets] : totals_.arrays_by_site) {
                if (run_.arrays.has_neighbours(sets[0]) || run_.arrays.has_neighbours(sets[1]))
                    json_.value(host_address(site));
            }
        });
    }

    void write_site(const Site& site) {
        json_.field("site", site.first.first).field("name", site.second.name).field("core", label(site.first.second));
        json_.field("pipe", label(site.second.pipe)).field("count", site.second.count);
    }

    void write_waits() {
        constexpr size_t kMostWaits = 10;
        std::vector<const Site*> waits;
        for (const Site& site : totals_.sites) {
            if (site.second.waited > 0) waits.push_back(&site);
        }
        std::stable_sort(waits.begin(), waits.end(),
                         [](const Site* a, const Site* b) { return a->second.waited > b->second.waited; });
        waits.resize(std::min(waits.size(), kMostWaits));
        json_.key("waits").objects(waits, [&](const Site* site) {
            write_site(*site);
            json_.field("cycles", std::llround(site->second.waited));
        });
    }

    void write_sites() {
        json_.key("sites").objects(totals_.sites, [&](const Site& site) {
            const SiteTotals& totals = site.second;
            write_site(site);
            json_.field("cycles", std::llround(totals.busy)).field("waited", std::llround(totals.waited));
            json_.field("bytes_read", totals.bytes_read).field("bytes_written", totals.bytes_written);
            json_.field("gm_read", totals.gm_read).field("gm_written", totals.gm_written);
        });
    }

    void write_trace() {
        constexpr const char* kTypes[] = {"work", "set", "wait", "barrier"};
        json_.field("trace_complete", totals_.trace_complete);
        json_.key("trace").objects(totals_.trace, [&](const TraceEvent& event) {
            write_who(event.origin, event.actor);
            json_.field("type", kTypes[static_cast<int>(event.type)]).field("sequence", event.origin.sequence);
            json_.field("start", std::llround(event.start)).field("end", std::llround(event.end));
            json_.field("channel", event.channel).field("library", event.library);
            json_.field("complete", std::llround(std::max(event.end, event.complete)));
            if (event.inner_barrier) json_.field("inner_barrier", true);
            json_.key("accesses").objects(event.accesses, [&](const TraceEvent::Bytes& access) {
                write_bytes(access);
            });
        });
    }

    void write_shapes() {
        constexpr const char* kOrders[] = {"ND", "DN", "NZ", "ZN", "ZZ", "NN"};
        json_.key("shapes").objects(run_.journal->shapes(), [&](const Shape& shape) {
            json_.field("name", shape.instruction).field("dtype", shape.dtype);
            if (const Range& range = shape.operand.range; !shape.operand.is_matrix) {
                json_.field("bytes", range.bytes).key("axes").list([&] {
                    for (int i = 0; i < range.axis_count; ++i) write_pair(range.axes[i].count, range.axes[i].stride);
                });
                return;
            }
            const Matrix& matrix = shape.operand.matrix;
            json_.field("order", kOrders[static_cast<int>(matrix.order)]).field("bits", matrix.element_bits);
            json_.key("window"), write_pair(matrix.rows, matrix.cols);
            json_.key("first"), write_pair(matrix.first_row, matrix.first_col);
            json_.key("full"), write_pair(matrix.full_rows, matrix.full_cols);
            json_.key("box"), write_pair(matrix.box_rows, matrix.box_cols);
        });
    }

    void write_output() {
        const Output& output = run_.output;
        const std::string_view text = output.text;
        json_.key("output").list([&] {
            size_t done = 0;
            for (const Output::Place& place : output.places) {
                json_.value(text.substr(done, place.offset - done)).object([&] {
                    write_who(place.origin, place.actor);
                });
                done = place.offset;
            }
            json_.value(text.substr(done));
        });
    }

    void write_pair(int64_t first, int64_t second) {
        json_.list([&] { json_.value(first).value(second); });
    }

    void write_bytes(const TraceEvent::Bytes& access) {
        constexpr const char* kUses[] = {"read", "write", "atomic", "tmp", "scratch", "signal"};
        const Strip& strip = access.strip;
        json_.field("use", kUses[static_cast<int>(access.use)]).field("space", label(access.space));
        json_.field("array", access.array).field("offset", strip.begin).field("bytes", strip.run);
        json_.key("axes").list([&] {
            if (strip.count > 1) write_pair(strip.count, strip.stride);
        });
    }

    const Run& run_;
    const Totals& totals_;
    Json json_;
};

}  // namespace ptosim::machine
