#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <QFileInfo>
#include <QProcess>

#include <QFile>
#include <QTemporaryDir>
#include <array>

#include "app/cli/commands.h"
#include "app/cli/output.h"
#include "db/exchange/csv.h"
#include "db/exchange/document.h"
#include "db/exchange/import.h"
#include "db/exchange/trace.h"
#include "db/history.h"
#include "engine/analysis/sharing.h"
#include "engine/analysis/text/wording.h"
#include "engine/core/spelling.h"

namespace tensordyno {
namespace {

constexpr int standardOutput = 1;

/// Each option of `export` that only some formats have, with those formats.
const std::map<std::string, std::vector<std::string>>& formatsByOption() {
    static const std::map<std::string, std::vector<std::string>> formats{
        {"--table", {"csv"}},         {"--separator", {"csv"}},     {"--chart", {"png"}},
        {"--size", {"png"}},          {"--theme", {"png", "html"}}, {"--baseline", {"png", "html"}},
        {"--across", {"png", "html"}}};
    return formats;
}

std::string formatOf(const Invocation& invocation, const QString& path) {
    constexpr std::array<std::string_view, 5> formats{"csv", "json", "png", "html", "trace"};
    const std::string ending = QFileInfo(path).suffix().toStdString();
    if (!invocation.option("--format") && ending.empty())
        throw UsageError(
            fmt::format("'{}' has no ending, so give --format: {}", path.toStdString(), fmt::join(formats, ", ")));
    std::string format =
        spellingOf({.subject = "--format", .words = formats}, invocation.option("--format").value_or(ending));
    for (const auto& [option, takers] : formatsByOption()) {
        if (invocation.option(option) && std::ranges::count(takers, format) == 0)
            throw UsageError(fmt::format("{} is only for --format {}", option, fmt::join(takers, " or ")));
    }
    requireExportable(path, format == "trace" ? "json" : QString::fromStdString(format));
    return format;
}

/// The window's program draws it, so that this one needs no display library.
void exportDrawn(const Invocation& invocation, const std::vector<RunRecord>& runs, const std::string& format,
                 const QString& path) {
    QStringList arguments{"--db=" + invocation.locations.history, QString::fromStdString("--" + format + "=") + path};
#ifndef Q_OS_WIN  // which always has a display, and whose fonts this platform does not see
    arguments = QStringList{"-platform", "offscreen"} + arguments;
#endif
    for (const auto& [option, takers] : formatsByOption()) {
        if (const auto value = invocation.option(option))
            arguments.append(QString::fromStdString(option + "=" + *value));
    }
    if (invocation.option("--with-identifiers")) arguments.append("--with-identifiers");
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

/// That program does not share this one's descriptors.
void exportDrawnToDescriptor(const Invocation& invocation, const std::vector<RunRecord>& runs,
                             const std::string& format, const QString& path) {
    const QTemporaryDir folder;
    if (!folder.isValid())
        throw std::runtime_error("no temporary folder can be made: " + folder.errorString().toStdString());
    QFile drawn(folder.filePath("drawn"));
    exportDrawn(invocation, runs, format, drawn.fileName());
    if (!drawn.open(QIODevice::ReadOnly)) throw std::runtime_error(drawn.errorString().toStdString());
    writeExport(path, drawn.readAll());
}

void exportRuns(const Invocation& invocation, std::vector<RunRecord> runs, const std::string& format,
                const QString& path) {
    runs =
        forSharing(std::move(runs), invocation.option("--with-identifiers") ? Identifiers::kept : Identifiers::removed);
    if (format == "csv") {
        writeExport(path, resultsCsv(runs, parseName<CsvTable>(invocation.option("--table").value_or("results")),
                                     parseName<CsvStyle>(invocation.option("--separator").value_or("comma"))));
    } else if (format == "json") {
        writeExport(path, exportedDocument(runs));
    } else if (format == "trace") {
        writeExport(path, traceDocument(runs));
    } else {
        (descriptorNamedBy(path) ? exportDrawnToDescriptor : exportDrawn)(invocation, runs, format, path);
    }
}

std::string arrivalLine(Arrival arrival, const RunRecord& run) {
    constexpr std::array verbs{"Imported", "Already had", "Added the newer results of", "Restored"};
    const RunSummary summary = summaryOf(run);
    const std::string notes = run.info.origin && !run.info.notes.empty() ? " " + run.info.notes : "";
    return fmt::format("{} run {}: {} on {}. {}{}", verbs.at(static_cast<std::size_t>(arrival)), summary.id,
                       summary.workload, summary.devices, outcomeOf(run), notes);
}

}  // namespace

ExitCode exportCommand(const Invocation& invocation) {
    const QString path = QString::fromStdString(invocation.option("--out").value_or(""));
    if (path.isEmpty()) throw UsageError("export needs --out FILE");
    const std::string format = formatOf(invocation, path);
    exportRuns(invocation, namedRuns(invocation), format, path);
    if (descriptorNamedBy(path) != standardOutput)
        printAnswer(invocation.json, {{"file", path.toStdString()}, {"format", format}}, "Wrote " + path.toStdString());
    return allWell;
}

void requireReportFile(const std::string& file) {
    constexpr std::array<std::string_view, 4> endings{"html", "png", "json", "csv"};
    const QString path = QString::fromStdString(file);
    if (QFileInfo(path).isDir()) throw UsageError(fmt::format("--report needs a file, and '{}' is a folder", file));
    const std::string ending =
        spellingOf({.subject = "ending of --report", .words = endings}, QFileInfo(path).suffix().toStdString());
    requireExportable(path, QString::fromStdString(ending));
}

void writeReport(const Invocation& invocation, const RunRecord& run) {
    const std::string file = invocation.option("--report").value();
    Invocation plain{.locations = invocation.locations};  // the run's --size is no picture's
    if (invocation.option("--with-identifiers")) plain.options["--with-identifiers"] = "";
    const QString path = QString::fromStdString(file);
    exportRuns(plain, {run}, formatOf(plain, path), path);
    printNotice("Wrote " + file);
}

ExitCode importCommand(const Invocation& invocation) {
    QStringList paths;
    for (const std::string& file : invocation.operands) paths.append(QString::fromStdString(file));
    std::vector<RunRecord> runs = readRuns(paths);
    for (RunRecord& run : runs) run.info.label = invocation.option("--label").value_or(run.info.label);
    History history(invocation.locations.history);
    const std::vector<Arrival> arrivals = history.importRuns(runs);
    std::vector<std::string> ids;
    for (std::size_t index = 0; index < runs.size(); ++index) {
        ids.push_back(runs[index].info.id);
        (invocation.json ? printNotice : printLine)(arrivalLine(arrivals[index], history.load(ids.back())));
    }
    if (invocation.json) fmt::print("{}", resultsDocument(history.loadAll(ids)));
    return allWell;
}

}  // namespace tensordyno
