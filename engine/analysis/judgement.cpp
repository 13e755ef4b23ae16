#include "engine/analysis/judgement.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "engine/analysis/statistics.h"
#include "engine/analysis/text/wording.h"
#include "engine/core/quantities.h"

namespace tensordyno {
namespace {

// Errors are differences of the logarithms of speeds: about fractions, while they are small.
struct RunNoise {
    double assumed;  ///< where there are too few repeats to measure it
    double least;    ///< repeats follow one another closely, and so miss what changes from day to day
};

constexpr RunNoise gpuNoise{.assumed = 0.07, .least = 0.015};
constexpr RunNoise sharedProcessorNoise{.assumed = 0.45, .least = 0.2};
constexpr std::size_t fewestRepeats = 3;
constexpr double sameWithin = 0.05;

/// Two-sided, at 99 %, for at least fewestRepeats samples.
double studentFactor(std::size_t samples) {
    constexpr std::array factors{9.925, 5.841, 4.604, 4.032, 3.707, 3.499, 3.355, 3.250, 3.169};
    return factors.at(std::min(samples - fewestRepeats, factors.size() - 1));
}

bool hasRepeats(const ComparedCell& cell) { return cell.speed->repeats.size() >= fewestRepeats; }

double errorOf(const ComparedCell& cell, const DeviceInfo& device) {
    constexpr double standardErrors = 3;
    const bool isCard = device.kind == DeviceKind::discreteGpu || device.kind == DeviceKind::unknown;
    const RunNoise noise = isCard ? gpuNoise : sharedProcessorNoise;
    const Spread& speed = *cell.speed;
    if (!hasRepeats(cell))
        return std::max({noise.assumed, standardErrors * cell.uncertainty, std::log(speed.highest / speed.lowest)});
    std::vector<double> logarithms = speed.repeats;
    for (double& value : logarithms) value = std::log(value);
    const double standardError =
        populationDeviation(logarithms) / std::sqrt(static_cast<double>(logarithms.size() - 1));
    return std::max(noise.least, studentFactor(logarithms.size()) * standardError);
}

Judgement judgementOf(double ratio, double margin) {
    const double distance = std::abs(std::log(ratio));
    Standing standing = Standing::inconclusive;
    if (distance > std::log(margin)) {
        standing = ratio > 1 ? Standing::faster : Standing::slower;
    } else if (distance + std::log(margin) <= std::log1p(sameWithin)) {
        standing = Standing::same;
    }
    return {.standing = standing, .ratio = ratio, .margin = margin};
}

std::string cellText(const ComparedCell& cell, const Across& across) {
    if (!cell.speed) return cell.absence;
    return formatFigure(cell.speed->median) + marksText(cell, across);
}

}  // namespace

Vocabulary vocabularyOf(Standing /*unused*/) {
    static constexpr std::array<std::string_view, 4> words{"faster", "slower", "same", "inconclusive"};
    return {.subject = "standing", .words = words};
}

std::optional<Judgement> judge(const RunComparison& comparison, const ComparedWork& row, std::size_t contender,
                               std::size_t baseline) {
    const ComparedCell& own = row.cells.at(contender);
    const ComparedCell& other = row.cells.at(baseline);
    if (!own.speed || !other.speed) return std::nullopt;
    const double error = std::hypot(errorOf(own, comparison.contenders[contender].device),
                                    errorOf(other, comparison.contenders[baseline].device));
    return judgementOf(own.speed->median / other.speed->median, std::exp(error));
}

Judgement judgeRows(const RunComparison& comparison, std::span<const std::size_t> rows, std::size_t contender,
                    std::size_t baseline) {
    std::vector<double> ratios;
    std::vector<double> margins;
    for (const std::size_t row : rows) {
        const Judgement judgement = judge(comparison, comparison.rows[row], contender, baseline).value();
        ratios.push_back(judgement.ratio);
        margins.push_back(judgement.margin);
    }
    // Heat and other programs slow all of a run's tests together, so more tests do not narrow the margin.
    return judgementOf(geometricMean(ratios), geometricMean(margins));
}

OverallJudgement judgeOverall(const RunComparison& comparison, std::size_t contender, std::size_t baseline) {
    OverallJudgement overall;
    std::vector<std::size_t> shared;
    for (std::size_t row = 0; row < comparison.rows.size(); ++row) {
        const std::vector<ComparedCell>& cells = comparison.rows[row].cells;
        if (!cells.at(contender).speed || !cells.at(baseline).speed) continue;
        shared.push_back(row);
        overall.lacksRepeats = overall.lacksRepeats || !hasRepeats(cells[contender]) || !hasRepeats(cells[baseline]);
    }
    overall.sharedRows = shared.size();
    if (!shared.empty()) overall.judgement = judgeRows(comparison, shared, contender, baseline);
    return overall;
}

std::string judgementText(const Judgement& judgement) {
    return fmt::format("{:.{}f}× ({})", judgement.ratio, judgement.ratio < 0.1 ? 4 : 2, nameOf(judgement.standing));
}

std::string standingText(const RunComparison& comparison, std::size_t contender, std::size_t baseline) {
    constexpr std::array openings{"Faster", "Slower", "The same", "Inconclusive"};
    if (contender == baseline) return "The baseline.";
    const OverallJudgement overall = judgeOverall(comparison, contender, baseline);
    if (!overall.judgement) return "Not ranked: it shares no measured work with the baseline.";
    const auto& [standing, ratio, margin] = *overall.judgement;
    const bool areOurs = !comparison.contenders[contender].origin && !comparison.contenders[baseline].origin;
    const bool wantsRepeats = standing == Standing::inconclusive && overall.lacksRepeats && areOurs;
    return fmt::format(
        "{0}: {1:.{2}f}× the baseline's speed over {3} test{4}; allowing for noise, {5:.{2}f} to {6:.{2}f}.{7}",
        openings.at(static_cast<std::size_t>(standing)), ratio, ratio < 0.1 ? 4 : 2, overall.sharedRows,
        overall.sharedRows == 1 ? "" : "s", ratio / margin, ratio * margin,
        wantsRepeats ? " Three or more repeats of each would measure the noise." : "");
}

std::vector<std::vector<std::string>> comparisonTable(const RunComparison& comparison, std::size_t baseline) {
    std::vector<std::vector<std::string>> table{{"Test", "Work", "Unit"}};
    for (std::size_t index = 0; index < comparison.contenders.size(); ++index)
        table.front().push_back(fmt::format("{}{}", index + 1, index == baseline ? " (baseline)" : ""));
    for (const ComparedWork& row : comparison.rows) {
        table.push_back({row.title, row.details, row.unit});
        for (std::size_t index = 0; index < row.cells.size(); ++index) {
            const auto judgement = index == baseline ? std::nullopt : judge(comparison, row, index, baseline);
            table.back().push_back(cellText(row.cells[index], comparison.across) +
                                   (judgement ? " · " + judgementText(*judgement) : ""));
        }
    }
    return table;
}

std::size_t parseBaseline(std::string_view text, const RunComparison& comparison) {
    return static_cast<std::size_t>(parseCount("a contender's number", text, 1, std::ssize(comparison.contenders)) - 1);
}

}  // namespace tensordyno
