// One node of a file, as its operator's converter sees it.
#pragma once

#include <set>

#include "engine/core/names.h"
#include "engine/formats/onnx/selecting.h"

namespace tensordyno::onnx_import {

using Arrays = std::vector<Array>;
using Inputs = std::vector<std::optional<Array>>;
using NodeAttributes = std::map<std::string, FileAttribute>;

/// A tensor that the file names, and how the graph holds it. Its array's graph may have moved since.
struct Port {
    std::string name;
    Array array;
};

struct Ports {
    std::vector<Port> inputs;
    std::vector<Port> outputs;
    std::vector<Port> weights;
    std::vector<Port> masks;                 ///< named after their Dropout's output
    std::set<std::string> usesBatchMoments;  ///< the outputs of the batch norms that do
};

/// What converters may leave behind, besides their outputs.
struct Findings {
    Ports ports;
    std::set<std::string> notes;
};

/// Whatever is missing or unsuitable throws std::invalid_argument.
struct Call {
    const FileNode& node;
    Inputs inputs;
    Graph& graph;
    Index opset = 0;
    Mode mode = Mode::inference;
    Findings& findings;

    bool has(std::size_t slot) const { return slot < inputs.size() && inputs[slot]; }
    const Array& operator[](std::size_t slot) const;
    std::optional<Array> optional(std::size_t slot) const { return has(slot) ? inputs[slot] : std::nullopt; }
    Arrays all() const;
    bool wants(std::size_t output) const { return output < node.outputs.size() && !node.outputs[output].empty(); }

    bool has(const std::string& name) const { return node.attributes.contains(name); }
    const FileAttribute& attribute(const std::string& name) const;
    Index integer(const std::string& name, std::optional<Index> otherwise = std::nullopt) const;
    bool flag(const std::string& name, bool otherwise = false) const { return integer(name, otherwise ? 1 : 0) != 0; }
    double real(const std::string& name, double otherwise) const;

    /// Which of these words it is. The first is the default.
    std::string_view word(const std::string& name, const std::vector<std::string_view>& words) const;

    /// An attribute in older opsets, and an input in newer ones.
    std::optional<Shape> integers(const std::string& name, std::size_t slot = SIZE_MAX) const;

    /// A window's setting for so many axes, each at least `least`, which is also the default.
    Shape sizes(const std::string& name, std::size_t count, Index least) const;

    Array scalar(double value) const { return filled(graph, {}, Element::float32, value); }
    Array list(const Shape& values) const;
};

using Converter = std::function<Arrays(const Call&)>;
using Converters = std::map<std::string, Converter>;

Converters pointwiseConverters();
Converters shapeConverters();
Converters indexingConverters();
Converters reductionConverters();
Converters normConverters();
Converters windowConverters();
Converters resizeConverters();
Converters productConverters();
Converters recurrentConverters();
Converters fusedConverters();
Converters decoderConverters();
Converters quantisedConverters();
Converters blockConverters();

/// ONNX Runtime's DynamicQuantizeLSTM.
Arrays quantisedLstm(const Call& call);

/// All of those.
const Converters& converters();

/// Another operator's outputs for the same node, and the first of them.
Arrays outputsAs(const Call& call, const std::string& type, Inputs inputs, NodeAttributes attributes = {});
inline Array standard(const Call& call, const std::string& type, Inputs inputs, NodeAttributes attributes = {}) {
    return outputsAs(call, type, std::move(inputs), std::move(attributes)).at(0);
}

inline Array plusInput(const Array& x, const Call& call, std::size_t slot) {
    return call.has(slot) ? x + call[slot] : x;
}

/// For those that have one output.
inline Converter single(std::function<Array(const Call&)> convert) {
    return [convert = std::move(convert)](const Call& call) { return Arrays{convert(call)}; };
}

}  // namespace tensordyno::onnx_import
