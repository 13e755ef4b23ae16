#include "db/exchange/import.h"

#include <fmt/core.h>

#include <QFile>
#include <QFileInfo>
#include <QRegularExpression>
#include <QTextStream>

#include <algorithm>
#include <iterator>

#include "db/files.h"

namespace tensordyno {
namespace {

QString textOf(const QString& path) {
    const QFileInfo info(path);
    if (!info.isFile()) throw UsageError(info.exists() ? "it is not a plain file" : "there is no such file");
    if (info.size() > mostImportBytes)
        throw UsageError(
            fmt::format("it is larger than {}; export fewer runs at a time", formatBytes(mostImportBytes)));
    if (hasWriteAheadLog(path)) throw UsageError("it is a database; export its runs as JSON first");
    QFile file(path);
    if (!file.open(QIODevice::ReadOnly)) throw UsageError(file.errorString().toStdString());
    // readAll() would reallocate for each 16 KiB, which takes time by the square of the size where realloc copies.
    QString text;
    text.reserve(info.size());
    QTextStream stream(&file);
    for (QString piece; !(piece = stream.read(1 << 16)).isEmpty();) text += piece;
    return text;
}

std::vector<RunRecord> runsIn(const QString& path) {
    static const QRegularExpression startOfJson(R"(\A\s*(\[\s*)?\{\s*")");
    try {
        const QString text = textOf(path);
        const std::string source = QFileInfo(path).fileName().toStdString();
        if (text.contains(startOfJson) && !text.contains(R"("avg_ts":)")) return parseDocuments(text);
        if (std::vector<RunRecord> runs = parseLlamaBench(text, source); !runs.empty()) return runs;
        return parseAiBenchmarkLog(text, source);
    } catch (const UsageError& error) {
        throw UsageError(fmt::format("cannot import '{}': {}", path.toStdString(), error.what()));
    }
}

}  // namespace

std::vector<RunRecord> readRuns(const QStringList& paths) {
    std::vector<RunRecord> runs;
    for (const QString& path : paths) std::ranges::move(runsIn(path), std::back_inserter(runs));
    for (RunRecord& run : runs) run.info.imported = true;
    return runs;
}

}  // namespace tensordyno
