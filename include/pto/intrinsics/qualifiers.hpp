// The device compiler's function and address-space qualifiers, which mean nothing on a host.
#pragma once

#define __global__
#define __aicore__
#define __aicpu__
#define __host__
#define __tf__
#define __simt_vf__
#define __simd_vf__
#define __simt_callee__
#define __simd_callee__
#define __in__
#define __out__
#define __gm__
#define __ubuf__
#define __cbuf__
#define __ca__
#define __cb__
#define __cc__
#define __fbuf__
#define __biasbuf__
#define __cce_get_tile_ptr(pointer) (pointer)

#ifndef AICORE
#define AICORE
#endif
