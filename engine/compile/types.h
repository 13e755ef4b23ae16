// From a precision to the type that each node is stored in.
#pragma once

#include "engine/compile/fusion.h"
#include "engine/compile/options.h"

namespace tensordyno {

/// What a precision means. Sums are always kept in float32.
struct TypePolicy {
    Precision precision;
    DataType factors;      ///< what contractions read: filters, and the activations before them
    DataType activations;  ///< what follows from those, and the state that carries it from routine to routine
    bool roundsFactorsToTf32 = false;
    bool roundsToInt8 = false;  ///< the activations before a language model's quantised weights
    bool hasLevels = false;     ///< its products read 8-bit levels: its file's, or those of quantise.h
};

/// Whether the graph is to be quantised. A language model and a quantised file keep their own weights instead.
bool needsQuantising(const Graph& graph, Precision precision);

TypePolicy policyOf(const Graph& graph, Precision precision, const CompileOptions& options);

/// For Rewrites::factorTypeOf.
DataType factorTypeOf(const Graph& graph, const Node& node, const TypePolicy& policy, const CompileOptions& options);

/// Reals get the policy's types, or stay float32. Integers and booleans keep theirs wherever only formulas touch them,
/// and otherwise become float32.
void assignTypes(Graph& graph, const Fusion& fusion, const TypePolicy& policy);

/// Whether a pointwise node's arithmetic, and so its arguments, are int32. Otherwise they are float32.
bool computesOnIntegers(const Graph& graph, NodeId id);

}  // namespace tensordyno
