#include "engine/backends/cuda_hip/vendor_linear.h"

#include "engine/kernels/decoded_linear.h"

namespace tensordyno::cuda_hip {
std::vector<Candidate> vendorLinearCandidates(VendorKernels& vendor, const Step& step) {
    return kernels::onDecodedWeights(step, [&](const Step& plain) { return vendor.candidates(plain); });
}

std::vector<Command> planVendorLinear(VendorKernels& vendor, const Step& step, const Candidate& candidate,
                                      const kernels::Addresses& addresses, const kernels::Target& target) {
    const kernels::DecodedLinear decoded = kernels::decodeWeights(step, candidate, target, addresses);
    std::vector<Command> commands{decoded.decoding};
    std::ranges::move(vendor.plan(decoded.step, decoded.candidate, decoded.addresses), std::back_inserter(commands));
    return commands;
}

}  // namespace tensordyno::cuda_hip
