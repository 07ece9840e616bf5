// Tiles and views.
#pragma once

#include "conv_tile.hpp"
#include "global_tensor.hpp"
#include "matrix_shapes.hpp"
#include "tile.hpp"
