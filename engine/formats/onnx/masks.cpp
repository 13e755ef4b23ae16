#include "engine/formats/onnx/masks.h"

#include <algorithm>
#include <map>

namespace tensordyno::onnx_import {
namespace {

bool hidesNegatives(const FileNode& node) {
    static const std::set<std::string> types{"ArgMax",    "Equal", "Exp",     "GlobalMaxPool", "MaxPool",
                                             "ReduceMax", "Shape", "Sigmoid", "Size",          "Softmax"};
    return types.contains(node.type);
}

bool appliesMasks(const FileNode& node) {
    static const std::set<std::string> types{"Add", "Equal", "Max", "Min", "Mul", "Pad", "Sub", "Where"};
    return types.contains(node.type);
}

/// Not a product, which could make a mask small.
bool passesMasksOn(const FileNode& node) {
    static const std::set<std::string> types{"Cast",    "CastLike", "Clip",      "Concat",    "Expand",   "Flatten",
                                             "Gather",  "Identity", "Reshape",   "ScatterND", "Slice",    "Split",
                                             "Squeeze", "Tile",     "Transpose", "Trilu",     "Unsqueeze"};
    return (appliesMasks(node) && node.type != "Mul") || types.contains(node.type);
}

/// Which values show, and for each value those that show if it does.
struct Flow {
    std::vector<std::string> shown;
    std::multimap<std::string, std::string> sources;

    void add(const FileGraph& graph) {
        for (const FileNode& node : graph.nodes) {
            for (const auto& [name, attribute] : node.attributes) {
                if (!attribute.graph) continue;
                add(*attribute.graph);
                for (const std::string& output : attribute.graph->outputs) connect(output, node);
            }
            if (hidesNegatives(node)) continue;
            for (std::size_t slot = 0; slot < node.inputs.size(); ++slot) addInput(node, slot);
        }
    }

    void addInput(const FileNode& node, std::size_t slot) {
        constexpr std::size_t attentionsMask = 3;
        if (node.type == "Attention" && slot == attentionsMask) return;
        passesMasksOn(node) ? connect(node.inputs[slot], node) : shown.push_back(node.inputs[slot]);
    }

    void connect(const std::string& source, const FileNode& node) {
        if (node.type == "Loop") shown.push_back(source);  // the next turn may do anything with it
        for (const std::string& output : node.outputs) sources.emplace(output, source);
    }
};

}  // namespace

Masks::Masks(const FileGraph& graph) {
    Flow flow{.shown = graph.outputs};
    flow.add(graph);
    while (!flow.shown.empty()) {
        const std::string name = flow.shown.back();
        flow.shown.pop_back();
        if (!shown_.insert(name).second) continue;
        for (auto [each, end] = flow.sources.equal_range(name); each != end; ++each) flow.shown.push_back(each->second);
    }
}

bool Masks::areReadBy(const FileNode& node) const {
    // A mask is compared with the constant that it was made of, so both must change or neither.
    const std::vector<std::string>& names = node.type == "Equal" ? node.inputs : node.outputs;
    return appliesMasks(node) && std::ranges::none_of(names, [&](const auto& name) { return shown_.contains(name); });
}

}  // namespace tensordyno::onnx_import
