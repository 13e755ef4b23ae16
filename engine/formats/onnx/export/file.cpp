#include "engine/formats/onnx/export/file.h"

#include <onnx/onnx_pb.h>

#include <istream>
#include <limits>

#include "engine/core/names.h"

namespace tensordyno {
namespace {

constexpr int irVersion = 8;
constexpr int opset = 17;
constexpr auto producer = "tensordyno";

int typeOf(const OnnxTensor& tensor) { return tensor.isInteger ? onnx::TensorProto::INT64 : onnx::TensorProto::FLOAT; }

void store(onnx::AttributeProto& attribute, Index value) {
    attribute.set_type(onnx::AttributeProto::INT);
    attribute.set_i(value);
}

void store(onnx::AttributeProto& attribute, float value) {
    attribute.set_type(onnx::AttributeProto::FLOAT);
    attribute.set_f(value);
}

void store(onnx::AttributeProto& attribute, const Shape& values) {
    attribute.set_type(onnx::AttributeProto::INTS);
    attribute.mutable_ints()->Add(values.begin(), values.end());
}

void store(onnx::AttributeProto& attribute, const std::string& value) {
    attribute.set_type(onnx::AttributeProto::STRING);
    attribute.set_s(value);
}

void store(onnx::NodeProto& message, const OnnxNode& node) {
    message.set_op_type(node.type);
    message.set_name(node.outputs.front());
    if (!node.isCounted) message.set_doc_string(uncountedMark);
    for (const std::string& input : node.inputs) message.add_input(input);
    for (const std::string& output : node.outputs) message.add_output(output);
    for (const auto& [name, value] : node.attributes) {
        onnx::AttributeProto& attribute = *message.add_attribute();
        attribute.set_name(name);
        std::visit([&](const auto& held) { store(attribute, held); }, value);
    }
}

void store(onnx::ValueInfoProto& info, const OnnxTensor& tensor, Index batch) {
    info.set_name(tensor.name);
    onnx::TypeProto::Tensor& type = *info.mutable_type()->mutable_tensor_type();
    type.set_elem_type(typeOf(tensor));
    for (const Index size : tensor.layout.shape) type.mutable_shape()->add_dim()->set_dim_value(size);
    const Shape& shape = tensor.layout.shape;
    const bool isTimeMajor = shape.size() > 1 && shape[0] != batch && shape[1] == batch;
    if (isTimeMajor) type.mutable_shape()->mutable_dim(1)->set_denotation(batchDenotation);
}

void store(onnx::TensorProto& message, const OnnxInitializer& initializer) {
    const Shape& shape = initializer.tensor.layout.shape;
    message.set_name(initializer.tensor.name);
    message.set_data_type(typeOf(initializer.tensor));
    message.mutable_dims()->Add(shape.begin(), shape.end());
    if (!initializer.isTrained && !initializer.tensor.isInteger) message.set_doc_string(frozenMark);
    *message.mutable_raw_data() = initializer.bytes();
}

}  // namespace

void writeOnnx(std::ostream& stream, const OnnxFile& file, Index batch) {
    onnx::ModelProto model;
    model.set_ir_version(irVersion);
    model.add_opset_import()->set_version(opset);
    onnx::GraphProto& graph = *model.mutable_graph();
    graph.set_name("forward");
    for (const OnnxTensor& input : file.inputs) store(*graph.add_input(), input, batch);
    for (const OnnxTensor& output : file.outputs) store(*graph.add_output(), output, batch);
    for (const OnnxNode& node : file.nodes) store(*graph.add_node(), node);
    for (const OnnxInitializer& initializer : file.initializers) store(*graph.add_initializer(), initializer);
    writeAsOwn(stream, model);
}

void writeAsOwn(std::ostream& stream, onnx::ModelProto& model) {
    model.set_producer_name(producer);
    model.set_producer_version(std::string(engineVersion()));
    if (model.ByteSizeLong() > std::numeric_limits<int>::max()) {
        throw UsageError("this model's weights exceed the 2 GiB that an ONNX file can hold; try a smaller size");
    }
    model.SerializeToOstream(&stream);
}

}  // namespace tensordyno
