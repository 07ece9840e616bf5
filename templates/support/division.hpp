#ifndef PTOGEN_DIVISION
#define PTOGEN_DIVISION
namespace ptogen {
template <typename T>
AICORE inline T CeilDiv(T a, T b) {
    return T(a / b + (a % b != 0 && (a > 0) == (b > 0)));
}
template <typename T>
AICORE inline T FloorDiv(T a, T b) {
    return T(a / b - (a % b != 0 && (a > 0) != (b > 0)));
}
}  // namespace ptogen
#endif
