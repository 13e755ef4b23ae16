// The batches that Lambda's wrapper of tf_cnn_benchmarks picks by a GPU's memory.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "engine/core/inventory.h"

namespace tensordyno {

/// Asks for them, in place of a number.
inline constexpr std::string_view lambdaBatchesWord = "lambda";

struct LambdaBatches {
    std::vector<Test> tests;
    std::string explanation;  ///< which of Lambda's entries served, as a sentence
};

/// A size of memory that Lambda has no entry for gets the next smaller one's, and a model that it does not list keeps
/// its batch. Throws a UsageError if the device is smaller than every entry, or Lambda lists none of the models.
LambdaBatches withLambdaBatches(std::vector<Test> tests, const DeviceInfo& device);

}  // namespace tensordyno
