// From llama-bench's rows to runs: one for each device, build and set of settings.
#include <fmt/format.h>

#include <QCryptographicHash>
#include <QDateTime>
#include <QRegularExpression>

#include <algorithm>
#include <array>
#include <cmath>
#include <set>

#include "db/exchange/import.h"
#include "db/exchange/llama_bench_rows.h"
#include "db/exchange/published.h"
#include "engine/core/chat_models.h"
#include "engine/core/quantities.h"
#include "engine/core/text.h"

namespace tensordyno {
namespace {

using Row = LlamaBenchRow;

constexpr std::size_t mostRuns = 1000;

QString cellOf(const Row& row, const QString& column, const QString& otherwise = "") {
    const auto found = row.find(column);
    return found == row.end() || found->second.isEmpty() ? otherwise : found->second;
}

/// A spreadsheet may have given it a decimal comma.
double numberIn(QString text, std::string_view subject) {
    bool isNumber = false;
    const double number = text.replace(',', '.').toDouble(&isNumber);
    if (!isNumber || !std::isfinite(number) || number < 0)
        throw UsageError(fmt::format("{} is '{}', and no number", subject, text.left(40).toStdString()));
    return number;
}

struct Parameters {
    double count = 0;
    double rounding = 0;
};

Parameters parametersIn(const Row& row) {
    if (row.contains("model_n_params")) {
        const bool isRounded = cellOf(row, "model_n_params").contains('e', Qt::CaseInsensitive);  // by a spreadsheet
        const double count = numberIn(cellOf(row, "model_n_params"), "the number of parameters");
        return {count, isRounded ? count / 200 : 0};
    }
    QString text = cellOf(row, "params", "0 M").toUpper().remove(' ');
    const double unit = text.endsWith('B') ? 1e9 : 1e6;
    text.chop(1);
    return {unit * numberIn(text, "the number of parameters"), unit * 0.005};
}

/// "llama 7B Q4_K - Medium"
struct ModelType {
    explicit ModelType(const QString& text) {
        static const QRegularExpression form(
            R"(\A(.*?) ?(?:\(guessed\) )?(?:mostly |all )?\b((?:i?q|tq|b?f|[mn][xv]fp)\d\w*)(?: - (small|medium|large))?)",
            QRegularExpression::CaseInsensitiveOption);
        const QRegularExpressionMatch match = form.match(text);
        if (!match.hasMatch())
            throw UsageError(fmt::format("the model '{}' names no type of weights", text.left(80).toStdString()));
        title = match.captured(1);
        weights = (match.captured(2) + (match.hasCaptured(3) ? "_" + match.captured(3).first(1) : "")).toLower();
    }

    QString title;
    QString weights;
};

std::string architectureOf(const Row& row) {
    return cellOf(row, "model_type").section(' ', 0, 0).toLower().toStdString();
}

/// By its parameters, since llama.cpp's names mislead: it calls SmolLM2 135M "llama 256M".
const ChatModel* builtInModelOf(const Row& row) {
    const auto [count, rounding] = parametersIn(row);
    return chatModelWith(architectureOf(row), count, rounding);
}

ModelInfo modelOf(const Row& row) {
    if (const ChatModel* model = builtInModelOf(row)) return model->info();
    const ModelType type(cellOf(row, "model_type"));
    const double count = parametersIn(row).count;
    return languageModelInfo(networkNameOf(architectureOf(row), count),
                             fmt::format("{} ({})", type.title.toStdString(), formatParameters(count)),
                             "As llama-bench names it", type.weights.toStdString());
}

Test testOf(const Row& row, const ModelInfo& model) {
    const auto tokensIn = [&](const char* column) {
        return parseCount(column, cellOf(row, column, "0").toStdString(), 0, mostContext);
    };
    LanguageWork work{ModelType(cellOf(row, "model_type")).weights.toStdString(), tokensIn("n_prompt"),
                      tokensIn("n_gen"), tokensIn("n_depth")};
    if (!work) throw UsageError("a test has no tokens");
    const QString keys = cellOf(row, "type_k", "f16").toLower();
    const QString values = cellOf(row, "type_v", "f16").toLower();
    if (keys != "f16" || values != "f16")  // then it is other work than ours
        work.weights += fmt::format(", cache in {}", (keys == values ? keys : keys + " and " + values).toStdString());
    return {.id = "llama-bench/" + llamaBenchName(work),
            .model = model.name,
            .precision = usualPrecisionOf(work.weights),
            .rule = {.method = Method::llamaBench},
            .language = work};
}

bool usesGpu(const Row& row) {
    static const QRegularExpression onlyCpu(R"(\A((CPU|BLAS|RPC),?)*\z)", QRegularExpression::CaseInsensitiveOption);
    return !cellOf(row, "backends").contains(onlyCpu) && cellOf(row, "devices").toLower() != "none";
}

/// Those of the listed cards that the settings pick.
QString cardsOf(const Row& row) {
    static const QRegularExpression between(R"(, (?![^(]*\)))");
    static const QRegularExpression number(R"((\d+)(?:/|\z))");
    const QStringList listed = cellOf(row, "gpu_info").split(between, Qt::SkipEmptyParts);
    QStringList cards;
    for (auto picked = number.globalMatch(cellOf(row, "devices")); picked.hasNext();)
        cards.append(listed.value(picked.next().captured(1).toInt()));
    if (cards.isEmpty()) cards = listed;
    if (cellOf(row, "split_mode").toLower() == "none")
        cards = QStringList{cards.value(cellOf(row, "main_gpu").toInt())};
    if (cards.isEmpty() || cards.contains("")) return "Unnamed device";
    const bool areAlike = cards.size() > 1 && cards.count(cards.front()) == cards.size();
    return areAlike ? QString("%1 x %2").arg(cards.size()).arg(cards.front()) : cards.join(", ");
}

std::string remarkOnOffloading(const Row& row) {
    constexpr int usualForAll = 99;
    const ChatModel* model = builtInModelOf(row);
    int layers = cellOf(row, "n_gpu_layers", "-1").toInt();
    // To Metal, 1 once meant all of them.
    if (layers < 0 || (layers == 1 && cellOf(row, "backends").contains("Metal", Qt::CaseInsensitive)))
        layers = usualForAll;
    if (cellOf(row, "n_cpu_moe").toInt() > 0 || cellOf(row, "no_kv_offload").toInt() > 0 ||
        cellOf(row, "tensor_buft_overrides").contains("CPU", Qt::CaseInsensitive) ||
        layers <= (model != nullptr ? model->shape.layers : 0))
        return ", with work left to the CPU";
    return model == nullptr && layers < usualForAll ? fmt::format(", with up to {} layers on it", layers) : "";
}

std::string deviceOf(const Row& row) {
    static const QRegularExpression library(R"(\A(MKL|OpenBLAS|BLAS|BLIS|Accelerate), )");
    if (!usesGpu(row)) return cellOf(row, "cpu_info", "Unnamed processor").remove(library).toStdString();
    return cardsOf(row).toStdString() + remarkOnOffloading(row);
}

/// The columns that are neither figures nor the work, and that matter or differ between rows.
std::set<QString> settingsAmong(const std::vector<Row>& rows) {
    static const QRegularExpression other(
        R"(\A(model_.*|build_.*|.*_info|.*_ns|.*_ts|backends|size|params|line|test_time|n_prompt|n_gen|n_depth|type_[kv])\z)");
    std::map<QString, std::set<QString>> values;
    for (const Row& row : rows) {
        for (const auto& [column, cell] : row) values[column].insert(cell);
    }
    std::set<QString> settings{"flash_attn"};
    for (const auto& [column, seen] : values) {
        const bool isShown = !values.contains("model_n_params") || seen.size() > 1 ||
                             (column == "n_ubatch" && !seen.contains("512")) ||
                             column == (usesGpu(rows.front()) ? "n_gpu_layers" : "n_threads");
        if (isShown && !column.contains(other)) settings.insert(column);
    }
    return settings;
}

std::string softwareOf(const Row& row, const std::set<QString>& settings) {
    QStringList parts{cellOf(row, "backends")};
    for (const QString& column : settings) parts.append(row.contains(column) ? column + " " + row.at(column) : "");
    parts.removeAll("");
    const QString name = ("llama.cpp " + cellOf(row, "build_commit")).trimmed();
    return (parts.isEmpty() ? name : name + " (" + parts.join(", ") + ")").toStdString();
}

struct Group {
    std::string software;
    std::string device;
    QDateTime started;
    std::vector<ModelInfo> models;
    std::vector<Test> tests;
    std::vector<std::pair<double, std::optional<double>>> speeds;  ///< with their deviations
};

void addToGroups(std::vector<Group>& groups, const Row& row, const std::set<QString>& settings) {
    const ModelInfo model = modelOf(row);
    const Test test = testOf(row, model);
    const double speed = numberIn(cellOf(row, "avg_ts"), "a speed");
    if (speed < 1e-6 || speed > 1e9) throw UsageError(fmt::format("a speed cannot be {} tokens/s", speed));
    const std::string software = softwareOf(row, settings);
    const std::string device = deviceOf(row);
    auto group = std::ranges::find_if(groups, [&](const Group& each) {
        return each.software == software && each.device == device && std::ranges::count(each.tests, test) == 0;
    });
    if (group == groups.end()) {
        if (groups.size() == mostRuns) throw UsageError(fmt::format("it holds more than {} runs", mostRuns));
        group = groups.insert(group, {software, device, QDateTime::fromString(cellOf(row, "test_time"), Qt::ISODate)});
    }
    if (std::ranges::count(group->models, model.name, &ModelInfo::name) == 0) group->models.push_back(model);
    group->tests.push_back(test);
    const QString deviation = cellOf(row, "stddev_ts");
    group->speeds.emplace_back(speed,
                               deviation.isEmpty() ? std::nullopt : std::optional(numberIn(deviation, "a deviation")));
}

RunRecord runOf(const Group& group, const std::string& source) {
    constexpr qsizetype idDigits = 12;
    RunRecord run =
        reportedRun({.software = group.software, .source = source}, group.device, "", group.tests, {group.models});
    const QDateTime started = group.started.isValid() ? group.started : QDateTime::currentDateTimeUtc();
    run.info.started = started.toUTC().toString(Qt::ISODate).toStdString();
    std::string figures = group.software + group.device;
    for (const auto& [speed, deviation] : group.speeds) {
        addReportedSpeed(run, speed);
        Result& result = run.results.back();
        result.measurement.throughputError = deviation;
        figures += fmt::format("{} {};", keyOf(result.work), speed);
    }
    run.info.id = QCryptographicHash::hash(figures, QCryptographicHash::Sha256).toHex().left(idDigits).toStdString();
    return run;
}

}  // namespace

std::vector<RunRecord> parseLlamaBench(const QString& text, const std::string& source) {
    const std::vector<Row> rows = readLlamaBenchRows(text);
    const std::set<QString> settings = settingsAmong(rows);
    std::vector<Group> groups;
    for (const Row& row : rows) {
        try {
            addToGroups(groups, row, settings);
        } catch (const UsageError& error) {
            const std::string place = row.contains("line") ? "line " + row.at("line").toStdString()
                                                           : fmt::format("result {}", &row - rows.data() + 1);
            throw UsageError(fmt::format("{}: {}", place, error.what()));
        }
    }
    std::vector<RunRecord> runs;
    runs.reserve(groups.size());
    for (const Group& group : groups) runs.push_back(runOf(group, source));
    return runs;
}

}  // namespace tensordyno
