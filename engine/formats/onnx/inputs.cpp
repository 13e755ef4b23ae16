#include "engine/formats/onnx/inputs.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "engine/core/text.h"
#include "engine/formats/files.h"
#include "engine/formats/onnx/storage.h"

namespace tensordyno::onnx_import {
namespace {

constexpr ImageSize usualImage{224, 224};
constexpr Index usualLength = 128;
constexpr Index usualChannels = 3;

enum class Meaning : std::uint8_t { batch, channels, height, width, length };

/// The first node that takes the input as its first.
const FileNode& firstReaderOf(const FileModel& model, const FileInput& input) {
    static const FileNode none;
    const auto reader = std::ranges::find_if(model.graph.nodes, [&](const FileNode& node) {
        return !node.inputs.empty() && node.inputs[0] == input.name && node.type != "Shape";
    });
    return reader == model.graph.nodes.end() ? none : *reader;
}

bool hasIntegers(const FileNode& node, const std::string& attribute, const Shape& values) {
    return node.attributes.contains(attribute) && node.attributes.at(attribute).integers == values;
}

bool isNamedBatch(const FileAxis& axis) {
    return axis.denotesBatch || lowercase(axis.symbol).find("batch") != std::string::npos;
}

std::size_t likelyBatchAxisOf(const FileInput& input, const FileNode& reader) {
    const auto named = std::ranges::find_if(input.axes, isNamedBatch);
    if (named != input.axes.end()) return named - input.axes.begin();
    const bool recurs = reader.type == "LSTM" || reader.type == "GRU" || reader.type == "RNN";
    return recurs && !hasIntegers(reader, "layout", {1}) ? 1 : 0;
}

/// If the first axis mixes, a sequence may have its time first, and its batch second.
std::optional<std::size_t> batchAxisOf(const FileModel& model, const FileInput& input, const FileNode& reader) {
    const std::vector<FileAxis>& axes = input.axes;
    const std::size_t likely = likelyBatchAxisOf(input, reader);
    if (likely >= axes.size()) return std::nullopt;
    if (isNamedBatch(axes[likely]) || !axes[likely].mixes) return likely;
    const auto convolves = [](const FileNode& node) { return node.type.starts_with("Conv"); };
    const bool isSequence = axes.size() == (isReal(input.element) || input.element == Element::uint8 ? 3 : 2) &&
                            std::ranges::none_of(model.graph.nodes, convolves);
    return isSequence && likely == 0 && !axes[1].mixes ? std::optional<std::size_t>(1) : std::nullopt;
}

std::vector<Meaning> meaningsOf(const FileModel& model, const FileInput& input) {
    using enum Meaning;
    const FileNode& reader = firstReaderOf(model, input);
    const std::vector<FileAxis>& axes = input.axes;
    std::vector meanings(axes.size(), length);
    const std::optional<std::size_t> batchAxis = batchAxisOf(model, input, reader);
    const Meaning first = batchAxis ? batch : length;
    if (batchAxis) meanings[*batchAxis] = batch;
    if (batchAxis > 0) return meanings;
    const bool isConvolved = reader.type.starts_with("Conv") && axes.size() > 2;
    const bool mayBePixels = isReal(input.element) || input.element == Element::uint8;
    const auto isFew = [&](std::size_t axis) { return axes[axis].size.value_or(usualImage.width) <= 4; };
    if (!batchAxis && mayBePixels && axes.size() == 3 && !isConvolved) {
        if (isFew(2)) return {height, width, channels};
        if (isFew(0)) return {channels, height, width};
    }
    if (axes.size() != 4 || !mayBePixels) {
        if (isConvolved) meanings[1] = channels;
        return meanings;
    }
    const bool endsInChannels = hasIntegers(reader, "perm", {0, 3, 1, 2}) || (isFew(3) && !isFew(1));
    return endsInChannels && !isConvolved ? std::vector{first, height, width, channels}
                                          : std::vector{first, channels, height, width};
}

struct MeantAxis {
    const FileAxis& axis;
    Meaning meaning;
    std::optional<Index> size;  ///< the file's or the user's
    std::size_t input;
    std::size_t rank;  ///< of that input
};

/// A symbol means what it does where it first appears.
std::vector<MeantAxis> meantAxes(const FileModel& model, const std::vector<Dimension>& named) {
    constexpr std::size_t mostInputs = 1000;
    require(model.inputs.size() <= mostInputs, fmt::format("it has more than {} inputs", mostInputs));
    std::vector<MeantAxis> all;
    std::map<std::string, Meaning> ofSymbols;
    for (std::size_t input = 0; input < model.inputs.size(); ++input) {
        const std::vector<Meaning> meanings = meaningsOf(model, model.inputs[input]);
        for (std::size_t index = 0; index < meanings.size(); ++index) {
            const FileAxis& axis = model.inputs[input].axes[index];
            MeantAxis meant{axis, meanings[index], axis.size, input, meanings.size()};
            if (!axis.size && !axis.symbol.empty())
                meant.meaning = ofSymbols.emplace(axis.symbol, meant.meaning).first->second;
            const auto given = std::ranges::find(named, axis.symbol, &Dimension::name);
            if (!axis.size && given != named.end()) meant.size = given->size;
            all.push_back(meant);
        }
    }
    for (const Dimension& dimension : named) {
        if (ofSymbols.contains(dimension.name)) continue;
        std::vector<std::string> names;
        names.reserve(ofSymbols.size());
        for (const auto& [name, meaning] : ofSymbols) names.push_back("'" + printable(name) + "'");
        throw std::invalid_argument(fmt::format("it has no dimension '{}'; it has {}", printable(dimension.name),
                                                names.empty() ? "none" : listOf(names)));
    }
    return all;
}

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
    std::vector<std::string> inputs;
    for (const FileInput& input : model.inputs) {
        std::vector<std::string> axes;
        axes.reserve(input.axes.size());
        for (const FileAxis& axis : input.axes)
            axes.push_back(axis.size ? std::to_string(*axis.size) : axis.symbol.empty() ? "?" : printable(axis.symbol));
        inputs.push_back(fmt::format("{} [{}]", printable(input.name), listOf(axes)));
    }
    return fmt::format("ONNX, opset {}: {}", model.opset, listOf(inputs));
}

}  // namespace

ModelInfo infoOf(const FileModel& model, const std::vector<Dimension>& named) {
    const std::vector<MeantAxis> axes = meantAxes(model, named);
    const bool hasImage = findAxis(axes, Meaning::height) != nullptr;
    ModelInfo info{.name = "onnx",
                   .summary = summaryOf(model),
                   .size = sizeOf(axes, usualImage, usualLength),
                   .defaultBatch = sizeOf(axes, Meaning::batch, 1),
                   .hasFixedBatch = !isOpen(axes, Meaning::batch),
                   .hasFixedSize = !hasOpenImage(axes) && !isOpen(axes, Meaning::length)};
    require(info.defaultBatch <= maxBatch, fmt::format("its batch is above {}", maxBatch));
    const bool isText = !model.inputs.empty() && (model.inputs[0].axes.size() == 3 || !isReal(model.inputs[0].element));
    if (!hasImage) info.unit = isText ? "sequences/s" : "items/s";
    const bool mixesImages =
        hasImage && findAxis(axes, Meaning::height)->rank == 4 && findAxis(axes, Meaning::batch) == nullptr;
    if (mixesImages) info.unit = "items/s";
    return info;
}

void requireHonoured(const FileModel& model, const InputSizes& sizes) {
    const std::vector<MeantAxis> axes = meantAxes(model, sizes.named);
    const Index batch = sizeOf(axes, Meaning::batch, sizes.batch);
    require(batch == sizes.batch, fmt::format("it takes a batch of {}, and not of {}", batch, sizes.batch));
    const Sizes size = sizeOf(axes, sizes.size.sides(), sizes.size.sides().height);
    require(size == sizes.size,
            fmt::format("it cannot take {}, since it fixes an axis or ties two together; the nearest is {}",
                        formatSizes(sizes.size), formatSizes(size)));
}

bool hasDoubtfulBatch(const FileModel& model) {
    return std::ranges::any_of(model.inputs, [&](const FileInput& input) {
        const std::size_t likely = likelyBatchAxisOf(input, firstReaderOf(model, input));
        return likely < input.axes.size() && !isNamedBatch(input.axes[likely]) && input.axes[likely].size != 1;
    });
}

std::vector<Shape> inputShapes(const FileModel& model, const InputSizes& sizes) {
    const Index length = sizes.size.isSequence() ? sizes.size.length() : usualLength;
    const ImageSize image = sizes.size.sides();
    const std::array open{sizes.batch, usualChannels, image.height, image.width, length};
    std::vector<Shape> shapes(model.inputs.size());
    for (const MeantAxis& axis : meantAxes(model, sizes.named))
        shapes[axis.input].push_back(axis.size.value_or(open.at(static_cast<std::size_t>(axis.meaning))));
    return shapes;
}

Array addInput(Graph& graph, const FileModel& model, const FileInput& input, const Shape& shape) {
    requireKnown(input.element);
    requireShape(shape);
    if (elementsOf(shape) == 0) return filled(graph, shape, input.element, 0);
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

void fillOtherIntegers(const Array& input) {
    if (input.known || isReal(input.element)) return;
    if (const Fill& fill = input.graph()[input.value.id].fill; fill.below > 0 || fill.mean != 0) return;
    input.graph().setFill(input.value.id, input.element == Element::uint8 ? Fill{.below = 256} : Fill{.mean = 1});
}

}  // namespace tensordyno::onnx_import
