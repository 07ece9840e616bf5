// The terms in which a pipe between the cube core and its vector cores is declared.
#pragma once

#include "type.hpp"

namespace pto {

// How an entry is shared between the two vector cores. In the odd forms the first core has the extra row or column.
enum TileSplitAxis : uint8_t { TILE_NO_SPLIT, TILE_UP_DOWN, TILE_LEFT_RIGHT, TILE_UP_DOWN_ODD, TILE_LEFT_RIGHT_ODD };

// A2/A3 always stages entries in GM. A5 does so only for the directions that say it.
enum Direction : uint8_t { UNDEFINED, DIR_C2V, DIR_V2C, DIR_BOTH, DIR_V2C_CTRL, DIR_C2V_GM, DIR_V2C_GM, DIR_BOTH_GM };

enum class FIFOType : uint8_t { GM_FIFO, VEC_FIFO, MAT_FIFO, CTRL_FIFO };
enum class VecCubeRatio : uint8_t { V1C1_VEC0, V1C1_VEC1, V2C1_VECS };

}  // namespace pto
