#include "app/window/terminal_export.h"

#include <nlohmann/json.hpp>

#include <QCommandLineParser>
#include <array>
#include <iostream>

#include "db/files.h"
#include "db/history.h"
#include "engine/core/json.h"
#include "engine/core/quantities.h"
#include "ui/report/checkup_picture.h"
#include "ui/report/html.h"
#include "ui/report/line_charts.h"
#include "ui/report/report.h"

namespace tensordyno {
namespace {

PictureStyle styleOf(const QCommandLineParser& parser) {
    constexpr std::array<std::string_view, 2> themes{"light", "dark"};
    const bool isDark = parser.isSet("theme") &&
                        indexOfWord({.subject = "theme", .words = themes}, parser.value("theme").toStdString()) == 1;
    PictureStyle style{.theme = isDark ? darkTheme() : lightTheme(), .hasPages = parser.isSet("pages")};
    if (parser.isSet("size")) style.size = parseImageSize(parser.value("size").toStdString());
    return style;
}

Poster posterOrTrendOf(const Subject& subject, History& history) {
    if (subject.choices.chart.empty() || chartNamed(subject.choices.chart).name != "trend") return posterOf(subject);
    const std::vector<Result> works = trendWorksOf(subject.runs.front());
    if (subject.runs.size() > 1 || works.empty()) throw UsageError("a trend needs one run, with a verified speed");
    Poster poster = trendPoster(history, subject.runs.front(), works.front(), subject.identifiers);
    if (!subject.choices.title.empty()) poster.above.front().text = QString::fromStdString(subject.choices.title);
    poster.logo = logoOf(subject.choices);
    return poster;
}

bool showsCheckups(const Subject& subject) {
    const std::string& chart = subject.choices.chart;
    return (chart.empty() || chartNamed(chart).name == "checkup") && subject.runs.size() == 1 &&
           !checkupsOf(subject.runs.front()).empty();
}

QByteArray fileOf(const QString& format, const Subject& subject, History& history, const PictureStyle& style) {
    if (format == "html") return htmlReport(subject, style.theme);
    if (format == "pdf") return pdfReport(subject, style.theme);
    if (format == "svg") return svgOf(posterOrTrendOf(subject, history), style.theme);
    if (!showsCheckups(subject)) return pngOf(drawPoster(posterOrTrendOf(subject, history), style));
    const RunRecord run = forSharing(subject.runs.front(), subject.identifiers);
    return pngOf(drawCheckups(checkupsOf(run), run.info.engine, style));
}

}  // namespace

void addExportOptions(QCommandLineParser& parser) {
    const auto add = [&](QCommandLineOption option) {
        option.setFlags(QCommandLineOption::HiddenFromHelp);
        parser.addOption(option);
    };
    for (const char* name : {"draw", "out", "size", "theme"}) add({name, "", "VALUE"});
    for (const char* name : {"pages", "one-file", "with-identifiers"}) add(QCommandLineOption(name));
}

void exportForTerminal(const QCommandLineParser& parser, const QString& historyPath) {
    const PictureStyle style = styleOf(parser);
    Subject subject{.choices = fromJson<ComparisonChoices>(Json::parse(std::cin)),
                    .identifiers = parser.isSet("with-identifiers") ? Identifiers::kept : Identifiers::removed};
    History history(historyPath);
    subject.runs = history.loadAll(subject.choices.runs);
    if (subject.runs.empty()) throw UsageError("there is no run to draw");
    QStringList files{parser.value("out")};
    if (parser.value("draw") == "png" && !parser.isSet("one-file") && !showsCheckups(subject)) {
        files = writePictures(files.front(), posterOrTrendOf(subject, history), style);
    } else {
        writeExport(files.front(), fileOf(parser.value("draw"), subject, history, style));
    }
    std::cout << files.join('\n').toStdString() << '\n' << std::flush;
}

}  // namespace tensordyno
