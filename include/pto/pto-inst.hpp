// The PTO instruction set, on a simulated machine. With PTOGEN_PREBUILT the bodies come from a library instead.
#pragma once

#include "../../sim/instruction.hpp"
#include "../../sim/launch.hpp"
#include "intrinsics/all.hpp"

#include "comm/all.hpp"
#include "common/all.hpp"
#include "cube/all.hpp"
#include "memory/all.hpp"
#include "numerics/all.hpp"
#include "pipes/all.hpp"
#include "vector/all.hpp"

#ifndef PTOGEN_PREBUILT
#undef PTOSIM_BODY
#define PTOSIM_BODY inline
#include "../../sim/entry/launching.hpp"
#include "../../sim/entry/services.hpp"

#include "comm/all_bodies.hpp"
#include "cube/all_bodies.hpp"
#include "memory/all_bodies.hpp"
#include "pipes/all_bodies.hpp"
#include "vector/all_bodies.hpp"
#endif
