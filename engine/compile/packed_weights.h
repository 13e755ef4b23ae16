// How devices hold the weights of a `linear`. A file's blocks are unaligned, and each type orders its bits in its own
// way. Packed, all quantised types have one order and about their own size, in four aligned planes.
#pragma once

#include "engine/compile/device.h"
#include "engine/graph/weight_blocks.h"

namespace tensordyno {

/// A panel is `lanes` rows, whose 32-bit words and 16-bit entries alternate. Each plane has panel after panel, and in
/// each group after group.
///
///   codes    A group has 4 words: byte b of word i holds the low four bits of the codes 4i + b and 16 + 4i + b.
///            Codes of 8 bits, and floats, lie in their own order.
///   highs    A word for each further bit of the codes: that of code 4i + b is bit i of byte b.
///   entries  and words, if its Scaling has them: one for each group, and one for each block.
struct PackedWeights {
    enum Plane : std::uint8_t { codes, highs, entries, words };

    PackedWeights(const Layout& weights, Index rowsPerPanel);

    /// Where a panel starts in a plane.
    Index offsetOf(Plane plane, Index panel = 0) const { return starts[plane] + panel * panelBytes[plane]; }

    Index lanes = 1;
    Index panels = 0;  ///< the last is filled up with its last row
    std::array<Index, 4> panelBytes{};
    std::array<Index, 4> starts{};
    Index bytes = 0;
};

/// In pieces, so that the host never holds the packed bytes whole.
void uploadPackedWeights(Device& device, const HostTensor& weights, Index lanes, const Region& region);

}  // namespace tensordyno
