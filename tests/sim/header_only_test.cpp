// Drives the machine from C++, with no prebuilt library.
#include <atomic>
#include <chrono>
#include <cstdio>
#include <cstring>
#include <string>
#include <thread>
#include <vector>

#include "kernels/launches.cpp"

static void expect(bool holds, const char* what) { std::printf("%s: %s\n", what, holds ? "yes" : "NO"); }

static bool reports(ptosim::Launch& launch, const char* rule) {
    char* report = launch.report();
    const bool found = std::strstr(report, (std::string("\"rule\":\"") + rule).c_str());
    ptosim_free(report);
    return found;
}

static bool increments(int blocks, int trips, uint64_t seed) {
    std::vector<float> x(blocks * trips * 512, 2), y(x.size());
    const auto kernel = [&] { increment(x.data(), y.data(), trips, trips * 512, 0); };
    ptosim::Launch launch;
    launch.blocks(blocks).schedule_seed(seed).array("x", x.data(), x.size()).array("y", y.data(), y.size());
    launch.settings.threads = 3;
    return launch.on_vector(kernel).run().clean() && y == std::vector<float>(y.size(), 3);
}

// The first half waits a while for the second, so that even a busy host lets the partner take some.
static bool partner_takes_halves() {
    using namespace std::chrono_literals;
    const auto caller = std::this_thread::get_id();
    ptosim::machine::Partner partner;
    int counts[2] = {}, requests = 0;
    std::atomic<int> taken{0};
    for (; taken < 5 && requests < 20000; ++requests) {
        auto work = [&, before = taken.load()](int32_t begin, int32_t end) {
            for (int32_t i = begin; i < end; ++i) ++counts[i];
            if (std::this_thread::get_id() != caller) ++taken;
            for (int nap = 0; begin == 0 && nap < (end == 1 ? 20 : 1) && taken == before; ++nap) {
                std::this_thread::sleep_for(20us);
            }
        };
        const auto run = [](const void* context, int32_t begin, int32_t end) {
            (*static_cast<const decltype(work)*>(context))(begin, end);
        };
        partner.share({run, &work, 2}, 1);
    }
    return taken >= 5 && counts[0] == requests && counts[1] == requests;
}

int main() {
    std::vector<float> x(40 * 512, 1), y(40 * 512);
    increment(x.data(), y.data(), 2, 0, 0);
    expect(y[1023] == 2, "a kernel can be called without a launch");

    expect(increments(40, 20, 0), "blocks run on threads");
    expect(increments(3, 20, 7), "a seeded schedule gives the same values");
    bool other = false;
    std::thread beside([&] { other = increments(8, 20, 0); });
    const bool own = increments(8, 20, 0);
    beside.join();
    expect(own && other, "two launches run at once");

    expect(partner_takes_halves(), "a second thread takes halves, each once");

    const auto late = [&] { late_atomics(x.data(), y.data()); };
    ptosim::Launch turns;
    turns.settings.threads = 3;
    expect(turns.blocks(40).on_vector(late).run().clean() && y[0] == 2 + 35, "blocks move from threads to turns");

    const auto overlapping = [&] { increment(x.data(), y.data(), 1, 0, get_block_idx()); };
    expect(reports(ptosim::Launch().blocks(2).on_vector(overlapping), "between-blocks"), "a race is found");
    expect(reports(ptosim::Launch().blocks(49).on_vector([] { barrier_of_all(nullptr); }), "deadlock"),
           "a deadlock is found");
    expect(!reports(ptosim::Launch().on_vector([&] { fill_by_memcpy(y.data()); }), ""), "raw stores count as written");
    expect(reports(ptosim::Launch().on_vector([] { throw 1; }), "signal"), "an exception is caught");
}
