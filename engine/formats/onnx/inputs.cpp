#include "engine/formats/onnx/inputs.h"

#include <fmt/format.h>

#include <algorithm>

#include "engine/core/text.h"
#include "engine/formats/files.h"
#include "engine/formats/onnx/axes.h"
#include "engine/formats/onnx/quantisation.h"
#include "engine/formats/onnx/storage.h"
#include "engine/graph/fill.h"

namespace tensordyno::onnx_import {
namespace {

/// The first, but an open one if there is one. The batch is that of the images, say, and not of a time step beside
/// them.
const MeantAxis* findAxis(const std::vector<MeantAxis>& axes, Meaning meaning) {
    const auto claim = [&](const MeantAxis& axis) {
        return std::pair(!axis.size, meaning == Meaning::batch ? axis.rank : 0);
    };
    const MeantAxis* found = nullptr;
    for (const MeantAxis& each : axes) {
        if (each.meaning == meaning && (found == nullptr || claim(each) > claim(*found))) found = &each;
    }
    return found;
}

Index sizeOf(const std::vector<MeantAxis>& axes, Meaning meaning, Index ifOpen, Index ifAbsent = 1) {
    const MeantAxis* axis = findAxis(axes, meaning);
    return axis == nullptr ? ifAbsent : std::max<Index>(axis->size.value_or(ifOpen), 1);
}

bool isOpen(const std::vector<MeantAxis>& axes, Meaning meaning) {
    return findAxis(axes, meaning) != nullptr && !findAxis(axes, meaning)->size;
}

bool hasOpenImage(const std::vector<MeantAxis>& axes) {
    return isOpen(axes, Meaning::height) || isOpen(axes, Meaning::width);
}

/// What runs if its open axes are given these sizes.
Sizes sizeOf(const std::vector<MeantAxis>& axes, const ImageSize& image, Index length) {
    const bool isImage =
        hasOpenImage(axes) || (findAxis(axes, Meaning::height) != nullptr && !isOpen(axes, Meaning::length));
    if (!isImage) return Sizes::ofLength(sizeOf(axes, Meaning::length, length));
    const Index height = sizeOf(axes, Meaning::height, image.height);
    return Sizes(height, sizeOf(axes, Meaning::width, image.width, height));
}

std::string summaryOf(const FileModel& model) {
    constexpr std::size_t mostNamed = 6;
    std::vector<std::string> inputs;
    for (std::size_t index = 0; index < std::min(model.inputs.size(), mostNamed); ++index)
        inputs.push_back(describe(model.inputs[index]));
    if (model.inputs.size() > mostNamed) inputs.push_back(fmt::format("and {} more", model.inputs.size() - mostNamed));
    return fmt::format("ONNX, opset {}{}: {}", model.opset, isQuantised(model.graph) ? ", quantised" : "",
                       listOf(inputs));
}

class AxisSizes {
public:
    AxisSizes(const FileModel& model, const InputSizes& sizes)
        : model_(model), sizes_(sizes), axes_(meantAxes(model)) {}

    std::vector<Shape> shapes() const {
        std::vector<Shape> shapes(model_.inputs.size());
        for (const MeantAxis& axis : axes_) shapes[axis.input].push_back(of(axis));
        return shapes;
    }

private:
    Index of(const MeantAxis& axis) const {
        if (axis.size && (axis.meaning != Meaning::total || axis.axis.size || !isSymbolOfTokens(axis)))
            return *axis.size;
        switch (axis.meaning) {
            case Meaning::batch: return sizes_.batch;
            case Meaning::channels: return model_.usual.channels;
            case Meaning::height: return sizes_.size.sides().height;
            case Meaning::width: return sizes_.size.sides().width;
            case Meaning::length: return sizes_.size.isSequence() ? sizes_.size.length() : model_.usual.length;
            case Meaning::tokens: return 1;
            case Meaning::total: return pastLength() + sizeOf(axes_, Meaning::tokens, 1);
            case Meaning::sum: return sumOf(axis.axis.symbol);
            case Meaning::other: break;
        }
        return model_.usual.length;
    }

    bool isSymbolOfTokens(const MeantAxis& axis) const {
        return !axis.axis.symbol.empty() && std::ranges::any_of(axes_, [&](const MeantAxis& other) {
            return other.meaning == Meaning::tokens && other.axis.symbol == axis.axis.symbol;
        });
    }

    Index pastLength() const {
        const auto past = std::ranges::find_if(axes_, [&](const MeantAxis& axis) {
            return axis.meaning == Meaning::length && isCache(model_.inputs[axis.input]);
        });
        return past == axes_.end() ? 0 : of(*past);
    }

    Index sumOf(const std::string& symbol) const {
        Index sum = 0;
        for (const std::string& term : termsOf(symbol)) {
            const auto named = std::ranges::find(axes_, term, [](const MeantAxis& each) { return each.axis.symbol; });
            sum += named == axes_.end() ? std::stoll(term) : std::min(of(*named), maxLength);
        }
        return sum;
    }

    const FileModel& model_;
    const InputSizes& sizes_;
    std::vector<MeantAxis> axes_;
};

std::string unitOf(const FileModel& model, const std::vector<MeantAxis>& axes) {
    if (const MeantAxis* height = findAxis(axes, Meaning::height))
        return height->rank == 4 && findAxis(axes, Meaning::batch) == nullptr ? "items/s" : "images/s";
    const bool isText = !model.inputs.empty() && (model.inputs[0].axes.size() == 3 || !isReal(model.inputs[0].element));
    return isText ? "sequences/s" : "items/s";
}

void feed(const FileInput& input, const Array& array) {
    Graph& graph = array.graph();
    const Index rows = graph[array.value.id].fill.below;
    const auto stored = std::make_shared<std::vector<double>>(array.count());
    for (Index number = 0; number < array.count(); ++number) {
        const double value = input.values(number);
        if (rows > 0 && (value >= static_cast<double>(rows) || value < static_cast<double>(-rows)))
            throw std::invalid_argument(fmt::format("the input '{}' picks one of {} rows, so it cannot hold {}",
                                                    printable(input.name), rows, value));
        (*stored)[array.placeOf(number)] = value;
    }
    const auto given = [stored, channels = array.value.channels()](Index row, Index channel) {
        return (*stored)[row * channels + channel];
    };
    graph.setFill(array.value.id, {.below = rows, .given = given});
}

}  // namespace

ModelInfo infoOf(const FileModel& model) {
    const std::vector<MeantAxis> axes = meantAxes(model);
    ModelInfo info{.name = "onnx",
                   .summary = summaryOf(model),
                   .size = sizeOf(axes, model.usual.image, model.usual.length),
                   .defaultBatch = sizeOf(axes, Meaning::batch, 1),
                   .unit = unitOf(model, axes),
                   .hasFixedBatch = !isOpen(axes, Meaning::batch),
                   .hasFixedSize = !hasOpenImage(axes) && !isOpen(axes, Meaning::length)};
    require(info.defaultBatch <= maxBatch, fmt::format("its batch is above {}", maxBatch));
    if (info.size.isSequence()) info.largestSide = maxLength;
    if (std::ranges::any_of(model.inputs, isCache) && findAxis(axes, Meaning::tokens) != nullptr) {
        info.unit = "tokens/s";
        info.newTokens = sizeOf(axes, Meaning::tokens, 1);
    }
    info.trains = !isQuantised(model.graph);
    info.statedPrecision = statedPrecisionOf(model.graph);
    info.inputs = inputInfosOf(model, {info.defaultBatch, info.size});
    return info;
}

void requireHonoured(const FileModel& model, const InputSizes& sizes) {
    const std::vector<MeantAxis> axes = meantAxes(model);
    const Index batch = sizeOf(axes, Meaning::batch, sizes.batch);
    require(batch == sizes.batch, fmt::format("it takes a batch of {}, and not of {}", batch, sizes.batch));
    const Sizes size = sizeOf(axes, sizes.size.sides(), sizes.size.sides().height);
    require(size == sizes.size,
            fmt::format("it cannot take {}, since it fixes an axis or ties two together; the nearest is {}",
                        formatSizes(sizes.size), formatSizes(size)));
}

std::vector<Shape> inputShapes(const FileModel& model, const InputSizes& sizes) {
    return AxisSizes(model, sizes).shapes();
}

std::vector<InputInfo> inputInfosOf(const FileModel& model, const InputSizes& sizes) {
    std::vector<InputInfo> infos;
    for (Shape& shape : inputShapes(model, sizes)) {
        const FileInput& input = model.inputs[infos.size()];
        infos.push_back({printable(input.name), typeNameOf(input.element), std::move(shape)});
        for (const FileAxis& axis : input.axes)
            infos.back().axes.push_back(axis.size ? "" : axis.symbol.empty() ? "?" : printable(axis.symbol));
    }
    return infos;
}

std::string describe(const FileInput& input) {
    std::vector<std::string> axes;
    axes.reserve(input.axes.size());
    for (const FileAxis& axis : input.axes)
        axes.push_back(axis.size ? std::to_string(*axis.size) : axis.symbol.empty() ? "?" : printable(axis.symbol));
    return fmt::format("{} [{}]", printable(input.name), listOf(axes));
}

bool isSwitch(const FileModel& model, const FileInput& input) {
    constexpr Index mostValues = 8;
    const bool isShort =
        input.axes.empty() || (input.axes.size() == 1 && input.axes[0].size.value_or(mostValues + 1) <= mostValues);
    return isShort && !isReal(input.element) && model.inputs.size() > 1;
}

Array addInput(Graph& graph, const FileModel& model, const FileInput& input, const Shape& shape) {
    requireKnown(input.element);
    requireShape(shape);
    if (elementsOf(shape) == 0) return filled(graph, shape, input.element, 0);
    if (input.values && isSwitch(model, input)) return knownArray(graph, shape, input.element, input.values);
    const std::vector<Meaning> meanings = meaningsOf(model, input);
    Axes order = allAxes(shape.size());
    std::ranges::sort(order, {},
                      [&](std::size_t axis) { return std::pair(meanings[axis] == Meaning::channels, axis); });
    const Arrangement arrangement = Arrangement::inOrder(shape, order);
    const bool isMask = lowercase(input.name).find("mask") != std::string::npos;
    const Fill fill = isMask ? Fill{.mean = 1} : isReal(input.element) ? Fill{.deviation = 1} : Fill();
    return arrangement.unpack(source(graph, Op::input, fmt::format("'{}'", input.name), arrangement.stored, fill),
                              shape, input.element);
}

void finishInput(const FileInput& input, const Array& array) {
    if (array.known) return;
    if (input.values) feed(input, array);
    const Fill& fill = array.graph()[array.value.id].fill;
    if (isReal(input.element) || fill.given || fill.below > 0 || fill.mean != 0) return;
    if (input.element == Element::int8) {  // levels, as TensorFlow Lite's models take them
        const auto level = [channels = array.value.channels()](Index row, Index channel) {
            return static_cast<double>(randomBits(0, row * channels + channel) % 256) - 128;
        };
        array.graph().setFill(array.value.id, {.given = level});
        return;
    }
    const bool arePixels = input.element == Element::uint8 || (input.element == Element::int32 && array.rank() == 4);
    array.graph().setFill(array.value.id, arePixels ? Fill{.below = 256} : Fill{.mean = 1});
}

}  // namespace tensordyno::onnx_import
