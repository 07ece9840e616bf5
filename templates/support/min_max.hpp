#ifndef PTOGEN_MIN_MAX
#define PTOGEN_MIN_MAX
namespace ptogen {
template <typename T>
AICORE inline T Min(T a, T b) {
    return b < a ? b : a;
}
template <typename T>
AICORE inline T Max(T a, T b) {
    return a < b ? b : a;
}
}  // namespace ptogen
#endif
