// Is one contender faster than another, allowing for the noise between runs? docs/reference/comparisons.md has the
// reasons.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "engine/analysis/comparison.h"

namespace tensordyno {

enum class Standing : std::uint8_t { faster, slower, same, inconclusive };

Vocabulary vocabularyOf(Standing /*unused*/);

struct Judgement {
    Standing standing = Standing::inconclusive;
    double ratio = 1;   ///< of the contender's speed to the baseline's
    double margin = 1;  ///< the factor by which noise may have moved that ratio, either way
};

/// Nothing unless both have a speed in this row.
std::optional<Judgement> judge(const RunComparison& comparison, const ComparedWork& row, std::size_t contender,
                               std::size_t baseline);

/// Of the geometric mean over these rows, in all of which both have a speed.
Judgement judgeRows(const RunComparison& comparison, std::span<const std::size_t> rows, std::size_t contender,
                    std::size_t baseline);

struct OverallJudgement {
    std::optional<Judgement> judgement;  ///< of the geometric mean; absent if they share no work
    std::size_t sharedRows = 0;
    bool lacksRepeats = false;  ///< then the noise is assumed, and not measured
};

OverallJudgement judgeOverall(const RunComparison& comparison, std::size_t contender, std::size_t baseline);

/// "1.25× (faster)", "0.80× (slower)", "1.01× (same)"
std::string judgementText(const Judgement& judgement);

/// A sentence or two that begin with the overall verdict, or say that this is the baseline.
std::string standingText(const RunComparison& comparison, std::size_t contender, std::size_t baseline);

/// In words: a header, and then each row's work, unit, and for each contender by number its speed and judgement.
std::vector<std::vector<std::string>> comparisonTable(const RunComparison& comparison, std::size_t baseline);

/// From 0, for what a user typed: a contender's number, from 1. Throws a UsageError if there is no such contender.
std::size_t parseBaseline(std::string_view text, const RunComparison& comparison);

}  // namespace tensordyno
