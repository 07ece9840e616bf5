// A5's TPipe opens with credits on top of its empty ring, which let the producer overwrite slots that are in use.
// This one takes them back at once, and at its end leaves none over. It also suits a library that grants none.
#ifndef PTOGEN_PIPE
#define PTOGEN_PIPE ptogen::Pipe
namespace ptogen {
template <uint8_t Flag, uint8_t Way, uint32_t SlotSize, uint32_t Slots, uint32_t LocalSlots = 2, bool NoSplit = false>
struct Pipe : TPipe<Flag, Way, SlotSize, Slots, LocalSlots, NoSplit> {
    using Base = TPipe<Flag, Way, SlotSize, Slots, LocalSlots, NoSplit>;
    // Base's constructor grants the credits, and its destructor takes them.
    union Grant {
        Base pipe;
        AICORE inline Grant() : pipe(nullptr, 0, 0) {}
        AICORE inline ~Grant() {}
    };

    AICORE inline Pipe(__gm__ void* memory, uint32_t to_vector, uint32_t to_cube) : Base(memory, to_vector, to_cube) {
        Base taker(*this);
    }
    AICORE inline ~Pipe() {
        constexpr auto split = NoSplit ? TileSplitAxis::TILE_NO_SPLIT : TileSplitAxis::TILE_UP_DOWN;
        const uint32_t pushed = this->prod.getTileId(), period = Base::SyncPeriod;
        const uint32_t taken = pushed > Slots ? (pushed - 1) / period - (Slots - 1) / period : 0;
        for (uint32_t i = taken; i < pushed / period; ++i) this->prod.template allocate<split>();
        this->prod.setTileId(0, 0);
        Grant for_base;
    }
};
}  // namespace ptogen
#endif
