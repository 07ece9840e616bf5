// The cube unit.
#pragma once

#include "img2col.hpp"
#include "matmul.hpp"
