// Kernels include this path by name.
#pragma once

#include "../../pto-inst.hpp"
