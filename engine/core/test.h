#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "engine/core/file_settings.h"
#include "engine/core/language.h"

namespace tensordyno {

// These keep every count of elements, bytes and operations far inside 64 bits.
inline constexpr std::int64_t maxBatch = 1'000'000;
inline constexpr std::int64_t maxImageSide = 8192;
inline constexpr std::int64_t maxLength = 1 << 24;
inline constexpr std::int64_t maxPixelsPerBatch = std::int64_t{1} << 40;
inline constexpr std::int64_t maxSteps = 448;  ///< as many tokens as Whisper has positions

/// A test with this batch runs the largest one that fits the device.
inline constexpr std::int64_t largestBatch = -1;

// The passes of the methods that reproduce other benchmarks, unless their time runs out.
inline constexpr std::size_t aiBenchmarkPasses = 22;  ///< with the first, which is dropped
inline constexpr std::size_t tfCnnWarmUpSteps = 10;
inline constexpr std::size_t tfCnnTimedSteps = 100;
inline constexpr std::size_t llamaBenchRepeats = 5;
inline constexpr double llamaBenchTimeLimitS = 60;

/// When to stop sampling. With neither `iterations` nor `durationS`: once the median is known well, or at the limit.
struct PassRule {
    std::optional<std::int64_t> iterations;
    std::optional<double> durationS;
    double timeLimitS = 10;
    Method method = Method::median;
    bool operator==(const PassRule&) const = default;
};

inline constexpr std::string_view burnInName = "burn-in";  ///< of the microbenchmark, and of its suite

/// Whether a test's `model` names no network, but one of the microbenchmarks of microbenchmark.h.
inline bool isMicrobenchmark(std::string_view model) {
    return model.starts_with("conv:") || model.starts_with("gemm:") || model.starts_with("rnn:") ||
           model.starts_with("peak:") || model.starts_with("link:") || model == burnInName;
}

/// A user's own model.
struct ModelFile {
    std::string path;    ///< absolute, in UTF-8
    std::string sha256;  ///< of it, its external weights and its inputs' files; empty until it has been read
    FileSettings settings;
    bool operator==(const ModelFile&) const = default;
};

/// One piece of work, the same on any device.
struct Test {
    std::string id;  ///< "SUITE/ID", or "model/NAME" for a model run on its own
    std::string model;
    Mode mode = Mode::inference;
    Precision precision = Precision::fp32;
    KernelSet kernels = KernelSet::best;
    Optimizer optimizer = Optimizer::sgd;
    std::int64_t batch = 1;
    std::optional<Sizes> size;  ///< absent: the model's own
    PassRule rule;
    Variant variant = Variant::usual;
    double learningRate = 1e-4;
    bool together = false;  ///< a team of devices does it as one; the batch is each member's
    std::optional<ModelFile> file;
    LanguageWork language;
    std::optional<std::int64_t> steps;  ///< of denoising, or tokens of a transcript; absent: the model's own, or none
    bool operator==(const Test&) const = default;
};

}  // namespace tensordyno
