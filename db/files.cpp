#include "db/files.h"

#include <fmt/core.h>

#include <QCoreApplication>
#include <QDir>
#include <QFileInfo>
#include <QRegularExpression>
#include <QSaveFile>
#include <QStandardPaths>
#include <cstdio>
#include <map>

#include "engine/core/names.h"

namespace tensordyno {
namespace {

bool isDatabase(const QString& path) {
    const QByteArray signature = "SQLite format 3";
    if (hasWriteAheadLog(path)) return true;
    QFile file(path);
    return QFileInfo(path).isFile() && file.open(QIODevice::ReadOnly) && file.read(signature.size()) == signature;
}

[[noreturn]] void refuse(const QString& path, const QString& why) {
    throw UsageError(fmt::format("cannot write '{}': {}", path.toStdString(), why.toStdString()));
}

void requireReplaceable(const QString& path) {
    // One slip between --db and --out would otherwise cost the whole history.
    if (isDatabase(path)) refuse(path, "it is a database");
    for (const QString ending : {"-wal", "-shm", "-journal"}) {
        if (path.endsWith(ending) && isDatabase(path.chopped(ending.size()))) refuse(path, "it belongs to a database");
    }
    // Saving renames over its target, which must not happen to a device or a pipe.
    const QFileInfo target(path);
    if (!descriptorNamedBy(path) && target.exists() && !target.isFile())
        refuse(path, target.isDir() ? "it is a folder" : "it is not a plain file");
}

QString endingOf(const QString& path) {
    const QString ending = QFileInfo(path).suffix().toLower();
    return ending == "htm" ? "html" : ending;
}

/// Other endings, such as "txt" or a date, say nothing against any format.
bool namesAKindOfFile(const QString& ending) {
    static const QStringList kinds =
        QString(
            "csv json png html onnx cfg npy npz gguf weights safetensors pt pth bin db sqlite svg pdf jpg jpeg gif "
            "webp bmp xls xlsx ods doc docx md xml yaml yml toml py sh cpp h zip gz tar exe dll so")
            .split(' ');
    return kinds.contains(ending);
}

bool isEmptyOrExport(const QString& path, const QString& ending) {
    static const std::map<QString, QRegularExpression> starts{
        {"csv", QRegularExpression(R"(\A(run[,;](started|label)|Card[,;]"?(Speed|Device)|Test[,;]Work)[,;])")},
        {"md", QRegularExpression(R"(\A\| (Card \| (Speed|Device)|Test \| Work))")},
        {"svg", QRegularExpression(R"(\A<svg role="img" )")},
        {"pdf", QRegularExpression(R"(\A%PDF-1\.4\n.*\n?1 0 obj\n<<\n/Title )")},
        {"json", QRegularExpression(R"re(\A\[?\s*\{\s*"(format|traceEvents)":)re")},
        {"txt", QRegularExpression(R"(\ATensordyno \S+ \(build )")},
        {"png", QRegularExpression(R"(\A.PNG\r\n)")},
        {"html", QRegularExpression(R"(\A<!DOCTYPE html>\n<html lang="en">\n)")}};
    QFile file(path);
    return file.size() == 0 ||
           (file.open(QIODevice::ReadOnly) && QString::fromLatin1(file.read(64)).contains(starts.at(ending)));
}

}  // namespace

Locations standardLocations() {
    QCoreApplication::setApplicationName("tensordyno");
    return {.history = QStandardPaths::writableLocation(QStandardPaths::AppLocalDataLocation) + "/history.db",
            .cache = QStandardPaths::writableLocation(QStandardPaths::CacheLocation),
            .runner = siblingProgram("tensordyno-runner")};
}

QString siblingProgram(const QString& name) { return QCoreApplication::applicationDirPath() + "/" + name; }

bool hasWriteAheadLog(const QString& path) {
    const QFileInfo file(path);
    return file.exists() && QFile::exists(file.canonicalFilePath() + "-wal");
}

std::optional<int> descriptorNamedBy(const QString& path) {
    constexpr int mostLinks = 8;
    static const QRegularExpression numbered(R"(\A/(?:dev|proc/self)/fd/([0-9]{1,6})\z)");
    QString name = path == "-" ? "/dev/stdout" : QDir::cleanPath(QFileInfo(path).absoluteFilePath());
    for (int links = 0; links < mostLinks && !name.isEmpty(); ++links, name = QFileInfo(name).symLinkTarget()) {
        if (name == "/dev/stdout" || name == "/dev/stderr") return name == "/dev/stdout" ? 1 : 2;
        if (const auto match = numbered.match(name); match.hasMatch()) return match.captured(1).toInt();
    }
    return std::nullopt;
}

void requireExportable(const QString& path, const QString& ending) {
    requireReplaceable(path);
    if (descriptorNamedBy(path)) return;
    const QFileInfo target(path);
    const QString actual = target.exists() ? target.canonicalFilePath() : path;
    for (const QString& own : {endingOf(path), endingOf(actual)}) {
        if (own != ending && namesAKindOfFile(own))
            refuse(path, QString("the ending .%1 contradicts the format; end it in .%2").arg(own, ending));
    }
    if (endingOf(actual) != ending && !isEmptyOrExport(path, ending))
        refuse(path, "that would replace a file which is no such export");
    if (const QFileInfo folder(target.absolutePath()); !folder.isDir() || !folder.isWritable())
        refuse(path, "its folder is missing or read-only");
    if (target.exists() && !target.isWritable()) refuse(path, "it is read-only");
}

void writeExport(const QString& path, QByteArrayView contents) {
    requireReplaceable(path);
    const auto takesAll = [&](QFileDevice& file) {
        return file.write(contents.data(), contents.size()) == contents.size();
    };
    if (const std::optional<int> descriptor = descriptorNamedBy(path)) {
        std::fflush(nullptr);
        QFile file;
        if (!file.open(*descriptor, QIODevice::WriteOnly) || !takesAll(file) || !file.flush())
            refuse(path, file.errorString());
        return;
    }
    QSaveFile file(path);
    if (!file.open(QIODevice::WriteOnly) || !takesAll(file) || !file.commit()) refuse(path, file.errorString());
}

}  // namespace tensordyno
