// The number formats as kernels see them. Instruction bodies include convert.hpp as well.
#pragma once

#include "dtype.hpp"
