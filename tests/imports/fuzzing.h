// What the importers' fuzzers share.
#pragma once

#include <algorithm>
#include <limits>

#include "engine/compile/program.h"
#include "engine/graph/fill.h"
#include "engine/graph/lower.h"
#include "engine/graph/reference.h"
#include "engine/zoo/imports/model_file.h"

namespace tensordyno::testing {

/// Unlike the standard's distributions, it is the same everywhere.
class Dice {
public:
    explicit Dice(Index seed) : seed_(randomBits(0, seed)) {}

    Index below(Index limit) { return static_cast<Index>(randomBits(seed_, throws_++) % limit); }

    template <class Items>
    decltype(auto) pick(Items&& items) {
        return *std::next(items.begin(), below(std::ssize(items)));
    }

    Index awkwardNumber() {
        constexpr Index most = std::numeric_limits<Index>::max();
        constexpr std::array<Index, 8> large{255,  1 << 16,   1 << 20, Index{1} << 31, Index{1} << 40,
                                             most, -most - 1, -99};
        return below(5) == 0 ? pick(large) : below(10) - 2;
    }

private:
    std::uint64_t seed_;
    std::uint64_t throws_ = 0;
};

/// Whether `build` gives a model. If so, it is compiled, and run by the reference unless it is large. Only a refusal
/// by `build` is caught.
inline bool isAcceptedAndRuns(const std::function<void(Model&)>& build) {
    Model model;
    model.graph.limits = limitsOfFiles;
    model.graph.limits.nodes = 3000;  // to keep the rounds short
    try {
        build(model);
        countPasses(model.graph);
    } catch (const std::invalid_argument&) {
        return false;
    }
    const std::vector<bool> constant = constantNodes(model.graph);
    if (std::ranges::all_of(model.graph.outputs, [&](const Output& output) { return constant[output.node]; }))
        return false;
    model.graph.limits = limitsOfFiles;
    compileProgram(model.graph, Precision::fp32, true);
    const Graph lowered = lower(model.graph);
    double work = 0;
    for (NodeId id = 0; id < lowered.size(); ++id) {
        const Node& node = lowered[id];
        work += static_cast<double>(elementsOf(node.shape)) * static_cast<double>(node.attributes.window.taps()) +
                static_cast<double>(lowered.macs(id));
    }
    if (work < 1e6) evaluateGraph(lowered);
    return true;
}

}  // namespace tensordyno::testing
