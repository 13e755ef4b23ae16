#include <QApplication>
#include <QCommandLineParser>
#include <QMessageBox>
#include <QSettings>

#include <cstdio>

#include "app/worker/worker.h"
#include "db/history.h"
#include "engine/results/quantities.h"
#include "ui/main_window.h"
#include "ui/report/picture.h"

namespace tensordyno {
namespace {

constexpr int badUsage = 2;

void addOptions(QCommandLineParser& parser) {
    const auto tr = [](const char* text) { return QApplication::translate("main", text); };
    parser.setApplicationDescription(tr("Verified deep-learning speeds of GPUs and CPUs."));
    parser.addHelpOption();
    parser.addVersionOption();
    parser.addOptions({{"db", tr("The history; default: in the user's data folder."), "FILE"},
                       {"png", tr("Open no window, but draw the chart of some runs."), "FILE"},
                       {"size", tr("Of that chart, in pixels."), "HxW"},
                       {"theme", tr("Of that chart: light or dark."), "NAME", "light"}});
    parser.addPositionalArgument("RUN", tr("The runs for --png."), "[RUN...]");
}

void writePicture(const QCommandLineParser& parser, const Locations& locations) {
    std::vector<std::string> references;
    for (const QString& reference : parser.positionalArguments()) references.push_back(reference.toStdString());
    if (references.empty()) throw UsageError("--png needs at least one run");

    constexpr std::array<std::string_view, 2> themes{"light", "dark"};
    const bool dark = indexOfWord({.subject = "theme", .words = themes}, parser.value("theme").toStdString()) == 1;
    PictureOptions options{.theme = dark ? darkTheme() : lightTheme()};
    if (parser.isSet("size")) options.size = parseImageSize(parser.value("size").toStdString());
    savePicture(parser.value("png"), drawPicture(History(locations.history).loadAll(references), options));
}

int showWindow(const Locations& locations) {
    History history(locations.history);
    QSettings settings(QSettings::IniFormat, QSettings::UserScope, "tensordyno", "window");
    Worker worker(locations);
    MainWindow window(worker, history, settings);
    window.show();
    return QApplication::exec();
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

}  // namespace
}  // namespace tensordyno

int main(int argc, char** argv) {
    using namespace tensordyno;
    const QApplication application(argc, argv);
    QApplication::setApplicationVersion(QString::fromStdString(std::string(engineVersion())));
    Locations locations = standardLocations();
    QCommandLineParser parser;
    addOptions(parser);
    if (!parser.parse(QApplication::arguments())) return fail(UsageError(parser.errorText().toStdString()), false);
    parser.process(application);  // answers --help and --version

    const bool drawsPicture = parser.isSet("png");
    if (!drawsPicture && (parser.isSet("size") || parser.isSet("theme") || !parser.positionalArguments().isEmpty())) {
        return fail(UsageError("runs, --size and --theme are only for --png"), false);
    }
    if (parser.isSet("db")) locations.history = parser.value("db");
    try {
        if (!drawsPicture) return showWindow(locations);
        writePicture(parser, locations);
        return 0;
    } catch (const std::exception& error) {
        return fail(error, !drawsPicture);
    }
}
