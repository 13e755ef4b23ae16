// Compound steps: several steps that one kernel may do together. Each part still stores all of its outputs, so it is
// checked by itself, and the autotuner may as well run the parts one after another.
#pragma once

#include <span>

#include "engine/compile/step.h"

namespace tensordyno {

/// The parts of a compound around a product, in their order.
struct ProductParts {
    const Step* operand = nullptr;  ///< a pointwise step that makes the product's first factor
    const Step* product = nullptr;
    const Step* pivot = nullptr;  ///< if the sums are moments: the step that picks the row that they are taken around
    const Step* sums = nullptr;   ///< over all rows of the product's result

    explicit ProductParts(const Step& compound);
};

/// Has the operator, epilogue and first slots of its product, or of the pointwise step whose mask follows. With neither
/// it is a batch. A single part is returned as it is.
Step compoundOf(std::span<const Step> parts);

/// Joins each mask with the step that makes its values, and each product with the neighbours that its kernel can do.
/// Gathers the copies of filters, and the updates of state, into batches.
std::vector<Step> joinSteps(std::vector<Step> steps);

}  // namespace tensordyno
