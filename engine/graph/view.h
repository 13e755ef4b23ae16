#pragma once

#include <optional>

#include "engine/graph/shape.h"

namespace tensordyno {

struct ViewAxis {
    Index extent = 1;
    Index targetStep = 1;
    Index sourceStep = 1;
    auto operator<=>(const ViewAxis&) const = default;
};

/// A strided copy: any reshape, slice, transposition, reversal or zero padding. The target is zero where it does not
/// reach. Steps and starts count elements, as if rows had no gaps.
struct View {
    std::vector<ViewAxis> axes;  ///< by falling target step, the last of which is 1
    Index targetStart = 0;
    Index sourceStart = 0;

    /// Sorts and merges the axes. Throws std::invalid_argument unless each clears the next in the target.
    static View of(std::vector<ViewAxis> axes, Index targetStart, Index sourceStart);

    /// It carries a gradient back.
    View inverse() const;

    /// How many elements it copies.
    Index count() const;

    std::optional<Index> sourceOf(Index element) const;

    auto operator<=>(const View&) const = default;
};

}  // namespace tensordyno
