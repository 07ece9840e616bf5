// The types that every instruction takes.
#pragma once

#include "assign.hpp"
#include "describe.hpp"
#include "event.hpp"
#include "fifo.hpp"
#include "pto_tile.hpp"
#include "type_checks.hpp"
