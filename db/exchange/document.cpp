#include "db/exchange/document.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "db/exchange/checkup_json.h"
#include "db/exchange/import.h"
#include "engine/analysis/metrics.h"
#include "engine/analysis/text/score_wording.h"
#include "engine/analysis/verdict.h"
#include "engine/core/json.h"

namespace tensordyno {
namespace {

void addFigures(Json& json, ScoreFormula formula, const ScoreFigures& figures) {
    const auto numberOf = [&](const std::optional<double>& figure) {
        if (!figure) return Json();
        return formula == ScoreFormula::aiBenchmark ? Json(static_cast<std::int64_t>(*figure)) : Json(*figure);
    };
    json["inference"] = numberOf(figures.inference);
    json["training"] = numberOf(figures.training);
    json["total"] = numberOf(figures.total);
}

Json scoreJson(const Score& score) {
    Json json{{"suite", score.suite},
              {"version", score.version},
              {"device", score.device},
              {"precision", nameOf(score.precision)},
              {"kernels", nameOf(score.kernels)}};
    if (score.hasFigures()) {
        addFigures(json, score.formula, score.figures);
        json["unit"] = scoreUnit(score);
        json["note"] = scoreMeaning(score);
        for (const ScoreFigures& round : score.rounds) addFigures(json["rounds"].emplace_back(), score.formula, round);
    }
    json["measured_by"] = score.measuredBy ? Json(*score.measuredBy) : Json();
    json["missing"] = score.missing;
    json["reasons"] = score.reasons;
    json["qualifiers"] = score.qualifiers;
    return json;
}

Json verdictJson(const std::optional<bool>& passes) { return passes ? Json(verdictWord(*passes)) : Json(); }

Json verdictsJson(const RunRecord& run) {
    Json verdicts = Json::array();
    for (const DeviceVerdict& verdict : verdictsOf(run)) {
        verdicts.push_back({{"suite", verdict.suite},
                            {"device", verdict.device},
                            {"precision", nameOf(verdict.precision)},
                            {"verdict", verdictJson(verdict.passes)},
                            {"reason", verdict.reason}});
    }
    return verdicts;
}

/// With the metrics that follow from its other fields. Importing ignores those.
Json resultJson(const Result& result) {
    Json json = toJson(result);
    for (const Metric& metric : allMetrics()) {
        const std::optional<double> value = metric.valueIn(result);
        json.emplace(metric.name, value ? Json(*value) : Json());
    }
    for (std::size_t rank = 0; rank < result.members.size(); ++rank)
        json["members"][rank] = resultJson(result.members[rank]);
    return json;
}

Json documentOf(const RunRecord& run) {
    Json results = Json::array();
    for (const Result& result : run.results) results.push_back(resultJson(result));
    Json comparisons = Json::array();
    for (const ComparisonChoices& comparison : run.comparisons) comparisons.push_back(toJson(comparison));
    Json scores = Json::array();
    Json unscored = Json::array();
    for (const Score& score : scoresOf(run)) (score.hasFigures() ? scores : unscored).push_back(scoreJson(score));
    return {{"format", documentFormat},
            {"run", toJson(run.info)},
            {"results", results},
            {"scores", scores},
            {"unscored", unscored},
            {"verdict", verdictJson(overallVerdict(run))},
            {"verdicts", verdictsJson(run)},
            {"checkups", checkupsJson(run)},
            {"comparisons", comparisons}};
}

Json documentsOf(std::span<const RunRecord> runs) {
    if (runs.size() == 1) return documentOf(runs.front());
    Json documents = Json::array();
    for (const RunRecord& run : runs) documents.push_back(documentOf(run));
    return documents;
}

}  // namespace

std::string resultsDocument(std::span<const RunRecord> runs) { return jsonText(documentsOf(runs), 2) + '\n'; }

std::string exportedDocument(std::span<const RunRecord> runs) {
    const Json documents = documentsOf(runs);
    for (const int indent : {2, -1}) {
        if (std::string text = jsonText(documents, indent) + '\n'; std::ssize(text) <= mostImportBytes) return text;
    }
    throw UsageError(
        fmt::format("that is more JSON than the {} that can be imported; export {}", formatBytes(mostImportBytes),
                    runs.size() > 1 ? "fewer runs at a time" : "it as CSV, or print it with 'show --json'"));
}

}  // namespace tensordyno
