#pragma once

#include <array>
#include <utility>

#include "engine/backends/cpu/simd.h"
#include "engine/graph/shape.h"

namespace tensordyno::cpu {

/// Lists the memory that the next tile is to fetch. A core's own prefetcher does not see a product's next panel coming,
/// and without this the core would either multiply or wait for memory, but never do both.
class Lookahead {
public:
    /// For the next tile alone.
    void add(const float* first, Index floats) {
        const bool isListed =
            count_ > 0 && first >= pieces_[count_ - 1] && first + floats <= pieces_[count_ - 1] + Wanted::pieceFloats;
        for (Index done = 0; !isListed && done < floats && count_ < mostPieces; done += Wanted::pieceFloats)
            pieces_[count_++] = first + done;
    }

    /// What a tile's finish will read and write.
    void addOutputs(const Finish& finish, const Index* offsets, Index column, Index columns) {
        const float* addend = finish.addend == finish.output ? nullptr : finish.addend;
        for (const float* tensor : std::array<const float*, 3>{finish.output, addend, finish.gate}) {
            for (Index row = 0; tensor != nullptr && row < tileRows; ++row)
                add(tensor + offsets[row] + column, columns);
        }
    }

    /// Shares an area out among so many tiles. Each lane holds one area at a time.
    void spread(const Area& area, Index tiles, std::size_t lane = 0) {
        spreads_[lane] = {area, divideUp(area.rows * divideUp(area.columns, Wanted::pieceFloats), tiles)};
    }

    /// Hands out the list, which lasts until the next is begun.
    Wanted take() {
        for (auto& [rest, piecesPerTile, column] : spreads_) {
            for (Index piece = 0; piece < piecesPerTile && rest.rows > 0 && count_ < mostPieces; ++piece) {
                pieces_[count_++] = rest.first + column;
                column += Wanted::pieceFloats;
                if (column < rest.columns) continue;
                column = 0;
                rest.first += rest.stride;
                --rest.rows;
            }
        }
        return {pieces_.data(), std::exchange(count_, 0)};
    }

private:
    struct Spread {
        Area rest;
        Index piecesPerTile = 0;
        Index column = 0;
    };

    static constexpr Index mostPieces = 256;
    std::array<const float*, mostPieces> pieces_{};
    Index count_ = 0;
    std::array<Spread, 3> spreads_{};
};

}  // namespace tensordyno::cpu
