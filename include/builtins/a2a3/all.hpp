// The built-ins of A2 and A3.
#pragma once

#include "arithmetic.hpp"
#include "conversions.hpp"
#include "cube.hpp"
#include "rearrange.hpp"
#include "reductions.hpp"
#include "transfers.hpp"
