#include "db/exchange/trace.h"

#include <nlohmann/json.hpp>

#include <cmath>

#include "engine/analysis/text/wording.h"
#include "engine/core/json.h"

namespace tensordyno {
namespace {

Json nameEvent(std::string_view what, int process, int thread, std::string_view name) {
    return {{"ph", "M"}, {"name", what}, {"pid", process}, {"tid", thread}, {"args", {{"name", name}}}};
}

/// Each stage has a track. Times are whole nanoseconds, since a viewer drops a slice that overlaps its neighbour.
void addSteps(Json& events, const Result& result, int process) {
    const auto trackOf = [process](Stage stage) { return 10 * process + static_cast<int>(stage); };
    for (const Stage stage : {Stage::forward, Stage::backward, Stage::update})
        events.push_back(nameEvent("thread_name", process, trackOf(stage), nameOf(stage)));
    double startNs = 0;
    for (const StepTime& step : result.measurement.profile) {
        const double ns = std::round(step.ms * 1e6);
        events.push_back({{"ph", "X"},
                          {"name", step.layer + ": " + step.operation},
                          {"cat", nameOf(step.stage)},
                          {"pid", process},
                          {"tid", trackOf(step.stage)},
                          {"ts", startNs / 1000},
                          {"dur", ns / 1000},
                          {"args", {{"kernel", step.kernel}, {"flops", step.flops}, {"bytes", step.bytes}}}});
        startNs += ns + 1;
    }
}

}  // namespace

std::string traceDocument(std::span<const RunRecord> runs) {
    Json events = Json::array();
    int process = 0;
    for (const RunRecord& run : runs) {
        for (const Result& result : run.results) {
            if (result.measurement.profile.empty()) continue;
            const std::string name = dotted({workTitle(run.info, result), workDetails(result),
                                             deviceTitle(deviceOf(run.info, result.device)),
                                             (run.info.imported ? "imported run " : "run ") + run.info.id});
            events.push_back(nameEvent("process_name", ++process, 0, name));
            addSteps(events, result, process);
        }
    }
    if (process == 0) throw UsageError("these runs have no profile; run them with --profile");
    return jsonText({{"traceEvents", events}, {"displayTimeUnit", "ms"}}) + '\n';
}

}  // namespace tensordyno
