#include "engine/formats/onnx/conversion.h"

#include <fmt/format.h>

#include <algorithm>
#include <unordered_map>

#include "engine/formats/files.h"
#include "engine/formats/onnx/control_flow.h"
#include "engine/formats/onnx/folding.h"
#include "engine/formats/onnx/masks.h"
#include "engine/formats/onnx/ordering.h"
#include "engine/formats/onnx/quantisation.h"

namespace tensordyno::onnx_import {
namespace {

const FileTensor* constantOf(const FileNode& node) {
    const auto value = node.attributes.find("value");
    const bool isTensor = node.type == "Constant" && value != node.attributes.end() && value->second.tensor;
    return isTensor && node.outputs.size() == 1 ? &*value->second.tensor : nullptr;
}

/// PaddlePaddle's exporter writes every weight as a Constant node.
bool keepsWeightsInConstants(const FileGraph& graph) {
    const auto realsIn = [](const FileTensor& tensor) {
        return isReal(tensor.element) ? static_cast<double>(elementsOf(tensor.shape)) : 0;
    };
    double initialized = 0;
    double constant = 0;
    for (const FileTensor& tensor : graph.initializers) initialized += tensor.shape.empty() ? 0 : realsIn(tensor);
    forEachNode(graph, [&](const FileNode& node) {
        if (const FileTensor* tensor = constantOf(node)) constant += realsIn(*tensor);
    });
    return initialized == 0 && constant > 0;
}

/// Booleans and bytes are exact in 16 bits too.
bool needsAllBits(Element element) { return !isReal(element) && bytesOf(element) > 1; }

/// Whether, on integers, all the steps of its formula are whole numbers too.
bool keepsToIntegers(const FileNode& node) {
    static const std::set<std::string> types{"Abs", "Add", "Div",  "Max", "Min", "Mod",
                                             "Mul", "Neg", "Sign", "Sub", "Sum", "Where"};
    return types.contains(node.type);
}

/// A boolean that the file only rearranges may share its node with other values.
bool isTruthValue(const Node& node) {
    return node.op != Op::literal && !node.isWhole &&
           (node.op == Op::input || (kindOf(node.op) == OpKind::pointwise && node.op != Op::view));
}

/// A plain copy, which ends a fused formula.
Value storedApart(Value x) { return apply(Op::stack, {x}, x.shape()); }

/// Kernels and the reference spell a formula out as a tree, so one that goes on and on without a main operator is cut.
class FormulaSizes {
public:
    void cutIfLong(Array& x) {
        constexpr double mostTerms = 200;
        if (x.known) return;
        for (NodeId id = sizes_.size(); id < x.graph().size(); ++id) sizes_.push_back(sizeOf(x.graph(), id));
        if (sizes_[x.value.id].terms > mostTerms) x.value = storedApart(x.value);
    }

private:
    struct Size {
        NodeId lastMainOp = 0;
        double terms = 1;
    };

    Size sizeOf(const Graph& graph, NodeId id) const {
        const Node& node = graph[id];
        const OpKind kind = kindOf(node.op);
        if (kind == OpKind::source) return {};
        const bool isNormOfStored = node.op == Op::batchNorm && kindOf(graph[node.inputs[3]].op) == OpKind::source;
        if (kind != OpKind::pointwise && node.op != Op::leakyRelu && !isNormOfStored) return {id};
        Size size;
        for (const NodeId input : node.inputs) size.lastMainOp = std::max(size.lastMainOp, sizes_[input].lastMainOp);
        for (const NodeId input : node.inputs)
            size.terms += sizes_[input].lastMainOp == size.lastMainOp ? sizes_[input].terms : 1;
        if (node.op == Op::leakyRelu) size.terms *= 2;
        return size;
    }

    std::vector<Size> sizes_;
};

Arrays convertOperator(const Call& call) {
    static const std::set<std::string> mayOverflow{"Abs", "Add", "Cast", "CastLike", "CumSum", "Mul", "Neg", "Sub"};
    Arrays outputs = converters().at(call.node.type)(call);
    // PyTorch casts all levels to the type that they have.
    const bool isIdle = call.node.type.starts_with("Cast") && outputs.at(0).element == call[0].element;
    if (mayOverflow.contains(call.node.type) && !isIdle) outputs.at(0) = wrappedAround(outputs.at(0));
    return outputs;
}

template <class Map>
Map extracted(Map& map, const std::set<std::string>& names) {
    Map taken;
    for (const std::string& name : names) taken.insert(map.extract(name));
    return taken;
}

template <class Map>
void restore(Map& map, const std::set<std::string>& names, Map& earlier) {
    for (const std::string& name : names) map.erase(name);
    map.merge(earlier);
}

class Conversion {
public:
    Conversion(Model& model, const FileModel& file, Mode mode)
        : model_(model), graph_(model.graph), file_(file), mode_(mode) {}

    std::vector<Value> run(const InputSizes& sizes) {
        graph_.isBuiltIn = false;
        graph_.scope = {.layer = "input"};
        const std::vector<Shape> shapes = inputShapes(file_, sizes);
        for (std::size_t index = 0; index < shapes.size(); ++index) defineInput(file_.inputs[index], shapes[index]);
        convertGraph(file_.graph);
        for (std::size_t index = 0; index < shapes.size(); ++index)
            finishInput(file_.inputs[index], findings_.ports.inputs[index].array);
        model_.inputs = inputInfosOf(file_, sizes);
        std::vector<Value> reals = addOutputs();
        countMacs();
        for (const auto& [tensor, weight] : weights_) {
            if (weight->node)
                findings_.ports.weights.push_back({weight->name, inFileOrder(*weight, {&graph_, *weight->node})});
        }
        model_.notes.insert(model_.notes.end(), findings_.notes.begin(), findings_.notes.end());
        model_.ports = std::make_shared<Ports>(std::move(findings_.ports));
        return reals;
    }

private:
    void define(const std::string& name, const Array& array) {
        if (!arrays_.emplace(name, array).second)
            throw std::invalid_argument(fmt::format("'{}' is defined twice", printable(name)));
    }

    void defineInput(const FileInput& input, const Shape& shape) {
        try {
            findings_.ports.inputs.push_back({input.name, addInput(graph_, file_, input, shape)});
        } catch (const std::invalid_argument& error) {
            throw std::invalid_argument(fmt::format("the input '{}': {}", printable(input.name), error.what()));
        }
        declareTypes({findings_.ports.inputs.back().array}, graph_.size(), false);
        define(input.name, findings_.ports.inputs.back().array);
    }

    Array arrayNamed(const std::string& name) {
        if (const auto found = arrays_.find(name); found != arrays_.end()) return found->second;
        if (const auto maker = lackedOutputs_.find(name); maker != lackedOutputs_.end())
            throw std::invalid_argument(
                fmt::format("the output '{}' of {} is not supported", printable(name), describe(*maker->second)));
        const auto stored = initializers_.find(name);
        if (stored == initializers_.end())
            throw std::invalid_argument(fmt::format("nothing makes '{}'", printable(name)));
        const FileTensor& tensor = *stored->second;
        Array array = arrayOf(graph_, tensor);
        const bool isTableOfLevels = isQuantised_ && bytesOf(tensor.element) == 1 && array.rank() == 2;
        const bool isFixed = tensor.isFrozen || filterScales_.contains(name);
        if ((isReal(tensor.element) || isTableOfLevels) && array.rank() > 0 && !isFixed) {
            std::shared_ptr<Weight>& weight = weights_[&tensor];
            if (!weight) weight = std::make_shared<Weight>(Weight{name, tensor.shape});
            array.weight = weight;
        }
        define(name, array);
        return array;
    }

    Array withMildMask(const std::string& name) {
        if (const auto found = mild_.find(name); found != mild_.end()) return found->second;
        Array x = arrayNamed(name);
        const Array few = compacted(x);
        if (!x.known || !isReal(x.element) || few.count() > mostListed) return x;
        std::vector<double> values = realsOf(few);
        const auto hides = [&](double value) { return value < graph_.maskedOut; };
        if (std::ranges::any_of(values, hides)) {
            std::ranges::replace_if(values, hides, graph_.maskedOut);
            graph_.hasMilderMasks = true;
            x = expanded(listed(graph_, few.shape, x.element, std::move(values)), x.shape);
        }
        return mild_[name] = x;
    }

    void convertGraph(const FileGraph& graph) {
        for (const FileTensor& tensor : graph.initializers) initializers_[tensor.name] = &tensor;
        for (const FileNode* node : neededNodes(graph)) {
            try {
                convertNode(*node);
            } catch (const std::logic_error& error) {
                throw NodeFault(*node, error.what());
            }
        }
    }

    /// Its names hide the outer ones, and are forgotten afterwards, since another branch or turn may use them again.
    Arrays convertInner(const FileGraph& graph, const Arrays& inputs) {
        require(graph.inputs.size() == inputs.size(), "its branch or body has the wrong number of inputs");
        innerNodes_ += graph.nodes.size() + 1;
        require(innerNodes_ <= mostFileNodes, "its loops unroll to too many nodes");
        const std::set<std::string> own = namesDefinedIn(graph);
        auto hiddenArrays = extracted(arrays_, own);
        auto hiddenMasks = extracted(mild_, own);
        auto hiddenInitializers = extracted(initializers_, own);
        for (std::size_t slot = 0; slot < inputs.size(); ++slot) define(graph.inputs[slot], inputs[slot]);
        convertGraph(graph);
        Arrays outputs;
        for (const std::string& name : graph.outputs) outputs.push_back(arrayNamed(name));
        restore(arrays_, own, hiddenArrays);
        restore(mild_, own, hiddenMasks);
        restore(initializers_, own, hiddenInitializers);
        return outputs;
    }

    Arrays addLayer(Call& call) {
        const FileNode& node = call.node;
        for (std::size_t slot = 0; slot < node.inputs.size(); ++slot) {
            if (call.has(slot) && masks_.areReadBy(node)) call.inputs[slot] = withMildMask(node.inputs[slot]);
        }
        LayerInfo layer{printable(node.name.empty() ? node.outputs.at(0) : node.name), node.type};
        if (const int use = ++layerNames_[layer.name]; use > 1) layer.name += fmt::format(" ({})", use);
        graph_.scope = {.layer = layer.name, .counted = !node.isUncounted};
        const NodeId first = graph_.size();
        Arrays outputs = convertOperator(call);
        require(!outputs.empty(), "it has no outputs");
        for (Array& output : outputs) formulas_.cutIfLong(output);
        // Sums of levels are about to be scaled, and which way a level was rounded cannot be checked exactly.
        if (!isQuantised(node)) declareTypes(outputs, first, keepsToIntegers(node));
        layer.parameters = countParameters(call, first);
        layer.shape = permuted(outputs[0].shape, shownOrder(outputs[0]));
        if (graph_.size() > first) {
            model_.layers.push_back(std::move(layer));
            nodesOfLayers_.emplace_back(first, graph_.size());
        }
        return outputs;
    }

    /// Those stored since the node `first`. A table of the file counts once and whole, however much of it a pass reads.
    Index countParameters(const Call& call, NodeId first) {
        std::map<NodeId, std::shared_ptr<const Weight>> read;
        for (const std::optional<Array>& input : call.inputs) {
            const std::shared_ptr<const Weight> weight = input ? input->weight : nullptr;
            if (weight && weight->node) read[*weight->node] = weight->table ? weight->table : weight;
        }
        Index count = 0;
        for (NodeId id = first; id < graph_.size(); ++id) {
            if (graph_[id].op != Op::parameter) continue;
            if (const auto found = read.find(id); found == read.end()) {
                count += elementsOf(graph_[id].shape);
            } else if (counted_.insert(found->second).second) {
                count += elementsOf(found->second->shape);
            }
        }
        return count;
    }

    /// With all that was added for them since the node `first`.
    void declareTypes(const Arrays& outputs, NodeId first, bool isIntegerThroughout) {
        if (outputs[0].element == Element::boolean && !outputs[0].known && isTruthValue(graph_[outputs[0].value.id]))
            graph_.setType(outputs[0].value.id, DataType::boolean);
        if (!needsAllBits(outputs[0].element)) return;
        for (NodeId id = first; id < graph_.size(); ++id) {
            graph_.keepWide(id);
            if (isIntegerThroughout && graph_[id].op != Op::literal) graph_.markInteger(id);
        }
        for (const Array& output : outputs) {
            if (!output.known) graph_.markInteger(output.value.id);
        }
    }

    /// In training no product of weights is constant, but the graph has yet to say that they change.
    void countMacs() {
        const std::vector<Index> ofPass = graph_.macsOfPass();
        for (std::size_t index = 0; index < nodesOfLayers_.size(); ++index) {
            for (auto [id, end] = nodesOfLayers_[index]; id < end; ++id) {
                const bool isTrained = mode_ == Mode::training && graph_[id].scope.counted;
                model_.layers[index].macs += isTrained ? graph_.macs(id) : ofPass[id];
            }
        }
    }

    /// Images are shown channels last, as for the built-in models.
    static Axes shownOrder(const Array& x) {
        const bool isImages = x.rank() == 4 && x.isWholeNode() && x.value.shape() == permuted(x.shape, {0, 2, 3, 1});
        return isImages ? Axes{0, 2, 3, 1} : allAxes(x.rank());
    }

    void convertNode(const FileNode& node) {
        if (const FileTensor* tensor = constantOf(node);
            tensor && constantsAreWeights_ && elementsOf(tensor->shape) > 1) {
            initializers_[node.outputs[0]] = tensor;
            return;
        }
        Call call{node, {}, graph_, file_.opset, mode_, findings_};
        for (const std::string& name : node.inputs)
            call.inputs.push_back(name.empty() ? std::nullopt : std::optional(arrayNamed(name)));
        std::optional<Arrays> outputs = isControlFlow(node)
                                            ? followControlFlow(call, std::bind_front(&Conversion::convertInner, this))
                                            : folder_.fold(call, convertOperator);
        if (!outputs) outputs = addLayer(call);
        for (std::size_t slot = 0; slot < node.outputs.size(); ++slot) {
            if (call.wants(slot) && slot < outputs->size()) define(node.outputs[slot], (*outputs)[slot]);
            if (call.wants(slot) && slot >= outputs->size()) lackedOutputs_.emplace(node.outputs[slot], &node);
        }
    }

    std::vector<Value> addOutputs() {
        graph_.scope = {.layer = "output"};
        std::vector<Value> reals;
        for (const std::string& name : file_.graph.outputs) {
            Array x = arrayNamed(name);
            if (!x.known) {
                x = settled(x);
                if (kindOf(graph_[x.value.id].op) == OpKind::source) x.value = storedApart(x.value);
                // So that an output's gradient is the loss's alone, also where another output is made of it.
                if (mode_ == Mode::training && isReal(x.element) && isReadByANode(name)) x.value = storedApart(x.value);
                graph_.outputs.push_back({Role::prediction, fmt::format("output '{}'", printable(name)), x.value.id});
                if (isReal(x.element)) reals.push_back(x.value);
            }
            findings_.ports.outputs.push_back({name, x});
        }
        return reals;
    }

    bool isReadByANode(const std::string& name) const {
        return std::ranges::any_of(file_.graph.nodes,
                                   [&](const FileNode& node) { return std::ranges::count(node.inputs, name) > 0; });
    }

    Model& model_;
    Graph& graph_;
    const FileModel& file_;
    const Masks masks_{file_.graph};
    const bool constantsAreWeights_ = keepsWeightsInConstants(file_.graph);
    const bool isQuantised_ = isQuantised(file_.graph);
    const std::set<std::string> filterScales_ = filterScalesIn(file_.graph);
    Mode mode_;
    Findings findings_;
    Folder folder_;
    FormulaSizes formulas_;
    std::unordered_map<std::string, const FileTensor*> initializers_;
    std::unordered_map<std::string, Array> arrays_;
    std::unordered_map<std::string, Array> mild_;
    std::unordered_map<std::string, const FileNode*> lackedOutputs_;
    std::unordered_map<std::string, int> layerNames_;
    std::map<const FileTensor*, std::shared_ptr<Weight>> weights_;
    std::set<std::shared_ptr<const Weight>> counted_;
    std::size_t innerNodes_ = 0;
    std::vector<std::pair<NodeId, NodeId>> nodesOfLayers_;  // the first and the end
};

}  // namespace

std::vector<Value> convert(Model& model, const FileModel& file, const InputSizes& sizes, Mode mode) {
    return Conversion(model, file, mode).run(sizes);
}

}  // namespace tensordyno::onnx_import
