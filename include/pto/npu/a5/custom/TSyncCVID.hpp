// Kernels include this path by name.
#pragma once

#include "../../../pipes/cluster_id.hpp"
