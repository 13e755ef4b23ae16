// Scores follow from a run's results and the scoring that it keeps, and from nothing else.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "engine/core/run.h"

namespace tensordyno {

/// Whole points on AI Benchmark's scale, or GFLOP/s. The total needs both halves.
struct ScoreFigures {
    std::optional<double> inference;
    std::optional<double> training;
    std::optional<double> total;
    bool operator==(const ScoreFigures&) const = default;
};

/// What one device scored in one suite, precision and kernel set; or why it did not.
struct Score {
    std::string suite;
    std::int64_t version = 1;
    ScoreFormula formula = ScoreFormula::computeRate;
    std::string device;
    Precision precision = Precision::fp32;
    KernelSet kernels = KernelSet::best;
    std::optional<std::string> measuredBy;  ///< if other software timed the tests

    ScoreFigures figures;                 ///< each half is the median of the rounds that completed it
    std::vector<ScoreFigures> rounds;     ///< one per repeat
    std::vector<std::string> missing;     ///< the tests that lack a verified result in some round
    std::vector<std::string> reasons;     ///< for whatever is absent, as sentences
    std::vector<std::string> qualifiers;  ///< "imported", and those of the results that it is made of

    bool hasFigures() const { return figures.inference || figures.training; }
};

/// Whether its tests are changed so that a scored suite gives no score, however they go.
bool forfeitsScore(const RunInfo& planned);

/// Device by device, and in each precision by precision.
std::vector<Score> scoresOf(const RunRecord& run);

}  // namespace tensordyno
