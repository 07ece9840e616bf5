#pragma once

#include "img2col_body.hpp"
#include "matmul_body.hpp"
