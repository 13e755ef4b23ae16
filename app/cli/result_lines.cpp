#include "app/cli/result_lines.h"

#include <fmt/core.h>

#include "engine/analysis/text/wording.h"
#include "engine/planning/suite.h"

namespace tensordyno {
namespace {

/// AI Benchmark prints an input's two axes after the batch, whatever they are.
std::string aiBenchmarkSize(const Result& result) {
    constexpr int lstmFeatures = 300;
    const ImageSize size = result.size.value_or(ImageSize());
    if (!size.isSequence()) return formatImageSize(size);
    return result.model == "lstm-sentiment" ? fmt::format("{}x{}", size.height, lstmFeatures)
                                            : fmt::format("1x{}", size.height);
}

std::string aiBenchmarkTime(const Result& result) {
    if (!result.meanMs || !result.deviationMs) return std::string(nameOf(result.status));
    const int decimals = *result.meanMs > 100 && *result.deviationMs >= 1 ? 0 : 1;
    return fmt::format("{0:.{2}f} ± {1:.{2}f} ms", *result.meanMs, *result.deviationMs, decimals);
}

}  // namespace

std::string aiBenchmarkLine(const Result& result) {
    return fmt::format("{} - {} | batch={}, size={}: {}", idWithinSuite(result.test), nameOf(result.mode),
                       formatBatch(result.batch), aiBenchmarkSize(result), aiBenchmarkTime(result));
}

std::string speedLine(const Result& result) {
    if (!result.throughput) return std::string(nameOf(result.status));
    if (!result.throughputError || !result.jitter) return speedText(result);
    const int decimals = *result.throughput < 10 ? 3 : 1;  // one decimal would say little about a CPU
    return fmt::format("{0}/sec: {1:.{4}f} +/- {2:.{4}f} (jitter = {3:.{4}f})",
                       result.unit.substr(0, result.unit.rfind('/')), *result.throughput, *result.throughputError,
                       *result.jitter, decimals);
}

}  // namespace tensordyno
