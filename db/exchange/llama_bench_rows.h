// llama-bench's Markdown, CSV, JSON and JSONL, as people paste them: among its other output, and several in one text.
#pragma once

#include <QString>

#include <map>
#include <vector>

namespace tensordyno {

/// By the names of its CSV, whatever the format. Markdown has the parameters only as "params", rounded.
using LlamaBenchRow = std::map<QString, QString>;

/// None if the text is not llama-bench's. Throws a UsageError that names the line of a damaged row.
std::vector<LlamaBenchRow> readLlamaBenchRows(const QString& text);

}  // namespace tensordyno
