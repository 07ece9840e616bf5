// Hand-over between cores.
#pragma once

#include "pipe.hpp"
#include "sync_all.hpp"
#include "typed_pipe.hpp"
