// From protobuf's messages to plain values.
#include <fmt/core.h>
#include <google/protobuf/unknown_field_set.h>

#include <algorithm>
#include <array>
#include <functional>
#include <set>

#include "engine/formats/files.h"
#include "engine/formats/onnx/export/file.h"
#include "engine/formats/onnx/file.h"
#include "engine/formats/onnx/functions.h"
#include "engine/formats/onnx/proto.h"

namespace tensordyno::onnx_import {
namespace {

/// Short types are listed in fields of 32 or 64 bits.
template <class Numbers>
void appendLowBytes(std::string& bytes, const Numbers& numbers, Index width) {
    for (const auto& number : numbers)
        bytes.append(reinterpret_cast<const char*>(&number), std::min<std::size_t>(width, sizeof number));
}

SharedBytes takeBytes(onnx::TensorProto& tensor, Index width) {
    const auto bytes = std::make_shared<std::string>(std::move(*tensor.mutable_raw_data()));
    appendLowBytes(*bytes, tensor.float_data(), width);
    appendLowBytes(*bytes, tensor.double_data(), width);
    appendLowBytes(*bytes, tensor.int32_data(), width);
    appendLowBytes(*bytes, tensor.int64_data(), width);
    appendLowBytes(*bytes, tensor.uint64_data(), width);
    return {std::as_bytes(std::span(*bytes)), bytes};
}

FileTensor takeTensor(onnx::TensorProto& proto, const MappedValues& mapped) {
    const auto element = static_cast<Element>(proto.data_type());
    FileTensor tensor{proto.name(), element, Shape(proto.dims().begin(), proto.dims().end()),
                      mapped.contains(&proto) ? mapped.at(&proto) : takeBytes(proto, bytesOf(element)),
                      proto.doc_string() == frozenMark};
    try {
        requireAtMost(tensor.shape, mostElements);
        if (const Index needed = bytesOf(element, elementsOf(tensor.shape)); std::ssize(tensor.data.bytes) < needed) {
            throw std::invalid_argument(fmt::format("{} values need {} bytes, and it has {}",
                                                    describeShape(tensor.shape), needed, tensor.data.bytes.size()));
        }
    } catch (const std::invalid_argument& error) {
        throw std::invalid_argument(fmt::format("the tensor '{}': {}", printable(tensor.name), error.what()));
    }
    return tensor;
}

FileGraph takeGraph(onnx::GraphProto& proto, const MappedValues& mapped, Index opset);

FileAttribute takeAttribute(onnx::AttributeProto& proto, const MappedValues& mapped, Index opset) {
    FileAttribute attribute{{proto.ints().begin(), proto.ints().end()},
                            {proto.floats().begin(), proto.floats().end()},
                            {proto.strings().begin(), proto.strings().end()}};
    if (proto.has_i() || proto.type() == onnx::AttributeProto::INT) attribute.integers = {proto.i()};
    if (proto.has_f() || proto.type() == onnx::AttributeProto::FLOAT) attribute.reals = {proto.f()};
    if (proto.has_s()) attribute.texts = {proto.s()};
    if (proto.has_t()) attribute.tensor = takeTensor(*proto.mutable_t(), mapped);
    if (proto.has_g()) attribute.graph = std::make_shared<FileGraph>(takeGraph(*proto.mutable_g(), mapped, opset));
    attribute.reference = proto.ref_attr_name();
    return attribute;
}

std::string typeOf(const std::string& domain, const std::string& name) {
    return isOwnDomain(domain) ? name : domain + "." + name;
}

bool impliesTrainingMode(const FileNode& node, Index opset) {
    return node.type == "BatchNormalization" && opset < firstOpsetWithTrainingMode &&
           std::ranges::count_if(node.outputs, std::not_fn(&std::string::empty)) > 1;
}

FileNode takeNode(onnx::NodeProto& proto, const MappedValues& mapped, Index opset) {
    FileNode node{typeOf(proto.domain(), proto.op_type()),
                  proto.name(),
                  {proto.input().begin(), proto.input().end()},
                  {proto.output().begin(), proto.output().end()}};
    node.isUncounted = proto.doc_string() == uncountedMark;
    for (onnx::AttributeProto& attribute : *proto.mutable_attribute())
        node.attributes[attribute.name()] = takeAttribute(attribute, mapped, opset);
    if (impliesTrainingMode(node, opset)) node.attributes["training_mode"].integers = {1};
    return node;
}

FileGraph takeGraph(onnx::GraphProto& proto, const MappedValues& mapped, Index opset) {
    FileGraph graph;
    for (onnx::NodeProto& node : *proto.mutable_node()) graph.nodes.push_back(takeNode(node, mapped, opset));
    for (onnx::TensorProto& tensor : *proto.mutable_initializer())
        graph.initializers.push_back(takeTensor(tensor, mapped));
    for (const onnx::ValueInfoProto& input : proto.input()) graph.inputs.push_back(input.name());
    for (const onnx::ValueInfoProto& output : proto.output()) graph.outputs.push_back(output.name());
    return graph;
}

/// They are read by their field's number, since older headers of ONNX do not know it.
std::map<std::string, FileAttribute> defaultsOf(const onnx::FunctionProto& proto, Index opset) {
    constexpr int defaultsField = 11;
    google::protobuf::UnknownFieldSet fields;
    fields.ParseFromString(proto.SerializeAsString());
    std::map<std::string, FileAttribute> defaults;
    for (int index = 0; index < fields.field_count(); ++index) {
        const google::protobuf::UnknownField& field = fields.field(index);
        onnx::AttributeProto attribute;
        if (field.number() == defaultsField && field.type() == google::protobuf::UnknownField::TYPE_LENGTH_DELIMITED &&
            attribute.ParseFromString(field.length_delimited()))
            defaults[attribute.name()] = takeAttribute(attribute, {}, opset);
    }
    return defaults;
}

Functions takeFunctions(onnx::ModelProto& model, Index opset) {
    Functions functions;
    for (onnx::FunctionProto& proto : *model.mutable_functions()) {
        const auto [entry, isNew] = functions.try_emplace(typeOf(proto.domain(), proto.name()));
        if (!isNew)
            throw std::invalid_argument(fmt::format(
                "its function '{}' has several overloads; onnx.inliner removes them", printable(proto.name())));
        entry->second = {{.inputs = {proto.input().begin(), proto.input().end()},
                          .outputs = {proto.output().begin(), proto.output().end()}},
                         defaultsOf(proto, opset)};
        for (onnx::NodeProto& node : *proto.mutable_node())
            entry->second.body.nodes.push_back(takeNode(node, {}, opset));
    }
    return functions;
}

/// Some converters write a word for "not known" on every open axis, which ties none to another.
std::string symbolOf(const onnx::TensorShapeProto::Dimension& axis) {
    constexpr std::array<std::string_view, 7> blanks{"?", "-1", "*", "none", "null", "unknown", "dynamic"};
    return std::ranges::count(blanks, lowercase(axis.dim_param())) > 0 ? "" : axis.dim_param();
}

FileInput inputOf(const onnx::ValueInfoProto& proto) {
    const onnx::TypeProto::Tensor& type = proto.type().tensor_type();
    if (!type.has_shape())
        throw std::invalid_argument(
            fmt::format("the input '{}' is no tensor with known axes", printable(proto.name())));
    FileInput input{proto.name(), static_cast<Element>(type.elem_type())};
    for (const onnx::TensorShapeProto::Dimension& axis : type.shape().dim()) {
        const bool isFixed = axis.has_dim_value() && axis.dim_value() >= 0;  // some converters write -1
        input.axes.push_back({isFixed ? std::optional(axis.dim_value()) : std::nullopt, symbolOf(axis),
                              axis.denotation() == batchDenotation});
    }
    return input;
}

}  // namespace

FileModel readModel(const std::filesystem::path& path) {
    auto [proto, mapped, sha256, files] = mapModel(path);
    const Index opset = opsetOf(proto);
    FileModel model{
        .opset = opset, .graph = takeGraph(*proto.mutable_graph(), mapped, opset), .sha256 = sha256, .files = files};
    if (proto.functions_size() > 0) model.graph = inlined(model.graph, takeFunctions(proto, opset));
    std::set<std::string> initialized;
    for (const FileTensor& tensor : model.graph.initializers) initialized.insert(tensor.name);
    for (const onnx::ValueInfoProto& input : proto.graph().input()) {
        if (!initialized.contains(input.name())) model.inputs.push_back(inputOf(input));
    }
    return model;
}

}  // namespace tensordyno::onnx_import
