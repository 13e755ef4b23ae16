// How results are put into words, the same in the terminal, the window and exported pictures.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "engine/results/qualifiers.h"
#include "engine/results/run.h"

namespace tensordyno {

/// Joins the parts that are not empty with " · ".
std::string dotted(std::vector<std::string> parts);

/// " (noisy, throttled)"; nothing for no words.
std::string bracketed(const std::vector<std::string>& words);

/// At least three significant digits, and no exponent: "0.0123", "16.7", "12345".
std::string formatFigure(double value);

/// "11.7 M" for an empty unit, "4.09 GFLOP" for "FLOP".
std::string formatScaled(double value, std::string_view unit);

/// Rounded as befits an estimate: "35 s", "2 min", "1 h 10 min".
std::string formatRoughTime(double seconds);

std::string formatBatch(std::int64_t batch);

/// "224x224", or "length 128" for a sequence.
std::string formatImageSize(const ImageSize& size);

/// "Vulkan" for "vulkan".
std::string apiTitle(const std::string& api);

/// "GeForce RTX 4070 (Vulkan)". A software device says that it is one.
std::string deviceTitle(const DeviceInfo& device);

/// "on cuda:0", or "together".
std::string placeText(const std::string& device);

/// "12.0 GiB · NVIDIA 580.1"
std::string deviceDetails(const DeviceInfo& device);

/// "ResNet-50 training". AI Benchmark's tests start with their number.
std::string workTitle(const RunInfo& run, const Result& result);

struct NamedDetails {
    bool batch = true;
    bool precision = true;
    bool kernels = true;  ///< only of an exercise, whose suite may have several sets
};

/// "batch 8 · 224x224 · fp32 · sgd", for where the suite is known.
std::string shortWorkDetails(const Result& result, NamedDetails named = {});

/// The same, with the variant and method unless they are the usual ones.
std::string workDetails(const Result& result, NamedDetails named = {});

std::string suiteTitle(const std::string& name);

/// The suite's name, or else the models'.
std::string workloadTitle(const RunInfo& run);

/// "Vulkan: CAUSE REMEDY"
std::string problemText(const Problem& problem);

// A result's figures with their units; empty if it has none.
std::string speedText(const Result& result);        ///< "16.7 images/s"
std::string passTimeText(const Result& result);     ///< "479 ms ±0.4%"
std::string computeRateText(const Result& result);  ///< "137 GFLOP/s"

std::string shareOfPeakText(const Result& result);  ///< "62%"
std::string kernelText(const Result& result);       ///< of the first step

std::string transportText(const Result& result);  ///< "Open MPI v4.1.4 over RDMA (mlx5_0:1)"

std::string energyText(const Result& result);  ///< "1.25 J", per item; "~1.25 J" if it is rough

/// "verified", "imported" or "reported" by other software, with its qualifiers; or why there is no speed.
std::string statusText(const RunInfo& run, const Result& result);

/// What a reader must know besides the figures: why it failed, noise, the runner's notes, rejected kernels.
std::vector<std::string> remarksOn(const Result& result);

struct RunRemark {
    std::string subject;  ///< the tests that it is about
    std::string text;
    bool failure = false;
};

/// The remarks on all results, each said once, failures first.
std::vector<RunRemark> remarksOn(const RunRecord& run);

/// "AI Benchmark 0.1.2 on TensorFlow 1.15.3, from log.txt"
std::string originText(const Origin& origin);

/// A sentence or two on how much was verified and how much went wrong.
std::string outcomeOf(const RunRecord& run);

}  // namespace tensordyno
