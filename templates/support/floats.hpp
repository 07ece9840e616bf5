#ifndef PTOGEN_FLOATS
#define PTOGEN_FLOATS
namespace ptogen {
template <typename T>
AICORE inline bool Ordered(T a, T b) {
    return a == a && b == b;
}
template <typename T>
AICORE inline bool Differ(T a, T b) {
    return a < b || a > b;
}
// Of two zeros, the negative one is the smaller.
template <typename T>
AICORE inline T Minimum(T a, T b) {
    return !Ordered(a, b) ? a + b : a == 0 && b == 0 ? -(-a - b) : b < a ? b : a;
}
template <typename T>
AICORE inline T Maximum(T a, T b) {
    return -Minimum(-a, -b);
}
template <typename T>
AICORE inline T MinNum(T a, T b) {
    return a != a || b < a ? b : a;
}
template <typename T>
AICORE inline T MaxNum(T a, T b) {
    return a != a || b > a ? b : a;
}
}  // namespace ptogen
#endif
