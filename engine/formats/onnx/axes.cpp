#include "engine/formats/onnx/axes.h"

#include <fmt/core.h>

#include <algorithm>

#include "engine/core/quantities.h"
#include "engine/formats/onnx/array.h"

namespace tensordyno::onnx_import {
namespace {

using enum Meaning;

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

/// Absent for an input that is not particular to a decoder with a cache.
std::optional<Meaning> meaningInDecoder(const FileModel& model, const FileInput& input, std::size_t axis) {
    const std::string name = lowercase(input.name);
    if (isCache(input)) return axis + 2 == input.axes.size() ? length : other;
    if (name.starts_with("encoder") || std::ranges::none_of(model.inputs, isCache)) return std::nullopt;
    if (name.find("mask") != std::string::npos) return axis + 1 == input.axes.size() ? total : tokens;
    const bool hasTokens = name.ends_with("_ids") || name.ends_with("embeds") || name == "cache_position";
    if (!hasTokens) return std::nullopt;
    return name.ends_with("embeds") && axis + 1 == input.axes.size() ? other : tokens;
}

std::vector<Meaning> meaningsOfImages(const FileInput& input, const FileNode& reader, std::vector<Meaning> meanings) {
    const std::vector<FileAxis>& axes = input.axes;
    const bool isConvolved = reader.type.starts_with("Conv") && axes.size() > 2;
    const auto isFew = [&](std::size_t axis) { return axes[axis].size.value_or(5) <= 4; };
    const bool mayBePixels = isReal(input.element) || input.element == Element::uint8 ||
                             input.element == Element::int8 ||
                             (input.element == Element::int32 && axes.size() == 4 && (isFew(1) || isFew(3)));
    if (mayBePixels && axes.size() == 3 && meanings[0] != batch && !isConvolved) {
        if (isFew(2)) return {height, width, channels};
        if (isFew(0)) return {channels, height, width};
    }
    if (axes.size() != 4 || !mayBePixels) {
        if (isConvolved) meanings[1] = channels;
        return meanings;
    }
    const bool endsInChannels = hasIntegers(reader, "perm", {0, 3, 1, 2}) || (isFew(3) && !isFew(1));
    return endsInChannels && !isConvolved ? std::vector{meanings[0], height, width, channels}
                                          : std::vector{meanings[0], channels, height, width};
}

bool isSumOfKnown(const std::string& symbol, const std::map<std::string, Meaning>& ofSymbols) {
    const std::vector<std::string> terms = termsOf(symbol);
    return terms.size() > 1 && std::ranges::all_of(terms, [&](const std::string& term) {
               const bool isNumber =
                   !term.empty() && term.size() < 8 && term.find_first_not_of("0123456789") == std::string::npos;
               return isNumber || ofSymbols.contains(term);
           });
}

}  // namespace

std::vector<std::string> termsOf(const std::string& symbol) { return splitList(symbol, '+'); }

bool isCache(const FileInput& input) {
    return input.name.starts_with("past") && input.axes.size() >= 4 && isReal(input.element);
}

bool mayBeState(const FileModel& model, const FileInput& input) {
    const std::vector<FileAxis>& axes = input.axes;
    return &input != model.inputs.data() && axes.size() == 3 && axes[0].size && !axes[1].size && axes[2].size &&
           std::ranges::none_of(axes, isNamedBatch);
}

std::vector<Meaning> meaningsOf(const FileModel& model, const FileInput& input) {
    if (model.usual.statesHaveBatchSecond && mayBeState(model, input)) return {other, batch, other};
    if (input.name == "cache_position" && input.axes.size() == 1) return {tokens};
    const FileNode& reader = firstReaderOf(model, input);
    const std::optional<std::size_t> batchAxis = batchAxisOf(model, input, reader);
    std::vector<Meaning> meanings;
    bool isOfDecoder = false;
    for (std::size_t axis = 0; axis < input.axes.size(); ++axis) {
        const std::optional<Meaning> own = meaningInDecoder(model, input, axis);
        isOfDecoder = isOfDecoder || own;
        meanings.push_back(axis == batchAxis ? batch : own.value_or(length));
    }
    return isOfDecoder || batchAxis > 0 ? meanings : meaningsOfImages(input, reader, meanings);
}

std::vector<MeantAxis> meantAxes(const FileModel& model) {
    constexpr std::size_t mostInputs = 1000;
    require(model.inputs.size() <= mostInputs, fmt::format("it has more than {} inputs", mostInputs));
    std::vector<MeantAxis> all;
    std::map<std::string, Meaning> ofSymbols;
    for (std::size_t input = 0; input < model.inputs.size(); ++input) {
        const std::vector<Meaning> meanings = meaningsOf(model, model.inputs[input]);
        for (std::size_t index = 0; index < meanings.size(); ++index) {
            const FileAxis& axis = model.inputs[input].axes[index];
            MeantAxis meant{axis, meanings[index], axis.size ? axis.size : axis.given, input, meanings.size()};
            // Some exporters give a decoder's mask the name of the tokens' axis, though it covers the cache too.
            if (!axis.size && !axis.symbol.empty() && meant.meaning != total)
                meant.meaning = ofSymbols.emplace(axis.symbol, meant.meaning).first->second;
            all.push_back(meant);
        }
    }
    for (MeantAxis& each : all) {
        if (each.meaning != total && !each.axis.size && isSumOfKnown(each.axis.symbol, ofSymbols)) each.meaning = sum;
    }
    return all;
}

bool hasDoubtfulBatch(const FileModel& model) {
    return std::ranges::any_of(model.inputs, [&](const FileInput& input) {
        const std::size_t likely = likelyBatchAxisOf(input, firstReaderOf(model, input));
        return likely < input.axes.size() && !isNamedBatch(input.axes[likely]) && input.axes[likely].size != 1;
    });
}

}  // namespace tensordyno::onnx_import
