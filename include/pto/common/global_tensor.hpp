// Five-dimensional views of global memory.
#pragma once

#include "constants.hpp"

namespace pto {
namespace detail {

// Fills `values` from nothing (dynamic entries become 1), from one number a dimension, or from one a dynamic entry.
template <int64_t... Static, typename... Given>
PTO_INLINE constexpr void fill_extents(int64_t* values, Given... given) {
    constexpr int rank = sizeof...(Static), count = sizeof...(Given), dynamic = ((Static == DYNAMIC) + ...);
    static_assert(count == 0 || count >= rank || count == dynamic,
                  "give one value for every dimension, or one for each DYNAMIC dimension");
    const int64_t numbers[] = {static_cast<int64_t>(given)..., 1};
    int dimension = 0, next = 0;
    ((values[dimension] = Static != DYNAMIC ? Static
                                            : numbers[count >= rank ? dimension
                                                      : count       ? next++
                                                                    : 0],
      ++dimension),
     ...);
}

template <typename... Values>
using IfNumbers = std::enable_if_t<(std::is_convertible_v<Values, int64_t> && ...), int>;

}  // namespace detail

template <int64_t N0 = DYNAMIC, int64_t N1 = DYNAMIC, int64_t N2 = DYNAMIC, int64_t N3 = DYNAMIC, int64_t N4 = DYNAMIC>
struct Shape {
    static constexpr int64_t staticShape[5] = {N0, N1, N2, N3, N4};
    int64_t shape[5] = {N0, N1, N2, N3, N4};

    template <typename... Sizes, detail::IfNumbers<Sizes...> = 0>
    PTO_INLINE constexpr Shape(Sizes... sizes) {
        detail::fill_extents<N0, N1, N2, N3, N4>(shape, sizes...);
    }
};

template <int64_t N0 = DYNAMIC, int64_t N1 = DYNAMIC, int64_t N2 = DYNAMIC, int64_t N3 = DYNAMIC, int64_t N4 = DYNAMIC>
struct Stride {
    static constexpr int64_t staticStride[5] = {N0, N1, N2, N3, N4};
    int64_t stride[5] = {N0, N1, N2, N3, N4};

    template <typename... Steps, detail::IfNumbers<Steps...> = 0>
    PTO_INLINE constexpr Stride(Steps... steps) {
        detail::fill_extents<N0, N1, N2, N3, N4>(stride, steps...);
    }
};

template <typename T>
using remove_gm_t = std::remove_cv_t<T>;

template <typename Element, typename ShapeType, typename StrideType, Layout ViewLayout = Layout::ND>
struct GlobalTensor {
    using Shape = ShapeType;
    using Stride = StrideType;
    using RawDType = remove_gm_t<Element>;
    using DType = RawDType;
    static constexpr Layout layout = ViewLayout;
    static constexpr auto& staticShape = Shape::staticShape;
    static constexpr auto& staticStride = Stride::staticStride;

    PTO_INLINE GlobalTensor(DType* data = nullptr, const Shape& shape = Shape(), const Stride& stride = Stride())
        : data_(data), shape_(shape), stride_(stride) {}

    PTO_INLINE DType* data() const { return data_; }
    PTO_INLINE void SetAddr(DType* data) { data_ = data; }
    PTO_INLINE const int64_t* sizes() const { return shape_.shape; }
    PTO_INLINE const int64_t* strides() const { return stride_.stride; }
    PTO_INLINE int64_t GetShape(int dim) const { return dim >= 0 && dim < 5 ? shape_.shape[dim] : -1; }
    PTO_INLINE int64_t GetStride(int dim) const { return dim >= 0 && dim < 5 ? stride_.stride[dim] : -1; }

    template <int Dim>
    static constexpr int64_t GetShape() {
        static_assert(staticShape[Dim] != DYNAMIC, "GetShape<Dim>() needs a static size; call GetShape(dim)");
        return staticShape[Dim];
    }
    template <int Dim>
    static constexpr int64_t GetStride() {
        static_assert(staticStride[Dim] != DYNAMIC, "GetStride<Dim>() needs a static stride; call GetStride(dim)");
        return staticStride[Dim];
    }
    template <int... Dims, typename... Sizes>
    void SetShape(Sizes... sizes) {
        static_assert(((staticShape[Dims] == DYNAMIC) && ...), "SetShape: only a DYNAMIC size can be set");
        ((shape_.shape[Dims] = sizes), ...);
    }
    template <int... Dims, typename... Steps>
    void SetStride(Steps... steps) {
        static_assert(((staticStride[Dims] == DYNAMIC) && ...), "SetStride: only a DYNAMIC stride can be set");
        ((stride_.stride[Dims] = steps), ...);
    }

  private:
    DType* data_;
    Shape shape_;
    Stride stride_;
};

template <typename T>
struct is_global : std::false_type {};
template <typename Element, typename ShapeType, typename StrideType, Layout ViewLayout>
struct is_global<GlobalTensor<Element, ShapeType, StrideType, ViewLayout>> : std::true_type {};
template <typename T>
constexpr bool is_global_data_v = is_global<T>::value;

}  // namespace pto
