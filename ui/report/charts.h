// Which charts there are. The window, pictures, reports and the command line read this one table.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "engine/analysis/comparison.h"
#include "ui/charts/drawing.h"

namespace tensordyno {

struct ChartInput {
    std::span<const RunRecord> runs;
    const RunComparison& comparison;  ///< of those runs
    std::optional<std::size_t> baseline;
};

/// Where a chart is shown without being asked for by name. They combine.
enum ChartPlace : std::uint8_t {
    inResults = 1,
    inCompare = 2,
    inReport = 4,
    inProfile = 8,
    inReview = 16,  ///< the report of cards that are ranked
    amongRankings = 32,
    inOwnResults = 64  ///< those of a run that is no suite's
};

struct Chart {
    std::string_view name;  ///< for --chart
    const char* untranslatedTitle = nullptr;

    /// Gives none if the runs have nothing of this kind to show.
    std::vector<Drawing> (*draw)(const ChartInput&) = nullptr;
    unsigned places = 0;

    QString title() const;
    bool isRanking() const { return (places & amongRankings) != 0; }
};

/// In the order in which they are shown.
std::vector<Chart> chartsIn(unsigned places);

/// Takes a name as users type it. Throws a UsageError that lists the names.
const Chart& chartNamed(std::string_view name);

/// Loss curves for runs that are all about learning, and else speeds.
const Chart& usualChartOf(std::span<const RunRecord> runs);

}  // namespace tensordyno
