#pragma once

#include "engine/core/test.h"

namespace tensordyno {

/// What a result measured. Speeds can be held against each other only if this is the same.
struct Work {
    std::string model;
    Variant variant = Variant::usual;
    Mode mode = Mode::inference;
    std::int64_t batch = 0;
    std::optional<Sizes> size;
    Precision precision = Precision::fp32;
    KernelSet kernels = KernelSet::best;
    std::optional<Optimizer> optimizer;  ///< in training
    Method method = Method::median;
    LanguageWork language;
    std::optional<std::int64_t> steps;
    bool operator==(const Work&) const = default;
};

/// Running the test may still settle its batch and its size.
Work workOf(const Test& test);

/// Equal for equal work. Histories store it, so a new field must add to it only where that field is set.
std::string keyOf(const Work& work);

}  // namespace tensordyno
