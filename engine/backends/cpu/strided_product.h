// The product of evenly spaced rows and packed panels.
#pragma once

#include "engine/backends/cpu/kernels.h"
#include "engine/backends/cpu/lookahead.h"

namespace tensordyno::cpu {

struct Factor {
    const float* first = nullptr;
    Index rows = 0;
    Index depth = 0;
    Index pitch = 0;  ///< between rows
    Index step = 1;   ///< between a row's values
};

/// The most columns whose panels of that depth make one chunk; whole panels, and at least one.
inline Index chunkColumnsOf(Index depth) {
    const Index width = simd().tileColumns;
    return std::max<Index>(chunkFloats / (std::max<Index>(depth, 1) * width), 1) * width;
}

/// Gives those columns of the output, whose rows lie `pitch` apart. Each tile fetches what the lookahead hands it.
inline void multiplyRows(const Factor& a, const float* panels, Share columns, const Finish& finish, Index pitch,
                         Lookahead* lookahead = nullptr) {
    const Simd::Multiply multiply = simd().multiplyTile;
    std::array<const float*, tileRows> rows{};
    std::array<Index, tileRows> offsets{};
    for (Index first = 0; first < a.rows; first += tileRows) {
        const Index count = std::min(tileRows, a.rows - first);
        for (Index i = 0; i < tileRows; ++i) {
            const Index row = first + std::min(i, count - 1);
            rows[i] = a.first + row * a.pitch;
            offsets[i] = row * pitch;
        }
        multiply({rows.data(), 1, a.depth, a.step, panels, offsets.data(), count, columns.begin,
                  columns.end - columns.begin, lookahead != nullptr ? lookahead->take() : Wanted()},
                 finish);
    }
}

}  // namespace tensordyno::cpu
