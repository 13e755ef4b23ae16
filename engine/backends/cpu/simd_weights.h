// The inner loops of linear layers. A vector holds the same depth of a panel's rows; see compile/packed_weights.h.
#pragma once

#include "engine/backends/cpu/simd.h"
#include "engine/graph/int8_blocks.h"

namespace tensordyno::cpu {

/// Some groups of one panel. The pointers are those of its first group in each plane.
struct WeightPanel {
    DataType type = DataType::float32;
    const BlockFormat* format = nullptr;
    const std::int32_t* codes = nullptr;
    const std::int32_t* highs = nullptr;
    const std::uint16_t* entries = nullptr;
    const std::int32_t* words = nullptr;
    Count blockShift = 0;  ///< from a group's number to its block's
    Count firstGroup = 0;
    Count groups = 0;
};

/// An expanded group has eight vectors of unsigned bytes, and a scale and an offset for each of its halves.
inline constexpr Count vectorsPerExpandedGroup = 12;

/// Up to tileRows x WeightLoops::blockTileColumns sums.
struct BlockTile {
    const Int8Block* const* rows = nullptr;  ///< tileRows of them, all readable
    const float* panels = nullptr;           ///< expanded, one after another
    Count groups = 0;
    const BlockFormat* format = nullptr;
    const Count* outputOffsets = nullptr;
    Count rowCount = 0;
    Count column = 0;
    Count columnCount = 0;
};

struct WeightLoops {
    const char* name;
    Count blockTileColumns;

    // One row, straight from the packed weights. Both give a sum for each lane.
    void (*multiplyBlocks)(const WeightPanel& panel, const Int8Block* x, float* sums);
    void (*multiplyFloats)(const WeightPanel& panel, const float* x, float* sums);

    // For many rows. The floats are a part of a Tile's panel, with `stride` of them for each depth.
    void (*expandToBytes)(const WeightPanel& panel, float* target);
    void (*expandToFloats)(const WeightPanel& panel, float* target, Count stride);
    void (*multiplyBlockTile)(const BlockTile& tile, const Finish& finish);
};

const WeightLoops& weightLoops();

/// For the targets that Highway has enabled now.
WeightLoops chooseWeightLoops();

}  // namespace tensordyno::cpu
