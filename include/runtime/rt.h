// Launch stubs include this for rtGetC2cCtrlAddr.
#pragma once

#include "rt_ffts.h"
