// What the communication instructions take. Another device's memory is reached through an ordinary GM pointer.
#pragma once

#include "../common/global_tensor.hpp"

namespace pto::comm {

enum class NotifyOp : uint8_t { AtomicAdd, Set };
enum class WaitCmp : uint8_t { EQ, NE, GT, GE, LT, LE };
enum class ReduceOp : uint8_t { Sum, Max, Min };
enum class DmaEngine : uint8_t { SDMA, URMA, RDMA };
enum class CollEngine : uint8_t { AIV, CCU };

// One view for each rank, and the rank that makes the call.
template <typename View>
struct ParallelGroup {
    using value_type = View;
    View* tensors = nullptr;
    int nranks = 0, rootIdx = -1;

    constexpr ParallelGroup() = default;
    constexpr ParallelGroup(View* views, int size, int root) : tensors(views), nranks(size), rootIdx(root) {}
    static constexpr ParallelGroup Create(View* views, int size, int root) { return {views, size, root}; }

    constexpr int GetRootIdx() const { return rootIdx; }
    constexpr int GetSize() const { return nranks; }
    constexpr bool empty() const { return nranks == 0; }
    constexpr View& operator[](int rank) const { return tensors[rank]; }
};

template <typename Element, typename ShapeType, typename StrideType, Layout ViewLayout = Layout::ND>
using GlobalSignal = GlobalTensor<Element, ShapeType, StrideType, ViewLayout>;
using Signal = GlobalSignal<int32_t, Shape<1, 1, 1, 1, 1>, Stride<1, 1, 1, 1, 1>>;

template <int Rows, int Cols>
struct Signal2D : GlobalSignal<int32_t, Shape<1, 1, 1, Rows, Cols>, Stride<1, 1, 1, DYNAMIC, 1>> {
    Signal2D(int32_t* words, int64_t row_stride = Cols) : Signal2D::GlobalTensor(words, {}, {row_stride}) {}
};

}  // namespace pto::comm
