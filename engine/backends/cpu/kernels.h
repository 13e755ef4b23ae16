// The CPU's kernels. Rows have no gaps here, and every tensor is float32.
#pragma once

#include <functional>

#include "engine/compile/device.h"

namespace tensordyno::cpu {

/// A step, and where its tensors are.
struct Bound {
    const Step* step = nullptr;
    std::vector<const float*> inputs;
    std::vector<float*> outputs;
    std::byte* workspace = nullptr;
};

/// Uses all threads, and allocates nothing.
using Task = std::function<void()>;

inline constexpr Index floatBytes = sizeof(float);

int threadCount();

/// This thread's part of `count` items, inside a parallel region.
struct Share {
    Index begin = 0;
    Index end = 0;
};
Share shareOf(Index count);

Task bindMap(const Bound& bound);
Task bindReduction(const Bound& bound);

/// Runs `head`, which leaves the head's values in the first outputs, and then the step's tail on them.
Task withSeparateTail(Task head, const Bound& bound);

/// Pools, depthwise convolutions and copies.
Index windowWorkspace(const Step& step);
Task bindWindow(const Bound& bound);

/// A convolution or its data gradient.
Candidate ownContraction(const Step& step);
std::vector<std::byte> packOwnFilters(const Step& step, const float* filters);
Task bindContraction(const Bound& bound);

/// For the convolutions that it suits.
inline constexpr std::size_t winogradVariant = 1;
std::optional<Candidate> winogradCandidate(const Step& step);
std::vector<std::byte> packWinogradFilters(const Step& step, const float* filters);
Task bindWinograd(const Bound& bound);

Candidate ownWeightGradient(const Step& step);
Task bindWeightGradient(const Bound& bound);

std::string oneDnnVersion();
std::vector<Candidate> oneDnnCandidates(const Step& step);
std::vector<std::byte> packOneDnnFilters(const Step& step, const Candidate& candidate, const float* filters);
Task bindOneDnn(const Bound& bound, const Candidate& candidate);

}  // namespace tensordyno::cpu
