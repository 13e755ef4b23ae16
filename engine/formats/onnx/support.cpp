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

/// Returns the first node that is or holds one.
const FileNode* noteLacked(const FileGraph& graph, Counts& lacked) {
    const FileNode* first = nullptr;
    for (const FileNode* node : neededNodes(graph)) {
        if (!isControlFlow(*node) && !converters().contains(node->type)) ++lacked[printable(node->type)];
        for (const auto& [name, attribute] : node->attributes) {
            if (attribute.graph) noteLacked(*attribute.graph, lacked);
        }
        if (first == nullptr && !lacked.empty()) first = node;
    }
    return first;
}

/// Those that the inputs' values reach.
std::set<std::string> varyingTensorsOf(const FileGraph& graph) {
    std::set<std::string> varying(graph.inputs.begin(), graph.inputs.end());
    for (const FileTensor& tensor : graph.initializers) varying.erase(tensor.name);
    const auto varies = [&](const std::string& name) { return !name.empty() && varying.contains(name); };
    for (const FileNode* node : neededNodes(graph)) {
        if (node->type != "Shape" && std::ranges::any_of(namesReadBy(*node), varies))
            varying.insert(node->outputs.begin(), node->outputs.end());
    }
    return varying;
}

std::string adviceToCutBefore(const FileNode& node, const FileGraph& graph) {
    const std::set<std::string> varying = varyingTensorsOf(graph);
    std::vector<std::string> names;
    for (const std::string& name : node.inputs) {
        if (!name.empty() && varying.contains(name) && std::ranges::count(graph.inputs, name) == 0)
            names.push_back(printable(name));
    }
    return names.empty() ? ""
                         : fmt::format("; to measure the part before that, give --output {}", fmt::join(names, ","));
}

std::string adviceOn(const Counts& lacked, const FileNode& first, const FileGraph& graph) {
    const auto has = [&](const char* pattern) {
        const std::regex name(pattern);
        return std::ranges::any_of(lacked, [&](const auto& each) { return std::regex_search(each.first, name); });
    };
    if (has("[qQ]uantize|QLinear|QGemm|QAttention|QMoE|Integer|NBits"))
        return "; quantised ONNX files cannot be measured yet, so use the float file that it was made from";
    if (has("nchwc"))
        return "; ONNX Runtime laid it out for one processor, so use the original, or optimise at the level 'extended'";
    return adviceToCutBefore(first, graph);
}

}  // namespace

std::vector<std::string> supportedOperators() {
    std::vector<std::string> names(controlFlowOperators.begin(), controlFlowOperators.end());
    for (const auto& [name, converter] : converters()) names.push_back(name);
    std::ranges::sort(names);
    return names;
}

void requireSupported(const FileModel& file) {
    if (file.opset < oldestOpset || file.opset > newestOpset) {
        throw std::invalid_argument(
            fmt::format("it has opset {}, and {} to {} are supported; onnx.version_converter changes that", file.opset,
                        oldestOpset, newestOpset));
    }
    require(!file.graph.outputs.empty(), "it has no outputs");
    Counts lacked;
    const FileNode* first = noteLacked(file.graph, lacked);
    if (first == nullptr) return;
    std::vector<std::string> names;
    names.reserve(lacked.size());
    for (const auto& [name, count] : lacked)
        names.push_back(count > 1 ? fmt::format("{} ({} nodes)", name, count) : name);
    throw std::invalid_argument("these operators are not supported: " + listOf(names) +
                                adviceOn(lacked, *first, file.graph));
}

}  // namespace tensordyno::onnx_import
