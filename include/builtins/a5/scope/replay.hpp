// Computes the steps of a scope in order, and follows never-written bytes through its registers.
#pragma once

#include "conversion.hpp"
#include "reduction.hpp"
#include "ub.hpp"

namespace ptosim::a5 {

// The special registers of the squeezing stores. They outlast a scope.
struct Cursor {
    int64_t offset, kept_bytes;
};

class Replay {
  public:
    void run(Trace& trace) {
        trace_ = &trace;
        ub_ = {trace.ub, checks_are_on()};
        prepare();
        for (uint32_t id = kFirstStep; id < trace.end; ++id) {
            const Step& step = trace.steps[id];
            Held& held = *(held_[id] = take());
            held.value.garbage = {};
            held.has_bits = false;
            perform(step, trace.effects[id], held);
            step.for_each_source([&](uint32_t source) { release(source, id); });
            release(id, 0);
        }
    }

  private:
    struct Held {
        Value value;
        ByteSet bits;  // as a predicate
        bool has_bits = false;
    };

    void prepare() {
        const uint32_t end = trace_->end;
        last_use_.assign(end, 0);
        for (uint32_t id = kFirstStep; id < end; ++id) {
            trace_->steps[id].for_each_source([&](uint32_t source) { last_use_[source] = id; });
        }
        free_.clear();
        for (Held& held : room_) free_.push_back(&held);
        held_.resize(end);
        held_[kUndefined] = &undefined_;
        held_[kAbsent] = &zeros_;
    }

    Held* take() {
        if (free_.empty()) return &room_.emplace_back();
        Held* held = free_.back();
        free_.pop_back();
        return held;
    }
    void release(uint32_t id, uint32_t user) {
        if (last_use_[id] != user) return;
        last_use_[id] = UINT32_MAX;
        free_.push_back(held_[id]);
    }

    const Value& value(uint32_t id) const { return held_[id]->value; }
    ByteSet mask_of(const Step& step) {
        if (step.mask == kAbsent) return ByteSet::all();
        Held& held = *held_[step.mask];
        if (!std::exchange(held.has_bits, true)) held.bits = held.value.as_predicate();
        return held.bits;
    }
    const ByteSet& doubt_of(const Step& step) const { return value(step.mask).garbage; }

    void perform(const Step& step, Effect& effect, Held& held) {
        Value& result = held.value;
        if (is_lanewise(step.op)) return lanewise(step, effect, result);
        if (is_indexed(step.op)) return indexed(step, effect, result);
        if (is_load(step.op)) return load(step, effect, result);
        if (is_store(step.op)) return store(step, effect, result);
        switch (step.op) {
            case Op::Select:
                result = value(step.a);
                effect.active = mask_of(step).lanes_led(step.width());
                result.keep_only(effect.active, value(step.b));
                result.garbage |= doubt_of(step).lanes_led(step.width());
                return;
            case Op::Convert: {
                const ConversionLanes lanes(step);
                compute_conversion(step, lanes, value(step.a), result);
                effect.active = lanes.results_of(mask_of(step));
                result.keep_only(effect.active, value(step.merged));
                result.garbage |= lanes.results_of(doubt_of(step));
                return;
            }
            case Op::Count:
            case Op::Pattern:
                held.has_bits = true;
                return result.set_predicate(held.bits = predicate_of(step));
            case Op::Ramp:
                return compute_ramp(step, result);
            case Op::ToPredicate:
                return to_predicate(step, result);
            case Op::ClearCursor:
                core_local<Cursor>().offset = 0;
                return;
            default:
                if (is_between(step.op, Op::Sum, Op::CountBefore)) combine(step, effect, result);
                if (is_between(step.op, Op::Interleave, Op::Squeeze)) permute(step, effect, result);
        }
    }

    void lanewise(const Step& step, Effect& effect, Value& result) {
        const bool scalar_first = step.a == kAbsent, scalar_second = step.b == kAbsent && !is_unary(step.op);
        if (scalar_first || scalar_second) scalar_.fill(step.width(), step.scalar);
        const Sources sources = {scalar_first ? scalar_ : value(step.a), scalar_second ? scalar_ : value(step.b),
                                 value(step.c)};
        compute_lanewise(step, sources, result);
        const ByteSet garbage = sources.a.garbage | sources.b.garbage | sources.c.garbage;
        if (garbage.any()) result.garbage = garbage.lanes_touched(dependent_bytes(step));
        effect.active = mask_of(step).lanes_led(step.width());
        result.keep_only(effect.active, value(step.merged));
        if (doubt_of(step).any()) result.garbage |= doubt_of(step).lanes_led(step.width());
    }

    void combine(const Step& step, Effect& effect, Value& result) {
        const int width = step.op == Op::CountBefore ? step.width() : size_of(step.source_type);
        effect.active = mask_of(step).lanes_led(width);
        const ByteSet garbage = (value(step.a).garbage & effect.active) | doubt_of(step).lanes_led(width);
        if (step.op <= Op::Smallest) {
            compute_reduction(step, value(step.a), effect.active, result);
            result.garbage = reduced(step, garbage);
            return;
        }
        if (step.op == Op::CountBefore) {
            count_before(step, effect.active, result);
        } else {
            compute_histogram(step, {value(step.a), value(step.b), value(step.c)}, effect.active, result);
        }
        result.garbage = garbage.any() ? ByteSet::all() : value(step.b).garbage;
    }

    void to_predicate(const Step& step, Value& result) {
        const Value& source = value(step.a);
        const int width = step.width(), lanes = kRegisterBytes / width;
        result.clear();
        for (int i = 0; i < lanes; ++i) {
            const int byte = (step.variant * lanes + i) / 8 % kRegisterBytes;
            result.bytes[i * width] = source.bytes[byte] >> i % 8 & 1;
            result.garbage.add_lane(i * width, source.garbage.has(byte));
        }
    }

    void permute(const Step& step, Effect& effect, Value& result) {
        const int width = step.width(), lanes = kRegisterBytes / width;
        ByteSet doubt;
        if (step.op == Op::Shuffle) {
            const Value& indices = value(step.c);
            effect.map = &trace_->maps.emplace_back(width, [&](int i) { return indices.bits_at(width, i) % lanes; });
            doubt = indices.garbage.lanes_touched(width);
        } else if (step.op == Op::Squeeze) {
            const ByteSet mask = mask_of(step);
            int next = 0, kept = 0;
            effect.map = &trace_->maps.emplace_back(width, [&](int) {
                while (next < lanes && !mask.has(next * width)) ++next;
                return next < lanes ? (++kept, next++) : LaneMap::kZero;
            });
            if (Squeezing(step.variant) == Squeezing::Stored) core_local<Cursor>().kept_bytes = kept * width;
            if (doubt_of(step).lanes_led(width).any()) doubt = ByteSet::all();
        } else {
            effect.map = &FixedMaps::get(FixedMaps::Kind(int(step.op) - int(Op::Interleave)), width, step.variant);
        }
        apply(*effect.map, step, result);
        result.garbage |= doubt;
    }

    void apply(const LaneMap& map, const Step& step, Value& result) {
        const Value &first = value(step.a), &second = value(step.b);
        uint8_t both[2 * kRegisterBytes];
        if (step.b != kAbsent) {
            std::memcpy(both, first.bytes, kRegisterBytes);
            std::memcpy(both + kRegisterBytes, second.bytes, kRegisterBytes);
        }
        map.apply(step.b != kAbsent ? both : first.bytes, result.bytes);
        result.garbage = map.results_of({{first.garbage, second.garbage}});
    }

    void load(const Step& step, Effect& effect, Value& result) {
        effect.address = step.address;
        if (step.op == Op::LoadPredicate) return ub_.load_predicate(step, result);
        if (step.op == Op::Load) effect.map = map_of_load(Dist(step.variant), step.is_second);
        ub_.load(step.address, effect.map, result);
    }

    void store(const Step& step, Effect& effect, Value& room) {
        const Value* stored = &value(step.a);
        ByteSet doubt;
        effect.address = step.address;
        if (step.op == Op::Store || step.op == Op::StoreInterleaved) {
            const StoreForm form = form_of_store(DistVST(step.variant), step.is_second);
            effect.active = form.lane ? mask_of(step).lanes_led(form.lane) : ByteSet::first(form.bytes);
            if (form.lane && doubt_of(step).any()) doubt = doubt_of(step).lanes_led(form.lane);
            if ((effect.map = form.map)) {
                apply(*form.map, step, room);
                stored = &room;
                effect.active = packed(*form.map, effect.active);
                doubt = form.map->results_of({{doubt, doubt}});
            }
        } else if (step.op == Op::StorePredicate) {
            effect.active = ByteSet::first(pack_predicate(step, *stored, room));
            stored = &room;
        } else if (step.op == Op::StoreCursor) {
            room.fill(4, core_local<Cursor>().offset);
            effect.active = ByteSet::first(4);
            stored = &room;
        } else {
            store_unaligned(step, effect);
        }
        ub_.store(step.site, effect.address, *stored, effect.active, doubt);
    }

    // Both registers of a store share its predicate, which seldom changes from one turn of a loop to the next.
    const ByteSet& packed(const LaneMap& map, const ByteSet& active) {
        if (packing_.map != &map || !(packing_.active == active))
            packing_ = {&map, active, map.results_of({{active, active}})};
        return packing_.packed;
    }

    void store_unaligned(const Step& step, Effect& effect) {
        int64_t bytes = step.scalar;
        if (step.op == Op::StoreSqueezed) {
            Cursor& cursor = core_local<Cursor>();
            bytes = cursor.kept_bytes;
            effect.address += cursor.offset;
            if (Update(step.variant) == Update::Post) cursor.offset += bytes;
        }
        effect.active = ByteSet::first(bytes);
        if (step.ends_stream && (effect.address + bytes) % kBlock) {
            act_as(step.site);
            fault(Fault::InvalidArgument,
                  "%s leaves its last bytes in the alignment register: no vstas or vstar follows", step.site.name);
        }
    }

    void indexed(const Step& step, Effect& effect, Value& result) {
        const IndexedLanes lanes(step);
        const Value& indices = value(step.c);
        const ByteSet mask = mask_of(step), active = lanes.width == kBlock ? mask.lanes_touched(kBlock) : mask;
        const int index_bytes = size_of(step.source_type);
        effect.address = trace_->addresses.size();
        result.clear();
        for (int i = 0, byte = 0; i < lanes.count(); ++i, byte += lanes.width) {
            int32_t& noted = trace_->addresses.emplace_back();
            if (!(step.op == Op::GatherBlocks ? mask.has(i * index_bytes) : active.has(byte))) continue;
            if (ub_.checks && (indices.garbage.lane(i * index_bytes, index_bytes) || doubt_of(step).has(byte))) {
                result.garbage.add_lane(byte, ByteSet::ones(lanes.width));
                act_as(step.site);
                if (is_store(step.op))
                    fault(Fault::Uninitialized, "%s uses never-written bytes as an address", step.site.name);
                continue;
            }
            const int64_t index = step.c == kAbsent ? i * step.scalar : indices.bits_at(index_bytes, i);
            const int64_t address = step.address + index * (step.op == Op::GatherBlocks ? 1 : lanes.element);
            if (!Ub::holds(address, lanes.element) || address % lanes.element) {
                report_address(step, address, lanes.element);
                continue;
            }
            noted = int32_t(address);
            effect.active.add_lane(byte, ByteSet::ones(lanes.element));
            if (is_load(step.op)) {
                ub_.load_lane(address, lanes.element, result, byte);
            } else {
                ub_.store_run(step.site, address, value(step.a), byte, lanes.element, value(step.a).garbage);
            }
        }
    }

    void report_address(const Step& step, int64_t address, int bytes) {
        act_as(step.site);
        if (!check_bounds(Range(trace_->pointer(address), bytes), is_load(step.op) ? Use::Read : Use::Write)) return;
        fault(Fault::Misaligned, "%s reaches byte %d of UB, which is not a multiple of %d", step.site.name,
              int(address), bytes);
    }

    static Held filled(uint8_t byte, const ByteSet& garbage) {
        Held held;
        held.value.fill(1, byte);
        held.value.garbage = garbage;
        return held;
    }

    Trace* trace_ = nullptr;
    Ub ub_ = {};
    std::vector<uint32_t> last_use_;
    std::vector<Held*> held_, free_;
    std::deque<Held> room_;
    Held undefined_ = filled(0xff, ByteSet::all()), zeros_ = filled(0, {});
    Value scalar_ = zeros_.value;
    struct {
        const LaneMap* map;
        ByteSet active, packed;
    } packing_ = {};
};

}  // namespace ptosim::a5
