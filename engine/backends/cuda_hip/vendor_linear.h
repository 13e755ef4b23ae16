// A linear layer through a vendor's matrix product, which reads a plain copy of the weights from the workspace. With
// hundreds of rows, making that copy costs less than the vendor's kernels gain on the largest cards.
#pragma once

#include "engine/backends/cuda_hip/vendor_library.h"

namespace tensordyno::cuda_hip {

std::vector<Candidate> vendorLinearCandidates(VendorKernels& vendor, const Step& step);
std::vector<Command> planVendorLinear(VendorKernels& vendor, const Step& step, const Candidate& candidate,
                                      const kernels::Addresses& addresses, const kernels::Target& target);

}  // namespace tensordyno::cuda_hip
