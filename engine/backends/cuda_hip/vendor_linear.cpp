#include "engine/backends/cuda_hip/vendor_linear.h"

#include "engine/compile/packed_weights.h"

namespace tensordyno::cuda_hip {
namespace {

constexpr Index fewestRows = 32;

/// The same on plain weights, as the fully connected layer that libraries are asked for.
Step asConvolution(Step step) {
    const auto asImages = [](Shape& shape) {
        if (shape.size() == 2) shape = {shape[0], 1, 1, shape[1]};
    };
    step.mainOp = Op::conv;
    step.inputs[filterSlot].layout.type = step.inputs[0].layout.type;
    asImages(step.epilogue.shape);
    for (Operand& input : step.inputs) asImages(input.layout.shape);
    for (Operand& output : step.outputs) asImages(output.layout.shape);
    return step;
}

Index copyBytesOf(const Step& plain) { return roundUp(plain.inputs[filterSlot].layout.bytes(), regionAlignment); }

}  // namespace

std::vector<Candidate> vendorLinearCandidates(VendorKernels& vendor, const Step& step) {
    const Layout& x = step.inputs[0].layout;
    if (step.mainInputs > 2 || x.rows() < fewestRows || x.type == DataType::int8Blocks) return {};
    const Step plain = asConvolution(step);
    std::vector<Candidate> candidates = vendor.candidates(plain);
    for (Candidate& candidate : candidates) {
        candidate.name += ", on decoded weights";
        candidate.workspaceBytes += copyBytesOf(plain);
        candidate.packedBytes = PackedWeights(step.inputs[filterSlot].layout, 1).bytes;
    }
    return candidates;
}

std::vector<Command> planVendorLinear(VendorKernels& vendor, const Step& step, Candidate candidate,
                                      kernels::Addresses addresses, const kernels::Target& target) {
    const Step plain = asConvolution(step);
    std::vector<Command> commands{kernels::planDecoding(step.inputs[filterSlot].layout, addresses.inputs[filterSlot],
                                                        step.inputs[0].layout.type, addresses.workspace, target)};
    addresses.inputs[filterSlot] = addresses.workspace;
    addresses.workspace += copyBytesOf(plain);
    candidate.workspaceBytes -= copyBytesOf(plain);
    std::ranges::move(vendor.plan(plain, candidate, addresses), std::back_inserter(commands));
    return commands;
}

}  // namespace tensordyno::cuda_hip
