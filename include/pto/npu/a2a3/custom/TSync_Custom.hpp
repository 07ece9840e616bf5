// Kernels include this path by name.
#pragma once

#include "../../../pipes/handshake.hpp"
