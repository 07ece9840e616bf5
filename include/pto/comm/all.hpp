// Communication between devices.
#pragma once

#include "async.hpp"
#include "signals.hpp"
#include "transfers.hpp"
