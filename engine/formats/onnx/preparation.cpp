#include "engine/formats/onnx/preparation.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "engine/formats/model_file.h"
#include "engine/formats/onnx/axes.h"
#include "engine/formats/onnx/batch_axis.h"
#include "engine/formats/onnx/conversion.h"
#include "engine/formats/onnx/ordering.h"
#include "engine/formats/onnx/settings.h"

namespace tensordyno::onnx_import {
namespace {

// In the order in which they are tried. Text recognisers take lines of 48 or 32 pixels.
constexpr auto imageSizes = std::to_array<ImageSize>(
    {{224, 224}, {256, 256}, {640, 640}, {512, 512}, {384, 384}, {48, 320}, {32, 320}, {64, 64}, {32, 32}, {28, 28}});
constexpr Index oneSecond = 16000;
constexpr auto lengths = std::to_array<Index>({128, oneSecond, 576, 512, 3000, 1024, 256, 64, 16});
constexpr auto channelCounts = std::to_array<Index>({3, 1, 4});

/// An export in training mode names every batch norm's running statistics. Only a norm without them is one operator.
void dropUnreadStatistics(FileModel& model) {
    std::set<std::string> read(model.graph.outputs.begin(), model.graph.outputs.end());
    for (const FileNode& node : model.graph.nodes)
        std::ranges::move(namesReadBy(node), std::inserter(read, read.end()));
    read.erase("");
    for (FileNode& node : model.graph.nodes) {
        if (node.type != "BatchNormalization" || node.outputs.size() < 2) continue;
        const auto statistics = std::span(node.outputs).subspan(1);
        if (std::ranges::none_of(statistics, [&](const std::string& name) { return read.contains(name); }))
            node.outputs.resize(1);
    }
}

/// Some converters write a batch that is open as 0.
void openEmptyBatches(FileModel& model) {
    for (FileInput& input : model.inputs) {
        if (input.axes.size() > 1 && input.axes[0].size == 0 && !isCache(input)) input.axes[0].size.reset();
    }
}

/// Optimum's merged decoders take their cache, and audio models their usual rate.
void giveUsualValues(FileModel& model) {
    static const std::map<std::string, double> usual{
        {"use_cache_branch", 1}, {"sr", 16000}, {"sample_rate", 16000}, {"sampling_rate", 16000}};
    for (FileInput& input : model.inputs) {
        if (!input.values && usual.contains(input.name) && isSwitch(model, input))
            input.values = [value = usual.at(input.name)](Index /*place*/) { return value; };
    }
}

bool converts(const FileModel& file) {
    const ModelInfo info = infoOf(file);
    Model model;
    model.graph.limits = limitsOfFiles;
    try {
        convert(model, file, {info.defaultBatch, info.size}, Mode::inference);
        return true;
    } catch (const std::logic_error&) {
        return false;
    }
}

std::vector<UsualSizes> candidatesFor(const FileModel& model) {
    const bool hasStates =
        std::ranges::any_of(model.inputs, [&](const auto& input) { return mayBeState(model, input); });
    std::vector<UsualSizes> candidates;
    for (const bool statesHaveBatchSecond : {hasStates, false}) {
        for (const Index channels : channelCounts) {
            for (const ImageSize& image : imageSizes)
                candidates.push_back(
                    {.image = image, .channels = channels, .statesHaveBatchSecond = statesHaveBatchSecond});
            for (const Index length : lengths) {
                if (length == oneSecond && statesHaveBatchSecond) continue;  // it hears a stream, in short pieces
                candidates.push_back(
                    {.length = length, .channels = channels, .statesHaveBatchSecond = statesHaveBatchSecond});
            }
        }
    }
    return candidates;
}

/// Takes the first candidate that the graph admits, or else the first of all.
void findUsualSizes(FileModel& model) {
    const std::vector<UsualSizes> candidates = candidatesFor(model);
    std::vector<std::vector<Shape>> tried;
    std::vector<UsualSizes> distinct;
    for (const UsualSizes& candidate : candidates) {
        model.usual = candidate;
        const ModelInfo info = infoOf(model);
        std::vector<Shape> shapes = inputShapes(model, {info.defaultBatch, info.size});
        if (std::ranges::count(tried, shapes) > 0) continue;
        tried.push_back(std::move(shapes));
        distinct.push_back(candidate);
    }
    for (const UsualSizes& candidate : distinct) {
        model.usual = candidate;
        if (distinct.size() == 1 || converts(model)) return;
    }
    model.usual = candidates.front();
}

void findMeanings(FileModel& model) {
    findUsualSizes(model);
    findMixingAxes(model);
    const auto mixes = [](const FileInput& input) { return std::ranges::any_of(input.axes, &FileAxis::mixes); };
    if (std::ranges::any_of(model.inputs, mixes)) findUsualSizes(model);
}

}  // namespace

void prepare(FileModel& model, const FileSettings& settings) {
    openEmptyBatches(model);
    applySettings(model, settings);
    dropUnreadStatistics(model);
    giveUsualValues(model);
    requireSupported(model);
    findMeanings(model);
}

bool followsFromBatchAndSize(const FileModel& model) {
    FileModel plain = model;
    for (FileInput& input : plain.inputs) {
        for (FileAxis& axis : input.axes) axis = {axis.size, axis.symbol, axis.denotesBatch};
    }
    findMeanings(plain);
    const ModelInfo own = infoOf(model);
    const ModelInfo open = infoOf(plain);
    // Axes that the user left open must go on agreeing when another batch or size is chosen.
    const InputSizes other{own.defaultBatch + (own.hasFixedBatch ? 0 : 1),
                           own.hasFixedSize ? own.size : own.size.withEach(own.size.sides().height + 1)};
    return own.unit == open.unit && own.size.isSequence() == open.size.isSequence() &&
           std::ranges::all_of(std::array{InputSizes{own.defaultBatch, own.size}, other}, [&](const InputSizes& sizes) {
               return inputShapes(model, sizes) == inputShapes(plain, sizes);
           });
}

std::string adviceOnInputs(const FileModel& model, const InputSizes& sizes, const NodeFault& fault) {
    constexpr std::size_t mostNamed = 6;
    const bool needsConstant = std::string_view(fault.what()).find("constant") != std::string_view::npos;
    std::vector<std::string> open;
    const std::vector<Shape> shapes = inputShapes(model, sizes);
    for (std::size_t index = 0; index < shapes.size(); ++index) {
        const FileInput& input = model.inputs[index];
        if (needsConstant && !input.values && isSwitch(model, input))
            return fmt::format("; give its input '{0}' a value, with --input {0}=NUMBER", printable(input.name));
        if (open.size() < mostNamed && std::ranges::any_of(input.axes, [](const FileAxis& axis) { return !axis.size; }))
            open.push_back(fmt::format("{}={}", printable(input.name), describeShape(shapes[index])));
    }
    if (needsConstant) return adviceToCutBefore(model.graph, [&](const FileNode& node) { return &node == fault.node; });
    if (open.empty()) return "";
    return fmt::format(
        "; if the inputs' sizes do not suit it, give others with --size, --dim or --shape. These were {}",
        fmt::join(open, ","));
}

}  // namespace tensordyno::onnx_import
