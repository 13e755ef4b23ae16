#include "engine/graph/recurrence.h"

#include <algorithm>

#include "engine/graph/host_tensor.h"

namespace tensordyno {
namespace {

constexpr Index hoistedBytes = 256 << 20;

}  // namespace

Value zeros(Graph& graph, const Shape& shape) {
    return source(graph, Op::state, "zeros_" + describeShape(shape), shape, {});
}

HoistedProduct::HoistedProduct(Value sequence, Index batch, Value filters, Value bias)
    : sequence_(sequence),
      batch_(batch),
      filters_(filters),
      bias_(bias),
      steps_(sequence.shape()[0] / batch),
      stepsAtOnce_(std::max<Index>(
          hoistedBytes / bytesOf(DataType::float32) / bias.channels() / (rowsOf(sequence.shape()) / steps_), 1)) {}

// Equal nodes are shared, so only the first call for a stretch adds its product.
Value HoistedProduct::at(Index step) const {
    const Index first = step / stepsAtOnce_ * stepsAtOnce_;
    const Value stretch = slice(sequence_, 0, first * batch_, std::min(stepsAtOnce_, steps_ - first) * batch_);
    return slice(conv(stretch, filters_, {}) + bias_, 0, (step - first) * batch_, batch_);
}

}  // namespace tensordyno
