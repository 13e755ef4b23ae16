#include "app/cli/result_lines.h"

#include <fmt/core.h>

#include "engine/analysis/text/wording.h"
#include "engine/planning/suite.h"

namespace tensordyno {
namespace {

/// AI Benchmark prints an input's two axes after the batch, whatever they are.
std::string aiBenchmarkSize(const Result& result) {
    constexpr int lstmFeatures = 300;
    const Sizes size = result.work.size.value_or(Sizes());
    if (!size.isSequence()) return formatSizes(size);
    return result.work.model == "lstm-sentiment" ? fmt::format("{}x{}", size.length(), lstmFeatures)
                                                 : fmt::format("1x{}", size.length());
}

std::string aiBenchmarkTime(const Result& result) {
    if (!result.measurement.meanMs || !result.measurement.deviationMs) return std::string(nameOf(result.status));
    const int decimals = *result.measurement.meanMs > 100 && *result.measurement.deviationMs >= 1 ? 0 : 1;
    return fmt::format("{0:.{2}f} ± {1:.{2}f} ms", *result.measurement.meanMs, *result.measurement.deviationMs,
                       decimals);
}

}  // namespace

std::string aiBenchmarkLine(const Result& result) {
    return fmt::format("{} - {} | batch={}, size={}: {}", idWithinSuite(result.test), nameOf(result.work.mode),
                       formatBatch(result.work.batch), aiBenchmarkSize(result), aiBenchmarkTime(result));
}

std::string speedLine(const Result& result) {
    if (!result.measurement.throughput) return absenceText(result);
    if (result.work.method == Method::llamaBench && result.measurement.throughputError) {
        return fmt::format("{} ± {} {}", formatFigure(*result.measurement.throughput),
                           formatFigure(*result.measurement.throughputError), result.unit);
    }
    if (!result.measurement.throughputError || !result.measurement.jitter) return speedText(result);
    const int decimals = *result.measurement.throughput < 10 ? 3 : 1;  // one decimal would say little about a CPU
    return fmt::format("{0}/sec: {1:.{4}f} +/- {2:.{4}f} (jitter = {3:.{4}f})",
                       result.unit.substr(0, result.unit.rfind('/')), *result.measurement.throughput,
                       *result.measurement.throughputError, *result.measurement.jitter, decimals);
}

}  // namespace tensordyno
