#include "engine/runtime/executable.h"

#include "engine/runtime/trial.h"

namespace tensordyno {

Executable::Executable(Device& device, Program program, Rankings kernels, MemoryPlan plan)
    : device_(device), program_(std::move(program)), kernels_(std::move(kernels)), plan_(std::move(plan)) {
    checkPlan(program_, plan_);
    for (const Index bytes : plan_.arenas) arenas_.push_back(device.allocate(bytes));
    for (std::size_t index = 0; index < program_.steps.size(); ++index) {
        const Step& step = program_.steps[index];
        Launch launch{.step = &step,
                      .candidate = kernels_[index].front(),
                      .workspace = regionOf(plan_.workspaces[index]),
                      .afterBarrier = plan_.barrierBefore[index],
                      .expectedSeconds = pessimisticSeconds(step)};
        for (const Placement& place : plan_.reads(program_, index)) launch.inputs.push_back(regionOf(place));
        for (const Operand& output : step.outputs) launch.outputs.push_back(regionOf(output.node));
        launches_.push_back(std::move(launch));
    }
    uploadStartingValues();
}

void Executable::uploadStartingValues() {
    // A bucket is summed whole, and what is a gap on one device is another's padding.
    for (const Placement& bucket : plan_.buckets)
        device_.upload(regionOf(bucket), std::vector<std::byte>(bucket.bytes));
    for (TensorId id = 0; id < program_.tensors.size(); ++id) {
        const Tensor& tensor = program_.tensors[id];
        if (!tensor.isUploaded() || plan_.tensors[id].bytes == 0) continue;
        HostTensor value = program_.startingValue(id);
        device_.upload(regionOf(plan_.tensors[id]), value.bytes());
        if (tensor.lifetime == Lifetime::state) startingState_.emplace(tensor.node, std::move(value));
    }
    for (std::size_t index = 0; index < launches_.size(); ++index) {
        const Launch& launch = launches_[index];
        if (launch.candidate.packedBytes == 0 || plan_.firstToPack[index] != index) continue;
        const HostTensor filters = program_.startingValue(launch.step->inputs[filterSlot].tensor);
        device_.upload(launch.inputs[filterSlot], device_.pack(*launch.step, launch.candidate, filters));
    }
}

Region Executable::regionOf(const Placement& placement) const {
    return {arenas_[placement.arena].get(), placement.offset, placement.bytes};
}

double Executable::expectedSeconds() const {
    double seconds = 0;
    for (const Launch& launch : launches_) seconds += launch.expectedSeconds;
    return seconds;
}

HostTensor Executable::download(NodeId node) const {
    return downloadTensor(device_, regionOf(node), program_.tensors[program_.tensorOf.at(node)].layout);
}

void Executable::setScalar(NodeId node, double value) {
    HostTensor tensor = HostTensor::zeros(program_.tensors[program_.tensorOf.at(node)].layout);
    tensor.write({0, 0, 1}, &value);
    device_.upload(regionOf(node), tensor.bytes());
}

KnownValues Executable::inputsOf(std::size_t step) const {
    KnownValues values;
    for (const Operand& input : program_.steps[step].inputs) {
        if (!values.contains(input.node))
            values.emplace(input.node, input.constant ? program_.startingValue(input.tensor) : download(input.node));
    }
    return values;
}

void Executable::restoreStartingState() {
    for (const auto& [node, value] : startingState_) device_.upload(regionOf(node), value.bytes());
    for (const Tensor& tensor : program_.tensors) {
        if (tensor.lifetime == Lifetime::result) device_.poison(regionOf(tensor.node));
    }
}

}  // namespace tensordyno
