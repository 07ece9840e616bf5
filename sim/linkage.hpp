// How functions are marked so that one text serves both a header-only build and the prebuilt library.
#pragma once

// On the definition, in a `*_body.hpp`, of a function that a kernel-visible header declares. A body file compiled
// alone emits it; pto-inst.hpp redefines this as plain `inline`, so that a header-only build emits only what it uses.
#define PTOSIM_BODY __attribute__((used)) inline

// Keeps the hooks that watch a kernel's scalar accesses out of a function. Only the prebuilt library has them, and
// under AddressSanitizer g++ miscompiles such a function if an instrumented one is inlined into it.
#ifdef PTOGEN_PREBUILT
#define PTOSIM_UNWATCHED __attribute__((no_sanitize("kernel-address")))
#else
#define PTOSIM_UNWATCHED
#endif

// On a function that kernels call directly. It stays out of line, so that its return address is the kernel's own line.
#if defined(__clang__)
#define PTOSIM_API __attribute__((noinline)) PTOSIM_UNWATCHED inline
#else
#define PTOSIM_API __attribute__((noipa)) PTOSIM_UNWATCHED inline
#endif
