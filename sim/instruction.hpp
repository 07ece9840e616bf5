// How an instruction hands its work to the machine.
//
//   template <typename Tile> PTOSIM_API RecordEvent TADD(Tile& dst, Tile& a, Tile& b) {    // add.hpp
//       PTOSIM_CALL("TADD");
//       issue_add({describe(dst), describe(a), describe(b)});
//       return {};
//   }
//   PTOSIM_BODY void issue_add(const AddArguments& arguments) {                            // add_body.hpp
//       Instruction(Pipe::V).reads(arguments.a).reads(arguments.b).writes(arguments.dst).costs(Work::Add)
//           .issue<compute_add>(arguments);                   // void compute_add(const AddArguments&)
//   }
//
// The machine checks bounds, alignment, races and overlap, follows never-written bytes, and runs the body: at once if
// the pipe is free, otherwise later on a copy of the arguments. A body whose operands are out of bounds is not run.
// Bodies run on several host threads, so they keep no static state; they may use 2 MiB of stack.
//
// An instruction that uses several pipes issues one Instruction for each step, with `hand_over` or `barrier` between
// them (sync.hpp). A step on Pipe::S has run by the time `issue` returns.
#pragma once

#include "core_services.hpp"
#include "operand.hpp"
#include "sync.hpp"

namespace ptosim {

// Which elements of a source decide element (r, c) of each destination. If one of them was never written, so is the
// result, and storing it to GM is a finding. Where either side is a Range, the first four mean All.
enum class Flow : uint8_t {
    Element,     // (r, c), if the source's window has it: element-wise work, copies, changes of layout
    Transposed,  // (c, r)
    Row,         // all of row r: row reductions and broadcasts, a matmul's left operand
    Column,      // all of column c: column reductions and broadcasts, a matmul's right operand and bias
    All,         // every element
    Address,     // the source holds indices or offsets, so a never-written element is a finding at once
    None,        // never-written elements do no harm
};

// How a source or a tmp tile may share bytes with a destination.
enum class Alias : uint8_t {
    Usual,  // Flow::Element on V: in place or regular narrowing only. A tmp tile: apart from all operands. Else: Any
    Never,
    Any,
};

enum class Use : uint8_t { Read, Write, AtomicWrite, Tmp, Scratch, Signal };

// Rows of the cost table. Transfer takes its bandwidth from the spaces of the first source and destination.
enum class Work : uint8_t {
    Transfer,
    Matmul,
    Scalar,
    Add,
    Multiply,
    WithScalar,
    Divide,
    Exp,
    Log,
    Sqrt,
    Reduce,
    Convert,
    Merge  // its repeats are the records that it merges
};

struct Operand {
    Use use;
    Flow flow;
    Alias alias;
    bool is_matrix;
    union {
        Matrix matrix;
        Range range;
    };

    Operand() {}
    Operand(const Matrix& elements) : is_matrix(true), matrix(elements) {}
    Operand(const Range& bytes) : is_matrix(false), range(bytes) {}
};

struct Instruction;
void submit(const Instruction& instruction, const void* arguments, size_t argument_bytes);

struct Instruction {
    static constexpr int kMaxOperands = 10;
    using Body = void (*)(const void* arguments);

    explicit Instruction(Pipe on)
        : pipe(on),
          work(on == Pipe::V   ? Work::Add
               : on == Pipe::S ? Work::Scalar
                               : Work::Transfer) {}

    // Declare the bytes that the device really touches. Empty operands are fine.
    Instruction& reads(const Operand& source, Flow flow = Flow::Element, Alias alias = Alias::Usual) {
        return add(source, Use::Read, flow, alias);
    }
    Instruction& writes(const Operand& target) { return add(target, Use::Write, Flow::Element, Alias::Usual); }
    // A destination that does not depend on the sources, such as padding.
    Instruction& fills(const Operand& target) { return add(target, Use::Write, Flow::None, Alias::Any); }
    Instruction& adds_atomically(const Operand& target) {
        return add(target, Use::AtomicWrite, Flow::Element, Alias::Any);
    }
    // Counts as written, and as never written afterwards.
    Instruction& uses_tmp(const Operand& tmp, Alias alias = Alias::Usual) {
        return add(tmp, Use::Tmp, Flow::None, alias);
    }
    // The first `bytes` of the A2/A3 library's hidden scratch.
    Instruction& uses_scratch(int64_t bytes = kScratchBytes) {
        return add(Range(on_chip(Space::UB, kScratchAddress), bytes), Use::Scratch, Flow::None, Alias::Usual);
    }
    // Signal words in GM that the body sets or adds to; see `poll_until`.
    Instruction& signals(const Range& words) { return add(words, Use::Signal, Flow::None, Alias::Any); }

    // `repeat_count` 0 takes the 256-byte repeats from the largest operand. Each of the `step_count` machine
    // instructions pays the fixed cost. For Work::Scalar, `repeat_count` is the number of scalar UB accesses.
    Instruction& costs(Work kind, int64_t repeat_count = 0, int32_t step_count = 1) {
        work = kind;
        repeats = repeat_count;
        steps = step_count;
        return *this;
    }
    // Gives a matmul its cost, and decides whether accumulating onto it needs a barrier.
    Instruction& multiplies(int32_t m, int32_t k, int32_t n, int32_t input_bits) {
        work = Work::Matmul;
        product = {m, k, n, input_bits};
        return *this;
    }
    // Matmuls with an AccPhase and reads of the same L0C bytes with an STPhase wait for each other without a flag.
    Instruction& has_phase(bool value) {
        phased = value;
        return *this;
    }
    // One machine instruction, which goes through its operands in the order of their addresses, a repeat at a time.
    Instruction& in_repeats() {
        steady = true;
        return *this;
    }
    // Has a barrier of its own pipe inside, which orders the instructions before it against those after it.
    Instruction& has_inner_barrier(bool value = true) {
        inner_barrier = value;
        return *this;
    }

    // For flows that Flow cannot say (select, gather, sort, concatenate). `Follow` replaces the flows of the sources.
    // It is called just before the body, and only if a source has never-written bytes. It must `set_written` or
    // `copy_written` every byte of the destinations.
    template <auto Follow, typename Arguments>
    Instruction& follows(const Arguments&) {
        follow = [](const void* copy) { Follow(*static_cast<const Arguments*>(copy)); };
        return *this;
    }

    template <auto Compute, typename Arguments>
    void issue(const Arguments& arguments) {
        static_assert(__is_trivially_copyable(Arguments) && alignof(Arguments) <= 16, "arguments are copied as bytes");
        body = [](const void* copy) { Compute(*static_cast<const Arguments*>(copy)); };
        submit(*this, &arguments, sizeof(Arguments));
    }
    // A step that touches memory and takes time, but whose values another step computes.
    void issue() { submit(*this, nullptr, 0); }

    Pipe pipe;
    Work work;
    bool phased = false;
    bool inner_barrier = false;
    bool steady = false;
    int32_t steps = 1;
    int64_t repeats = 0;
    struct {
        int32_t m, k, n, input_bits;
    } product = {};
    Body body = nullptr;
    Body follow = nullptr;
    int operand_count = 0;
    Operand operands[kMaxOperands];

  private:
    Instruction& add(const Operand& operand, Use use, Flow flow, Alias alias) {
        if (operand_count == kMaxOperands) __builtin_trap();
        Operand& added = operands[operand_count++] = operand;
        added.use = use;
        added.flow = flow;
        added.alias = alias;
        return *this;
    }
};

// Tell a debugger the whole tiles and the views of the current call, destination first. `layout` gives all but the
// address and the valid shape, and `dtype` is spelled as in "f16".
void note_tile(const Matrix& layout, const char* dtype, const void* data, int32_t rows, int32_t cols);
void note_view(const void* data, const char* dtype);

// Inside a body: declares an access whose place depends on data, as in a gather or scatter. If this returns false the
// range is out of bounds, has been reported, and must be left alone. An on-chip write counts as written. A store of one
// run may give the bytes that it stores, so that cores which store the same are told from those that do not.
bool touch(const Range& range, Use use, const void* stored = nullptr);

// Inside a body or a `follows` function. GM always counts as written, and so does everything when checks are off.
bool is_written(const void* pointer, size_t bytes);
void set_written(void* pointer, size_t bytes, bool written);
void copy_written(void* target, const void* source, size_t bytes);

}  // namespace ptosim
