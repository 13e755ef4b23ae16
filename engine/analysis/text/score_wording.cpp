#include "engine/analysis/text/score_wording.h"

#include <fmt/core.h>

#include <algorithm>

#include "engine/analysis/text/wording.h"

namespace tensordyno {
namespace {

bool isAiScore(const Score& score) { return score.formula == ScoreFormula::aiBenchmark; }

}  // namespace

std::string scoreTitle(const Score& score) {
    return isAiScore(score) ? "AI Score" : suiteTitle(score.suite) + " score";
}

std::string scoreUnit(const Score& score) {
    return isAiScore(score) ? "points" : fmt::format("G{}/s", operationUnit(score.precision));
}

std::string scoreFigure(const Score& score, const std::optional<double>& figure) {
    if (!figure) return "none";
    return isAiScore(score) ? fmt::format("{:.0f}", *figure) : formatFigure(*figure);
}

std::string scoreHalves(const Score& score) {
    return fmt::format("inference {} · training {}", scoreFigure(score, score.figures.inference),
                       scoreFigure(score, score.figures.training));
}

std::string scoreConditions(const Score& score) {
    if (score.measuredBy) return fmt::format("{} · other software", nameOf(score.precision));
    return fmt::format("{} · {} kernels · suite version {}{}", nameOf(score.precision), nameOf(score.kernels),
                       score.version, score.hasFigures() ? bracketed(score.qualifiers) : "");
}

std::string scoreLine(const Score& score) {
    const std::optional<double>& total = score.figures.total;
    return fmt::format("{}: {}{}{} · {}", scoreTitle(score), scoreFigure(score, total),
                       total ? " " + scoreUnit(score) : "", score.hasFigures() ? " (" + scoreHalves(score) + ")" : "",
                       scoreConditions(score));
}

std::vector<std::string> remarksOn(const Score& score) {
    std::vector<std::string> remarks = score.reasons;
    std::vector<double> totals;
    for (const ScoreFigures& round : score.rounds) {
        if (round.total) totals.push_back(*round.total);
    }
    if (totals.size() > 1) {
        const auto [lowest, highest] = std::ranges::minmax(totals);
        remarks.push_back(fmt::format("Each half is the median of its rounds. {} rounds scored from {} to {}.",
                                      totals.size(), scoreFigure(score, lowest), scoreFigure(score, highest)));
    }
    return remarks;
}

std::string scoreMeaning(const Score& score) {
    if (score.measuredBy)
        return fmt::format("This score is computed from the times that {} printed.", *score.measuredBy);
    return isAiScore(score)
               ? "This is the same scale as AI Benchmark's, on a different engine: Tensordyno, not TensorFlow."
               : fmt::format("The score is the geometric mean of the tests' useful {}.", scoreUnit(score));
}

}  // namespace tensordyno
