// Issues a program that a test made up. The nth step is reported as site n + 1.
#include <pto/pto-inst.hpp>

using namespace ptosim;

struct Bytes {
    int32_t in_gm, offset, run, count, stride;
};
struct Step {
    enum : int32_t { kCopy, kHandOver, kBarrier } kind;
    int32_t pipe, other_pipe;
    Bytes source, target;
};

__global__ AICORE void interpret(__gm__ int32_t* program, int steps, __gm__ uint8_t* gm) {
    const auto range = [&](const Bytes& bytes) {
        const uint8_t* base = bytes.in_gm ? gm : static_cast<uint8_t*>(on_chip(Space::UB, 0));
        return Range(base + bytes.offset, bytes.run).times(bytes.count, bytes.stride);
    };
    for (int index = get_block_idx() * steps, end = index + steps; index < end; ++index) {
        const Call call("step", {reinterpret_cast<const void*>(index + 1), nullptr});
        const Step& step = reinterpret_cast<const Step*>(program)[index];
        if (step.kind == Step::kHandOver) {
            hand_over(Pipe(step.pipe), Pipe(step.other_pipe));
        } else if (step.kind == Step::kBarrier) {
            barrier(Pipe(step.pipe));
        } else {
            Instruction(Pipe(step.pipe)).reads(range(step.source), Flow::None).writes(range(step.target)).issue();
        }
    }
}
