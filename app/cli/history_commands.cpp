#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <QFileInfo>

#include "app/cli/commands.h"
#include "app/cli/output.h"
#include "app/cli/run_report.h"
#include "db/exchange/published.h"
#include "db/history.h"
#include "engine/analysis/text/wording.h"
#include "engine/planning/suite.h"

namespace tensordyno {
namespace {

bool historyExists(const Invocation& invocation) { return QFileInfo::exists(invocation.locations.history); }

Json summaryJson(const RunSummary& run) {
    return {{"id", run.id},
            {"started", run.started},
            {"label", run.label},
            {"workload", run.workload},
            {"devices", run.devices},
            {"state", nameOf(run.state)},
            {"planned", run.planned},
            {"verified", run.verified},
            {"failed", run.failed},
            {"notes", run.notes},
            {"software", run.software},
            {"imported", run.imported},
            {"nicknames", run.nicknames},
            {"machine", run.machine},
            {"score", run.score}};
}

TableRow summaryRow(const RunSummary& run) {
    return {run.id,
            run.started,
            std::string(nameOf(run.state)),
            run.software.empty() ? fmt::format("{}{}/{}", run.imported ? "imported, " : "", run.verified, run.planned)
                                 : "other software",
            std::to_string(run.failed),
            run.workload,
            run.score,
            dotted({run.nicknames, run.devices}),
            run.label};
}

QDate dateOption(const Invocation& invocation, const std::string& name) {
    const auto text = invocation.option(name);
    const QDate date = QDate::fromString(QString::fromStdString(text.value_or("")), "yyyy-MM-dd");
    if (text && !date.isValid())
        throw UsageError(fmt::format("{} takes a date such as 2026-01-31, not '{}'", name, *text));
    return date;
}

RunFilter filterOf(const Invocation& invocation) {
    const auto suite = invocation.option("--suite");
    return {
        .words = QString::fromStdString(invocation.option("--search").value_or("")),
        .device = QString::fromStdString(invocation.option("--device").value_or("")),
        .workload = QString::fromStdString(suite ? workloadTitle({.request = {.suite = findSuite(*suite).name}}) : ""),
        .since = dateOption(invocation, "--since"),
        .until = dateOption(invocation, "--until")};
}

DeviceInfo cardToLabel(const Invocation& invocation, const RunInfo& run) {
    const auto id = invocation.option("--device");
    std::vector<std::string_view> ids(run.devices.size());
    std::ranges::transform(run.devices, ids.begin(), &DeviceInfo::id);
    if (!id && ids.size() != 1)
        throw UsageError(
            fmt::format("that run has several devices; choose with --device from {}", fmt::join(ids, ", ")));
    DeviceInfo device = run.devices[id ? indexOfWord({.subject = "device", .words = ids}, *id) : 0];
    if (const auto name = invocation.option("--device-name"))
        device.nickname = QString::fromStdString(*name).simplified().toStdString();
    if (const auto price = invocation.option("--price"))
        device.price = price->empty() ? std::nullopt : std::optional(parsePrice(*price));
    return device;
}

}  // namespace

History existingHistory(const Invocation& invocation) {
    if (!historyExists(invocation))
        throw UsageError(fmt::format("there is no history at '{}' yet", invocation.locations.history.toStdString()));
    return History(invocation.locations.history);
}

std::vector<RunRecord> namedRuns(const Invocation& invocation) {
    if (historyExists(invocation) || !std::ranges::all_of(invocation.operands, findPublished))
        return existingHistory(invocation).loadAll(invocation.operands);
    std::vector<RunRecord> runs;
    for (const std::string& id : invocation.operands) {
        if (std::ranges::count(runs, *findPublished(id)) == 0) runs.push_back(*findPublished(id));
    }
    return runs;
}

ExitCode historyCommand(const Invocation& invocation) {
    const RunFilter filter = filterOf(invocation);
    const Shelf shelf = invocation.option("--deleted") ? Shelf::deleted : Shelf::kept;
    const auto runs = historyExists(invocation) ? existingHistory(invocation).list(shelf) : std::vector<RunSummary>();
    const std::vector<std::size_t> places = filterRuns(runs, filter);
    if (invocation.json) {
        Json list = Json::array();
        for (const std::size_t place : places) list.push_back(summaryJson(runs[place]));
        printJson({{"runs", list}});
    } else if (places.empty()) {
        printLine(runs.empty() && shelf == Shelf::kept ? "No runs yet. Start one with 'tensordyno-cli run'."
                                                       : "No run matches.");
    } else {
        std::vector<TableRow> rows{
            {"Run", "Started", "State", "Verified", "Failed", "Tests", "Score", "Devices", "Label"}};
        for (const std::size_t place : places) rows.push_back(summaryRow(runs[place]));
        printTable("lllrrllll", rows);
    }
    return allWell;
}

ExitCode referencesCommand(const Invocation& invocation) {
    Json list = Json::array();
    std::vector<TableRow> rows{{"Run", "Device", "Tests", "Measured by"}};
    for (const RunRecord& run : publishedRuns()) {
        const RunSummary summary = summaryOf(run);
        list.push_back(summaryJson(summary));
        const Origin origin = run.info.origin.value_or(Origin{"Tensordyno " + run.info.engine, "its own project"});
        list.back()["source"] = origin.source;
        rows.push_back({summary.id, summary.devices, summary.workload, originText(origin)});
    }
    if (invocation.json) {
        printJson({{"runs", list}});
    } else {
        printTable("llll", rows);
    }
    return allWell;
}

ExitCode comparisonsCommand(const Invocation& invocation) {
    Json list = Json::array();
    std::vector<TableRow> rows{{"Name", "Runs"}};
    for (const ComparisonChoices& saved :
         historyExists(invocation) ? existingHistory(invocation).comparisons() : std::vector<ComparisonChoices>()) {
        list.push_back(toJson(saved));
        rows.push_back({saved.name, listed(saved.runs)});
    }
    invocation.json ? printJson({{"comparisons", list}}) : printTable("ll", rows);
    return allWell;
}

ExitCode showCommand(const Invocation& invocation) {
    printRun(namedRuns(invocation).front(), invocation.json);
    return allWell;
}

ExitCode annotateCommand(const Invocation& invocation) {
    const auto label = invocation.option("--label");
    const auto notes = invocation.option("--notes");
    const bool labelsCard = invocation.option("--device-name") || invocation.option("--price");
    if (!label && !notes && !labelsCard) throw UsageError("annotate needs --label, --notes, --device-name or --price");
    History history = existingHistory(invocation);
    const RunInfo run = history.load(invocation.operands.front()).info;
    if (labelsCard) history.labelCard(run.id, cardToLabel(invocation, run));
    history.annotate(run.id, label.value_or(run.label), notes.value_or(run.notes));
    printAnswer(invocation.json, summaryJson(summaryOf(history.load(run.id))), "Changed run " + run.id);
    return allWell;
}

ExitCode deleteCommand(const Invocation& invocation) {
    const std::vector<std::string> ids = existingHistory(invocation).remove(invocation.operands);
    printAnswer(invocation.json, {{"deleted", ids}},
                fmt::format("Deleted {}. For {} days, 'restore' brings a run back.", fmt::join(ids, ", "),
                            daysDeletedRunsAreKept));
    return allWell;
}

ExitCode restoreCommand(const Invocation& invocation) {
    const std::vector<std::string> ids = existingHistory(invocation).restore(invocation.operands);
    printAnswer(invocation.json, {{"restored", ids}}, fmt::format("Restored {}.", fmt::join(ids, ", ")));
    return allWell;
}

}  // namespace tensordyno
