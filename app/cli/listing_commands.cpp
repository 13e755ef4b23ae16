#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "app/cli/commands.h"
#include "app/cli/output.h"
#include "app/worker/supervisor.h"
#include "engine/analysis/text/wording.h"
#include "engine/planning/suite.h"

namespace tensordyno {
namespace {

std::vector<std::string_view> precisionsOf(const Suite& suite) {
    std::vector<std::string_view> names;
    names.reserve(suite.precisions.size());
    for (const Precision precision : suite.precisions) names.push_back(nameOf(precision));
    return names;
}

void printSuite(const Suite& suite) {
    printLine(fmt::format("{}: {}", suite.name, suite.summary));
    if (suite.scoring) printLine(fmt::format("  Version {}", suite.scoring->version));
    if (!suite.precisions.empty())
        printLine(fmt::format("  Each test runs in {}", fmt::join(precisionsOf(suite), " and ")));
    std::vector<TableRow> rows;
    rows.reserve(suite.tests.size());
    for (const Test& test : suite.tests)
        rows.push_back({"", test.id, test.model, std::string(nameOf(test.mode)), workDetails(blankResult(test, ""))});
    printTable("lllll", rows);
}

}  // namespace

ExitCode modelsCommand(const Invocation& invocation) {
    const Catalog catalog = askRunnerFor<Catalog>(invocation.locations, Job{.kind = JobKind::models}).front();
    if (invocation.json) {
        printJson(toJson(catalog));
        return allWell;
    }
    std::vector<TableRow> rows{{"Model", "Size", "Batch", "Unit", "About"}};
    for (const ModelInfo& model : catalog.models) {
        rows.push_back({model.name, model.weights.empty() ? formatSizes(model.size) : weightsTitle(model.weights),
                        formatBatch(model.defaultBatch), model.unit,
                        model.summary + (model.trains ? "" : " (inference only)")});
    }
    printTable("llrll", rows);
    return allWell;
}

ExitCode suitesCommand(const Invocation& invocation) {
    if (!invocation.json) {
        for (const Suite& suite : allSuites()) printSuite(suite);
        return allWell;
    }
    Json suites = Json::array();
    for (const Suite& suite : allSuites()) {
        Json tests = Json::array();
        for (const Test& test : suite.tests) tests.push_back(toJson(test));
        suites.push_back({{"name", suite.name},
                          {"title", suite.title},
                          {"summary", suite.summary},
                          {"version", suite.scoring ? Json(suite.scoring->version) : Json()},
                          {"precisions", precisionsOf(suite)},
                          {"tests", tests}});
    }
    printJson({{"suites", suites}});
    return allWell;
}

}  // namespace tensordyno
