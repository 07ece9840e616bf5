// What the runner puts before a kernel that runs on a library from the user's folder.
#pragma once

#include <runtime/rt_ffts.h>
#include <builtins/device.hpp>

#include "../../sim/kernel_glue.hpp"
