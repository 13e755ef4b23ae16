#include <QCoreApplication>
#include <QStringList>

#include <exception>

#include "app/affinity.h"
#include "app/cli/arguments.h"
#include "app/cli/output.h"
#include "app/cli/terminal.h"
#include "app/exits.h"
#include "engine/core/names.h"

namespace tensordyno {
namespace {

int runProgram(int argc, char** argv) {
    const QCoreApplication application(argc, argv);
    prepareTerminal();
    std::vector<std::string> words;
    for (const QString& word : QCoreApplication::arguments().mid(1)) words.push_back(word.toStdString());
    try {
        const ExitCode code = runCommandLine(std::move(words));
        flushOutput();
        return code;
    } catch (const UsageError& error) {
        printError(error.what());
        return badUsage;
    } catch (const std::exception& error) {
        printError(error.what());
        return testFailed;
    }
}

}  // namespace
}  // namespace tensordyno

int main(int argc, char** argv) {
    tensordyno::unbindThisThread();
    tensordyno::exitProgram(tensordyno::runProgram(argc, argv));
}
