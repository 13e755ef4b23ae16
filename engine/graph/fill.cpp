#include "engine/graph/fill.h"

#include <array>
#include <numbers>

namespace tensordyno {

std::uint64_t stableHash(std::string_view text) {
    std::uint64_t hash = 0xcbf29ce484222325U;
    for (const char letter : text) hash = (hash ^ static_cast<unsigned char>(letter)) * 0x100000001b3U;
    return hash;
}

HostTensor fillTensor(const Layout& layout, const Fill& fill, std::string_view name, Index firstRow) {
    const std::uint64_t seed = stableHash(name);
    const Index channels = layout.channels();
    const double halfRange = std::numbers::sqrt3 * fill.deviation;
    const auto valueAt = [&](Index row, Index channel) -> float {
        if (fill.given) return static_cast<float>(fill.given(row, channel));
        row += firstRow;
        if (fill.oneHot) return static_cast<Index>(randomBits(seed, row) % channels) == channel ? 1 : 0;
        if (fill.below > 0) return static_cast<float>(randomBits(seed, row * channels + channel) % fill.below);
        const auto bits = static_cast<std::int64_t>(randomBits(seed, row * channels + channel));
        return static_cast<float>(fill.mean + halfRange * 0x1p-63 * static_cast<double>(bits));
    };
    HostTensor tensor = layout.pitch == channels ? HostTensor(layout) : HostTensor::zeros(layout);
    forEachRun(layout.shape, [&](const Run& run) {
        std::array<double, longestRun> values{};
        for (Index i = 0; i < run.count; ++i) values[i] = valueAt(run.row, run.channel + i);
        tensor.write(run, values.data());
    });
    return tensor;
}

}  // namespace tensordyno
