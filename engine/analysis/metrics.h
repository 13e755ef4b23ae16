// The figures that results are reported and compared by. Exports, comparisons and bar charts read this one table.
#pragma once

#include <optional>
#include <span>

#include "engine/core/result.h"

namespace tensordyno {

enum class Direction : std::uint8_t { higherIsBetter, lowerIsBetter };

struct Metric {
    std::string_view name;   ///< in JSON and CSV
    std::string_view title;  ///< continues "times the baseline's ..."
    std::string_view unit;   ///< "{}" stands for the unit of the result's throughput
    Direction direction = Direction::higherIsBetter;

    /// Null: the test's kind stores it in Measurement::values.
    std::optional<double> (*derive)(const Result&) = nullptr;

    /// Absent if the result has none.
    std::optional<double> valueIn(const Result& result) const;
    std::string unitFor(std::string_view unitOfThroughput) const;
    bool scalesWithThroughput() const { return unit.starts_with("{}"); }
};

std::span<const Metric> allMetrics();

/// Throws std::logic_error if there is none.
const Metric& metricNamed(std::string_view name);

/// Whether it is a network's inference with enough passes for a percentile.
bool hasLatency(const Result& result);

// The metric that ranks, and the two that sampling stores when it keeps only some of the passes.
inline constexpr std::string_view throughputMetric = "throughput";
inline constexpr std::string_view fastestPassMetric = "min_ms";
inline constexpr std::string_view slowestPassMetric = "max_ms";

inline constexpr std::string_view firstTokenMetric = "first_token_ms";
inline constexpr std::string_view bandwidthShareMetric = "share_of_bandwidth";
inline constexpr std::string_view secondsPerImageMetric = "seconds_per_image";
inline constexpr std::string_view stepsPerSecondMetric = "steps_per_s";
inline constexpr std::string_view tokenTimeMetric = "token_ms";
inline constexpr std::string_view fp32DistanceMetric = "distance_from_fp32";

/// What a pass of generation reads and writes. It stands in Measurement::values.
inline constexpr std::string_view bytesPerPassName = "bytes_per_pass";

}  // namespace tensordyno
