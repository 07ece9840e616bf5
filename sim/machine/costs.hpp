// The cost table of a launch: target.hpp's numbers for its generation, with the caller's overrides.
#pragma once

#include <algorithm>
#include <cstdlib>
#include <stdexcept>
#include <string>

#include "../instruction.hpp"
#include "../support/text.hpp"

namespace ptosim::machine {

using Cycles = double;

struct Costs {
#define PTOSIM_COST_FIELD(name, a2a3, a5) double name;
    PTOSIM_COSTS(PTOSIM_COST_FIELD)
#undef PTOSIM_COST_FIELD

    explicit Costs(Arch arch) {
#define PTOSIM_COST_DEFAULT(name, a2a3, a5) name = arch == Arch::A5 ? a5 : a2a3;
        PTOSIM_COSTS(PTOSIM_COST_DEFAULT)
#undef PTOSIM_COST_DEFAULT
    }

    template <typename Visit>
    void for_each(Visit&& visit) {
#define PTOSIM_COST_VISIT(name, a2a3, a5) visit(#name, name);
        PTOSIM_COSTS(PTOSIM_COST_VISIT)
#undef PTOSIM_COST_VISIT
    }

    // From text such as "flag_latency=40,cube_cores=20". Throws std::invalid_argument.
    static Costs overridden(Arch arch, const std::string& text) {
        Costs costs(arch);
        for (size_t begin = 0, end; begin < text.size(); begin = end + 1) {
            end = std::min(text.find(',', begin), text.size());
            costs.override_one(text.substr(begin, end - begin));
        }
        return costs;
    }

    double bandwidth(Space from, Space to) const {
        switch (from) {
            case Space::GM:
                return to == Space::UB ? gm_to_ub : gm_to_l1;
            case Space::UB:
                return to == Space::UB ? ub_to_ub : ub_to_gm;
            case Space::L0C:
                return to == Space::GM ? l0c_to_gm : l0c_to_chip;
            default:
                return to == Space::L0A ? l1_to_l0a : to == Space::L0B ? l1_to_l0b : l1_to_other;
        }
    }

    Cycles matmul(int64_t m, int64_t k, int64_t n, int64_t input_bits) const {
        const int64_t box_depth = 256 / std::max<int64_t>(input_bits, 1);
        const int64_t boxes = (m + 15) / 16 * ((k + box_depth - 1) / box_depth) * ((n + 15) / 16);
        return matmul_fixed + boxes * (input_bits == 32 ? 2 : input_bits == 4 ? fp4_box : 1);
    }

    Cycles vector(Work work, int64_t repeats, int steps) const {
        const auto sum = [&](double each, double fixed) { return each * repeats + fixed * steps; };
        switch (work) {
            case Work::Multiply:
                return sum(multiply_repeat, multiply_fixed);
            case Work::WithScalar:
                return sum(with_scalar_repeat, with_scalar_fixed);
            case Work::Divide:
                return sum(divide_repeat, divide_fixed);
            case Work::Exp:
                return sum(exp_repeat, exp_fixed);
            case Work::Log:
                return sum(log_repeat, log_fixed);
            case Work::Sqrt:
                return sum(sqrt_repeat, sqrt_fixed);
            case Work::Reduce:
                return sum(reduce_repeat, reduce_fixed);
            case Work::Convert:
                return sum(convert_repeat, convert_fixed);
            case Work::Merge:
                return sum(merge_record, merge_fixed);
            default:
                return sum(add_repeat, add_fixed);
        }
    }

  private:
    void override_one(const std::string& item) {
        const std::string name = item.substr(0, item.find('='));
        double* field = nullptr;
        for_each([&](const char* known, double& value) { field = name == known ? &value : field; });
        if (!field) throw std::invalid_argument("the cost table has no '" + name + "'");

        const char* digits = item.c_str() + std::min(name.size() + 1, item.size());
        char* end = nullptr;
        *field = std::strtod(digits, &end);
        const auto has = [&](const char* part) { return name.find(part) != std::string::npos; };
        const bool is_rate = has("_to_") || has("_bandwidth") || has("_ghz");
        const double least = has("_cores") || has("_granule") ? 1 : is_rate ? 0.001 : 0;
        if (end == digits || *end || !(*field >= least && *field <= 1e6)) {
            throw std::invalid_argument(
                formatted("the cost '%s' must be a number from %g to 1000000", name.c_str(), least));
        }
    }
};

}  // namespace ptosim::machine
