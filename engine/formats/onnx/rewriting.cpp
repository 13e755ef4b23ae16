#include "engine/formats/onnx/rewriting.h"

#include <fmt/core.h>

#include <algorithm>

#include "engine/formats/files.h"
#include "engine/formats/npy.h"
#include "engine/formats/onnx/export/file.h"
#include "engine/formats/onnx/proto.h"
#include "engine/graph/narrow_floats.h"

namespace tensordyno::onnx_import {
namespace {

void declare(onnx::ValueInfoProto& info, const std::string& name, const Array& array) {
    info.set_name(name);
    onnx::TypeProto::Tensor& type = *info.mutable_type()->mutable_tensor_type();
    type.set_elem_type(static_cast<int>(array.element));
    type.mutable_shape()->clear_dim();
    for (const Index size : array.shape) type.mutable_shape()->add_dim()->set_dim_value(size);
}

void fixShapes(google::protobuf::RepeatedPtrField<onnx::ValueInfoProto>& infos, const std::vector<Port>& ports) {
    for (onnx::ValueInfoProto& info : infos) {
        const auto port = std::ranges::find(ports, info.name(), &Port::name);
        if (port != ports.end()) declare(info, port->name, port->array);
    }
}

void useBatchMoments(onnx::NodeProto& node, Index opset) {
    const bool hasFlag = opset >= firstOpsetWithTrainingMode;
    while (node.output_size() < (hasFlag ? 3 : 5))
        node.add_output(fmt::format("{}.moment{}", node.output(0), node.output_size()));
    if (!hasFlag) return;
    auto& attributes = *node.mutable_attribute();
    const auto found = std::find_if(attributes.begin(), attributes.end(),
                                    [](const auto& each) { return each.name() == "training_mode"; });
    onnx::AttributeProto& flag = found == attributes.end() ? *node.add_attribute() : *found;
    flag.set_name("training_mode");
    flag.set_type(onnx::AttributeProto::INT);
    flag.set_i(1);
}

void rewrite(onnx::NodeProto& node, const Ports& ports, Index opset) {
    if (node.output_size() == 0) return;
    if (ports.usesBatchMoments.contains(node.output(0))) useBatchMoments(node, opset);
    const auto mask = std::ranges::find(ports.masks, node.output(0), &Port::name);
    if (mask == ports.masks.end()) return;
    const std::string input = node.input(0);
    node.Clear();
    node.set_op_type("Mul");
    node.add_input(input);
    node.add_input(maskNameOf(*mask));
    node.add_output(mask->name);
}

void rename(onnx::GraphProto& graph, const std::map<std::string, std::string>& names) {
    const auto change = [&](std::string* name) {
        if (const auto found = names.find(*name); found != names.end()) *name = found->second;
    };
    for (onnx::ValueInfoProto& info : *graph.mutable_input()) change(info.mutable_name());
    for (onnx::ValueInfoProto& info : *graph.mutable_output()) change(info.mutable_name());
    for (onnx::TensorProto& tensor : *graph.mutable_initializer()) change(tensor.mutable_name());
    for (onnx::NodeProto& node : *graph.mutable_node()) {
        for (std::string& name : *node.mutable_input()) change(&name);
        for (std::string& name : *node.mutable_output()) change(&name);
    }
}

std::string safeForm(const std::string& name) {
    std::string safe = printable(name);
    std::ranges::replace_if(
        safe, [](unsigned char letter) { return std::isalnum(letter) == 0 && letter != '.' && letter != '-'; }, '_');
    return safe.empty() || safe.starts_with('.') ? "_" + safe : safe;
}

template <class Number>
void append(std::string& bytes, Number number) {
    bytes.append(reinterpret_cast<const char*>(&number), sizeof number);
}

}  // namespace

std::map<std::string, std::string> safeNamesOf(const Ports& ports) {
    std::vector<std::string> all;
    for (const std::vector<Port>* group : {&ports.inputs, &ports.outputs, &ports.weights}) {
        for (const Port& port : *group) all.push_back(port.name);
    }
    for (const Port& mask : ports.masks) all.push_back(maskNameOf(mask));
    std::ranges::sort(all, {}, [](const std::string& name) { return std::pair(safeForm(name) != name, name); });
    std::map<std::string, std::string> names;
    std::set<std::string> taken;  // in lower case, for file systems that ignore it
    for (const std::string& name : all) {
        if (names.contains(name)) continue;
        std::string safe = safeForm(name);
        while (!taken.insert(lowercase(safe)).second) safe += fmt::format("_{}", names.size());
        names[name] = safe;
    }
    return names;
}

void writeAsRun(std::ostream& stream, const std::filesystem::path& original, const Ports& ports) {
    onnx::ModelProto model = parseWithWeights(original);
    const Index opset = opsetOf(model);
    onnx::GraphProto& main = *model.mutable_graph();
    fixShapes(*main.mutable_input(), ports.inputs);
    main.clear_output();  // the user may have chosen others
    for (const Port& output : ports.outputs) declare(*main.add_output(), output.name, output.array);
    for (const Port& mask : ports.masks) declare(*main.add_input(), maskNameOf(mask), mask.array);
    const std::map<std::string, std::string> names = safeNamesOf(ports);
    forEachGraph(main, [&](onnx::GraphProto& graph) {
        graph.clear_value_info();
        for (onnx::NodeProto& node : *graph.mutable_node()) rewrite(node, ports, opset);
        rename(graph, names);
    });
    writeAsOwn(stream, model);
}

std::vector<double> valuesOf(const Array& array, const HostTensor* node) {
    std::vector<double> values(array.count());
#pragma omp parallel for
    for (Index number = 0; number < std::ssize(values); ++number) {
        const Index place = array.placeOf(number);
        values[number] = array.known ? (*array.known)(place)
                                     : node->at(place / node->layout().channels(), place % node->layout().channels());
    }
    return values;
}

void writeArray(std::ostream& stream, const Array& array, const std::vector<double>& values) {
    using enum Element;
    const Element element = array.element == bfloat16 || array.element == float8 ? float32 : array.element;
    std::string bytes;
    for (const double value : values) {
        if (element == float64) append(bytes, value);
        if (element == float32) append(bytes, static_cast<float>(value));
        if (element == float16) append(bytes, toHalf(static_cast<float>(value)));
        if (isReal(element)) continue;
        append(bytes, std::llround(value));
        bytes.resize(bytes.size() - sizeof(long long) + bytesOf(element));
    }
    const bool isUnsigned =
        element == uint4 || element == uint8 || element == uint16 || element == uint32 || element == uint64;
    const char kind = isReal(element) ? 'f' : element == boolean ? 'b' : isUnsigned ? 'u' : 'i';
    writeNpy(stream, fmt::format("{}{}", kind, bytesOf(element)), array.shape, std::as_bytes(std::span(bytes)));
}

}  // namespace tensordyno::onnx_import
