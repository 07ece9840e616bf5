// Transfers between memories.
#pragma once

#include "indexed.hpp"
#include "load.hpp"
#include "move.hpp"
#include "print.hpp"
#include "store.hpp"
