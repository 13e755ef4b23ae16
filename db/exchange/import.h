// Reading runs from files. Bad input throws a UsageError that names the cause.
#pragma once

#include <QStringList>

#include <vector>

#include "engine/core/run.h"

namespace tensordyno {

inline constexpr qint64 mostImportBytes = qint64{256} << 20;

/// From Tensordyno's JSON, llama-bench's output or a log of AI Benchmark, whichever each file holds. All are marked as
/// imported.
std::vector<RunRecord> readRuns(const QStringList& paths);

/// From a result document, or a list of them.
std::vector<RunRecord> parseDocuments(const QString& text);

/// A run for each time that the benchmark was started. Equal runs get equal ids. `source` names the text.
std::vector<RunRecord> parseAiBenchmarkLog(const QString& text, const std::string& source);

/// Likewise, with a run for each device, build and set of settings. None if the text is not llama-bench's.
std::vector<RunRecord> parseLlamaBench(const QString& text, const std::string& source);

}  // namespace tensordyno
