#include "engine/analysis/profile.h"

#include <fmt/core.h>

#include <map>

#include "engine/analysis/methods.h"
#include "engine/analysis/text/wording.h"

namespace tensordyno {
namespace {

double totalMsOf(const Result& result) {
    double total = 0;
    for (const StepTime& step : result.measurement.profile) total += step.ms;
    return total;
}

std::string timeText(double ms) { return ms > 0 ? fmt::format("{:.3f}", ms) : ""; }
std::string scaledText(double value, std::string_view unit) { return value > 0 ? formatScaled(value, unit) : ""; }

}  // namespace

std::vector<LayerTime> layerTimesOf(const Result& result) {
    struct Seen {
        std::size_t place = 0;
        double longestMs = -1;
    };
    std::vector<LayerTime> layers;
    std::map<std::string, Seen> seen;
    for (const StepTime& step : result.measurement.profile) {
        const auto [known, isNew] = seen.try_emplace(step.layer, Seen{.place = layers.size()});
        if (isNew) layers.push_back({.layer = step.layer});
        LayerTime& layer = layers[known->second.place];
        layer.stageMs.at(static_cast<std::size_t>(step.stage)) += step.ms;
        layer.flops += step.flops;
        layer.bytes += step.bytes;
        if (step.ms <= known->second.longestMs) continue;
        known->second.longestMs = step.ms;
        layer.kernel = step.operation + ": " + step.kernel;
    }
    return layers;
}

std::vector<std::vector<std::string>> profileTable(const Result& result) {
    std::vector<std::vector<std::string>> table{{"Layer", "Forward ms", "Backward ms", "Update ms", "Share", "Work",
                                                 "Compute", "Moved", "Bandwidth", "Longest kernel"}};
    const double totalMs = totalMsOf(result);
    const std::string unit = operationUnit(result.work.precision);
    for (const LayerTime& layer : layerTimesOf(result)) {
        table.push_back(
            {layer.layer, timeText(layer.stageMs[0]), timeText(layer.stageMs[1]), timeText(layer.stageMs[2]),
             totalMs > 0 ? fmt::format("{:.1f}%", 100 * layer.ms() / totalMs) : "",
             scaledText(static_cast<double>(layer.flops), unit), scaledText(layer.flopsPerSecond(), unit + "/s"),
             scaledText(static_cast<double>(layer.bytes), "B"), scaledText(layer.bytesPerSecond(), "B/s"),
             layer.kernel});
    }
    return table;
}

std::string profileSummary(const Result& result) {
    std::string text = fmt::format("Timed one by one, its {} steps take {} ms", result.measurement.profile.size(),
                                   formatFigure(totalMsOf(result)));
    if (const auto passMs = passMsOf(result))
        text += fmt::format(", which is {:.0f}% of a pass", 100 * totalMsOf(result) / *passMs);
    text += '.';
    if (result.peakFlopsPerS)
        text += fmt::format(" The arithmetic peaks at {}.",
                            formatScaled(*result.peakFlopsPerS, operationUnit(result.work.precision) + "/s"));
    if (result.peakBytesPerS)
        text += fmt::format(" The memory peaks at {}.", formatScaled(*result.peakBytesPerS, "B/s"));
    return text;
}

}  // namespace tensordyno
