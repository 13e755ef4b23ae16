#pragma once

#include "engine/compile/memory_plan.h"
#include "engine/graph/reference.h"
#include "engine/runtime/rankings.h"

namespace tensordyno {

/// A program with its kernels chosen and its memory allocated and filled.
class Executable {
public:
    /// The plan is for the first kernel of each ranking. `onUpload` hears the share of the weights that has arrived.
    Executable(
        Device& device, Program program, Rankings kernels, MemoryPlan plan,
        const std::function<void(double)>& onUpload = [](double) {});
    Executable(const Executable&) = delete;
    Executable& operator=(const Executable&) = delete;
    ~Executable() = default;

    Device& device() const { return device_; }
    const Program& program() const { return program_; }
    const Rankings& kernels() const { return kernels_; }
    const MemoryPlan& plan() const { return plan_; }
    std::span<const Launch> launches() const { return launches_; }
    void setExpectedSeconds(std::size_t step, double seconds) { launches_[step].expectedSeconds = seconds; }
    double expectedSeconds() const;

    /// If all its repeats would take longer than `longestS`, later recordings have as many as fit into `shortenedS`.
    void shortenRoutine(std::size_t routine, double longestS, double shortenedS);

    /// One run of one routine.
    std::unique_ptr<Pass> record(std::size_t routine) const;

    /// The whole pass: each routine is recorded once, and replayed as often as it repeats.
    std::unique_ptr<Pass> record() const;

    /// Of a node that has a tensor.
    Region regionOf(NodeId node) const { return regionOf(plan_.tensors[program_.tensorOf.at(node)]); }
    Region regionOf(const Placement& placement) const;
    HostTensor download(NodeId node) const;

    /// Fetches rows as they are read, which only one thread may do, and only while the device keeps them.
    HostTensor downloadOnDemand(NodeId node) const;
    void setScalar(NodeId node, double value);

    /// What a step would read now, with filters as they were before packing.
    KnownValues inputsOf(std::size_t step) const;
    KnownValues inputsOnDemand(std::size_t step) const;

    /// The weights and optimizer state before the first pass, by their source nodes.
    const KnownValues& startingState() const { return startingState_; }

    /// Also poisons the results, so that a pass must write them anew.
    void restoreStartingState();

private:
    void uploadStartingValues(const std::function<void(double)>& onUpload);
    void upload(TensorId id);

    Device& device_;
    Program program_;
    Rankings kernels_;
    MemoryPlan plan_;
    std::vector<std::unique_ptr<Buffer>> arenas_;
    std::vector<Launch> launches_;
    KnownValues startingState_;
};

}  // namespace tensordyno
