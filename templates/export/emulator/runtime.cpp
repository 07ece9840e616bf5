#include "runtime.hpp"

#include <acl/acl.h>
#include <sys/mman.h>

#include <algorithm>
#include <cstring>
#include <utility>
#include <vector>

namespace {

struct Queued {
    uint32_t blocks = 0;
    std::function<void()> on[2];  // by Core
};

// Between allocations, so that an overrun of one does not land in the next.
constexpr size_t kGap = 1 << 24;

std::vector<ptosim_array> allocations;
thread_local std::vector<Queued> queue;
thread_local size_t next_in_queue;
thread_local emulator::Core queueing;
thread_local bool had_findings;

}  // namespace

void emulator::queue_for(Core core) { queueing = core, next_in_queue = 0; }

void emulator::enqueue(uint32_t blocks, std::function<void()> kernel) {
    if (next_in_queue == queue.size()) queue.emplace_back();
    Queued& launch = queue[next_in_queue++];
    launch.blocks = blocks;
    launch.on[static_cast<int>(queueing)] = std::move(kernel);
}

void emulator::run_queued(ptosim::Arch arch) {
    for (const Queued& queued : std::exchange(queue, {})) {
        const void* arguments = queued.on;
        ptosim_launch launch = ptosim::Launch(arch).blocks(queued.blocks).time_limit(0).settings;
        launch.arguments = &arguments;
        if (queued.on[0]) launch.cube = [](const void* on) { static_cast<const std::function<void()>*>(on)[0](); };
        if (queued.on[1]) launch.vector = [](const void* on) { static_cast<const std::function<void()>*>(on)[1](); };
        // Bounds are checked only for a program that takes its memory from aclrtMalloc.
        launch.arrays = allocations.empty() ? nullptr : allocations.data();
        launch.array_count = allocations.size();
        had_findings |= !ptosim::run_and_print(launch).clean();
    }
}

aclError emulator_status() { return std::exchange(had_findings, false); }

aclError aclrtMalloc(void** address, size_t size, aclrtMemMallocPolicy) {
    *address = mmap(nullptr, size + kGap, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (*address == MAP_FAILED) return 1;
    allocations.push_back({*address, size, "device memory", 0});
    return ACL_SUCCESS;
}

aclError aclrtFree(void* address) {
    const auto found = std::ranges::find(allocations, address, &ptosim_array::base);
    if (found == allocations.end()) return 1;
    munmap(address, found->bytes + kGap);
    allocations.erase(found);
    return ACL_SUCCESS;
}

aclError aclrtMemcpy(void* target, size_t room, const void* source, size_t size, aclrtMemcpyKind) {
    if (size > room) return 1;
    std::memcpy(target, source, size);
    return ACL_SUCCESS;
}
