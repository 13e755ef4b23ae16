#include "engine/formats/onnx/quantisation.h"

#include "engine/formats/onnx/levels.h"

namespace tensordyno::onnx_import {
namespace {

using Constants = std::map<std::string, Element>;

Index numberIn(const FileNode& node, const std::string& name) {
    const auto found = node.attributes.find(name);
    return found == node.attributes.end() || found->second.integers.empty() ? 0 : found->second.integers[0];
}

Constants constantsOf(const FileGraph& graph) {
    Constants constants;
    const auto addInitializers = [&](const FileGraph& own) {
        for (const FileTensor& tensor : own.initializers) constants[tensor.name] = tensor.element;
    };
    addInitializers(graph);
    forEachNode(graph, [&](const FileNode& node) {
        for (const auto& [name, attribute] : node.attributes) {
            if (attribute.graph) addInitializers(*attribute.graph);
            if (attribute.tensor && !node.outputs.empty()) constants[node.outputs[0]] = attribute.tensor->element;
        }
        if (node.type == "Cast" && !node.inputs.empty() && !node.outputs.empty() && constants.contains(node.inputs[0]))
            constants[node.outputs[0]] = static_cast<Element>(numberIn(node, "to"));
    });
    return constants;
}

/// The type of the activations that the node rounds, or reads rounded.
std::optional<Element> activationLevelsOf(const FileNode& node, const Constants& constants) {
    if (!isQuantised(node) || node.inputs.empty() || constants.contains(node.inputs[0])) return std::nullopt;
    if (node.type.ends_with("MatMulNBits"))
        return numberIn(node, "accuracy_level") == accuracyLevelOfInt8 ? std::optional(Element::int8) : std::nullopt;
    if (node.type.ends_with("DequantizeLinear")) return std::nullopt;
    if (!node.type.ends_with("QuantizeLinear")) return Element::int8;
    if (node.inputs.size() > 2 && constants.contains(node.inputs[2])) return constants.at(node.inputs[2]);
    const Index stated = numberIn(node, "output_dtype");
    return stated == 0 ? Element::uint8 : static_cast<Element>(stated);
}

}  // namespace

bool isQuantised(const FileNode& node) {
    static const Converters ofLevels = quantisedConverters();
    static const Converters ofBlocks = blockConverters();
    return ofLevels.contains(node.type) || ofBlocks.contains(node.type);
}

bool isQuantised(const FileGraph& graph) {
    bool found = false;
    forEachNode(graph, [&](const FileNode& node) { found = found || isQuantised(node); });
    return found;
}

std::set<std::string> filterScalesIn(const FileGraph& graph) {
    std::set<std::string> ofActivations;
    forEachNode(graph, [&](const FileNode& node) {
        if (node.type == "DynamicQuantizeLinear" && node.outputs.size() > 1) ofActivations.insert(node.outputs[1]);
    });
    std::set<std::string> ofFilters;
    forEachNode(graph, [&](const FileNode& node) {
        if (node.type != "Mul" || node.inputs.size() != 2) return;
        for (const std::size_t slot : {0U, 1U}) {
            if (ofActivations.contains(node.inputs[slot])) ofFilters.insert(node.inputs[1 - slot]);
        }
    });
    return ofFilters;
}

std::optional<Precision> statedPrecisionOf(const FileGraph& graph) {
    const Constants constants = constantsOf(graph);
    std::set<std::optional<DataType>> types;
    forEachNode(graph, [&](const FileNode& node) {
        if (const std::optional<Element> levels = activationLevelsOf(node, constants))
            types.insert(levelTypeOf(*levels));
    });
    if (types.contains(DataType::float8)) return Precision::fp8;
    return types.contains(DataType::int8) ? std::optional(Precision::int8) : std::nullopt;
}

}  // namespace tensordyno::onnx_import
