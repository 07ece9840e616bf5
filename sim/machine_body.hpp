// The whole machine, as one unit of the prebuilt library.
#pragma once

#include "entry/hooks.hpp"
#include "entry/launching.hpp"
#include "entry/services.hpp"
