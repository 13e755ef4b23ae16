#include "engine/analysis/checkup/outlook.h"

#include <algorithm>
#include <cmath>

#include "engine/analysis/metrics.h"
#include "engine/analysis/qualifiers.h"
#include "engine/core/chat_models.h"
#include "engine/core/microbenchmark.h"
#include "engine/core/text.h"
#include "engine/planning/identity.h"

namespace tensordyno {
namespace {

/// What a layer's launches may cost, whatever its size. It is why small models fall short of a fast card's bandwidth.
constexpr double mostSecondsPerLayer = 30e-6;

double layersOf(const std::string& name) {
    const auto model = std::ranges::find(chatModels(), name, &ChatModel::name);
    return model == chatModels().end() ? 0 : static_cast<double>(model->shape.layers);
}

/// A token takes a time for each layer and one for each byte. The bandwidth and the measured model's speed give both.
std::optional<double> estimateOf(const ModelFit& model, const Evidence& evidence) {
    const Result* chat = evidence.verifiedFor("chat");
    const Result* memory = evidence.verifiedFor("memory");
    if (chat == nullptr || memory == nullptr || !(model.fit.tokenBytes > 0) || chat->work.batch != 1)
        return std::nullopt;
    const auto passBytes = chat->measurement.values.find(bytesPerPassName);
    const double layers = layersOf(chat->work.model);
    if (passBytes == chat->measurement.values.end() || passBytes->second <= 0 || layers == 0) return std::nullopt;

    const double bytes = passBytes->second / static_cast<double>(chat->work.language.tokens());
    const double seconds = 1 / chat->measurement.throughput.value();
    const double shortfall = seconds - bytes / (memory->measurement.throughput.value() * bytesPerGb);
    const double perLayer = std::clamp(shortfall / layers, 0.0, mostSecondsPerLayer);
    const double perByte = (seconds - perLayer * layers) / bytes;
    return 1 / (perLayer * layersOf(model.test.model) + perByte * static_cast<double>(*model.fit.tokenBytes));
}

/// With its day, if that is not the checkup's. What came before the checkup may be of a card in another state.
std::pair<const Result*, std::string> measurementOf(const Work& work, const Evidence& evidence) {
    for (const Result* result : {evidence.verifiedFor("chat"), evidence.verifiedFor("pictures")}) {
        if (result != nullptr && result->work == work) return {result, ""};
    }
    const std::string& started = evidence.run.info.started;
    for (const RelatedResult& other : evidence.run.related) {
        if (other.result.work == work && !other.published && other.imported == evidence.run.info.imported &&
            other.started >= started && isSameDevice(other.device, evidence.device)) {
            const std::string day = other.started.substr(0, 10);
            return {&other.result, started.starts_with(day) ? "" : day};
        }
    }
    return {};
}

}  // namespace

std::string Outlook::text() const {
    if (!model.fit.fits) {
        // Or a card that is sold with 8 GB would seem to have what is needed.
        const bool isClose = model.fit.neededBytes < model.fit.availableBytes / 4 * 5;
        return "needs " + formatGigabytes(model.fit.neededBytes) +
               (isClose ? ", with " + formatGigabytes(model.fit.availableBytes) + " free" : "");
    }
    if (!throughput) return "fits";
    if (unit == "images/s") return formatPlainFigure(1 / *throughput) + " s a picture" + bracketed(qualifiers);
    if (!isEstimated) return formatPlainFigure(*throughput) + " " + unit + bracketed(qualifiers);
    const double step = std::pow(10, std::floor(std::log10(*throughput)) - 1);  // two digits are all that it knows
    return "about " + formatPlainFigure(std::round(*throughput / step) * step) + " " + unit;
}

std::vector<Outlook> outlooksOf(const Evidence& evidence) {
    std::vector<Outlook> outlooks;
    for (const ModelFit& model : evidence.facts.fits) {
        Outlook& outlook = outlooks.emplace_back(Outlook{model});
        if (const auto [measured, day] = measurementOf(workOf(model.test), evidence); measured != nullptr) {
            outlook.model.fit.fits = true;
            outlook.throughput = measured->measurement.throughput;
            outlook.unit = measured->unit;
            outlook.qualifiers = qualifiersOf(*measured);
            if (!day.empty()) outlook.qualifiers.push_back(day);
        } else if (const std::optional<double> estimate = estimateOf(model, evidence); estimate && model.fit.fits) {
            outlook.throughput = estimate;
            outlook.unit = "tokens/s";
            outlook.isEstimated = true;
        }
    }
    return outlooks;
}

}  // namespace tensordyno
