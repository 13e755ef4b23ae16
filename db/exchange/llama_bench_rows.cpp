#include "db/exchange/llama_bench_rows.h"

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include <QRegularExpression>
#include <QStringList>

#include <algorithm>

#include "engine/core/json.h"

namespace tensordyno {
namespace {

constexpr std::size_t mostRows = 10'000;
constexpr qsizetype longestLine = 10'000;
constexpr qsizetype longestObject = 100'000;

QRegularExpression patternOf(const char* text) {
    return QRegularExpression(
        text, QRegularExpression::CaseInsensitiveOption | QRegularExpression::UseUnicodePropertiesOption);
}

void addRow(std::vector<LlamaBenchRow>& rows, LlamaBenchRow row) {
    if (rows.size() == mostRows) throw UsageError(fmt::format("it holds more than {} results", mostRows));
    rows.push_back(std::move(row));
}

QString textOf(const Json& value) {
    if (value.is_boolean()) return value.get<bool>() ? "1" : "0";
    if (value.is_null()) return "";
    return QString::fromStdString(value.is_string() ? value.get<std::string>() : jsonText(value)).simplified();
}

/// Its objects hold no others, so each can be cut out of a list that is broken off, or has logs in between.
std::vector<LlamaBenchRow> rowsOfJson(const QString& text) {
    static const QRegularExpression speed(R"("avg_ts"\s*:)");
    std::vector<LlamaBenchRow> rows;
    for (QRegularExpressionMatchIterator matches = speed.globalMatch(text); matches.hasNext();) {
        const qsizetype at = matches.next().capturedStart();
        const qsizetype start = text.lastIndexOf('{', at);
        const qsizetype end = text.indexOf('}', at);
        if (end < 0 && !rows.empty()) break;
        const bool isWhole = start >= 0 && end > 0 && end - start < longestObject;
        const Json object =
            isWhole ? Json::parse(text.mid(start, end + 1 - start).toStdString(), nullptr, false) : Json();
        const auto isNested = [](const Json& value) { return std::ranges::any_of(value, &Json::is_structured); };
        if (!object.is_object() || std::ranges::any_of(object, isNested))
            throw UsageError(fmt::format("line {}: that result's JSON is damaged", text.first(at).count('\n') + 1));
        LlamaBenchRow row;
        for (const auto& [key, value] : object.items()) row[QString::fromStdString(key)] = textOf(value);
        addRow(rows, std::move(row));
    }
    return rows;
}

QStringList cellsOf(const QString& line, QChar separator) {
    QStringList cells{""};
    bool isQuoted = false;
    for (qsizetype at = 0; at < line.size(); ++at) {
        if (line[at] == '"' && separator != '|') {
            isQuoted = !isQuoted;
            if (isQuoted && at > 0 && line[at - 1] == '"') cells.back() += '"';
        } else if (line[at] == separator && !isQuoted) {
            cells.append("");
        } else {
            cells.back() += line[at];
        }
    }
    for (QString& cell : cells) cell = cell.remove('*').simplified();
    while (separator == '|' && !cells.isEmpty() && cells.back().isEmpty()) cells.removeLast();
    if (separator == '|' && !cells.isEmpty() && cells.front().isEmpty()) cells.removeFirst();
    return cells;
}

QString csvNameOf(const QString& column) {
    static const std::map<QString, QString> names{
        {"model", "model_type"}, {"backend", "backends"}, {"ngl", "n_gpu_layers"},        {"threads", "n_threads"},
        {"fa", "flash_attn"},    {"sm", "split_mode"},    {"ncmoe", "n_cpu_moe"},         {"nkvo", "no_kv_offload"},
        {"dev", "devices"},      {"mg", "main_gpu"},      {"ot", "tensor_buft_overrides"}};
    return names.contains(column) ? names.at(column) : column;
}

class TableReader {
public:
    void read(QString line, qsizetype number) {
        static const QRegularExpression quotation(R"(\A[\s>]+)");
        static const QRegularExpression build = patternOf(R"(\bbuild:\s*([0-9a-z]+)\s*\(\d+\))");
        static const QRegularExpression listing = patternOf(R"(\bfound \d+ \w+ devices)");
        static const QRegularExpression device = patternOf(
            R"((?:\bDevice \d+: (.+?), (?:compute capability|gfx)|ggml_vulkan: \d+ = (.+) \([^()]*\) \| uma))");
        line.remove(quotation);
        if (line.contains(listing)) {
            devices_.clear();
        } else if (const auto named = device.match(line); named.hasMatch()) {
            devices_.append(named.captured(1) + named.captured(2));
            areOfVulkan_ = named.hasCaptured(2);
        } else if (const auto built = build.match(line); built.hasMatch()) {
            for (; withBuild_ < rows_.size(); ++withBuild_)
                rows_[withBuild_].emplace("build_commit", built.captured(1));
            devices_.clear();  // the next table may be someone else's
        } else if (!readHeader(line) && !columns_.isEmpty()) {
            readRow(line, number);
        }
    }

    std::vector<LlamaBenchRow> rows() && { return std::move(rows_); }

private:
    bool readHeader(const QString& line) {
        if (!line.contains("t/s", Qt::CaseInsensitive) && !line.contains("avg_ts", Qt::CaseInsensitive)) return false;
        for (const QChar separator : QString("|\t;,")) {
            const QStringList cells = cellsOf(line.toLower(), separator);
            if (!(cells.contains("test") && cells.contains("t/s")) &&
                !(cells.contains("n_gen") && cells.contains("avg_ts")))
                continue;
            const bool followsText = separator == '|' && cells.contains("model");  // as in "Mine: | model | size |"
            columns_ = cells.mid(followsText ? cells.indexOf("model") : 0);
            separator_ = separator;
            return true;
        }
        return false;
    }

    void readRow(const QString& line, qsizetype number) {
        static const QRegularExpression ofMarkdown = patternOf(R"([|\t][\s*]*(pp|tg) ?\d)");
        static const QRegularExpression ofCsv(R"((\d"? ?[,;\t] ?"?\d.*){4})");
        const bool isCsv = columns_.contains("avg_ts");
        if (!line.contains(isCsv ? ofCsv : ofMarkdown)) return;
        const QStringList cells = cellsOf(line, separator_);
        if (cells.size() != columns_.size()) {
            throw UsageError(fmt::format("line {}: that row has {} cells, and its header {}", number, cells.size(),
                                         columns_.size()));
        }
        LlamaBenchRow row{{"line", QString::number(number)}};
        for (qsizetype index = 0; index < cells.size(); ++index) row[csvNameOf(columns_[index])] = cells[index];
        row.erase("");  // a spreadsheet's spare columns
        if (!isCsv) splitCells(row, number);
        addRow(rows_, std::move(row));
    }

    void splitCells(LlamaBenchRow& row, qsizetype number) const {
        static const QRegularExpression testForm = patternOf(R"(\A(?:pp ?(\d+))?\+?(?:tg ?(\d+))?(?: ?@ ?d(\d+))?\z)");
        // Code pages and web pages garble the plus-minus sign in many ways.
        static const QRegularExpression speedForm(R"(\A(\d[\d.,]*)(?: ?(?:&#\w+;|[^\d.,]+) ?(\d[\d.,]*))?\z)");
        const auto test = testForm.match(row.extract("test").mapped());
        const auto speed = speedForm.match(row.extract("t/s").mapped());
        if (!test.hasMatch() || !speed.hasMatch())
            throw UsageError(fmt::format("line {}: a row should end as in '| tg128 | 98.76 ± 0.54 |'", number));
        static const QRegularExpression ofCudaOrHip = patternOf("CUDA|ROCm|HIP");
        const QString backends = row["backends"];
        const bool areItsOwn =
            areOfVulkan_ ? backends.contains("Vulkan", Qt::CaseInsensitive) : backends.contains(ofCudaOrHip);
        row.insert({{"n_prompt", test.captured(1)},
                    {"n_gen", test.captured(2)},
                    {"n_depth", test.captured(3)},
                    {"avg_ts", speed.captured(1)},
                    {"stddev_ts", speed.captured(2)},
                    {"gpu_info", areItsOwn ? devices_.join(", ") : ""}});
    }

    QStringList columns_;
    QChar separator_;
    QStringList devices_;
    bool areOfVulkan_ = false;
    std::vector<LlamaBenchRow> rows_;
    std::size_t withBuild_ = 0;
};

}  // namespace

std::vector<LlamaBenchRow> readLlamaBenchRows(const QString& text) {
    static const QRegularExpression line(R"(([^\r\n]*)(\r\n?|\n|\z))");
    if (std::vector<LlamaBenchRow> rows = rowsOfJson(text); !rows.empty()) return rows;
    if (!text.contains("t/s", Qt::CaseInsensitive) && !text.contains("avg_ts", Qt::CaseInsensitive)) return {};
    TableReader reader;
    qsizetype number = 0;
    for (QRegularExpressionMatchIterator lines = line.globalMatch(text); lines.hasNext();)
        reader.read(lines.next().captured(1).left(longestLine), ++number);
    return std::move(reader).rows();
}

}  // namespace tensordyno
