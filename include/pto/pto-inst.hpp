// The PTO instruction set, on a simulated machine. With PTOGEN_PREBUILT the bodies come from a library instead.
#pragma once

#include "../../sim/instruction.hpp"
#include "../../sim/launch.hpp"
#include "intrinsics/all.hpp"

#if __has_include("numerics/all.hpp")
#include "numerics/all.hpp"
#endif
#if __has_include("common/all.hpp")
#include "common/all.hpp"
#endif
#if __has_include("memory/all.hpp")
#include "memory/all.hpp"
#endif
#if __has_include("cube/all.hpp")
#include "cube/all.hpp"
#endif
#if __has_include("vector/all.hpp")
#include "vector/all.hpp"
#endif
#if __has_include("pipes/all.hpp")
#include "pipes/all.hpp"
#endif
#if __has_include("comm/all.hpp")
#include "comm/all.hpp"
#endif

#ifndef PTOGEN_PREBUILT
#undef PTOSIM_BODY
#define PTOSIM_BODY inline
#include "../../sim/entry/launching.hpp"
#include "../../sim/entry/services.hpp"
#if __has_include("numerics/all_bodies.hpp")
#include "numerics/all_bodies.hpp"
#endif
#if __has_include("common/all_bodies.hpp")
#include "common/all_bodies.hpp"
#endif
#if __has_include("memory/all_bodies.hpp")
#include "memory/all_bodies.hpp"
#endif
#if __has_include("cube/all_bodies.hpp")
#include "cube/all_bodies.hpp"
#endif
#if __has_include("vector/all_bodies.hpp")
#include "vector/all_bodies.hpp"
#endif
#if __has_include("pipes/all_bodies.hpp")
#include "pipes/all_bodies.hpp"
#endif
#if __has_include("comm/all_bodies.hpp")
#include "comm/all_bodies.hpp"
#endif
#endif
