// What the runner puts before a kernel that calls built-ins as well as our instruction library.
#pragma once

#include "prelude.hpp"

#include <builtins/all.hpp>
