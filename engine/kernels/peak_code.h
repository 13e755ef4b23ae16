// For the backends' tables of the instructions that peak.kernel loops over.
#pragma once

#include <fmt/core.h>

#include <string>

namespace tensordyno::kernels {

/// A type, and the expression that fills one with the float `v`.
struct PeakOperand {
    std::string type;
    std::string from;
};

/// `advance` is a statement on s, one and step; `value` is the float that all of s holds.
inline std::string peakCode(const PeakOperand& state, const PeakOperand& one, const PeakOperand& step,
                            std::string_view advance, std::string_view value) {
    return fmt::format(
        "#define State {}\n#define STATE_OF(v) {}\n#define One {}\n#define ONE_OF(v) {}\n#define Step {}\n"
        "#define STEP_OF(v) {}\n#define ADVANCE(s, one, step) {}\n#define VALUE_OF(s) {}\n",
        state.type, state.from, one.type, one.from, step.type, step.from, advance, value);
}

/// For a multiply-add whose three operands are alike.
inline std::string peakCode(const PeakOperand& all, std::string_view advance, std::string_view value) {
    return peakCode(all, all, all, advance, value);
}

}  // namespace tensordyno::kernels
