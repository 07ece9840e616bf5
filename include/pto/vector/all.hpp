// The instructions of the V pipe.
#pragma once

#include "broadcast.hpp"
#include "convert.hpp"
#include "elementwise.hpp"
#include "gather.hpp"
#include "generate.hpp"
#include "rearrange.hpp"
#include "reduce.hpp"
#include "select.hpp"
#include "sort.hpp"
