// The cube unit.
#pragma once

#include "matmul.hpp"
