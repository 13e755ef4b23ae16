#pragma once

#include <map>

#include "engine/compile/options.h"
#include "engine/compile/step.h"
#include "engine/core/names.h"
#include "engine/graph/quantise.h"

namespace tensordyno {

enum class Lifetime : std::uint8_t {
    constant,   ///< computed on the host and uploaded once
    input,      ///< uploaded, and not changed by a pass
    cache,      ///< uploaded, and written in place. A pass writes each row before it reads it, so it is never restored
    state,      ///< uploaded, and updated in place by routines
    result,     ///< from the step that writes it to the end of the pass
    temporary,  ///< from the step that writes it to the last that reads it
};

struct Tensor {
    NodeId node = 0;
    Layout layout;
    Lifetime lifetime = Lifetime::temporary;

    bool isUploaded() const { return lifetime < Lifetime::result; }
};

/// Gradients that lie side by side, and that replicas sum in one go while the backward pass goes on.
struct Bucket {
    std::vector<TensorId> tensors;
    std::size_t stepsBefore = 0;  ///< it is whole after so many
};

/// A pass as steps on tensors, before kernels are chosen and memory is placed.
struct Program {
    Graph graph;  ///< lowered, but not fused: what the steps are checked against
    Precision precision = Precision::fp32;
    std::vector<Tensor> tensors;
    std::map<NodeId, TensorId> tensorOf;
    std::vector<Step> steps;

    /// For each step, the first with the same signature.
    std::vector<std::size_t> firstAlike;

    std::vector<Bucket> buckets;  ///< the same on every device; every update follows the last

    HostTensor startingValue(TensorId tensor) const;

    /// The first of the routine's steps, and their end.
    std::pair<std::size_t, std::size_t> stepsOf(std::size_t routine) const;
    Index repeatsOf(const Step& step) const { return graph.routines[step.routine].repeats; }
};

/// The ranges are for a graph that needs quantising.
Program compileProgram(const Graph& graph, Precision precision, const CompileOptions& options,
                       const Ranges& ranges = {});

/// A program in fp32, and its nodes whose ranges compileProgram wants.
struct Calibration {
    Program program;
    std::set<NodeId> watched;
};

Calibration compileCalibration(const Graph& graph, const CompileOptions& options);

/// In fp32, with no rewriting and a step for each operator. It tells a fault of the compiler from one of a kernel.
Program compileUnfused(const Graph& graph, bool padsRows);

}  // namespace tensordyno
