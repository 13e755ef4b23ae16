#pragma once

#include <optional>
#include <string>
#include <vector>

#include "engine/compile/utility_kernel.h"
#include "engine/graph/graph.h"
#include "engine/graph/host_tensor.h"

namespace tensordyno {

using TensorId = std::size_t;

/// One value in a formula.
struct Term {
    enum class Kind : std::uint8_t {
        input,
        view,
        mainOp,
        computed
    };  // a view is an input, read through attributes.view

    Kind kind = Kind::computed;
    std::size_t index = 0;               ///< which of the step's inputs, or of its main operator's values
    Op op = Op::literal;                 ///< if computed: a literal or a pointwise op
    std::vector<std::size_t> arguments;  ///< earlier terms
    Attributes attributes;

    /// Its value is int32, and otherwise float32. Its arguments are the same, unless it is a `convert`.
    bool isInteger = false;
};

/// Pointwise arithmetic, done at every place of a shape. Smaller inputs are broadcast.
struct Formula {
    Shape shape;
    std::vector<Term> terms;
    std::vector<std::size_t> results;
};

struct Operand {
    Layout layout;
    bool constant = false;
    TensorId tensor = 0;
    NodeId node = 0;
};

/// What one kernel does: a main operator, if any, and then an epilogue that turns the main operator's values
/// into the outputs. The gaps between an output's rows must be written too, with zeros.
struct Step {
    std::optional<Op> mainOp;
    Attributes attributes;  ///< the main operator's

    /// Usually one. A max pool's second is its index; a reduction has one for each result of its prologue.
    std::size_t mainValues = 0;
    Formula prologue;  ///< what a reduction reduces. Over channels and on a GPU, it may read the earlier results
    std::vector<Op> reductions;  ///< for each of its results

    /// Has a result for each output, and the shape of the first. After a reduction over channels, that may be the
    /// prologue's, and then later outputs may have one channel.
    Formula epilogue;

    std::vector<Operand> inputs;  ///< those of a main operator that is no reduction come first
    std::size_t mainInputs = 0;
    std::vector<Operand> outputs;  ///< one that updates a state shares that input's tensor

    Scope scope;
    Index macs = 0;
    bool allowsTf32 = false;               ///< its main operator may round its factors to TF32
    bool inTraining = false;               ///< its pass computes gradients
    std::optional<UtilityKernel> utility;  ///< then it has no main operator and no formulas
    bool isOfIntegers = false;             ///< its main operator's values are
    std::size_t routine = 0;

    /// If it is a compound; see compound.h. Its inputs are then what they read from outside, and its outputs all
    /// theirs.
    std::vector<Step> parts;

    OpKind kind() const { return mainOp ? kindOf(*mainOp) : OpKind::pointwise; }
    bool multipliesLevels() const { return macs > 0 && isLevels(inputs[0].layout.type); }
    bool multipliesFloat8s() const { return macs > 0 && inputs[0].layout.type == DataType::float8; }
    bool writesLevels() const;
    bool touchesLevels() const;                                                  ///< in any input or output
    bool isBatch() const { return !parts.empty() && epilogue.results.empty(); }  ///< of parts that may run at once
    std::vector<const Step*> plainParts() const;  ///< those that are no compounds, at any depth; or itself
    Geometry geometry() const;
    MatmulSizes matmulSizes() const;

    /// The slot of the input that an output overwrites.
    std::optional<std::size_t> inputUpdatedBy(const Operand& output) const;
    bool updatesInPlace(const Operand& output) const { return inputUpdatedBy(output).has_value(); }
    bool updatesInPlace() const;

    /// What it reads and writes, each once.
    Index bytes() const;

    /// Equal for steps that do the same arithmetic on tensors of the same layouts. It leaves out where views start and
    /// which random numbers are drawn, so that the time steps of a recurrent layer are alike.
    std::string signature() const;

    /// For people: "layer conv1 (weight gradient)".
    std::string describe() const;
};

}  // namespace tensordyno
