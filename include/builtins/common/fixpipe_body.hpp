// From a built-in's fields to the conversions that the instruction library also uses.
#pragma once

#include "../../pto/intrinsics/quant_mode.hpp"
#include "../../pto/memory/fixpipe_body.hpp"
#include "atomics.hpp"
#include "fixpipe.hpp"

namespace ptosim::builtins {

PTOSIM_BODY void issue_drain(const Drain& drain) {
    const Settings& settings = core_local<Settings>();
    const int32_t bits = bits_of(drain.to_type);
    const bool to_gm = space_of(drain.to) == Space::GM;
    const Atomic atomic = to_gm ? atomic_mode() : Atomic::None;
    if (drain.relu > 1 || atomic > Atomic::Add) {
        return fault(Fault::Unsupported, "the fixpipe's leaky ReLU, maximum and minimum are not emulated");
    }
    const bool keeps_type =
        drain.quant_mode == NoQuant || drain.quant_mode == VQF322F32_PRE || drain.quant_mode == QF322F32_PRE;
    if (keeps_type != (bits == 32)) {
        return fault(Fault::InvalidArgument, "quantisation mode %d does not turn %s into %s", int(drain.quant_mode),
                     name_of(drain.from_type), name_of(drain.to_type));
    }
    Fixpipe options;
    options.scaling = has_column_scales(drain.quant_mode) ? Fixpipe::Scaling::PerColumn
                      : has_scale(drain.quant_mode)       ? Fixpipe::Scaling::Scalar
                                                          : Fixpipe::Scaling::None;
    options.relu = drain.relu;
    options.atomic = atomic == Atomic::Add;
    options.phase = pto::STPhase(drain.unit_flag);
    options.scalar = settings.quant_scale;
    if (options.scaling == Fixpipe::Scaling::PerColumn) {
        options.per_column = on_chip(Space::Scaling, 128 * bits_at(settings.fixpipe_config, 8, 8));
    }

    const int32_t strip = drain.splits_channels ? 8 : bits >= 16 ? 16 : block_elements(bits);
    const int64_t pitch = drain.to_stride * 8 / bits / (drain.order == Order::NZ ? strip : 1);
    Matrix to = matrix_at(drain.to, drain.order, drain.rows, drain.cols, pitch, bits);
    if (drain.order == Order::NZ) to.box_cols = strip;
    Matrix from = matrix_at(drain.from, Order::NZ, drain.rows, drain.cols, drain.from_stride, 32);
    from.box_cols = 16;
    fixpipe::issue({to, from, drain.to_type, drain.from_type, options}, to_gm ? Operand(memory_range(to)) : to);
}

}  // namespace ptosim::builtins
