// Posters of runs: each names its work, devices, drivers, libraries and date.
#pragma once

#include "engine/analysis/sharing.h"
#include "ui/report/charts.h"
#include "ui/report/poster.h"

namespace tensordyno {

class History;

/// More would not be readable in one picture or report.
inline constexpr std::size_t mostRunsDrawn = 64;

/// Some runs, and how to look at them. What is absent is chosen to suit them.
struct Subject {
    std::vector<RunRecord> runs;  ///< at least one
    std::optional<Chart> chart;
    std::optional<Across> across;
    std::optional<std::size_t> baseline;  ///< absent: absolute values, judged against the first contender
    Identifiers identifiers = Identifiers::removed;
};

/// With its runs as they may be exported.
Subject forSharing(Subject subject);

/// Throws a UsageError if there are too many runs.
RunComparison comparisonOf(const Subject& subject);

/// Throws a UsageError if the runs have nothing to show in that chart.
Poster posterOf(const Subject& whole);

Poster trendPoster(History& history, const RunRecord& whole, const Result& work,
                   Identifiers identifiers = Identifiers::removed);

// The parts of a poster that a report shares.
std::vector<Poster::Caption> headingOf(const Subject& subject, const RunComparison& comparison, const Chart& chart);
std::vector<Poster::Caption> meaningsOf(const RunComparison& comparison);  ///< of its scores
std::vector<Poster::Caption> standingsOf(const Subject& subject, const RunComparison& comparison);
std::vector<Poster::Caption> footnotesOf(const RunComparison& comparison);

}  // namespace tensordyno
