#include "db/exchange/csv.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <functional>

#include "engine/analysis/methods.h"
#include "engine/analysis/metrics.h"
#include "engine/analysis/text/wording.h"

namespace tensordyno {
namespace {

/// It converts from whatever a column holds, so that the tables below read as lists of columns.
class Cell {
public:
    Cell() = default;
    Cell(std::string text) : text_(std::move(text)) {}
    Cell(double number) : text_(std::isfinite(number) ? fmt::to_string(number) : ""), isNumber_(true) {}
    Cell(std::int64_t number) : text_(fmt::to_string(number)), isNumber_(true) {}
    Cell(Named auto value) : text_(nameOf(value)) {}
    Cell(const std::vector<std::string>& sentences) : text_(fmt::to_string(fmt::join(sentences, " | "))) {}
    template <class T>
    Cell(const std::optional<T>& value) : Cell(value ? Cell(*value) : Cell()) {}

    [[nodiscard]] std::string spelled(CsvStyle style) const {
        std::string text = text_;
        if (isNumber_) {
            if (style == CsvStyle::semicolon) std::ranges::replace(text, '.', ',');
            return text;
        }
        // Spreadsheets would run text that starts like a formula; an apostrophe keeps it text.
        const std::size_t start = text.find_first_not_of(" \t\r\n");
        if (start != std::string::npos && text.find_first_of("=+-@") == start) text.insert(0, "'");
        if (text.find_first_of(",;\"\t\r\n") == std::string::npos) return text;
        std::string quoted = "\"";
        for (const char letter : text) quoted.append(letter == '"' ? 2 : 1, letter);
        return quoted + '"';
    }

private:
    std::string text_;
    bool isNumber_ = false;
};

struct Field {
    std::string column;
    Cell cell;
};

using Fields = std::vector<Field>;

std::string throttleWords(const std::optional<std::vector<Throttle>>& throttles) {
    if (!throttles) return "";
    std::vector<std::string_view> words(throttles->size());
    std::ranges::transform(*throttles, words.begin(), nameOf<Throttle>);
    return words.empty() ? "none" : fmt::to_string(fmt::join(words, " | "));
}

template <class Struct>
Cell memberOf(const std::optional<Struct>& value, std::int64_t Struct::* member) {
    return value ? Cell((*value).*member) : Cell();
}

Fields resultFields(const RunInfo& run, const Result& result) {
    const DeviceInfo device = deviceOf(run, result.device);
    const Telemetry sensors = result.sensors.value_or(Telemetry());
    Fields fields{
        {"run", run.id},
        {"started", run.started},
        {"label", run.label},
        {"engine", run.engine},
        {"test", result.test},
        {"model", result.work.model},
        {"mode", result.work.mode},
        {"device", result.device},
        {"device_name", device.name},
        {"device_kind", device.kind},
        {"driver", device.driver},
        {"library", device.library},
        {"precision", result.work.precision},
        {"kernels", result.work.kernels},
        {"optimizer", result.work.optimizer},
        {"batch", result.work.batch == largestBatch ? Cell() : Cell(result.work.batch)},
        {"height", result.work.size ? Cell(result.work.size->sides().height) : Cell()},
        {"width", result.work.size ? Cell(result.work.size->sides().width) : Cell()},
        {"repeat", result.repeat},
        {"status", result.status},
        {"median_ms", result.measurement.medianMs},
        {"mean_ms", result.measurement.meanMs},
        {"throughput", result.measurement.throughput},
        {"unit", result.unit},
        {"uncertainty", result.measurement.uncertainty},
        {"noisy", result.status == Status::ok ? fmt::to_string(result.measurement.noisy) : ""},
        {"samples", result.measurement.samplesMs.empty() ? "" : fmt::to_string(result.measurement.samplesMs.size())},
        {"stop_reason", result.measurement.stopReason},
        {"flops", result.flops},
        {"memory_bytes", result.memoryBytes},
        {"prepare_s", result.prepareS},
        {"worst_error", result.worstError},
        {"reason", result.reason},
        {"notes", result.notes},
        {"rejected", result.rejected},
        {"api", device.api},
        {"architecture", device.architecture},
        {"pci_address", device.pciAddress},
        {"uuid", device.uuid},
        {"overrides", device.overrides},
        {"variant", result.work.variant},
        {"method", result.work.method},
        {"deviation_ms", result.measurement.deviationMs},
        {"throughput_error", result.measurement.throughputError},
        {"jitter", result.measurement.jitter},
        {"burst_throughput", result.measurement.burstThroughput},
        {"sustained_throughput", result.measurement.sustainedThroughput},
        {"joules_per_item", result.measurement.joulesPerItem},
        {"energy_j", sensors.energyJ},
        {"energy_method", sensors.energyMethod},
        {"energy_caveat", sensors.energyCaveat},
        {"mean_power_w", sensors.meanPowerW},
        {"start_temperature_c", sensors.startTemperatureC},
        {"peak_temperature_c", sensors.peakTemperatureC},
        {"mean_clock_mhz", sensors.meanClockMhz},
        {"lowest_clock_mhz", sensors.lowestClockMhz},
        {"peak_memory_used_bytes", sensors.peakMemoryUsedBytes},
        {"throttles", throttleWords(sensors.throttles)},
        {"measured_by", result.measuredBy},
        {"run_notes", run.notes},
        {"peak_flops_per_s", result.peakFlopsPerS},
        {"share_of_peak", shareOfPeak(result)},
        {"kernel", isMicrobenchmark(result.work.model) ? kernelText(result) : ""},
        {"workspace_bytes", result.workspaceBytes},
        {"link_generation", memberOf(result.link, &PcieLink::generation)},
        {"link_width", memberOf(result.link, &PcieLink::width)},
        {"checked_outputs", result.checkedOutputs},
        {"new_corrected_ecc_errors", memberOf(result.newEccErrors, &EccErrors::corrected)},
        {"new_uncorrected_ecc_errors", memberOf(result.newEccErrors, &EccErrors::uncorrected)},
        {"members", device.members.empty() ? Cell() : Cell(std::int64_t{std::ssize(device.members)})},
        {"transport", result.transport},
        {"adapters", result.adapters},
        {"alone_throughput", result.measurement.aloneThroughput},
        {"efficiency", result.measurement.efficiency},
        {"wait_ms", result.measurement.waitMs},
        {"slowest", result.measurement.slowest},
        {"engine_build", run.engineBuild},
        {"imported", fmt::to_string(run.imported)},
        {"qualifiers", qualifiersOf(result)},
        {"timed_s", result.measurement.timedS}};
    for (const Metric& metric : allMetrics()) {
        if (std::ranges::count(fields, metric.name, &Field::column) == 0)
            fields.push_back({std::string(metric.name), metric.valueIn(result)});
    }
    const LanguageWork& language = result.work.language;
    const auto ifLanguage = [&](const Cell& cell) { return language ? cell : Cell(); };
    fields.insert(fields.end(), {{"weights", language.weights},
                                 {"prompt", ifLanguage(language.prompt)},
                                 {"generate", ifLanguage(language.generate)},
                                 {"depth", ifLanguage(language.depth)},
                                 {"steps", result.work.steps},
                                 {"model_title", modelOf(run, result.work.model).title}});
    return fields;
}

/// What ties a line of the other tables to its result.
Fields keyFields(const RunInfo& run, const Result& result) {
    constexpr std::array<std::string_view, 12> columns{"run",   "label",  "test",        "model",
                                                       "mode",  "device", "device_name", "precision",
                                                       "batch", "repeat", "status",      "measured_by"};
    Fields fields = resultFields(run, result);
    std::erase_if(fields, [&](const Field& field) { return std::ranges::count(columns, field.column) == 0; });
    return fields;
}

Fields sampleFields(const Result& result, std::size_t pass) {
    const auto at = [pass](const std::vector<double>& values) {
        return pass < values.size() ? Cell(values[pass]) : Cell();
    };
    return {{"pass", static_cast<std::int64_t>(pass) * result.measurement.sampleStride + 1},
            {"wall_ms", at(result.measurement.samplesMs)},
            {"device_ms", at(result.measurement.deviceSamplesMs)},
            {"loss", at(result.loss)}};
}

Fields fieldsOf(const Reading& reading) {
    return {{"seconds", reading.seconds},
            {"power_w", reading.powerW},
            {"temperature_c", reading.temperatureC},
            {"clock_mhz", reading.clockMhz},
            {"memory_clock_mhz", reading.memoryClockMhz},
            {"memory_used_bytes", reading.memoryUsedBytes},
            {"throttles", throttleWords(reading.throttles)}};
}

Fields fieldsOf(const StepTime& step) {
    return {{"layer", step.layer}, {"stage", step.stage}, {"operation", step.operation}, {"kernel", step.kernel},
            {"ms", step.ms},       {"flops", step.flops}, {"bytes", step.bytes}};
}

Fields fieldsOf(const TransferTime& transfer) { return {{"bytes", transfer.bytes}, {"median_ms", transfer.medianMs}}; }

Fields fieldsOf(const Result& member) {
    return {{"member", member.device},
            {"throughput", member.measurement.throughput},
            {"unit", member.unit},
            {"median_ms", member.measurement.medianMs},
            {"alone_throughput", member.measurement.aloneThroughput},
            {"efficiency", member.measurement.efficiency},
            {"wait_ms", member.measurement.waitMs},
            {"joules_per_item", member.measurement.joulesPerItem}};
}

Fields fieldsOf(const ScalingPoint& point) {
    return {{"devices", point.devices}, {"throughput", point.throughput}, {"efficiency", point.efficiency}};
}

Fields fieldsOf(const AllReduceTime& time) {
    return {{"bytes", time.bytes},
            {"median_ms", time.medianMs},
            {"algorithm_gb_per_s", time.algorithmGbPerS},
            {"bus_gb_per_s", time.busGbPerS}};
}

Fields fieldsOf(const PairTime& pair) {
    return {{"from", pair.from},
            {"to", pair.to},
            {"bytes", pair.bytes},
            {"gb_per_s", pair.gbPerS},
            {"latency_us", pair.latencyUs}};
}

Fields fieldsOf(const StreamTime& time) {
    return {{"to", time.to},
            {"bytes", time.bytes},
            {"messages", time.messages},
            {"peak_gbit_per_s", time.peakGbitPerS},
            {"average_gbit_per_s", time.averageGbitPerS},
            {"messages_per_s", time.messagesPerS}};
}

/// The columns that follow the key, and one result's lines of them.
struct Details {
    Fields blank;
    std::vector<Fields> lines;
};

template <class Item>
Details detailsOf(const std::vector<Item>& items) {
    Details details{fieldsOf(Item())};
    for (const Item& item : items) details.lines.push_back(fieldsOf(item));
    return details;
}

Details samplesOf(const Result& result) {
    Details details{sampleFields({}, 0)};
    for (std::size_t pass = 0; pass < result.measurement.samplesMs.size(); ++pass)
        details.lines.push_back(sampleFields(result, pass));
    return details;
}

Details detailsOf(const Result& result, CsvTable table) {
    switch (table) {
        case CsvTable::results: return {.lines = {Fields()}};
        case CsvTable::samples: return samplesOf(result);
        case CsvTable::sensors: return detailsOf(result.sensors.value_or(Telemetry()).readings);
        case CsvTable::profile: return detailsOf(result.measurement.profile);
        case CsvTable::transfers: return detailsOf(result.measurement.transfers);
        case CsvTable::members: return detailsOf(result.members);
        case CsvTable::scaling: return detailsOf(result.measurement.scaling);
        case CsvTable::allReduce: return detailsOf(result.measurement.allReduces);
        case CsvTable::pairs: return detailsOf(result.measurement.pairs);
        case CsvTable::network: return detailsOf(result.measurement.streams);
    }
    return {};
}

Fields joined(Fields key, const Fields& details) {
    key.insert(key.end(), details.begin(), details.end());
    return key;
}

template <class Items, class ToCell>
std::string lineOf(const Items& items, ToCell toCell, CsvStyle style) {
    std::vector<std::string> cells;
    cells.reserve(items.size());
    for (const auto& item : items) cells.push_back(Cell(std::invoke(toCell, item)).spelled(style));
    return fmt::format("{}\r\n", fmt::join(cells, style == CsvStyle::comma ? "," : ";"));
}

}  // namespace

Vocabulary vocabularyOf(CsvStyle /*unused*/) {
    static constexpr std::array<std::string_view, 2> words{"comma", "semicolon"};
    return {.subject = "separator", .words = words};
}

Vocabulary vocabularyOf(CsvTable /*unused*/) {
    static constexpr std::array<std::string_view, 10> words{"results", "samples", "sensors",    "profile", "transfers",
                                                            "members", "scaling", "all-reduce", "pairs",   "network"};
    return {.subject = "table", .words = words};
}

std::string resultsCsv(std::span<const RunRecord> runs, CsvTable table, CsvStyle style) {
    const auto keyOf = table == CsvTable::results ? resultFields : keyFields;
    // New columns come last, where they move no other.
    const auto lastOf = [&](const RunInfo& run) {
        return table == CsvTable::results ? Fields() : Fields{{"imported", fmt::to_string(run.imported)}};
    };
    std::string csv =
        lineOf(joined(joined(keyOf({}, {}), detailsOf({}, table).blank), lastOf({})), &Field::column, style);
    for (const RunRecord& run : runs) {
        for (const Result& result : run.results) {
            const Fields key = keyOf(run.info, result);
            for (const Fields& line : detailsOf(result, table).lines)
                csv += lineOf(joined(joined(key, line), lastOf(run.info)), &Field::cell, style);
        }
    }
    return csv;
}

std::string reviewCsv(const ReviewTable& table, CsvStyle style) {
    std::vector<std::string> headings = table.headings;
    headings.emplace_back("Notes");
    std::string csv = lineOf(headings, std::identity(), style);
    for (const std::vector<TableCell>& row : table.rows) {
        std::vector<Cell> cells;
        std::vector<std::string> notes;
        for (const TableCell& cell : row) {
            if (!cell.marks.empty()) notes.push_back(headings[cells.size()] + ": " + listed(cell.marks));
            cells.push_back(cell.number ? Cell(std::round(*cell.number * 1e4) / 1e4) : Cell(cell.text));
        }
        if (&row == &table.rows.front() && !table.note.empty()) notes.push_back(table.note);
        cells.emplace_back(notes);
        csv += lineOf(cells, std::identity(), style);
    }
    return csv;
}

bool hasCsvLines(const RunRecord& run, CsvTable table) {
    return std::ranges::any_of(run.results,
                               [&](const Result& result) { return !detailsOf(result, table).lines.empty(); });
}

std::string textsCsv(const std::vector<std::vector<std::string>>& rows, CsvStyle style) {
    std::string csv;
    for (const std::vector<std::string>& row : rows) csv += lineOf(row, std::identity(), style);
    return csv;
}

}  // namespace tensordyno
