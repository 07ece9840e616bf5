// Drives the machine from C++, with no prebuilt library.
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
