#include "db/exchange/document.h"

#include <nlohmann/json.hpp>

#include "engine/results/json.h"

namespace tensordyno {
namespace {

constexpr int documentFormat = 1;

Json documentOf(const RunRecord& run) {
    Json results = Json::array();
    for (const Result& result : run.results) results.push_back(toJson(result));
    return {{"format", documentFormat}, {"run", toJson(run.info)}, {"results", results}, {"scores", Json::array()}};
}

}  // namespace

std::string resultsDocument(std::span<const RunRecord> runs) {
    Json documents = Json::array();
    for (const RunRecord& run : runs) documents.push_back(documentOf(run));
    return jsonText(runs.size() == 1 ? documents.front() : documents, 2) + '\n';
}

}  // namespace tensordyno
