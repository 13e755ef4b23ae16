#include "engine/runtime/executable.h"

#include <algorithm>

#include "engine/graph/evaluation.h"
#include "engine/runtime/trial.h"

namespace tensordyno {

namespace {

class RoutineSequence final : public Pass {
public:
    void add(std::unique_ptr<Pass> routine, Index repeats) { routines_.emplace_back(std::move(routine), repeats); }

    std::optional<double> run() override {
        std::optional<double> total;
        for (const auto& [routine, repeats] : routines_) {
            for (Index done = 0; done < repeats; ++done) {
                if (const std::optional<double> seconds = routine->run()) total = total.value_or(0) + *seconds;
            }
        }
        return total;
    }

private:
    std::vector<std::pair<std::unique_ptr<Pass>, Index>> routines_;
};

}  // namespace

Executable::Executable(Device& device, Program program, Rankings kernels, MemoryPlan plan,
                       const std::function<void(double)>& onUpload)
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
    uploadStartingValues(onUpload);
}

void Executable::uploadStartingValues(const std::function<void(double)>& onUpload) {
    // A bucket is summed whole, and what is a gap on one device is another's padding.
    for (const Placement& bucket : plan_.buckets)
        device_.upload(regionOf(bucket), std::vector<std::byte>(bucket.bytes));
    std::vector<std::pair<Index, std::function<void()>>> uploads;
    for (TensorId id = 0; id < program_.tensors.size(); ++id) {
        if (program_.tensors[id].isUploaded() && plan_.tensors[id].bytes > 0)
            uploads.emplace_back(plan_.tensors[id].bytes, [this, id] { upload(id); });
    }
    for (std::size_t index = 0; index < launches_.size(); ++index) {
        const Launch& launch = launches_[index];
        if (launch.candidate.packedBytes == 0 || plan_.firstToPack[index] != index) continue;
        uploads.emplace_back(launch.candidate.packedBytes, [this, &launch] {
            const HostTensor filters = program_.startingValue(launch.step->inputs[filterSlot].tensor);
            device_.pack(*launch.step, launch.candidate, filters, launch.inputs[filterSlot]);
        });
    }
    // The largest first: where the device's memory is the host's, their copies come and go before the rest is touched.
    std::ranges::sort(uploads, std::greater(), [](const auto& each) { return each.first; });
    double total = 0;
    for (const auto& [bytes, work] : uploads) total += static_cast<double>(bytes);
    double done = 0;
    for (const auto& [bytes, work] : uploads) {
        work();
        onUpload((done += static_cast<double>(bytes)) / total);
    }
}

void Executable::upload(TensorId id) {
    const Tensor& tensor = program_.tensors[id];
    const Region whole = regionOf(plan_.tensors[id]);
    if (tensor.lifetime == Lifetime::state) {
        device_.upload(whole, startingState_.emplace(tensor.node, program_.startingValue(id)).first->second.bytes());
        return;
    }
    forEachStartingPiece(program_.graph, tensor.node, tensor.layout,
                         [&](Index offset, std::span<const std::byte> bytes) {
                             device_.upload({whole.buffer, whole.offset + offset, std::ssize(bytes)}, bytes);
                         });
}

std::unique_ptr<Pass> Executable::record(std::size_t routine) const {
    const auto [first, end] = program_.stepsOf(routine);
    return device_.record(launches().subspan(first, end - first));
}

std::unique_ptr<Pass> Executable::record() const {
    auto pass = std::make_unique<RoutineSequence>();
    const std::vector<Routine>& routines = program_.graph.routines;
    for (std::size_t routine = 0; routine < routines.size(); ++routine)
        pass->add(record(routine), routines[routine].repeats);
    return pass;
}

Region Executable::regionOf(const Placement& placement) const {
    return {arenas_[placement.arena].get(), placement.offset, placement.bytes};
}

double Executable::expectedSeconds() const {
    double seconds = 0;
    for (const Launch& launch : launches_)
        seconds += launch.expectedSeconds * static_cast<double>(program_.repeatsOf(*launch.step));
    return seconds;
}

void Executable::shortenRoutine(std::size_t routine, double longestS, double shortenedS) {
    double seconds = 0;
    for (const Launch& launch : launches_) seconds += launch.step->routine == routine ? launch.expectedSeconds : 0;
    Index& repeats = program_.graph.routines[routine].repeats;
    if (seconds * static_cast<double>(repeats) > longestS)
        repeats = std::max<Index>(static_cast<Index>(shortenedS / seconds), 1);
}

HostTensor Executable::download(NodeId node) const {
    return downloadTensor(device_, regionOf(node), program_.tensors[program_.tensorOf.at(node)].layout);
}

HostTensor Executable::downloadOnDemand(NodeId node) const {
    const Layout& layout = program_.tensors[program_.tensorOf.at(node)].layout;
    return HostTensor::onDemand(layout, [&device = device_, whole = regionOf(node), rowBytes = layout.rowBytes()](
                                            Index firstRow, Index rows, std::byte* to) {
        device.download({whole.buffer, whole.offset + firstRow * rowBytes, rows * rowBytes},
                        std::span(to, rows * rowBytes));
    });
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

KnownValues Executable::inputsOnDemand(std::size_t step) const {
    KnownValues values;
    for (const Operand& input : program_.steps[step].inputs) {
        if (values.contains(input.node)) continue;
        values.emplace(input.node, input.constant ? startingValueOnDemand(program_.graph, input.node, input.layout)
                                                  : downloadOnDemand(input.node));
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
