#pragma once

#include "signals_body.hpp"
#include "transfers_body.hpp"
