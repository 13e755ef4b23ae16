// One copy of a model in synchronous data-parallel training.
#pragma once

#include "engine/measure/prepare.h"
#include "engine/team/team.h"

namespace tensordyno {

/// Runs the backward pass piece by piece, and has the team sum each bucket of gradients while the next piece runs.
class ReplicaPass final : public Pass {
public:
    /// For a graph that shares its gradients. The executable is put back into its starting state.
    ReplicaPass(Executable& executable, Collectives& collectives, const Team& team);

    std::optional<double> run() override;

    /// Of each pass so far: the time in which the device had no step to run.
    const std::vector<double>& waitsMs() const { return waitsMs_; }

private:
    struct Piece {
        std::unique_ptr<Pass> steps;
        Region bucket;
    };

    Collectives& collectives_;
    const Team& team_;
    std::vector<Piece> pieces_;
    std::unique_ptr<Pass> updates_;
    std::vector<double> waitsMs_;
};

// Both are for all members at once, cover every element, and throw a TestFailure that names the tensor.

/// After the first pass from the starting state: each gradient is the sum of those of the members' checked passes.
void requireSummedGradients(const Prepared& prepared, const Team& team);

/// Training has changed the weights of all members alike, but for rounding.
void requireSameWeights(const Executable& executable, const Team& team);

}  // namespace tensordyno
