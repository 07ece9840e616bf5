#pragma once

#include "matmul_body.hpp"
