// Keeps track of how an ONNX file holds each node of a graph, and converts where a reader wants another layout.
#pragma once

#include <set>

#include "engine/formats/onnx/export/file.h"
#include "engine/graph/graph.h"
#include "engine/graph/host_tensor.h"

namespace tensordyno {

/// [N, C, H, W], for a shape that has those four axes or broadcasts to them.
OnnxLayout imageLayout(const Shape& shape);

/// The node's own order, as an operand of a result with the shape `whole`. Where that has four axes, the inner ones of
/// size 1 are left out, which gives [rows, channels] or [batch, tokens, channels].
OnnxLayout plainLayout(const Shape& shape, const Shape& whole);
inline OnnxLayout plainLayout(const Shape& shape) { return plainLayout(shape, shape); }

/// Whether the shape is that of images or filters with more than one position.
inline bool isSpatial(const Shape& shape) { return shape.size() == 4 && shape[1] * shape[2] > 1; }

/// A node's value or gradient in a file's layout, in 32 bits or more.
HostTensor arrange(const HostTensor& value, const OnnxLayout& layout);

class OnnxBuilder {
public:
    explicit OnnxBuilder(const Graph& graph) : graph_(graph) {}

    const OnnxFile& file() const { return file_; }
    const std::vector<NodeId>& inputs() const { return inputs_; }

    /// The nodes that have been defined, and the weights and inputs that have been read.
    const std::map<NodeId, OnnxTensor>& tensors() const { return tensors_; }

    std::string nameOf(NodeId id) const;
    void define(NodeId id, OnnxTensor tensor) { tensors_.emplace(id, std::move(tensor)); }
    void addOutput(NodeId id);

    /// A node that is not defined becomes an initializer or an input, laid out as its first reader wants it.
    OnnxTensor read(NodeId id, const OnnxLayout& layout);

    /// For a reader that takes any shape, if the values are in the node's own order.
    OnnxTensor readInOwnOrder(NodeId id);

    /// Returns the first output's name.
    std::string add(OnnxNode node);
    void setCounted(bool counts) { counts_ = counts; }

    // These add nothing if nothing would change, or if they have added the same before.
    OnnxTensor reshaped(const OnnxTensor& x, const Shape& shape);
    OnnxTensor transposed(const OnnxTensor& x, const Shape& order);

    /// An operator that rearranges x, whose further inputs are lists of integers.
    OnnxTensor rearranged(const std::string& type, const OnnxTensor& x, const std::vector<Shape>& lists, Shape shape,
                          OnnxAttributes attributes = {});

    // Constants. Both return the name.
    std::string filled(const std::string& name, const Shape& shape, double value);
    std::string integers(const Shape& values);

private:
    OnnxTensor declare(NodeId id, const OnnxLayout& layout);
    OnnxTensor reordered(NodeId id, bool channelsFirst);
    std::string unusedName(const std::string& stem);

    const Graph& graph_;
    OnnxFile file_;
    bool counts_ = true;  ///< the MACs of the nodes that are added now
    std::vector<NodeId> inputs_;
    std::map<NodeId, OnnxTensor> tensors_;
    std::map<std::string, int> stems_;
    std::set<Shape> lists_;
    std::map<std::pair<std::vector<std::string>, OnnxAttributes>, std::string> rearrangements_;
};

}  // namespace tensordyno
