// Defines what abi.hpp and launch.hpp declare.
#pragma once

#include "../launch.hpp"
#include "../machine/scheduler.hpp"
#include "../report/json_report.hpp"
#include "../report/text_report.hpp"

namespace ptosim::machine {

inline void validate(const ptosim_launch& launch) {
    if (!launch.unified == !(launch.cube || launch.vector)) {
        throw std::invalid_argument("a launch needs a cube entry, a vector entry or both, or else a unified one");
    }
    if (launch.arch > static_cast<uint32_t>(Arch::A5)) throw std::invalid_argument("the arch must be 0 or 1");
    if (launch.devices < 1 || launch.devices > kMaxDevices) {
        throw std::invalid_argument(formatted("a launch has 1 to %u devices", kMaxDevices));
    }
    if (launch.blocks > kMaxBlocks) {
        throw std::invalid_argument(formatted(
            "a device's runtime launches at most %u blocks, not %u; let each block loop over several pieces of work",
            kMaxBlocks, launch.blocks));
    }
}

// Calls `finish` with the finished run, or `refuse` with the reason why there is none.
template <typename Finish, typename Refuse>
auto run_launch(const ptosim_launch& launch, Finish&& finish, Refuse&& refuse) {
    try {
        validate(launch);
        Run run(launch);
        Scheduler(run).run();
        if (run.stop == Stop::OutOfMemory) throw std::bad_alloc();
        return finish(run);
    } catch (const std::invalid_argument& error) {
        return refuse(error.what());
    } catch (const std::bad_alloc&) {
        return refuse("the host ran out of memory");
    }
}

inline Outcome run_for_text(const ptosim_launch& launch) {
    const auto finish = [](const Run& run) {
        print_findings(run);
        const auto count = [&](Grade grade) { return static_cast<int>(select_findings(run.findings, grade).size()); };
        return Outcome{count(Grade::Error), count(Grade::Warning),
                       static_cast<uint64_t>(std::llround(run.totals.cycles))};
    };
    return run_launch(launch, finish, [](const char* reason) {
        std::fprintf(stderr, "error: %s\n", reason);
        return Outcome{1, 0, 0};
    });
}

inline ptosim_status run_for_json(const ptosim_launch& launch, char** report) {
    const auto finish = [&](const Run& run) {
        *report = strdup(JsonReport(run).text().c_str());
        if (run.stop == Stop::Interrupt) return PTOSIM_INTERRUPTED;
        return select_findings(run.findings, Grade::Error).empty() ? PTOSIM_CLEAN : PTOSIM_FINDINGS;
    };
    return run_launch(launch, finish, [&](const char* reason) {
        Json json;
        *report = strdup(json.object([&] { json.field("error", reason); }).text().c_str());
        return PTOSIM_REFUSED;
    });
}

}  // namespace ptosim::machine

namespace ptosim {
PTOSIM_BODY Outcome run_and_print(const ptosim_launch& launch) { return machine::run_for_text(launch); }
}  // namespace ptosim

extern "C" {

PTOSIM_BODY int32_t ptosim_run(const ptosim_launch* launch, char** report) {
    return ptosim::machine::run_for_json(*launch, report);
}

PTOSIM_BODY void ptosim_free(char* report) { std::free(report); }

PTOSIM_BODY const void* const* ptosim_call_chain(const void* site) { return ptosim::machine::CallChains::find(site); }

}  // extern "C"
