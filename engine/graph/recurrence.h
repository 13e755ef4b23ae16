// What built-in and imported recurrent layers share.
#pragma once

#include "engine/graph/rearranging.h"

namespace tensordyno {

/// The constant that recurrent layers start from.
Value zeros(Graph& graph, const Shape& shape);

/// The product of a sequence with filters, which does not wait for the recurrence. It is made for many time steps at
/// once, as far as they fit into 256 MiB.
class HoistedProduct {
public:
    HoistedProduct(Value sequence, Index batch, Value filters, Value bias);

    Index steps() const { return steps_; }
    Value at(Index step) const;

private:
    Value sequence_;
    Index batch_;
    Value filters_;
    Value bias_;
    Index steps_;
    Index stepsAtOnce_;
};

}  // namespace tensordyno
