#include "engine/formats/onnx/support.h"

#include <fmt/format.h>

#include <algorithm>
#include <regex>

#include "engine/formats/onnx/call.h"
#include "engine/formats/onnx/control_flow.h"
#include "engine/formats/onnx/ordering.h"

namespace tensordyno::onnx_import {
namespace {

using Counts = std::map<std::string, int>;

void noteLacked(const FileNode& node, Counts& lacked) {
    if (!isControlFlow(node) && !converters().contains(node.type)) ++lacked[printable(node.type)];
    for (const auto& [name, attribute] : node.attributes) {
        if (!attribute.graph) continue;
        for (const FileNode* inner : neededNodes(*attribute.graph)) noteLacked(*inner, lacked);
    }
}

bool isLacked(const FileNode& node) {
    Counts lacked;
    noteLacked(node, lacked);
    return !lacked.empty();
}

std::string adviceOn(const Counts& lacked, const FileGraph& graph) {
    const auto matches = [](const char* pattern) {
        return [name = std::regex(pattern)](const auto& each) { return std::regex_search(each.first, name); };
    };
    if (std::ranges::all_of(lacked, matches("[qQ]uantize|QLinear|QOrdered|QMoE|Integer|Bnb4")))
        return "; leave those layers out of the quantisation, or measure the float file with --precision int8";
    if (std::ranges::any_of(lacked, matches("nchwc")))
        return "; ONNX Runtime laid it out for one processor, so use the original, or optimise at the level 'extended'";
    return adviceToCutBefore(graph, isLacked);
}

}  // namespace

NodeFault::NodeFault(const FileNode& faulty, const char* cause)
    : std::invalid_argument(describe(faulty) + ": " + cause), node(&faulty) {}

std::vector<std::string> supportedOperators() {
    std::vector<std::string> names(controlFlowOperators.begin(), controlFlowOperators.end());
    for (const auto& [name, converter] : converters()) names.push_back(name);
    std::ranges::sort(names);
    return names;
}

std::string adviceToCutBefore(const FileGraph& graph, const std::function<bool(const FileNode&)>& isObstacle) {
    constexpr std::size_t mostNamed = 4;
    std::set<std::string> varying(graph.inputs.begin(), graph.inputs.end());
    for (const FileTensor& tensor : graph.initializers) varying.erase(tensor.name);
    std::set<std::string> beyond;
    std::set<std::string> readBeyond(graph.outputs.begin(), graph.outputs.end());
    std::vector<std::string> made;
    for (const FileNode* node : neededNodes(graph)) {
        const std::vector<std::string> read = namesReadBy(*node);
        const auto readsOneOf = [&](const std::set<std::string>& names) {
            return std::ranges::any_of(read, [&](const auto& name) { return !name.empty() && names.contains(name); });
        };
        if (isObstacle(*node) || readsOneOf(beyond)) {
            beyond.insert(node->outputs.begin(), node->outputs.end());
            readBeyond.insert(read.begin(), read.end());
        } else if (node->type != "Shape" && readsOneOf(varying)) {
            varying.insert(node->outputs.begin(), node->outputs.end());
            made.insert(made.end(), node->outputs.begin(), node->outputs.end());
        }
    }
    std::erase_if(made, [&](const std::string& name) { return name.empty() || !readBeyond.contains(name); });
    const std::span last = std::span(made).last(std::min(made.size(), mostNamed));
    std::ranges::transform(last, last.begin(), printable);
    return made.empty() ? "" : fmt::format("; to measure the part before that, give --output {}", fmt::join(last, ","));
}

void requireSupported(const FileModel& file) {
    if (file.opset < oldestOpset || file.opset > newestOpset) {
        throw std::invalid_argument(
            fmt::format("it has opset {}, and {} to {} are supported; onnx.version_converter changes that", file.opset,
                        oldestOpset, newestOpset));
    }
    require(!file.graph.outputs.empty(), "it has no outputs");
    Counts lacked;
    for (const FileNode* node : neededNodes(file.graph)) noteLacked(*node, lacked);
    if (lacked.empty()) return;
    std::vector<std::string> names;
    names.reserve(lacked.size());
    for (const auto& [name, count] : lacked)
        names.push_back(count > 1 ? fmt::format("{} ({} nodes)", name, count) : name);
    throw std::invalid_argument("these operators are not supported: " + listOf(names) + adviceOn(lacked, file.graph));
}

}  // namespace tensordyno::onnx_import
