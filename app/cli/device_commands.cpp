#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <algorithm>

#include "app/cli/commands.h"
#include "app/cli/interrupt.h"
#include "app/cli/output.h"
#include "app/worker/discovery.h"
#include "app/worker/self_test.h"
#include "engine/analysis/text/self_test_report.h"
#include "engine/analysis/text/system_report.h"
#include "engine/analysis/text/wording.h"
#include "engine/planning/default_route.h"
#include "engine/planning/selection.h"
#include "engine/planning/survey.h"

namespace tensordyno {
namespace {

Inventory inventoryWithoutProbing(const Locations& locations) {
    const Inventory inventory = surveyMachine(locations);
    return withBestRoutesFirst(inventory, cachedProbes(locations, inventory));
}

std::string precisionsOf(const DeviceInfo& device) {
    std::string names;
    for (const Precision precision : device.precisions)
        names += fmt::format("{}{}", names.empty() ? "" : " ", nameOf(precision));
    return names;
}

void printHardware(const std::vector<DeviceInfo>& routes) {
    const DeviceInfo& best = routes.front();
    const bool software = best.kind == DeviceKind::software;
    printLine(
        fmt::format("{} ({})", best.name, software ? "software, not a GPU; runs only when named" : nameOf(best.kind)));
    std::vector<TableRow> rows;
    rows.reserve(routes.size());
    for (const DeviceInfo& route : routes) {
        rows.push_back(
            {"", route.id, deviceDetails(route), precisionsOf(route), route.matrixUnits ? "matrix units" : ""});
    }
    printTable("lllll", rows);
    if (best.onlyByName) {
        printLine(fmt::format("  Runs only when named: {}.", *best.onlyByName));
    } else if (routes.size() > 1) {
        printLine("  " + best.chosenBecause.value_or("The first run chooses between these with a short probe."));
    }
}

ExitCode writeSelfTestReport(const Invocation& invocation, const Inventory& inventory, const QString& file) {
    const auto started = [](const std::string& what) { fmt::print(stderr, "Testing {} ...\n", what); };
    const InterruptGuard guard;
    const std::vector<Result> results = runSelfTests(invocation.locations, inventory, started, wasInterrupted);
    writeExport(file, QByteArray::fromStdString(selfTestReport(inventory, results)));
    for (const Result& result : results) fmt::print(stderr, "{}\n", selfTestHeadline(result));
    if (file != "-")
        fmt::print(stderr, "Wrote {}, which unlike the lines above is safe to post.\n", file.toStdString());
    return std::ranges::all_of(results, passedSelfTest) ? allWell : testFailed;
}

}  // namespace

ExitCode devicesCommand(const Invocation& invocation) {
    Inventory inventory = inventoryWithoutProbing(invocation.locations);
    std::erase_if(inventory.problems, std::not_fn(matters));
    if (invocation.json) {
        printJson(toJson(inventory));
        return allWell;
    }
    for (const std::vector<DeviceInfo>& routes : groupByHardware(inventory)) printHardware(routes);
    for (const std::string& line : problemLines(inventory.problems)) printLine(line);
    return allWell;
}

ExitCode doctorCommand(const Invocation& invocation) {
    const std::optional<std::string> report = invocation.option("--report");
    if (report) requireExportable(QString::fromStdString(*report), "txt");
    const Inventory inventory = inventoryWithoutProbing(invocation.locations);
    if (invocation.json) {
        printJson(toJson(inventory));
    } else if (report != "-") {
        for (const std::string& line : systemReport(inventory)) printLine(line);
    }
    return report ? writeSelfTestReport(invocation, inventory, QString::fromStdString(*report)) : allWell;
}

}  // namespace tensordyno
