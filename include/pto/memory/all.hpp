// Transfers between memories.
#pragma once

#include "load.hpp"
#include "move.hpp"
#include "store.hpp"
