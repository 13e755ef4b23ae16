#include "engine/kernels/decoded_linear.h"

#include "engine/compile/packed_weights.h"

namespace tensordyno::kernels {
namespace {

constexpr Index fewestRows = 32;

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

std::vector<Candidate> onDecodedWeights(const Step& step,
                                        const std::function<std::vector<Candidate>(const Step&)>& candidatesOf) {
    const Layout& x = step.inputs[0].layout;
    if (step.mainInputs > 2 || x.rows() < fewestRows || x.type == DataType::int8Blocks) return {};
    const Step plain = asConvolution(step);
    std::vector<Candidate> candidates = candidatesOf(plain);
    for (Candidate& candidate : candidates) {
        candidate.name += ", on decoded weights";
        candidate.workspaceBytes += copyBytesOf(plain);
        candidate.packedBytes = PackedWeights(step.inputs[filterSlot].layout, 1).bytes;
    }
    return candidates;
}

DecodedLinear decodeWeights(const Step& step, Candidate candidate, const Target& target, Addresses addresses) {
    Step plain = asConvolution(step);
    Dispatch decoding = planDecoding(step.inputs[filterSlot].layout, addresses.inputs[filterSlot],
                                     step.inputs[0].layout.type, addresses.workspace, target);
    addresses.inputs[filterSlot] = addresses.workspace;
    addresses.workspace += copyBytesOf(plain);
    candidate.workspaceBytes -= copyBytesOf(plain);
    return {std::move(decoding), std::move(plain), std::move(candidate), std::move(addresses)};
}

}  // namespace tensordyno::kernels
