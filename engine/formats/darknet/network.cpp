#include "engine/formats/darknet/network.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "engine/formats/files.h"

namespace tensordyno::darknet {
namespace {

struct Activator {
    Value (*apply)(Value);
    bool halvesVariance = true;
};

const std::map<std::string, Activator>& activators() {
    static const std::map<std::string, Activator> all{
        {"linear", {[](Value x) { return x; }, false}},
        {"logistic", {sigmoid, false}},
        {"tanh", {[](Value x) { return tanh(x); }, false}},
        {"leaky", {[](Value x) { return leakyRelu(x, darknetSlope); }}},
        {"relu", {relu}},
        {"relu6", {[](Value x) { return clamp(x, 0, 6); }}},
        {"mish", {mish}},
        {"swish", {[](Value x) { return x * sigmoid(x); }}},
    };
    return all;
}

class Network {
public:
    using Maker = Value (Network::*)(const Section&);

    static const std::map<std::string, Maker>& makers() {
        static const std::map<std::string, Maker> all{
            {"convolutional", &Network::convolutional},
            {"conv", &Network::convolutional},
            {"connected", &Network::connected},
            {"conn", &Network::connected},
            {"maxpool", &Network::maximumPool},
            {"max", &Network::maximumPool},
            {"avgpool", &Network::globalMean},
            {"avg", &Network::globalMean},
            {"softmax", &Network::probabilities},
            {"soft", &Network::probabilities},
            {"shortcut", &Network::shortcut},
            {"route", &Network::route},
            {"upsample", &Network::upsample},
            {"dropout", &Network::dropOut},
            {"cost", &Network::passOn},
            {"yolo", &Network::yolo},
        };
        return all;
    }

    Network(Net& net, const std::vector<Section>& sections, std::vector<std::string>& notes)
        : net_(net),
          sections_(sections),
          notes_(notes),
          shortcuts_(std::ranges::count(sections, "shortcut", &Section::name)) {}

    std::vector<Value> build(const Batch& batch) {
        net_.setStyle(NormStyle{.epsilon = 1e-5, .decay = 0.99}, Activation::none);
        const Shape images{batch.count, batch.size.height(), batch.size.width(), sections_[0].count("channels", 1, 3)};
        last_ = net_.input("images", images, {.deviation = 1});
        for (const Section& section : std::span(sections_).subspan(1)) layers_.push_back(last_ = addLayer(section));
        if (net_.graph()[last_.id].op == Op::input) throw std::invalid_argument("its layers compute nothing");
        if (outputs_.empty()) outputs_.push_back(net_.output("output", last_));
        return outputs_;
    }

private:
    Value addLayer(const Section& section) {
        try {
            const auto make = [&] { return (this->*makers().at(section.name))(section); };
            return net_.namedLayer(fmt::format("layer{}", layers_.size()), section.name, make);
        } catch (const LineError&) {
            throw;
        } catch (const std::invalid_argument& error) {
            throw LineError(section.line, fmt::format("layer {} [{}]: {}", layers_.size(), section.name, error.what()));
        }
    }

    Value earlier(const Section& section, const std::string& key, Index reference) const {
        const Index number = reference < 0 ? std::ssize(layers_) + reference : reference;
        if (number >= 0 && number < std::ssize(layers_)) return layers_[number];
        throw LineError(
            section.find(key)->line,
            fmt::format("layer {} refers to layer {}, which does not come before it", layers_.size(), number));
    }

    /// As in the built-in models, a branch ends smaller, and so does a layer that gives predictions.
    double gainOf(const Section& section) const {
        const bool endsBranch = &section != &sections_.back() && (&section)[1].name == "shortcut";
        if (endsBranch) return 1 / std::sqrt(static_cast<double>(shortcuts_));
        return section.count("batch_normalize", 0, 0) == 0 && section.word("activation", "") == "linear" ? 0.3 : 1;
    }

    Value weighted(const Section& section, const Window& window, Index filters, Index groups) {
        const Activator& activator = activators().at(section.word("activation", "logistic"));
        const bool normalises = section.count("batch_normalize", 0, 0) != 0;
        const double gain = (activator.halvesVariance ? std::sqrt(2) : 1) * (normalises ? 1 : gainOf(section));
        requireShapes(last_.channels() % groups == 0, Op::conv, last_.shape(), {groups});
        const Shape shape{filters, window.height, window.width, last_.channels() / groups};
        requireAtMost(shape, net_.graph().limits.elements);
        Value y;
        if (groups > 1 && groups == filters && groups == last_.channels() && !window.isDilated()) {
            const Fill fill{.deviation = gain / std::sqrt(static_cast<double>(window.taps()))};
            y = depthwise(last_, net_.own(Op::parameter, "weight", {window.height, window.width, filters}, fill, true),
                          window);
        } else {
            if (groups > 1 && std::ranges::count(notes_, groupsNote) == 0) notes_.emplace_back(groupsNote);
            y = groupedConv(last_, net_.weights("weight", shape, gain), groups,
                            [&](Value x, Value own) { return conv(x, own, window); });
        }
        return activator.apply(normalises ? net_.normalise(y, gainOf(section)) : y + net_.bias("bias", filters));
    }

    static Window windowOf(const Section& section, Index size, Index totalPadding, Index dilation = 1) {
        const Index stride = section.count("stride", 1, 1);
        const Index before = totalPadding / 2;
        const Index after = totalPadding - before;
        return {size,
                size,
                section.count("stride_y", 1, stride),
                section.count("stride_x", 1, stride),
                before,
                before,
                after,
                after,
                dilation,
                dilation};
    }

    Value convolutional(const Section& section) {
        const Index size = section.count("size", 1, 1);
        const Index dilation = size > 1 ? section.count("dilation", 1, 1) : 1;
        const Index padding = section.count("pad", 0, 0) != 0 ? size / 2 : section.count("padding", 0, 0);
        return weighted(section, windowOf(section, size, 2 * padding * dilation, dilation),
                        section.count("filters", 1, 1), section.count("groups", 1, 1));
    }

    Value connected(const Section& section) {
        return weighted(section, {last_.shape()[1], last_.shape()[2]}, section.count("output", 1, 1), 1);
    }

    Value maximumPool(const Section& section) {
        const Index size = section.count("size", 1, section.count("stride", 1, 1));
        const Window window = windowOf(section, size, section.count("padding", 0, size - 1));
        if (window.padBottom >= size) throw std::invalid_argument("its padding exceeds its window");
        return maxPool(last_, window);
    }

    Value globalMean(const Section& /*section*/) { return meanRows(last_, {last_.shape()[0], 1, 1, last_.channels()}); }
    Value passOn(const Section& /*section*/) { return last_; }

    Value probabilities(const Section& section) {
        if (rowsOf(last_.shape()) > last_.shape()[0] || section.count("groups", 1, 1) > 1)
            throw std::invalid_argument("it is supported only with one group, on a map of 1x1");
        return softmax(last_);
    }

    Value dropOut(const Section& section) {
        const double keep = 1 - section.real("probability", 0.5);
        if (keep <= 0 || keep > 1) throw std::invalid_argument("its probability must be from 0 to below 1");
        return net_.dropped(last_, keep);
    }

    /// Where the channels differ, Darknet adds those that both have.
    Value shortcut(const Section& section) {
        Value sum = last_;
        for (const Index reference : section.integers("from")) {
            Value other = earlier(section, "from", reference);
            const Index channels = std::min(other.channels(), sum.channels());
            const Strides shared = Strides::of(sum.shape()).slice(3, 0, channels);
            other = slice(other, 3, 0, channels);
            requireShapes(other.shape() == shared.shape, Op::add, last_.shape(), other.shape());
            sum = sum + put(other, shared, sum.shape());
        }
        return activators().at(section.word("activation", "linear")).apply(sum);
    }

    Value route(const Section& section) {
        const Index groups = section.count("groups", 1, 1);
        std::vector<Value> parts;
        for (const Index reference : section.integers("layers")) {
            const Value whole = earlier(section, "layers", reference);
            const Index group = section.count("group_id", 0, 0);
            if (whole.channels() % groups != 0 || group >= groups)
                throw std::invalid_argument(
                    fmt::format("{} channels have no group {} of {}", whole.channels(), group, groups));
            parts.push_back(slice(whole, 3, group * (whole.channels() / groups), whole.channels() / groups));
        }
        return parts.size() == 1 ? parts[0] : concat(parts);
    }

    Value upsample(const Section& section) {
        constexpr Index longestSide = 1 << 15;
        const Shape shape = last_.shape();
        const Index stride = section.count("stride", 1, 2);
        if (std::max(shape[1], shape[2]) * stride > longestSide)
            throw std::invalid_argument("its output is absurdly large");
        return resize(last_, shape[1] * stride, shape[2] * stride, Resampling::nearest) *
               static_cast<float>(section.real("scale", 1));
    }

    /// A box is x, y, width, height, a confidence and the classes. All but its size pass through a sigmoid.
    Value yolo(const Section& section) {
        const Index perBox = 5 + section.count("classes", 0, 20);
        const Index boxes =
            section.find("mask") != nullptr ? std::ssize(section.integers("mask")) : section.count("num", 1, 1);
        if (last_.channels() != boxes * perBox) {
            throw std::invalid_argument(fmt::format("{} boxes of {} classes need filters={} before it, and not {}",
                                                    boxes, perBox - 5, boxes * perBox, last_.channels()));
        }
        const auto byPart = [&](const std::string& role, double position, double size, double rest) {
            const auto valueOf = [=](Index /*row*/, Index channel) {
                return channel % perBox < 2 ? position : channel % perBox < 4 ? size : rest;
            };
            return net_.own(Op::state, role, {last_.channels()}, {.given = valueOf});
        };
        const double stretch = section.real("scale_x_y", 1);
        const Value squashed =
            sigmoid(last_) * byPart("stretch", stretch, 0, 1) + byPart("shift", (1 - stretch) / 2, 0, 0);
        const Value result = squashed + last_ * byPart("is_size", 0, 1, 0);
        return outputs_.emplace_back(net_.output(fmt::format("yolo{}", outputs_.size() + 1), result));
    }

    Net& net_;
    const std::vector<Section>& sections_;
    std::vector<std::string>& notes_;
    Index shortcuts_;
    Value last_;
    std::vector<Value> layers_;
    std::vector<Value> outputs_;
};

/// Settings that change the network, unless they are off. Any other that we do not read is taken to be for training.
constexpr auto lackedSettings = std::to_array<const char*>(
    {"antialiasing", "binary", "xnor", "share_index", "sway", "rotate", "stretch", "stretch_sway", "coordconv",
     "maxpool_depth", "weights_type", "new_coords", "dropblock", "tree"});

}  // namespace

void requireSupported(const std::vector<Section>& sections) {
    std::map<std::string, int> firstLines;
    for (const Section& section : std::span(sections).subspan(1)) {
        if (!Network::makers().contains(section.name)) {
            firstLines.emplace("[" + section.name + "]", section.line);
            continue;
        }
        if (const Setting* activation = section.find("activation");
            activation != nullptr && !activators().contains(activation->value))
            firstLines.emplace("activation=" + printable(activation->value), activation->line);
        for (const char* key : lackedSettings) {
            const Setting* setting = section.find(key);
            const bool isOff = setting == nullptr || setting->value == "none" ||
                               (setting->value == "0" && key != std::string_view("share_index"));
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
    return Network(net, sections, notes).build(batch);
}

}  // namespace tensordyno::darknet
