#ifndef PTOGEN_BIT_CAST
#define PTOGEN_BIT_CAST
namespace ptogen {
template <typename To, typename From>
AICORE inline To BitCast(From from) {
    To to;
    __builtin_memcpy(&to, &from, sizeof to);
    return to;
}
}  // namespace ptogen
#endif
