#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include <QFileInfo>
#include <QProcess>

#include "app/cli/commands.h"
#include "app/cli/output.h"
#include "app/cli/run_report.h"
#include "db/exchange/csv.h"
#include "db/exchange/document.h"
#include "db/history.h"

namespace tensordyno {
namespace {

// Commands that only read never create a history.
bool historyExists(const Invocation& invocation) { return QFileInfo::exists(invocation.locations.history); }

std::vector<RunRecord> namedRuns(const Invocation& invocation) {
    if (!historyExists(invocation)) {
        throw UsageError(fmt::format("there is no history at '{}' yet", invocation.locations.history.toStdString()));
    }
    return History(invocation.locations.history).loadAll(invocation.runs);
}

Json summaryJson(const RunSummary& run) {
    return {
        {"id", run.id},           {"started", run.started},     {"label", run.label},     {"workload", run.workload},
        {"devices", run.devices}, {"state", nameOf(run.state)}, {"planned", run.planned}, {"verified", run.verified},
        {"failed", run.failed}};
}

/// The window's program draws it, so that this one needs no display library.
void exportPicture(const Invocation& invocation, const std::vector<RunRecord>& runs, const QString& path) {
    QStringList arguments{"-platform", "offscreen", "--db=" + invocation.locations.history, "--png=" + path};
    for (const char* name : {"--size", "--theme"}) {
        if (const auto value = invocation.option(name)) arguments.append(QString::fromStdString(name + ("=" + *value)));
    }
    for (const RunRecord& run : runs) arguments.append(QString::fromStdString(run.info.id));

    QProcess painter;
    painter.start(siblingProgram("tensordyno"), arguments);
    const bool exited = painter.waitForFinished(-1) && painter.exitStatus() == QProcess::NormalExit;
    if (exited && painter.exitCode() == allWell) return;
    // Qt's own warnings may come before the cause.
    const std::string lastLine = painter.readAllStandardError().trimmed().split('\n').last().toStdString();
    if (exited && painter.exitCode() == badUsage) throw UsageError(lastLine);
    throw std::runtime_error("the program 'tensordyno' could not draw the chart: " +
                             (lastLine.empty() ? painter.errorString().toStdString() : lastLine));
}

}  // namespace

ExitCode historyCommand(const Invocation& invocation) {
    const auto runs =
        historyExists(invocation) ? History(invocation.locations.history).list() : std::vector<RunSummary>();
    if (invocation.json) {
        Json list = Json::array();
        for (const RunSummary& run : runs) list.push_back(summaryJson(run));
        printJson({{"runs", list}});
    } else if (runs.empty()) {
        printLine("No runs yet. Start one with 'tensordyno-cli run'.");
    } else {
        std::vector<TableRow> rows{{"Run", "Started", "State", "Verified", "Failed", "Tests", "Devices", "Label"}};
        for (const RunSummary& run : runs) {
            rows.push_back({run.id, run.started, std::string(nameOf(run.state)),
                            fmt::format("{}/{}", run.verified, run.planned), std::to_string(run.failed), run.workload,
                            run.devices, run.label});
        }
        printTable("lllrrlll", rows);
    }
    return allWell;
}

ExitCode showCommand(const Invocation& invocation) {
    printRun(namedRuns(invocation).front(), invocation.json);
    return allWell;
}

ExitCode exportCommand(const Invocation& invocation) {
    const QString path = QString::fromStdString(invocation.option("--out").value_or(""));
    if (path.isEmpty()) throw UsageError("export needs --out FILE");
    const std::string format = invocation.option("--format").value_or(QFileInfo(path).suffix().toLower().toStdString());
    if (format != "csv" && format != "json" && format != "png") {
        throw UsageError(fmt::format("unknown format '{}'; give --format csv, json or png", format));
    }
    if (format != "png" && (invocation.option("--size") || invocation.option("--theme"))) {
        throw UsageError("--size and --theme are only for --format png");
    }
    const std::vector<RunRecord> runs = namedRuns(invocation);
    if (format == "png") {
        exportPicture(invocation, runs, path);
    } else {
        writeExport(path, format == "csv" ? resultsCsv(runs) : resultsDocument(runs));
    }
    if (invocation.json) {
        printJson({{"file", path.toStdString()}, {"format", format}});
    } else {
        printLine("Wrote " + path.toStdString());
    }
    return allWell;
}

}  // namespace tensordyno
