// A launcher is built and called once for each kind of core. Its launches are queued, and then run together.
#pragma once

#include <cstdint>
#include <functional>

#include "sim/launch.hpp"

namespace emulator {

enum class Core { Cube, Vector };

void queue_for(Core core);
void enqueue(uint32_t blocks, std::function<void()> kernel);
void run_queued(ptosim::Arch arch);

}  // namespace emulator
