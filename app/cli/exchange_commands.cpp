#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <QFileInfo>
#include <QProcess>

#include <QFile>
#include <QTemporaryDir>
#include <array>

#include "app/cli/commands.h"
#include "app/cli/comparison_options.h"
#include "app/cli/output.h"
#include "db/exchange/csv.h"
#include "db/exchange/document.h"
#include "db/exchange/import.h"
#include "db/exchange/trace.h"
#include "db/history.h"
#include "engine/analysis/chosen_comparison.h"
#include "engine/analysis/sharing.h"
#include "engine/analysis/text/wording.h"
#include "engine/core/spelling.h"

namespace tensordyno {
namespace {

constexpr int standardOutput = 1;

/// Each option of `export` that only some formats have, with those formats.
const std::map<std::string, std::vector<std::string>>& formatsByOption() {
    static const std::vector<std::string> drawn{"png", "svg", "pdf", "html"};
    static const std::vector<std::string> compared{"png", "svg", "pdf", "html", "csv", "md"};
    static const std::map<std::string, std::vector<std::string>> formats{
        {"--table", {"csv", "md"}}, {"--separator", {"csv"}}, {"--chart", {"png", "svg"}}, {"--size", {"png"}},
        {"--pages", {"png"}},       {"--theme", drawn},       {"--title", drawn},          {"--logo", drawn},
        {"--highlight", drawn},     {"--baseline", compared}, {"--across", compared},      {"--merge", compared},
        {"--test", compared}};
    return formats;
}

std::string formatOf(const Invocation& invocation, const QString& path) {
    constexpr std::array<std::string_view, 8> formats{"csv", "md", "json", "png", "svg", "pdf", "html", "trace"};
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

/// The window's program draws it, so that this one needs no display library. It returns the files that were written.
QStringList exportDrawn(const Invocation& invocation, const ComparisonChoices& choices, const std::string& format,
                        const QString& path, bool isOneFile = false) {
    QStringList arguments{"--db=" + invocation.locations.history, QString::fromStdString("--draw=" + format),
                          "--out=" + path};
#ifndef Q_OS_WIN  // which always has a display, and whose fonts this platform does not see
    arguments = QStringList{"-platform", "offscreen"} + arguments;
#endif
    for (const std::string option : {"--size", "--theme"}) {
        if (const auto value = invocation.option(option))
            arguments.append(QString::fromStdString(option + "=" + *value));
    }
    for (const char* flag : {"--with-identifiers", "--pages"}) {
        if (invocation.option(flag)) arguments.append(flag);
    }
    if (isOneFile) arguments.append("--one-file");

    QProcess painter;
    painter.start(siblingProgram("tensordyno"), arguments);
    painter.write(QByteArray::fromStdString(jsonText(toJson(choices))));
    painter.closeWriteChannel();
    const bool exited = painter.waitForFinished(-1) && painter.exitStatus() == QProcess::NormalExit;
    if (exited && painter.exitCode() == allWell)
        return QString::fromUtf8(painter.readAllStandardOutput()).remove('\r').split('\n', Qt::SkipEmptyParts);
    // Qt's own warnings may come before the cause.
    const std::string lastLine = painter.readAllStandardError().trimmed().split('\n').last().toStdString();
    if (exited && painter.exitCode() == badUsage) throw UsageError(lastLine);
    throw std::runtime_error("the program 'tensordyno' could not draw the chart: " +
                             (lastLine.empty() ? painter.errorString().toStdString() : lastLine));
}

/// That program does not share this one's descriptors.
void exportDrawnToDescriptor(const Invocation& invocation, const ComparisonChoices& choices, const std::string& format,
                             const QString& path) {
    const QTemporaryDir folder;
    if (!folder.isValid())
        throw std::runtime_error("no temporary folder can be made: " + folder.errorString().toStdString());
    QFile drawn(folder.filePath("drawn"));
    exportDrawn(invocation, choices, format, drawn.fileName(), true);
    if (!drawn.open(QIODevice::ReadOnly)) throw std::runtime_error(drawn.errorString().toStdString());
    writeExport(path, drawn.readAll());
}

std::string tableText(const Invocation& invocation, const ChosenRuns& chosen, const std::string& format) {
    std::vector<std::string_view> names(vocabularyOf(ReviewTableKind{}).words.begin(),
                                        vocabularyOf(ReviewTableKind{}).words.end());
    const std::size_t ofReviews = names.size();
    if (format == "csv") std::ranges::copy(vocabularyOf(CsvTable{}).words, std::back_inserter(names));
    const std::size_t table =
        indexOfWord({.subject = "table", .words = names},
                    invocation.option("--table").value_or(format == "csv" ? "results" : "comparison"));
    const auto style = parseName<CsvStyle>(invocation.option("--separator").value_or("comma"));
    if (table >= ofReviews) {
        for (const char* option : {"--baseline", "--across", "--merge", "--test"}) {
            if (invocation.option(option))
                throw UsageError(
                    fmt::format("{} is only for charts, reports, and the tables comparison and scores", option));
        }
        return resultsCsv(chosen.runs, static_cast<CsvTable>(table - ofReviews), style);
    }
    const RunComparison comparison = compareAsChosen(chosen.runs, chosen.choices);
    const ReviewTable review = sortedBySpeed(reviewTable(static_cast<ReviewTableKind>(table), comparison,
                                                         contenderWithKey(comparison, chosen.choices.baseline)));
    return format == "csv" ? reviewCsv(review, style) : markdownOf(review);
}

/// Returns the files, of which there are several if a picture has pages.
QStringList exportRuns(const Invocation& invocation, ChosenRuns chosen, const std::string& format,
                       const QString& path) {
    chosen.runs = forSharing(std::move(chosen.runs),
                             invocation.option("--with-identifiers") ? Identifiers::kept : Identifiers::removed);
    if (format == "csv" || format == "md") {
        writeExport(path, tableText(invocation, chosen, format));
    } else if (format == "json") {
        writeExport(path, exportedDocument(chosen.runs));
    } else if (format == "trace") {
        writeExport(path, traceDocument(chosen.runs));
    } else if (descriptorNamedBy(path)) {
        exportDrawnToDescriptor(invocation, chosen.choices, format, path);
    } else {
        return exportDrawn(invocation, chosen.choices, format, path);
    }
    return {path};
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
    std::vector<std::string> files;
    for (const QString& file : exportRuns(invocation, chosenRuns(invocation), format, path))
        files.push_back(file.toStdString());
    if (descriptorNamedBy(path) != standardOutput)
        printAnswer(invocation.json, {{"file", path.toStdString()}, {"format", format}, {"files", files}},
                    "Wrote " + listed(files));
    return allWell;
}

void requireReportFile(const std::string& file) {
    constexpr std::array<std::string_view, 5> endings{"html", "pdf", "png", "json", "csv"};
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
    exportRuns(plain, {{run}, {.runs = {run.info.id}}}, formatOf(plain, path), path);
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
