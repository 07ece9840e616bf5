// The bodies of the vector instructions, for a header-only build.
#pragma once

#include "arithmetic_body.hpp"
#include "convert_body.hpp"
#include "elementwise_body.hpp"
#include "fill_body.hpp"
#include "gather_body.hpp"
#include "microscaling_body.hpp"
#include "rearrange_body.hpp"
#include "reduce_body.hpp"
#include "select_body.hpp"
#include "sort_body.hpp"
