// What the runner puts before a kernel's text.
#pragma once

#include <runtime/rt_ffts.h>
#include <pto/pto-inst.hpp>

#include "../../sim/kernel_glue.hpp"
