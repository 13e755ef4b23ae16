#include "engine/compile/attention_step.h"

#include <cmath>

namespace tensordyno {

Attention attentionOf(const Step& step) {
    if (step.attributes.attention) return *step.attributes.attention;
    const auto [width, tokens, pairing] = step.attributes.heads;
    const Shape& cache = step.inputs[1].layout.shape;
    const Index channels = channelsOf(step.epilogue.shape);
    const HeadStrides rows{0, tokens * channels, width, channels};
    const HeadStrides cached{0, cache[1] * cache[2] * width, cache[2] * width, width};
    return {cache[0],
            channels / width,
            tokens,
            cache[2],
            width,
            1 / std::sqrt(width),
            {rows, cached, cached, rows},
            Mask::upToPosition};
}

Index sharersOf(const Step& step) {
    return step.mainOp == Op::cachedAttention ? attentionOf(step).heads / step.inputs[1].layout.shape[1] : 1;
}

}  // namespace tensordyno
