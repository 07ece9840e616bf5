#pragma once

#include "ring_body.hpp"
#include "sync_all_body.hpp"
