#pragma once

#include <iosfwd>
#include <map>

#include "engine/graph/graph.h"
#include "engine/graph/host_tensor.h"

namespace tensordyno {

/// The forward pass of a graph that is not lowered, with its starting weights, as a framework would export it: channels
/// first, and fully connected layers as matrices. Dropout masks become inputs.
class OnnxExport {
public:
    explicit OnnxExport(const Graph& graph);

    /// Throws a UsageError if the weights exceed the 2 GiB that one ONNX file can hold.
    void write(std::ostream& stream) const;

    /// Whether a file begins as write begins its own.
    static bool isOwn(std::istream& file);

    std::vector<NodeId> inputs() const;
    std::string nameOf(NodeId id) const;

    /// A node's value or gradient, laid out as the file declares that node, in 32 bits or more.
    HostTensor arrange(NodeId id, const HostTensor& value) const;

private:
    class Writer;

    void findMatrices();
    Shape declaredShape(NodeId id) const;

    const Graph& graph_;
    std::map<NodeId, std::vector<NodeId>> readers_;  ///< has an entry for each node of the forward pass
    std::vector<bool> isMatrix_;
};

}  // namespace tensordyno
