#include "db/exchange/published.h"

#include <nlohmann/json.hpp>

#include <algorithm>

#include "db/exchange/import.h"
#include "engine/core/json.h"
#include "engine/planning/run_setup.h"
#include "engine/planning/suite.h"

namespace tensordyno {
namespace {

constexpr auto deviceId = "other:0";
constexpr double msPerSecond = 1000;

Result& addResult(RunRecord& run) {
    const Test& test = run.info.request.jobs.front().tests.at(run.results.size());
    Result& result = run.results.emplace_back(blankResult(test, deviceId));
    result.unit = modelOf(run.info, test.model).unit;
    result.measuredBy = run.info.origin->software;
    return result;
}

RunRecord publishedRun(const Json& entry) {
    const Suite& suite = findSuite(entry.at("suite").get<std::string>());
    std::vector<Test> tests;
    for (const auto& [id, figures] : entry.at("results").items()) {
        const auto test = std::ranges::find(suite.tests, suite.name + "/" + id, &Test::id);
        if (test == suite.tests.end()) throw std::logic_error("a published result has the unknown test " + id);
        tests.push_back(*test);
        tests.back().batch = figures.value("batch", test->batch);
    }
    RunRecord run = reportedRun({.software = entry.at("software"), .source = entry.at("source"), .published = true},
                                entry.at("device"), suite.name, tests);
    run.info.id = entry.at("id");
    run.info.notes = entry.value("notes", "");
    for (const Json& figures : entry.at("results")) {
        if (figures.contains("mean_ms")) {
            addReportedTime(run, figures.at("mean_ms"), figures.at("deviation_ms").get<double>());
        } else {
            addReportedSpeed(run, figures.at("throughput"));
        }
    }
    return run;
}

RunRecord measuredRun(std::string_view file, std::string_view text) {
    RunRecord run = parseDocuments(QString::fromUtf8(QByteArrayView(text))).at(0);
    run.info.id = file.substr(0, file.rfind('.'));
    run.info.imported = true;
    return run;
}

}  // namespace

const std::vector<RunRecord>& publishedRuns() {
    static const std::vector<RunRecord> runs = [] {
        std::vector<RunRecord> all;
        for (const Json& entry : Json::parse(publishedFiles().at("runs.json"))) all.push_back(publishedRun(entry));
        for (const auto& [file, text] : measuredFiles()) all.push_back(measuredRun(file, text));
        constexpr std::size_t grey = 7;  // no card of the user's
        for (RunRecord& run : all) run.info.devices.front().color.index = grey;
        return all;
    }();
    return runs;
}

std::vector<RelatedResult> measuredReferencesIn(const Work& work) {
    std::vector<RelatedResult> found;
    for (const RunRecord& run : publishedRuns()) {
        for (const Result& result : run.results) {
            if (result.work == work && result.status == Status::ok && !result.measuredBy)
                found.push_back({deviceOf(run.info, result.device), run.info.started, result, true, true});
        }
    }
    return found;
}

const Catalog& reportedModels() {
    static const auto catalog = fromJson<Catalog>(Json::parse(publishedFiles().at("models.json")));
    return catalog;
}

const RunRecord* findPublished(const std::string& id) {
    if (!id.starts_with("ref-")) return nullptr;
    const auto found = std::ranges::find(publishedRuns(), id, [](const RunRecord& run) { return run.info.id; });
    return found == publishedRuns().end() ? nullptr : &*found;
}

RunRecord reportedRun(const Origin& origin, const std::string& deviceName, const std::string& suite,
                      const std::vector<Test>& tests, const Catalog& models) {
    const DeviceInfo device{.id = deviceId, .name = deviceName, .kind = DeviceKind::unknown};
    RunRecord run{.info = prepareRun({.suite = suite, .jobs = {{.device = deviceId, .tests = tests}}}, "",
                                     {.devices = {device}}, models)};
    for (Test& test : run.info.request.jobs.front().tests) {
        if (!test.language) test.size = test.size.value_or(modelOf(run.info, test.model).size);
    }
    run.info.engine.clear();
    run.info.engineBuild.clear();
    run.info.state = RunState::finished;
    run.info.origin = origin;
    return run;
}

void addReportedSpeed(RunRecord& run, double throughput) {
    Result& result = addResult(run);
    const std::int64_t items = result.work.batch * (result.work.language ? result.work.language.tokens() : 1);
    result.measurement.meanMs = msPerSecond * static_cast<double>(items) / throughput;
    result.measurement.throughput = throughput;
}

void addReportedTime(RunRecord& run, double meanMs, std::optional<double> deviationMs) {
    Result& result = addResult(run);
    result.measurement.meanMs = meanMs;
    result.measurement.deviationMs = deviationMs;
    result.measurement.throughput = static_cast<double>(result.work.batch) * msPerSecond / meanMs;
}

void addReportedFailure(RunRecord& run, Status status, const std::string& reason) {
    Result& result = addResult(run);
    result.status = status;
    result.reason = reason;
}

}  // namespace tensordyno
