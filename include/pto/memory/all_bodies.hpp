#pragma once

#include "fixpipe_body.hpp"
#include "from_mat_body.hpp"
#include "from_vec_body.hpp"
#include "indexed_body.hpp"
#include "load_body.hpp"
#include "print_body.hpp"
#include "store_body.hpp"
#include "windows_body.hpp"
