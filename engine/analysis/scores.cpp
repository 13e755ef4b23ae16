#include "engine/analysis/scores.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "engine/analysis/methods.h"
#include "engine/analysis/qualifiers.h"
#include "engine/analysis/statistics.h"
#include "engine/planning/suite.h"

namespace tensordyno {
namespace {

constexpr double pointsAtReference = 10'000;
constexpr double flopsPerGflop = 1e9;
constexpr std::string_view changedLead = "No score: the run changed the suite's";

/// A half's tests that have no verified result, by what became of them.
using Gaps = std::map<std::string_view, std::vector<std::string>>;

std::optional<double>& halfOf(ScoreFigures& figures, Mode mode) {
    return mode == Mode::inference ? figures.inference : figures.training;
}

const ScoredTest* findScored(const Scoring& scoring, const std::string& id) {
    const auto found = std::ranges::find(scoring.tests, id, [](const ScoredTest& each) { return each.test.id; });
    return found == scoring.tests.end() ? nullptr : &*found;
}

class Scorer {
public:
    Scorer(const RunRecord& run, const Scoring& scoring, const Job& job, Precision precision, KernelSet kernels)
        : run_(run),
          scoring_(scoring),
          job_(job),
          score_{.suite = scoring.suite,
                 .version = scoring.version,
                 .formula = scoring.formula,
                 .device = job.device,
                 .precision = precision,
                 .kernels = kernels,
                 .measuredBy = run.info.origin ? std::optional(run.info.origin->software) : std::nullopt} {}

    Score score() && {
        if (const std::set<std::string_view> changed = overrides(); !changed.empty()) {
            score_.reasons.push_back(fmt::format("{} {}.", changedLead, fmt::join(changed, ", ")));
            return score_;
        }
        if (run_.info.imported && !score_.measuredBy) score_.qualifiers.emplace_back("imported");
        score_.rounds.resize(static_cast<std::size_t>(run_.info.request.repeats));
        scoreHalf(Mode::inference);
        if (isEightBits(score_.precision)) {
            score_.reasons.push_back(
                fmt::format("No training score: {} is only for inference.", nameOf(score_.precision)));
        } else {
            scoreHalf(Mode::training);
        }
        for (ScoreFigures& round : score_.rounds) addTotal(round);
        addTotal(score_.figures);
        return score_;
    }

private:
    std::set<std::string_view> overrides() const {
        std::set<std::string_view> changed;
        for (const Test& test : job_.tests) {
            const ScoredTest* scored = findScored(scoring_, test.id);
            if (scored == nullptr || test.precision != score_.precision || test.kernels != score_.kernels) continue;
            const Test& original = scored->test;
            if (test.batch != original.batch) changed.insert("batch");
            if (test.together) changed.insert("one device for several");
            if (test.size != original.size) changed.insert("size");
            if (test.rule != original.rule) changed.insert("pass rule");
            if (test.variant != original.variant) changed.insert("variant");
            if (test.mode == Mode::training && test.optimizer != original.optimizer) changed.insert("optimizer");
        }
        return changed;
    }

    double testsIn(Mode mode) const {
        return static_cast<double>(
            std::ranges::count(scoring_.tests, mode, [](const ScoredTest& each) { return each.test.mode; }));
    }

    const Result* resultOf(const Test& test, std::size_t round) const {
        const auto found = std::ranges::find_if(run_.results, [&](const Result& result) {
            return result.test == test.id && result.device == score_.device &&
                   result.work.precision == score_.precision && result.work.kernels == score_.kernels &&
                   result.repeat == static_cast<std::int64_t>(round);
        });
        return found == run_.results.end() ? nullptr : &*found;
    }

    double factorOf(const ScoredTest& scored, const Result& result) const {
        return scoring_.formula == ScoreFormula::aiBenchmark
                   ? pointsAtReference * scored.referenceMs.value() / result.measurement.meanMs.value()
                   : flopsPerSecondOf(result).value() / flopsPerGflop;
    }

    /// AI Benchmark truncates, which must not turn the logarithms' rounding into a lost point.
    double finished(double figure) const {
        constexpr double roundingError = 1e-7;
        return scoring_.formula == ScoreFormula::aiBenchmark ? std::trunc(figure + roundingError) : figure;
    }

    std::optional<double> scoreRound(Mode mode, std::size_t round, Gaps& gaps) {
        std::vector<double> factors;
        bool complete = true;
        for (const ScoredTest& scored : scoring_.tests) {
            if (scored.test.mode != mode) continue;
            const Result* result = resultOf(scored.test, round);
            if (result != nullptr && result->status == Status::ok) {
                factors.push_back(factorOf(scored, *result));
                addQualifiers(score_.qualifiers, *result);
                continue;
            }
            complete = false;
            if (std::ranges::count(score_.missing, scored.test.id) > 0) continue;
            score_.missing.push_back(scored.test.id);
            gaps[result == nullptr ? "not run" : nameOf(result->status)].push_back(idWithinSuite(scored.test.id));
        }
        return complete && !factors.empty() ? std::optional(finished(geometricMean(factors))) : std::nullopt;
    }

    void scoreHalf(Mode mode) {
        Gaps gaps;
        std::vector<double> complete;
        for (std::size_t round = 0; round < score_.rounds.size(); ++round) {
            const std::optional<double> figure = scoreRound(mode, round, gaps);
            halfOf(score_.rounds[round], mode) = figure;
            if (figure) complete.push_back(*figure);
        }
        if (!complete.empty()) halfOf(score_.figures, mode) = finished(median(complete));
        if (gaps.empty()) return;
        score_.reasons.push_back(
            complete.empty() ? fmt::format("No {} score: it lacks {}.", nameOf(mode), listGaps(gaps, mode))
                             : fmt::format("The {} score is from {} of {} rounds: the rest lack {}.", nameOf(mode),
                                           complete.size(), score_.rounds.size(), listGaps(gaps, mode)));
    }

    std::string listGaps(const Gaps& gaps, Mode mode) const {
        std::vector<std::string> parts;
        for (const auto& [cause, tests] : gaps) {
            parts.push_back(static_cast<double>(tests.size()) == testsIn(mode)
                                ? fmt::format("all {} {} tests ({})", tests.size(), nameOf(mode), cause)
                                : fmt::format("{} ({})", fmt::join(tests, ", "), cause));
        }
        return fmt::to_string(fmt::join(parts, "; "));
    }

    void addTotal(ScoreFigures& figures) const {
        if (!figures.inference || !figures.training) return;
        const double share = testsIn(Mode::inference) / static_cast<double>(scoring_.tests.size());
        figures.total = scoring_.formula == ScoreFormula::aiBenchmark
                            ? *figures.inference + *figures.training
                            : std::pow(*figures.inference, share) * std::pow(*figures.training, 1 - share);
    }

    const RunRecord& run_;
    const Scoring& scoring_;
    const Job& job_;
    Score score_;
};

}  // namespace

bool forfeitsScore(const RunInfo& planned) {
    return std::ranges::any_of(scoresOf({.info = planned}), [](const Score& score) {
        return !score.reasons.empty() && score.reasons.front().starts_with(changedLead);
    });
}

std::vector<Score> scoresOf(const RunRecord& run) {
    std::vector<Score> scores;
    for (const Job& job : run.info.request.jobs) {
        for (const Scoring& scoring : run.info.scoring) {
            std::set<std::pair<Precision, KernelSet>> conditions;
            for (const Test& test : job.tests) {
                if (findScored(scoring, test.id) != nullptr) conditions.emplace(test.precision, test.kernels);
            }
            for (const auto& [precision, kernels] : conditions)
                scores.push_back(Scorer(run, scoring, job, precision, kernels).score());
        }
    }
    return scores;
}

}  // namespace tensordyno
