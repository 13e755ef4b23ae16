// Runs as their user has chosen to look at them.
#pragma once

#include "engine/analysis/comparison.h"

namespace tensordyno {

inline constexpr std::int64_t mostLogoBytes = 256 << 10;

/// Without its hidden rows, and with its highlight. Choices that name nothing here are ignored.
RunComparison compareAsChosen(std::span<const RunRecord> runs, const ComparisonChoices& choices);

/// With every row.
RunComparison compareAllRows(std::span<const RunRecord> runs, const ComparisonChoices& choices);

std::optional<std::size_t> contenderWithKey(const RunComparison& comparison, const std::string& key);

/// From what a user typed: its number, from 1, or its name. Throws a UsageError if that is no single contender.
const Contender& contenderNamed(const RunComparison& comparison, const std::string& text);

/// The keys of the rows that none of these models or test ids names. Throws a UsageError if one of them names no row.
std::vector<std::string> rowsBesides(const RunComparison& comparison, const std::vector<std::string>& wanted);

/// As --across spells it.
std::string acrossText(const Across& across);

}  // namespace tensordyno
