#include "engine/graph/fill.h"

#include <array>
#include <numbers>

#include "engine/graph/weight_blocks.h"

namespace tensordyno {

HostTensor fillTensor(const Layout& layout, const Fill& fill, std::string_view name, Index firstRow) {
    const std::uint64_t seed = stableHash(name);
    const Index channels = layout.channels();
    if (isQuantised(layout.type)) {
        HostTensor blocks(layout);
        fillWeightBlocks(layout.type, fill.deviation, seed, firstRow * channels / infoOf(layout.type).blockLength,
                         blocks.bytes());
        return blocks;
    }
    const bool isInteger = layout.type == DataType::int32;
    const double scale = std::numbers::sqrt3 * fill.deviation * 0x1p-63;
    HostTensor tensor = layout.pitch == channels ? HostTensor(layout) : HostTensor::zeros(layout);
    forEachSegment(layout.shape, [&](const Segment& segment) {
        std::array<double, longestSegment> values;
        const auto each = [&](auto valueOfChannel) {
            for (Index i = 0; i < segment.count; ++i) {
                const auto value = static_cast<double>(valueOfChannel(segment.channel + i));
                values[i] = isInteger ? value : static_cast<float>(value);
            }
        };
        const Index row = firstRow + segment.row;
        const auto bitsOf = [seed, first = row * channels](Index channel) { return randomBits(seed, first + channel); };
        if (fill.given) {
            each([&](Index channel) { return fill.given(row, channel); });
        } else if (fill.oneHot) {
            each(
                [hot = static_cast<Index>(randomBits(seed, row) % channels)](Index channel) { return channel == hot; });
        } else if (fill.below > 0) {
            each([&](Index channel) { return bitsOf(channel) % fill.below; });
        } else {
            each([=, mean = fill.mean](Index channel) {
                return mean + scale * static_cast<double>(static_cast<std::int64_t>(bitsOf(channel)));
            });
        }
        tensor.write(segment, values.data());
    });
    return tensor;
}

}  // namespace tensordyno
