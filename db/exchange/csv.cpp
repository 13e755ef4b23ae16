#include "db/exchange/csv.h"

#include <fmt/format.h>

#include <cmath>
#include <vector>

namespace tensordyno {
namespace {

std::string cell(std::string text) {
    // Spreadsheets would run text that starts like a formula; an apostrophe keeps it text.
    const std::size_t start = text.find_first_not_of(" \t\r\n");
    if (start != std::string::npos && text.find_first_of("=+-@") == start) text.insert(0, "'");
    if (text.find_first_of(",;\"\t\r\n") == std::string::npos) return text;
    std::string quoted = "\"";
    for (const char letter : text) quoted.append(letter == '"' ? 2 : 1, letter);
    return quoted + '"';
}

std::string cell(double number) { return std::isfinite(number) ? fmt::to_string(number) : ""; }
std::string cell(std::int64_t number) { return fmt::to_string(number); }
std::string cell(Named auto value) { return std::string(nameOf(value)); }

template <class T>
std::string cell(const std::optional<T>& value) {
    return value ? cell(*value) : "";
}

std::string cell(const std::vector<std::string>& sentences) {
    return cell(fmt::to_string(fmt::join(sentences, " | ")));
}

struct CsvField {
    std::string_view column;
    std::string text;
};

std::vector<CsvField> fieldsOf(const RunInfo& run, const Result& result) {
    const DeviceInfo device = deviceOf(run, result.device);
    return {{"run", cell(run.id)},
            {"started", cell(run.started)},
            {"label", cell(run.label)},
            {"engine", cell(run.engine)},
            {"test", cell(result.test)},
            {"model", cell(result.model)},
            {"mode", cell(result.mode)},
            {"device", cell(result.device)},
            {"device_name", cell(device.name)},
            {"device_kind", cell(device.kind)},
            {"driver", cell(device.driver)},
            {"library", cell(device.library)},
            {"precision", cell(result.precision)},
            {"kernels", cell(result.kernels)},
            {"optimizer", cell(result.optimizer)},
            {"batch", result.batch == largestBatch ? "" : cell(result.batch)},
            {"height", result.size ? cell(result.size->height) : ""},
            {"width", result.size ? cell(result.size->width) : ""},
            {"repeat", cell(result.repeat)},
            {"status", cell(result.status)},
            {"median_ms", cell(result.medianMs)},
            {"mean_ms", cell(result.meanMs)},
            {"throughput", cell(result.throughput)},
            {"unit", cell(result.unit)},
            {"uncertainty", cell(result.uncertainty)},
            {"noisy", result.status == Status::ok ? fmt::to_string(result.noisy) : ""},
            {"samples", result.samplesMs.empty() ? "" : fmt::to_string(result.samplesMs.size())},
            {"stop_reason", cell(result.stopReason)},
            {"flops", cell(result.flops)},
            {"memory_bytes", cell(result.memoryBytes)},
            {"prepare_s", cell(result.prepareS)},
            {"worst_error", cell(result.worstError)},
            {"reason", cell(result.reason)},
            {"notes", cell(result.notes)},
            {"rejected", cell(result.rejected)},
            {"api", cell(device.api)},
            {"architecture", cell(device.architecture)},
            {"pci_address", cell(device.pciAddress)},
            {"uuid", cell(device.uuid)},
            {"overrides", cell(device.overrides)},
            {"variant", cell(result.variant)},
            {"method", cell(result.method)},
            {"deviation_ms", cell(result.deviationMs)},
            {"throughput_error", cell(result.throughputError)},
            {"jitter", cell(result.jitter)}};
}

template <class Part>
std::string lineOf(const std::vector<CsvField>& fields, Part CsvField::* part) {
    std::vector<std::string_view> cells;
    cells.reserve(fields.size());
    for (const CsvField& field : fields) cells.emplace_back(field.*part);
    return fmt::format("{}\r\n", fmt::join(cells, ","));
}

}  // namespace

std::string resultsCsv(std::span<const RunRecord> runs) {
    std::string csv = lineOf(fieldsOf({}, {}), &CsvField::column);
    for (const RunRecord& run : runs) {
        for (const Result& result : run.results) csv += lineOf(fieldsOf(run.info, result), &CsvField::text);
    }
    return csv;
}

}  // namespace tensordyno
