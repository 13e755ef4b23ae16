#include <QApplication>
#include <QCommandLineParser>
#include <QMessageBox>
#include <QSettings>
#include <QThreadPool>

#include <QRegularExpression>
#include <algorithm>
#include <cstdio>
#include <span>

#include "app/affinity.h"
#include "app/exits.h"
#include "app/window/terminal_export.h"
#include "app/worker/worker.h"
#include "db/history.h"
#include "ui/main_window.h"
#include "ui/report/picture_files.h"

namespace tensordyno {
namespace {

constexpr int badUsage = 2;

void addOptions(QCommandLineParser& parser) {
    const auto tr = [](const char* text) { return QApplication::translate("main", text); };
    parser.setApplicationDescription(tr("Verified deep-learning speeds of GPUs and CPUs."));
    parser.addHelpOption();
    parser.addVersionOption();
    parser.addOption({"db", tr("The history; default: in the user's data folder."), "FILE"});
    addExportOptions(parser);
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
    const QRegularExpression windowless(R"(\A(-[vh]|--(version|help|help-all|draw))(=|\z))");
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

    const bool drawsPicture = parser.isSet("draw");
    if (!parser.positionalArguments().isEmpty())
        return fail(UsageError("the window takes no operands; see tensordyno-cli"), false);
    if (!drawsPicture && mayBeHeadless && QApplication::platformName() == "offscreen")
        return fail(std::runtime_error("There is no display. In a terminal, use tensordyno-cli."), false);
    if (parser.isSet("db")) locations.history = parser.value("db");
    try {
        ensureFont();
        if (!drawsPicture) return showWindow(locations);
        exportForTerminal(parser, locations.history);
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
