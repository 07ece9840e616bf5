// What the transfer templates call. The bodies work out the bytes from these plain arguments.
#pragma once

#include "../common/descriptors.hpp"

namespace ptosim {

struct ConvDesc {
    void* data;
    int32_t element_bits, rank;
    pto::Layout layout;
    int64_t shape[6];
};

// What happens to values on their way out of L0C. A store from another memory looks only at `atomic`.
struct Fixpipe {
    enum class Scaling : uint8_t { None, Scalar, PerColumn };

    Scaling scaling = Scaling::None;
    bool relu = false, atomic = false;
    pto::STPhase phase = pto::STPhase::Unspecified;
    pto::AccToVecMode target = pto::AccToVecMode::SingleModeVec0;
    uint64_t scalar = 0;
    const void* per_column = nullptr;
};

// TMOV, TEXTRACT and TINSERT share their paths, and differ in which tile the position and the extent belong to.
struct Placement {
    enum class Kind : uint8_t { Move, Extract, Insert };

    Kind kind;
    int32_t row = 0, col = 0;
    bool one_element = false;  // the valid shape is 1 by 1 at compile time, so the scalar unit does the work
    bool k_aligned = false;    // of a Left tile
    bool whole_boxes = false;  // a split TINSERT
};

struct Indexing {
    bool by_rows = true;
    pto::ScatterOOB outside = pto::ScatterOOB::Undefined;  // a gather gives zeros for what it skips
    pto::ScatterAtomicOp combine = pto::ScatterAtomicOp::None;
    pto::ScatterConflict winner = pto::ScatterConflict::Last;
    bool one_element = false;
    bool on_vector_core = false;  // which then gathers for the cube core
};

void issue_load(const TileDesc& tile, const ViewDesc& view);
void issue_load(const ConvDesc& tile, const ViewDesc& view);
void issue_prefetch(const TileDesc& tile, const ViewDesc& view);
void issue_store(const ViewDesc& view, const TileDesc& tile, bool atomic);
void issue_store_from_acc(const ViewDesc& view, const TileDesc& acc, const Fixpipe& fixpipe);
void issue_from_acc(const TileDesc& dst, const TileDesc& acc, const Placement& placement, const Fixpipe& fixpipe);
void issue_from_mat(const TileDesc& dst, const TileDesc& src, const Placement& placement);
void issue_from_filter(const TileDesc& dst, const ConvDesc& src, const Placement& placement);
void issue_from_vec(const TileDesc& dst, const TileDesc& src, const Placement& placement);
void issue_extract_to_boxes(const TileDesc& dst, const TileDesc& src, int32_t row, int32_t col);
void issue_arrange_scales(const TileDesc& dst, const TileDesc& src, const TileDesc& tmp, bool grouped_by_rows);
void issue_gather(const TileDesc& dst, const ViewDesc& table, const TileDesc& indices, const Indexing& how);
void issue_gather_to_mat(const TileDesc& dst, const ViewDesc& table, const ViewDesc& indices, void* scratch,
                         const Indexing& how);
void issue_scatter(const ViewDesc& table, const TileDesc& src, const TileDesc& indices, const Indexing& how);
void print_tile(const TileDesc& tile, pto::PrintFormat format);
void print_view(const ViewDesc& view, pto::PrintFormat format);

}  // namespace ptosim
