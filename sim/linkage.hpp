// How functions are marked so that one text serves both a header-only build and the prebuilt library.
#pragma once

// On the definition, in a `*_body.hpp`, of a function that a kernel-visible header declares. A body file compiled
// alone emits it; pto-inst.hpp redefines this as plain `inline`, so that a header-only build emits only what it uses.
#define PTOSIM_BODY __attribute__((used)) inline

// On a function that kernels call directly. It stays out of line, so that its return address is the kernel's own
// line, and the hooks that watch a kernel's scalar accesses skip it.
#if defined(__clang__)
#define PTOSIM_API __attribute__((noinline, no_sanitize("kernel-address"))) inline
#else
#define PTOSIM_API __attribute__((noipa, no_sanitize("kernel-address"))) inline
#endif
