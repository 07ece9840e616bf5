// What the device compiler provides without any header.
#pragma once

#include "cache.hpp"
#include "control.hpp"
#include "cross_core.hpp"
#include "flags.hpp"
#include "identity.hpp"
#include "qualifiers.hpp"
#include "scalar.hpp"
