#include "engine/formats/onnx/functions.h"

#include <fmt/core.h>

#include "engine/formats/onnx/array.h"

namespace tensordyno::onnx_import {
namespace {

/// One call of a function, or else the main graph, whose names stay.
struct Frame {
    std::string prefix;
    std::map<std::string, std::string> arguments;
    std::map<std::string, FileAttribute> attributes;
    int depth = 0;

    std::string outerName(const std::string& name) const {
        const auto argument = arguments.find(name);
        return argument != arguments.end() ? argument->second : name.empty() ? name : prefix + name;
    }
};

class Inliner {
public:
    explicit Inliner(const Functions& functions) : functions_(functions) {}

    FileGraph copy(const FileGraph& graph, const Frame& frame) {
        FileGraph own{.initializers = graph.initializers, .inputs = graph.inputs, .outputs = graph.outputs};
        for (FileTensor& tensor : own.initializers) tensor.name = frame.outerName(tensor.name);
        for (std::string& name : own.inputs) name = frame.outerName(name);
        for (std::string& name : own.outputs) name = frame.outerName(name);
        for (const FileNode& node : graph.nodes) add(own.nodes, node, frame);
        return own;
    }

private:
    void add(std::vector<FileNode>& nodes, FileNode node, const Frame& frame) {
        require(++count_ <= mostFileNodes, fmt::format("its functions expand to more than {} nodes", mostFileNodes));
        node.name = node.name.empty() ? "" : frame.prefix + node.name;
        for (std::string& name : node.inputs) name = frame.outerName(name);
        for (std::string& name : node.outputs) name = frame.outerName(name);
        for (auto& [name, attribute] : std::exchange(node.attributes, {})) {
            if (attribute.graph) attribute.graph = std::make_shared<FileGraph>(copy(*attribute.graph, frame));
            if (attribute.reference.empty()) node.attributes[name] = attribute;
            if (!attribute.reference.empty() && frame.attributes.contains(attribute.reference))
                node.attributes[name] = frame.attributes.at(attribute.reference);
        }
        const auto function = functions_.find(node.type);
        if (function == functions_.end()) {
            nodes.push_back(std::move(node));
        } else {
            addCall(nodes, node, function->second, frame.depth + 1);
        }
    }

    void addCall(std::vector<FileNode>& nodes, const FileNode& call, const FileFunction& function, int depth) {
        constexpr int deepest = 50;
        const FileGraph& body = function.body;
        require(depth <= deepest, describe(call) + " calls itself, or functions nest too deeply");
        require(call.inputs.size() <= body.inputs.size() && call.outputs.size() <= body.outputs.size(),
                describe(call) + " has more inputs or outputs than its function");
        const std::string title = printable(call.type.substr(call.type.rfind('.') + 1));
        Frame frame{fmt::format("{}#{}/", title, ++calls_), {}, call.attributes, depth};
        frame.attributes.insert(function.defaults.begin(), function.defaults.end());
        for (std::size_t slot = 0; slot < body.inputs.size(); ++slot)
            frame.arguments[body.inputs[slot]] = slot < call.inputs.size() ? call.inputs[slot] : "";
        for (std::size_t slot = 0; slot < call.outputs.size(); ++slot) {
            const std::string& output = call.outputs[slot];
            if (!output.empty() && !frame.arguments.emplace(body.outputs[slot], output).second)
                nodes.push_back({"Identity", "", {frame.outerName(body.outputs[slot])}, {output}});
        }
        for (const FileNode& node : body.nodes) add(nodes, node, frame);
    }

    const Functions& functions_;
    std::size_t count_ = 0;
    std::size_t calls_ = 0;
};

}  // namespace

FileGraph inlined(const FileGraph& graph, const Functions& functions) { return Inliner(functions).copy(graph, {}); }

}  // namespace tensordyno::onnx_import
