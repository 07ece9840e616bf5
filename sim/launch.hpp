// Launching a kernel from a C++ program of one's own.
//
//   ptosim::Launch().blocks(4).array("x", x, n).array("y", y, n).on_vector([&] { scale(x, y, n); }).run();
#pragma once

#include "abi.hpp"
#include "hardware.hpp"
#include "linkage.hpp"

namespace ptosim {

struct Outcome {
    int findings = 0;
    int warnings = 0;
    uint64_t cycles = 0;  // an estimate

    bool clean() const { return findings == 0; }
};

// Runs a launch, and prints its findings and warnings on standard error.
Outcome run_and_print(const ptosim_launch& launch);

// Keeps references to the callables that it is given, so build and run it in one expression or name them first.
class Launch {
  public:
    static constexpr uint32_t kMaxArrays = 64;

#if defined(__NPU_ARCH__) && (__NPU_ARCH__ == 3101 || __NPU_ARCH__ == 3510)
    static constexpr Arch kCompiledArch = Arch::A5;
#else
    static constexpr Arch kCompiledArch = Arch::A2A3;
#endif

    explicit Launch(Arch arch = kCompiledArch) {
        settings.arch = static_cast<uint32_t>(arch);
        settings.blocks = settings.devices = 1;
        settings.time_limit = 60;
    }

    template <typename Kernel>
    Launch& on_cube(const Kernel& kernel) {
        return bind<0>(settings.cube, kernel);
    }
    template <typename Kernel>
    Launch& on_vector(const Kernel& kernel) {
        return bind<1>(settings.vector, kernel);
    }
    template <typename Kernel>
    Launch& on_unified(const Kernel& kernel) {
        return bind<2>(settings.unified, kernel);
    }

    // Once one array is named, any access outside the named arrays is a finding.
    template <typename T>
    Launch& array(const char* name, const T* data, size_t count) {
        if (settings.array_count == kMaxArrays) __builtin_trap();
        arrays_[settings.array_count++] = {data, count * sizeof(T), name, 0};
        return *this;
    }
    Launch& blocks(uint32_t count) { return set(settings.blocks, count); }
    // Each device runs the same callables, which tell them apart by ptosim::identity().device.
    Launch& devices(uint32_t count) { return set(settings.devices, count); }
    Launch& schedule_seed(uint64_t seed) { return set(settings.schedule_seed, seed); }
    Launch& time_limit(double seconds) { return set(settings.time_limit, seconds); }
    Launch& options(uint32_t bits) { return set(settings.options, bits); }

    Outcome run() { return with_arguments(run_and_print); }

    // The JSON report instead of printed text; the caller hands it to ptosim_free.
    char* report() {
        char* text = nullptr;
        with_arguments([&](const ptosim_launch& launch) { return ptosim_run(&launch, &text); });
        return text;
    }

    ptosim_launch settings = {};

  private:
    template <typename T>
    Launch& set(T& setting, T value) {
        setting = value;
        return *this;
    }

    template <int Index, typename Kernel>
    Launch& bind(ptosim_entry& entry, const Kernel& kernel) {
        kernels_[Index] = &kernel;
        entry = [](const void* kernels) PTOSIM_UNWATCHED {
            (*static_cast<const Kernel*>(static_cast<const void* const*>(kernels)[Index]))();
        };
        return *this;
    }

    template <typename Run>
    auto with_arguments(Run run) -> decltype(run(settings)) {
        const void* arguments[kMaxDevices];
        for (const void*& argument : arguments) argument = kernels_;
        ptosim_launch launch = settings;
        launch.arguments = arguments;
        launch.arrays = launch.array_count ? arrays_ : nullptr;
        return run(launch);
    }

    const void* kernels_[3] = {};
    ptosim_array arrays_[kMaxArrays];
};

}  // namespace ptosim
