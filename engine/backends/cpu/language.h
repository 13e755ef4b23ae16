// The operators of engine/graph/language_operators.h, and attention without a cache.
#pragma once

#include "engine/backends/cpu/kernels.h"

namespace tensordyno::cpu {

Candidate languageCandidate(const Step& step);
Task bindLanguageOperator(const Bound& bound);

Candidate linearCandidate(const Step& step);
Task bindLinear(const Bound& bound);

/// It leaves its values at the start of the workspace.
Index attentionWorkspace(const Step& step);
Task bindAttention(const Bound& bound);

Index attentionGradientWorkspace(const Step& step);
Task bindAttentionGradient(const Bound& bound);

/// Dropout's factors for neighbouring weights of an attention.
void drawAttentionMask(const Bound& bound, std::uint32_t firstWeight, float* mask, Index count);

/// Reads the position from the device.
Index positionOf(const Bound& bound, Index capacity);

}  // namespace tensordyno::cpu
