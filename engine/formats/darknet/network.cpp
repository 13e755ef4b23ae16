#include "engine/formats/darknet/network.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "engine/formats/darknet/activations.h"
#include "engine/formats/darknet/layers.h"
#include "engine/formats/files.h"

namespace tensordyno::darknet {
namespace {

struct Kind {
    Value (*make)(const Layer&);
    bool isOutput = false;
};

Value passOn(const Layer& layer) { return layer.input; }

const std::map<std::string, Kind>& kinds() {
    static const std::map<std::string, Kind> all{
        {"convolutional", {convolutional}},
        {"conv", {convolutional}},
        {"connected", {connected}},
        {"conn", {connected}},
        {"local", {locallyConnected}},
        {"batchnorm", {normalisation}},
        {"implicit", {implicit}},
        {"maxpool", {maximumPool}},
        {"max", {maximumPool}},
        {"local_avgpool", {localMean}},
        {"local_avg", {localMean}},
        {"avgpool", {globalMean}},
        {"avg", {globalMean}},
        {"upsample", {upsample}},
        {"crop", {crop}},
        {"reorg", {reorg}},
        {"reorg3d", {reorg3d}},
        {"dropout", {dropOut}},
        {"activation", {[](const Layer& layer) { return layer.activated(layer.input); }}},
        {"route", {route}},
        {"shortcut", {shortcut}},
        {"sam", {spatialAttention}},
        {"scale_channels", {scaleChannels}},
        {"softmax", {probabilities}},
        {"soft", {probabilities}},
        {"cost", {passOn}},
        {"empty", {passOn}},
        {"silence", {passOn}},
        {"yolo", {yolo, true}},
        {"gaussian_yolo", {gaussianYolo, true}},
        {"region", {region, true}},
        {"detection", {detection, true}},
        {"contrastive", {passOn, true}},
    };
    return all;
}

class Network {
public:
    Network(Net& net, std::span<const Section> sections, std::vector<std::string>& notes)
        : net_(net),
          sections_(sections),
          notes_(notes),
          shortcuts_(std::ranges::count(sections, "shortcut", &Section::name)) {}

    std::vector<Value> build(Value last) {
        std::vector<Value> outputs;
        for (const Section& section : sections_) {
            layers_.push_back(last = addLayer(section, last));
            if (kinds().at(section.name).isOutput)
                outputs.push_back(net_.output(fmt::format("{}{}", section.name, outputs.size() + 1), last));
        }
        if (outputs.empty()) outputs.push_back(net_.output("output", last));
        if (std::ranges::any_of(outputs, [&](Value output) { return net_.graph()[output.id].op == Op::input; }))
            throw std::invalid_argument("its layers compute nothing");
        return outputs;
    }

private:
    Value addLayer(const Section& section, Value input) {
        try {
            const Layer layer{net_, section, input, layers_, sections_.first(layers_.size()), gainOf(section), notes_};
            return net_.namedLayer(nameOfLayer(std::ssize(layers_)), section.name,
                                   [&] { return kinds().at(section.name).make(layer); });
        } catch (const LineError&) {
            throw;
        } catch (const std::invalid_argument& error) {
            throw LineError(section.line, fmt::format("layer {} [{}]: {}", layers_.size(), section.name, error.what()));
        }
    }

    /// As in the built-in models, a branch ends smaller, and so does a layer that gives predictions.
    double gainOf(const Section& section) const {
        const bool endsBranch = &section != &sections_.back() && (&section)[1].name == "shortcut";
        if (endsBranch) return 1 / std::sqrt(static_cast<double>(shortcuts_));
        return section.count("batch_normalize", 0, 0) == 0 && section.word("activation", "") == "linear" ? 0.3 : 1;
    }

    Net& net_;
    std::span<const Section> sections_;  ///< without [net]
    std::vector<std::string>& notes_;
    Index shortcuts_;
    std::vector<Value> layers_;
};

/// Whoever added the later value probably meant it to count.
void noteRepeatedKeys(const std::vector<Section>& sections, std::vector<std::string>& notes) {
    std::vector<std::string> ignored;
    for (const Section& section : sections) {
        for (const auto& [key, setting] : section.settings) {
            if (setting.value != section.find(key)->value)
                ignored.push_back(fmt::format("{} in line {}", printable(key), setting.line));
        }
    }
    if (!ignored.empty())
        notes.push_back(fmt::format("As in Darknet, a key's first value counts. Ignored: {}.", listOf(ignored)));
}

/// Settings that change the network, unless they are off. Any other that we do not read is taken to be for training.
constexpr auto lackedSettings =
    std::to_array<const char*>({"binary", "xnor", "sway", "rotate", "stretch", "stretch_sway", "coordconv",
                                "maxpool_zero_nonmax", "dropblock", "flatten", "spatial", "tree"});

}  // namespace

void requireSupported(const std::vector<Section>& sections) {
    std::map<std::string, int> firstLines;
    for (const Section& section : std::span(sections).subspan(1)) {
        if (!kinds().contains(section.name)) {
            firstLines.emplace("[" + section.name + "]", section.line);
            continue;
        }
        if (const Setting* activation = section.find("activation");
            activation != nullptr && !activators().contains(activation->value))
            firstLines.emplace("activation=" + printable(activation->value), activation->line);
        for (const char* key : lackedSettings) {
            const Setting* setting = section.find(key);
            const bool isOff = setting == nullptr || setting->value == "0";
            if (!isOff) firstLines.emplace(key, setting->line);
        }
    }
    std::vector<std::string> lacked;
    lacked.reserve(firstLines.size());
    for (const auto& [name, line] : firstLines) lacked.push_back(fmt::format("{} in line {}", name, line));
    if (!lacked.empty()) throw std::invalid_argument("these are not supported: " + listOf(lacked));
}

Batch batchOf(const std::vector<Section>& sections) {
    const Section& net = sections.at(0);
    const Batch batch{std::max<Index>(net.count("batch", 1, 1) / net.count("subdivisions", 1, 1), 1),
                      {net.count("height", 2), net.count("width", 2)}};
    if (std::max(batch.size.height(), batch.size.width()) > maxImageSide || batch.count > maxBatch)
        throw LineError(net.line,
                        fmt::format("an image's sides can be at most {}, and a batch {}", maxImageSide, maxBatch));
    return batch;
}

std::vector<Value> buildNetwork(Net& net, const std::vector<Section>& sections, const Batch& batch,
                                std::vector<std::string>& notes) {
    noteRepeatedKeys(sections, notes);
    net.setStyle(NormStyle{.decay = 0.99}, Activation::none);
    const Shape images{batch.count, batch.size.height(), batch.size.width(), sections[0].count("channels", 1, 3)};
    return Network(net, std::span(sections).subspan(1), notes).build(net.input("images", images, {.deviation = 1}));
}

}  // namespace tensordyno::darknet
