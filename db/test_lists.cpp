#include "db/test_lists.h"

#include <fmt/core.h>

#include <QDir>
#include <QRegularExpression>
#include <QTextStream>

#include "db/files.h"

namespace tensordyno {
namespace {

constexpr qint64 mostListBytes = 1 << 20;

template <class Work>
auto namingFile(const QString& path, Work work) {
    try {
        return work();
    } catch (const UsageError& error) {
        throw UsageError(fmt::format("cannot use the list '{}': {}", path.toStdString(), error.what()));
    }
}

QDir folderBeside(const QString& historyPath) { return {QFileInfo(historyPath).absoluteDir().filePath("lists")}; }

QString keptPath(const QString& historyPath, const std::string& title) {
    constexpr qsizetype endsKept = 30;
    static const QRegularExpression forbidden(R"([\x00-\x1f<>:"/\\|?*]|^\.)");
    QString name = QString::fromStdString(title);
    if (name.size() > 2 * endsKept) name = name.left(endsKept) + name.right(endsKept);
    return folderBeside(historyPath).filePath(name.replace(forbidden, "_") + ".json");
}

}  // namespace

TestList readTestList(const QString& path) {
    const QFileInfo info(path);
    TestList list = namingFile(path, [&] {
        if (!info.isFile()) throw UsageError("there is no such file");
        if (info.size() > mostListBytes) throw UsageError("it is larger than 1 MiB");
        QFile file(path);
        if (hasWriteAheadLog(path) || !file.open(QIODevice::ReadOnly)) throw UsageError("it cannot be read as text");
        return parseTestList(QTextStream(&file).readAll().toStdString());
    });
    if (list.title.empty()) list.title = info.completeBaseName().toStdString();
    const auto anchor = [&](std::string& file) {
        file = QDir::cleanPath(info.absoluteDir().absoluteFilePath(QString::fromStdString(file))).toStdString();
    };
    for (TestList::Entry& entry : list.entries) {
        if (namesModelFile(entry.model)) anchor(entry.model);
        for (InputValues& input : entry.settings.values) {
            if (!input.number) anchor(input.path);
        }
    }
    return list;
}

std::vector<Test> testsOfListFile(const QString& path, const TestList& list, const Catalog& catalog) {
    return namingFile(path, [&] { return testsOfList(list, catalog); });
}

QStringList keptTestLists(const QString& historyPath) {
    QStringList paths;
    for (const QFileInfo& file : folderBeside(historyPath).entryInfoList({"*.json"}, QDir::Files, QDir::Name))
        paths.append(file.filePath());
    return paths;
}

QString titleOfKeptList(const QString& path) {
    try {
        return QString::fromStdString(readTestList(path).title);
    } catch (const UsageError&) {
        return QFileInfo(path).completeBaseName();  // choosing it will say what is wrong
    }
}

QString addToKeptList(const QString& historyPath, const std::string& title, const std::vector<Test>& tests) {
    QString path = keptPath(historyPath, title);
    TestList list = QFile::exists(path) ? readTestList(path) : TestList{title};
    addTests(list, tests);
    writeTestList(path, list);
    return path;
}

QString keepTestList(const QString& historyPath, TestList list) {
    const std::string title = list.title;
    for (int number = 2;; ++number) {
        QFile kept(keptPath(historyPath, list.title));
        if (!kept.exists()) writeTestList(kept.fileName(), list);
        if (!kept.open(QIODevice::ReadOnly)) throw UsageError("the folder of lists cannot be read");
        if (kept.readAll().toStdString() == testListText(list)) return kept.fileName();
        list.title = fmt::format("{} ({})", title, number);
    }
}

void writeTestList(const QString& path, const TestList& list) {
    const std::string text = testListText(list);
    namingFile(path, [&] { return parseTestList(text); });
    if (std::ssize(text) > mostListBytes) throw UsageError("the list would be larger than 1 MiB");
    QDir().mkpath(QFileInfo(path).absolutePath());
    writeExport(path, text);
}

}  // namespace tensordyno
