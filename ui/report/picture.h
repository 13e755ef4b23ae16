// Posters of runs: each names its work, devices, drivers, libraries and date.
#pragma once

#include "engine/analysis/sharing.h"
#include "ui/report/charts.h"
#include "ui/report/picture_files.h"

namespace tensordyno {

class History;

/// More would not be readable in one picture or report.
inline constexpr std::size_t mostRunsDrawn = 64;

/// Some runs, and how to look at them. What is absent is chosen to suit them.
struct Subject {
    std::vector<RunRecord> runs;  ///< at least one
    ComparisonChoices choices;
    Identifiers identifiers = Identifiers::removed;
};

/// With its runs as they may be exported.
Subject forSharing(Subject subject);

/// Throws a UsageError if there are too many runs.
RunComparison comparisonOf(const Subject& subject);

/// Whether it is about which of several cards is fastest, and about nothing that must come before that.
bool isReview(const Subject& subject, const RunComparison& comparison);

/// Absent unless the user has chosen one. Charts with axes then show absolute values.
std::optional<std::size_t> baselineOf(const Subject& subject, const RunComparison& comparison);

/// Null if there is none. Throws a UsageError if it is no picture.
QImage logoOf(const ComparisonChoices& choices);

/// The chosen one, or else the one that suits it.
const Chart& chartOf(const Subject& subject, const RunComparison& comparison);
bool hasChart(const Subject& subject);

/// Throws a UsageError if the runs have nothing to show in that chart.
Poster posterOf(const Subject& whole);

Poster trendPoster(History& history, const RunRecord& whole, const Result& work,
                   Identifiers identifiers = Identifiers::removed);

// The parts of a poster that a report shares.
std::vector<Poster::Caption> headingOf(const Subject& subject, const RunComparison& comparison, const Chart& chart);
std::vector<Poster::Caption> meaningsOf(const RunComparison& comparison);  ///< of its scores
std::vector<Poster::Caption> standingsOf(const Subject& subject, const RunComparison& comparison);
std::vector<Poster::Caption> hardwareVerdictsOf(const std::vector<RunRecord>& runs);
std::vector<Poster::Caption> footnotesOf(const RunComparison& comparison);

}  // namespace tensordyno
