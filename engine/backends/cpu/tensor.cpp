#include "engine/backends/cpu/tensor.h"

#include <array>

namespace tensordyno::cpu {

void Tensor::decode(Index offset, Index count, float* target) const {
    std::array<double, longestSegment> values{};
    for (Index done = 0; done < count; done += longestSegment) {
        const Index some = std::min(longestSegment, count - done);
        infoOf(type).decode(data, offset + done, some, values.data());
        std::transform(values.begin(), values.begin() + some, target + done,
                       [](double value) { return static_cast<float>(value); });
    }
}

void Tensor::encode(Index offset, Index count, const float* values) const {
    std::array<double, longestSegment> wide{};
    for (Index done = 0; done < count; done += longestSegment) {
        const Index some = std::min(longestSegment, count - done);
        std::copy_n(values + done, some, wide.begin());
        infoOf(type).encode(wide.data(), offset + done, some, data);
    }
}

}  // namespace tensordyno::cpu
