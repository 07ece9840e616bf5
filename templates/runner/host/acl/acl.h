// The types of the vendor's host library that appear in the signatures of launch stubs.
#pragma once

#include <stdint.h>

typedef void* aclrtStream;
typedef uint16_t aclFloat16;
typedef int aclError;
