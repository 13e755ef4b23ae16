#include "engine/analysis/metrics.h"

#include <gmock/gmock.h>

#include <numeric>

namespace tensordyno {
namespace {

/// Passes of that many milliseconds, down to 1.
Result countingDownFrom(int passes) {
    Result result{.measurement = {.samplesMs = std::vector<double>(passes)}};
    std::iota(result.measurement.samplesMs.rbegin(), result.measurement.samplesMs.rend(), 1);
    return result;
}

std::optional<double> valueOf(std::string_view name, const Result& result) { return metricNamed(name).valueIn(result); }

TEST(Metrics, PercentilesAreByNearestRankAndNeedEnoughPasses) {
    EXPECT_EQ(valueOf("p90_ms", countingDownFrom(9)), std::nullopt);
    EXPECT_EQ(valueOf("p90_ms", countingDownFrom(10)), 9);
    EXPECT_EQ(valueOf("p90_ms", countingDownFrom(25)), 23);
    EXPECT_EQ(valueOf("p99_ms", countingDownFrom(99)), std::nullopt);
    EXPECT_EQ(valueOf("p99_ms", countingDownFrom(100)), 99);
    EXPECT_EQ(valueOf("min_ms", countingDownFrom(3)), 1);
    EXPECT_EQ(valueOf("max_ms", countingDownFrom(3)), 3);
}

TEST(Metrics, ExtremesCountThePassesThatWereNotKept) {
    Result result = countingDownFrom(5);
    result.measurement.sampleStride = 2;
    EXPECT_EQ(valueOf("max_ms", result), std::nullopt);
    result.measurement.values = {{"min_ms", 0.5}, {"max_ms", 70}};
    EXPECT_EQ(valueOf("min_ms", result), 0.5);
    EXPECT_EQ(valueOf("max_ms", result), 70);
}

TEST(Metrics, AResultWithoutAMeasurementHasNone) {
    for (const Metric& metric : allMetrics()) EXPECT_EQ(metric.valueIn({}), std::nullopt) << metric.name;
}

TEST(Work, HasTheKeyThatHistoriesOfVersion010Hold) {
    EXPECT_EQ(keyOf(workOf({.model = "bert-base", .mode = Mode::training, .batch = 8, .size = Sizes::ofLength(128)})),
              R"(["bert-base","usual","training",8,{"height":128,"width":1},"fp32","best","sgd","median"])");
}

}  // namespace
}  // namespace tensordyno
