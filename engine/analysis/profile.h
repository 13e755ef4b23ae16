// A profiled result's steps, summed up by layer.
#pragma once

#include <array>

#include "engine/core/result.h"

namespace tensordyno {

struct LayerTime {
    std::string layer;
    std::array<double, 3> stageMs{};  ///< by Stage
    std::int64_t flops = 0;
    std::int64_t bytes = 0;
    std::string kernel;  ///< of its longest step

    double ms() const { return stageMs[0] + stageMs[1] + stageMs[2]; }
    double flopsPerSecond() const { return ms() > 0 ? static_cast<double>(flops) * 1000 / ms() : 0; }
    double bytesPerSecond() const { return ms() > 0 ? static_cast<double>(bytes) * 1000 / ms() : 0; }
};

/// In the order in which they first run.
std::vector<LayerTime> layerTimesOf(const Result& result);

/// In words: a header, and then each layer.
std::vector<std::vector<std::string>> profileTable(const Result& result);
inline constexpr std::string_view profileAlignment = "lrrrrrrrrl";  ///< of its columns: left or right

/// How the steps add up beside the pass, and the device's ceilings.
std::string profileSummary(const Result& result);

}  // namespace tensordyno
