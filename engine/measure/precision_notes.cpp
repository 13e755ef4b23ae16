#include "engine/measure/precision_notes.h"

#include <fmt/core.h>

#include <cmath>

#include "engine/analysis/metrics.h"
#include "engine/analysis/qualifiers.h"
#include "engine/core/text.h"

namespace tensordyno {
namespace {

constexpr double farDistance = 0.25;

std::string percentOf(double share) {
    return share > 0 && share < 0.01 ? "under 1 %" : fmt::format("{:.0f} %", std::floor(100 * share));
}

}  // namespace

void noteDistance(std::optional<double> distance, Result& result) {
    if (!distance) {
        result.notes.emplace_back("Its distance from fp32 is not known, since its outputs are integers or zeros.");
        return;
    }
    result.measurement.values[std::string(fp32DistanceMetric)] = *distance;
    const std::string differ = fmt::format("differ from fp32's by {} % on this input", formatFigure(100 * *distance));
    result.notes.push_back(*distance > farDistance
                               ? fmt::format("{}: its outputs {}. The device computed correctly, and the speed holds.",
                                             farFromFp32Lead, differ)
                               : fmt::format("Its outputs {}. That says nothing of accuracy on real data.", differ));
}

void noteShareInEightBits(const Executable& executable, Result& result) {
    double all = 0;
    double inBytes = 0;
    double widened = 0;
    for (const Launch& launch : executable.launches()) {
        const auto macs = static_cast<double>(launch.step->macs * executable.program().repeatsOf(*launch.step));
        all += macs;
        const bool readsBlocks = macs > 0 && launch.step->inputs[0].layout.type == DataType::int8Blocks;
        if (launch.step->multipliesLevels() || readsBlocks) (launch.candidate.widens ? widened : inBytes) += macs;
    }
    if (inBytes > 0 && result.work.precision == Precision::int8) result.accumulator = "int32";
    if (inBytes == all) return;
    std::string note = 2 * inBytes < all
                           ? fmt::format("{}, and {} in 8 bits.", mostlyFloatsLead, percentOf(inBytes / all))
                           : fmt::format("{} of its multiplications ran in 8 bits, and the rest in floating point.",
                                         percentOf(inBytes / all));
    if (widened > 0)
        note += fmt::format(" Of all, {} had 8-bit values, but kernels that copy them to float32.",
                            percentOf(widened / all));
    result.notes.push_back(note);
}

}  // namespace tensordyno
