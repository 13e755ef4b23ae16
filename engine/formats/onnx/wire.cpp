#include "engine/formats/onnx/wire.h"

#include <google/protobuf/io/coded_stream.h>
#include <google/protobuf/wire_format_lite.h>

namespace tensordyno::onnx_import {
namespace {

using Bytes = std::span<const std::byte>;
using google::protobuf::internal::WireFormatLite;
using google::protobuf::io::CodedInputStream;

constexpr int worthMapping = 1024;

CodedInputStream streamOf(Bytes bytes) {
    return CodedInputStream(reinterpret_cast<const std::uint8_t*>(bytes.data()), static_cast<int>(bytes.size()));
}

class Parser {
public:
    Parser(const SharedBytes& file, MappedValues& values) : file_(file), values_(values) {}

    /// Large fields that lead to raw data go to `descend`. All that lies between them is merged in one piece.
    template <class Message>
    bool parse(Bytes bytes, Message& message) {
        CodedInputStream stream = streamOf(bytes);
        std::size_t merged = 0;
        for (std::size_t start = 0; start < bytes.size(); start = stream.CurrentPosition()) {
            const std::uint32_t tag = stream.ReadTag();
            const int field = WireFormatLite::GetTagFieldNumber(tag);
            if (WireFormatLite::GetTagWireType(tag) != WireFormatLite::WIRETYPE_LENGTH_DELIMITED ||
                !leadsToData(message, field)) {
                if (!WireFormatLite::SkipField(&stream, tag)) return false;
                continue;
            }
            int length = 0;
            if (!stream.ReadVarintSizeAsInt(&length) || !stream.Skip(length)) return false;
            if (length < worthMapping) continue;
            if (!merge(bytes.subspan(merged, start - merged), message)) return false;
            merged = stream.CurrentPosition();
            if (!descend(bytes.subspan(merged - length, length), message, field)) return false;
        }
        return merge(bytes.subspan(merged), message);
    }

private:
    static bool merge(Bytes bytes, google::protobuf::MessageLite& message) {
        CodedInputStream stream = streamOf(bytes);
        return message.MergeFromCodedStream(&stream) && stream.ConsumedEntireMessage();
    }

    static bool leadsToData(const onnx::ModelProto& /*model*/, int field) {
        return field == onnx::ModelProto::kGraphFieldNumber;
    }
    static bool leadsToData(const onnx::GraphProto& /*graph*/, int field) {
        return field == onnx::GraphProto::kInitializerFieldNumber || field == onnx::GraphProto::kNodeFieldNumber;
    }
    static bool leadsToData(const onnx::NodeProto& /*node*/, int field) {
        return field == onnx::NodeProto::kAttributeFieldNumber;
    }
    static bool leadsToData(const onnx::AttributeProto& /*attribute*/, int field) {
        return field == onnx::AttributeProto::kTFieldNumber;
    }
    static bool leadsToData(const onnx::TensorProto& /*tensor*/, int field) {
        return field == onnx::TensorProto::kRawDataFieldNumber;
    }

    bool descend(Bytes bytes, onnx::ModelProto& model, int /*field*/) { return parse(bytes, *model.mutable_graph()); }
    bool descend(Bytes bytes, onnx::GraphProto& graph, int field) {
        return field == onnx::GraphProto::kNodeFieldNumber ? parse(bytes, *graph.add_node())
                                                           : parse(bytes, *graph.add_initializer());
    }
    bool descend(Bytes bytes, onnx::NodeProto& node, int /*field*/) { return parse(bytes, *node.add_attribute()); }
    bool descend(Bytes bytes, onnx::AttributeProto& attribute, int /*field*/) {
        return parse(bytes, *attribute.mutable_t());
    }
    bool descend(Bytes bytes, const onnx::TensorProto& tensor, int /*field*/) {
        values_[&tensor] = {bytes, file_.owner};
        return true;
    }

    const SharedBytes& file_;
    MappedValues& values_;
};

}  // namespace

bool parseAroundWeights(const SharedBytes& file, onnx::ModelProto& model, MappedValues& values) {
    return Parser(file, values).parse(file.bytes, model);
}

}  // namespace tensordyno::onnx_import
