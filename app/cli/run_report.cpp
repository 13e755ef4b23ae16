#include "app/cli/run_report.h"

#include <fmt/core.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <map>
#include <set>
#include <tuple>
#include <utility>

#include "app/cli/output.h"
#include "app/cli/result_lines.h"
#include "db/exchange/document.h"
#include "engine/analysis/methods.h"
#include "engine/analysis/metrics.h"
#include "engine/analysis/profile.h"
#include "engine/analysis/statistics.h"
#include "engine/analysis/text/checkup_text.h"
#include "engine/analysis/text/score_wording.h"
#include "engine/analysis/text/team_tables.h"
#include "engine/analysis/text/wording.h"
#include "engine/analysis/verdict.h"
#include "engine/planning/suite.h"

namespace tensordyno {
namespace {

constexpr int aiBenchmarkModels = 19;

bool isAllBy(Method method, const RunRecord& run) {
    return !run.results.empty() &&
           std::ranges::all_of(run.results, [&](const Result& result) { return result.work.method == method; });
}

std::string roundOf(const RunInfo& run, const Result& result) {
    return run.request.repeats > 1 ? fmt::format(" #{}", result.repeat + 1) : "";
}

void printHeading(const RunInfo& run) {
    printLine(
        dotted({"Run " + run.id + (run.label.empty() ? "" : " \"" + run.label + '"'), workloadTitle(run), run.started,
                run.origin ? originText(*run.origin) : "Tensordyno " + engineTitle(run.engine, run.engineBuild),
                run.imported ? "imported" : ""}));
    for (const DeviceInfo& device : run.devices)
        printLine(fmt::format("{}  {}", device.id, dotted({deviceTitle(device), deviceDetails(device)})));
    if (!run.notes.empty()) printLine("Notes: " + run.notes);
    printLine();
}

void printSensorTable(const RunRecord& run) {
    const auto text = [](const std::optional<double>& value, std::string_view unit) {
        return value ? fmt::format("{:.0f} {}", *value, unit) : "";
    };
    std::vector<TableRow> rows{{"Test", "Work", "Device", "Per item", "Power", "Start", "Peak", "Clock"}};
    for (const Result& result : run.results) {
        if (!result.sensors) continue;
        const Telemetry& sensors = *result.sensors;
        rows.push_back({workTitle(run.info, result) + roundOf(run.info, result), shortWorkDetails(result),
                        result.device, energyText(result), text(sensors.meanPowerW, "W"),
                        text(sensors.startTemperatureC, "°C"), text(sensors.peakTemperatureC, "°C"),
                        text(sensors.meanClockMhz, "MHz")});
    }
    if (rows.size() == 1) return;
    printTable("lllrrrrr", rows);
    printLine();
}

void printResultTable(const RunRecord& run) {
    std::vector<TableRow> rows{{"Test", "Work", "Device", "Speed", "Per pass", "Compute", "Of peak", "Status"}};
    for (const Result& result : run.results) {
        rows.push_back({workTitle(run.info, result) + roundOf(run.info, result), workDetails(result), result.device,
                        speedText(result), passTimeText(result), computeRateText(result), shareOfPeakText(result),
                        statusText(run.info, result)});
    }
    printTable("lllrrrrl", rows);
    printLine();
}

void printLatencyTable(const RunRecord& run) {
    constexpr std::array<std::string_view, 5> metrics{fastestPassMetric, "median_ms", "p90_ms", "p99_ms",
                                                      slowestPassMetric};
    std::vector<TableRow> rows{
        {"Latency in ms", "Work", "Device", "Samples", "Fastest", "Median", "90 %", "99 %", "Slowest"}};
    for (const Result& result : run.results) {
        if (!hasLatency(result)) continue;
        TableRow& row =
            rows.emplace_back(TableRow{workTitle(run.info, result) + roundOf(run.info, result), workDetails(result),
                                       result.device, std::to_string(result.measurement.samplesMs.size())});
        for (const std::string_view metric : metrics) {
            const std::optional<double> ms = metricNamed(metric).valueIn(result);
            row.push_back(ms ? formatFigure(*ms) : "");
        }
    }
    if (rows.size() == 1) return;
    printTable("lllrrrrrr", rows);
    printLine();
}

void printLanguageTable(const RunRecord& run) {
    std::vector<TableRow> rows{{"Test", "Work", "Device", "Speed", "First token", "Of peak", "Status"}};
    for (const Result& result : run.results) {
        const std::optional<double> firstTokenMs = metricNamed(firstTokenMetric).valueIn(result);
        rows.push_back({workTitle(run.info, result) + roundOf(run.info, result), workDetails(result), result.device,
                        result.status == Status::ok ? speedLine(result) : "",
                        firstTokenMs ? formatFigure(*firstTokenMs) + " ms" : "", shareOfPeakText(result),
                        statusText(run.info, result)});
    }
    printTable("lllrrrl", rows);
    printLine();
}

void printMicrobenchmarkTable(const RunRecord& run) {
    std::vector<TableRow> rows{
        {"Test", "Work", "Device", "Speed", "Per pass", "Of peak", "Kernel", "Workspace", "Status"}};
    for (const Result& result : run.results) {
        rows.push_back({workTitle(run.info, result) + roundOf(run.info, result), workDetails(result), result.device,
                        speedText(result), passTimeText(result), shareOfPeakText(result), kernelText(result),
                        result.workspaceBytes > 0 ? formatBytes(*result.workspaceBytes) : "",
                        statusText(run.info, result)});
    }
    printTable("lllrrrlrl", rows);
    printLine();
}

/// A table for each device, with a column for each kind of transfer.
void printTransfers(const RunRecord& run) {
    for (const DeviceInfo& device : run.info.devices) {
        TableRow header{device.id};
        std::map<std::int64_t, TableRow> cellsBySize;
        for (const Result& result : run.results) {
            if (result.device != device.id || result.measurement.transfers.empty()) continue;
            header.push_back(workTitle(run.info, result) + roundOf(run.info, result));
            for (const auto& [bytes, ms] : result.measurement.transfers) {
                cellsBySize[bytes].resize(header.size());
                cellsBySize[bytes].back() = fmt::format("{} µs, {}", formatFigure(1000 * ms),
                                                        formatScaled(static_cast<double>(bytes) * 1000 / ms, "B/s"));
            }
        }
        std::vector<TableRow> rows{header};
        for (auto& [bytes, cells] : cellsBySize) {
            cells.resize(header.size());
            cells.front() = formatBytes(bytes);
            rows.push_back(cells);
        }
        if (rows.size() == 1) continue;
        printTable(std::string(header.size(), 'r'), rows);
        printLine();
    }
}

void printTeamTables(const RunRecord& run) {
    for (const TitledTable& table : teamTablesOf(run)) {
        printLine(table.title);
        printTable(table.alignment, table.rows);
        printLine();
    }
}

void printProfiles(const RunRecord& run) {
    for (const Result& result : run.results) {
        if (result.measurement.profile.empty()) continue;
        printLine(
            dotted({workTitle(run.info, result) + roundOf(run.info, result), workDetails(result), result.device}));
        printTable(profileAlignment, profileTable(result));
        printLine(profileSummary(result));
        printLine();
    }
}

/// A log for each round, device and precision, since a line names none of them.
void printAiBenchmarkLogs(const RunRecord& run) {
    std::map<std::tuple<std::int64_t, std::string, Precision>, std::vector<const Result*>> logs;
    for (const Result& result : run.results)
        logs[{result.repeat, result.device, result.work.precision}].push_back(&result);
    for (const auto& [key, results] : logs) {
        const Result& first = *results.front();
        printLine(fmt::format("* {}, {}{}", first.device, nameOf(first.work.precision), roundOf(run.info, first)));
        std::string model;
        for (const Result* result : results) {
            const std::string id = idWithinSuite(result->test);
            if (std::exchange(model, result->work.model) != result->work.model) {
                printLine(fmt::format("{}/{}. {}", id.substr(0, id.find('.')), aiBenchmarkModels,
                                      modelOf(run.info, model).title));
            }
            printLine(aiBenchmarkLine(*result) + bracketed(qualifiersOf(*result)));
        }
        printLine();
    }
}

void printSpeedLines(const RunRecord& run) {
    std::vector<TableRow> rows;
    rows.reserve(run.results.size());
    for (const Result& result : run.results) {
        rows.push_back({workTitle(run.info, result) + roundOf(run.info, result),
                        "batch " + formatBatch(result.work.batch), std::string(nameOf(result.work.precision)),
                        result.device, speedLine(result),
                        shareOfPeak(result) ? shareOfPeakText(result) + " of peak" : "",
                        fmt::to_string(fmt::join(qualifiersOf(result), ", "))});
    }
    printTable("lllllrl", rows);
    printLine();
}

/// The median of the rounds, with the batch and its qualifiers in brackets.
std::string speedCell(const std::vector<const Result*>& rounds) {
    std::vector<double> speeds;
    std::set<std::int64_t> batches;  // several, if the largest that fits changed between rounds
    std::vector<std::string> marks;
    for (const Result* result : rounds) {
        addQualifiers(marks, *result);
        if (!result->measurement.throughput) continue;
        speeds.push_back(*result->measurement.throughput);
        batches.insert(result->work.batch);
    }
    if (speeds.empty()) return rounds.empty() ? "not run" : std::string(nameOf(rounds.front()->status));
    const std::string largest = batches.size() > 1 ? fmt::format("-{}", *batches.rbegin()) : "";
    if (speeds.size() < rounds.size())
        marks.push_back(fmt::format("{} of {} repeats failed", rounds.size() - speeds.size(), rounds.size()));
    marks.insert(marks.begin(), fmt::format("{}{}", *batches.begin(), largest));
    return formatFigure(median(speeds)) + bracketed(marks);
}

/// Devices can have batches of their own, so the rows of a sweep are matched by their order.
void printModelsByDevices(const RunRecord& run) {
    std::vector<std::string> models;
    std::map<std::tuple<std::int64_t, std::string, std::string, Precision>, int> batchesSeen;
    std::map<std::tuple<Mode, Precision, std::size_t, int>, std::map<std::string, std::vector<const Result*>>> cells;
    for (const Result& result : run.results) {
        const auto model = static_cast<std::size_t>(std::ranges::find(models, result.work.model) - models.begin());
        if (model == models.size()) models.push_back(result.work.model);
        const int batch = batchesSeen[{result.repeat, result.device, result.test, result.work.precision}]++;
        cells[{result.work.mode, result.work.precision, model, batch}][result.device].push_back(&result);
    }
    std::vector<TableRow> rows{{"Model", "Mode", "Precision", "Speed (batch) in"}};
    for (const DeviceInfo& device : run.info.devices) rows.front().push_back(device.id);
    for (auto& [key, byDevice] : cells) {
        const Result& any = *byDevice.begin()->second.front();
        rows.push_back({modelOf(run.info, any.work.model).title, std::string(nameOf(any.work.mode)),
                        std::string(nameOf(any.work.precision)), any.unit});
        for (const DeviceInfo& device : run.info.devices) rows.back().push_back(speedCell(byDevice[device.id]));
    }
    printLine();
    printTable("llll" + std::string(run.info.devices.size(), 'r'), rows);
}

void printAiScore(const Score& score) {
    printLine(fmt::format("* {} · {}", score.device, scoreConditions(score)));
    for (const auto& [name, figure] :
         {std::pair("Inference", score.figures.inference), std::pair("Training", score.figures.training),
          std::pair("AI", score.figures.total)}) {
        if (figure) printLine(fmt::format("Device {} Score: {}", name, scoreFigure(score, figure)));
    }
}

void printScores(const RunRecord& run) {
    for (const Score& score : scoresOf(run)) {
        printLine();
        if (score.formula == ScoreFormula::aiBenchmark) {
            printAiScore(score);
        } else {
            printLine(fmt::format("{}  {}", score.device, scoreLine(score)));
        }
        for (const std::string& remark : remarksOn(score)) printLine(remark);
        if (score.hasFigures()) printLine(scoreMeaning(score));
    }
}

}  // namespace

void printRun(const RunRecord& run, bool json) {
    if (json) {
        fmt::print("{}", resultsDocument({&run, 1}));
        return;
    }
    printHeading(run.info);
    const bool isThroughput = isAllBy(Method::tfCnnBenchmarks, run);
    if (isAllBy(Method::aiBenchmark, run)) {
        printAiBenchmarkLogs(run);
    } else if (isThroughput) {
        printSpeedLines(run);
    } else if (isAllBy(Method::llamaBench, run)) {
        printLanguageTable(run);
    } else if (isAllMicrobenchmarks(run)) {
        printMicrobenchmarkTable(run);
    } else {
        printResultTable(run);
        if (run.info.request.suite.empty()) printLatencyTable(run);
    }
    printTransfers(run);
    printTeamTables(run);
    printProfiles(run);
    printSensorTable(run);
    for (const RunRemark& remark : remarksOn(run)) printLine(fmt::format("{}: {}", remark.subject, remark.text));
    printLine(outcomeOf(run));
    for (const DeviceVerdict& verdict : verdictsOf(run))
        printLine(fmt::format("Verdict on {}, {}", verdict.device, verdictText(verdict)));
    printScores(run);
    for (const Checkup& checkup : checkupsOf(run)) {
        printLine();
        for (const std::string& line : checkupLines(checkup)) printLine(line);
    }
    if (isThroughput) printModelsByDevices(run);
}

}  // namespace tensordyno
