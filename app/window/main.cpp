#include <QApplication>
#include <QCommandLineParser>
#include <QMessageBox>
#include <QSettings>
#include <QThreadPool>

#include <QRegularExpression>
#include <algorithm>
#include <array>
#include <cstdio>
#include <span>

#include "app/affinity.h"
#include "app/exits.h"
#include "app/worker/worker.h"
#include "db/history.h"
#include "engine/analysis/judgement.h"
#include "engine/core/quantities.h"
#include "ui/main_window.h"
#include "ui/report/checkup_picture.h"
#include "ui/report/html.h"
#include "ui/report/line_charts.h"

namespace tensordyno {
namespace {

constexpr int badUsage = 2;
constexpr std::array reportOptions{"chart", "size", "theme", "baseline", "across"};

void addOptions(QCommandLineParser& parser) {
    const auto tr = [](const char* text) { return QApplication::translate("main", text); };
    parser.setApplicationDescription(tr("Verified deep-learning speeds of GPUs and CPUs."));
    parser.addHelpOption();
    parser.addVersionOption();
    parser.addOptions({{"db", tr("The history; default: in the user's data folder."), "FILE"},
                       {"png", tr("Open no window, but draw a chart of some runs."), "FILE"},
                       {"html", tr("Open no window, but write a report of some runs."), "FILE"},
                       {"with-identifiers", tr("Keep paths, host names and UUIDs in that chart or report.")}});
    for (const char* name : reportOptions) parser.addOption({name, tr("As for 'tensordyno-cli export'."), "VALUE"});
    parser.addPositionalArgument("RUN", tr("The runs for --png or --html."), "[RUN...]");
}

std::optional<std::string> valueOf(const QCommandLineParser& parser, const char* option) {
    return parser.isSet(option) ? std::optional(parser.value(option).toStdString()) : std::nullopt;
}

Subject subjectOf(const QCommandLineParser& parser, History& history) {
    std::vector<std::string> references;
    for (const QString& reference : parser.positionalArguments()) references.push_back(reference.toStdString());
    if (references.empty()) throw UsageError("--png and --html need at least one run");
    Subject subject{.runs = history.loadAll(references)};
    if (parser.isSet("with-identifiers")) subject.identifiers = Identifiers::kept;
    if (const auto text = valueOf(parser, "chart")) subject.chart = chartNamed(*text);
    if (const auto text = valueOf(parser, "across")) subject.across = parseAcross(*text);
    if (const auto text = valueOf(parser, "baseline")) subject.baseline = parseBaseline(*text, comparisonOf(subject));
    return subject;
}

Poster trendPosterOf(const Subject& subject, History& history) {
    const std::vector<Result> works = trendWorksOf(subject.runs.front());
    if (subject.runs.size() > 1 || works.empty()) throw UsageError("a trend needs one run, with a verified speed");
    return trendPoster(history, subject.runs.front(), works.front(), subject.identifiers);
}

QImage pictureOf(const Subject& subject, History& history, const PictureStyle& style) {
    const RunRecord first = forSharing(subject.runs.front(), subject.identifiers);
    const std::vector<Checkup> checkups = checkupsOf(first);
    const std::string_view chart = subject.chart ? subject.chart->name : "";
    if ((chart.empty() || chart == "checkup") && subject.runs.size() == 1 && !checkups.empty())
        return drawCheckups(checkups, first.info.engine, style);
    return drawPoster(chart == "trend" ? trendPosterOf(subject, history) : posterOf(subject), style);
}

void writeReport(const QCommandLineParser& parser, const Locations& locations) {
    constexpr std::array<std::string_view, 2> themes{"light", "dark"};
    const bool dark =
        indexOfWord({.subject = "theme", .words = themes}, valueOf(parser, "theme").value_or("light")) == 1;
    PictureStyle style{.theme = dark ? darkTheme() : lightTheme()};
    if (const auto text = valueOf(parser, "size")) style.size = parseImageSize(*text);
    for (const char* ending : {"html", "png"}) {
        if (parser.isSet(ending)) requireExportable(parser.value(ending), ending);
    }
    History history(locations.history);
    const Subject subject = subjectOf(parser, history);
    if (parser.isSet("html")) writeExport(parser.value("html"), htmlReport(subject, style.theme));
    if (!parser.isSet("png")) return;
    writeExport(parser.value("png"), pngOf(pictureOf(subject, history, style)));
}

int showWindow(const Locations& locations) {
    History history(locations.history);
    QSettings settings(QSettings::IniFormat, QSettings::UserScope, "tensordyno", "window");
    Worker worker(locations);
    MainWindow window(worker, history, settings);
    window.show();
    const int code = QApplication::exec();
    QThreadPool::globalInstance()->waitForDone();  // an import or export may still be going
    return code;
}

/// Qt aborts if it cannot reach a display, even for --version. So it is given a platform that needs none, as its only
/// or its last choice. False if the user has chosen one, or there is always a display.
bool offerOffscreenPlatform(std::span<char*> arguments) {
    if (QSysInfo::kernelType() != "linux" || !qEnvironmentVariableIsEmpty("QT_QPA_PLATFORM")) return false;
    const QRegularExpression windowless(R"(\A(-[vh]|--(version|help|help-all|png|html))(=|\z))");
    QByteArrayList platforms;
    if (std::ranges::none_of(arguments, [&](const char* word) { return QString(word).contains(windowless); })) {
        if (!qEnvironmentVariableIsEmpty("WAYLAND_DISPLAY")) platforms.append("wayland");
        if (!qEnvironmentVariableIsEmpty("DISPLAY")) platforms.append("xcb");
    }
    platforms.append("offscreen");
    return qputenv("QT_QPA_PLATFORM", platforms.join(';'));
}

int fail(const std::exception& error, bool onScreen) {
    std::fprintf(stderr, "%s\n", error.what());
    if (onScreen) {
        QMessageBox box(QMessageBox::Critical, "Tensordyno",
                        QApplication::translate("main", "Tensordyno cannot start: %1").arg(error.what()));
        box.setTextFormat(Qt::PlainText);
        box.exec();
    }
    return dynamic_cast<const UsageError*>(&error) != nullptr ? badUsage : 1;
}

int runProgram(int argc, char** argv) {
    const bool mayBeHeadless = offerOffscreenPlatform({argv, static_cast<std::size_t>(argc)});
    const QApplication application(argc, argv);
    if (mayBeHeadless) qunsetenv("QT_QPA_PLATFORM");
    QApplication::setDesktopFileName("tensordyno");
    QApplication::setApplicationVersion(QString::fromStdString(std::string(engineVersion())));
    Locations locations = standardLocations();
    QCommandLineParser parser;
    addOptions(parser);
    if (!parser.parse(QApplication::arguments())) return fail(UsageError(parser.errorText().toStdString()), false);
    parser.process(application);  // answers --help and --version

    const bool drawsPicture = parser.isSet("png") || parser.isSet("html");
    const bool hasReportOption =
        std::ranges::any_of(reportOptions, [&](const char* name) { return parser.isSet(name); });
    if (!drawsPicture && (hasReportOption || !parser.positionalArguments().isEmpty()))
        return fail(UsageError("runs and the options of reports are only for --png and --html"), false);
    if (!drawsPicture && mayBeHeadless && QApplication::platformName() == "offscreen")
        return fail(std::runtime_error("There is no display. In a terminal, use tensordyno-cli."), false);
    if (parser.isSet("db")) locations.history = parser.value("db");
    try {
        ensureFont();
        if (!drawsPicture) return showWindow(locations);
        writeReport(parser, locations);
        return 0;
    } catch (const std::exception& error) {
        return fail(error, !drawsPicture);
    }
}

}  // namespace
}  // namespace tensordyno

int main(int argc, char** argv) {
    tensordyno::unbindThisThread();
    tensordyno::exitProgram(tensordyno::runProgram(argc, argv));
}
