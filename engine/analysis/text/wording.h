// How results are put into words, the same in the terminal, the window and exported pictures.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "engine/analysis/qualifiers.h"
#include "engine/core/run.h"
#include "engine/core/text.h"

namespace tensordyno {

/// "on cuda:0", or "together".
std::string placeText(const std::string& device);

/// "12.0 GiB · NVIDIA 580.1"
std::string deviceDetails(const DeviceInfo& device);

/// "ResNet-50 training". AI Benchmark's tests start with their number.
std::string workTitle(const RunInfo& run, const Result& result);

struct NamedDetails {
    bool batch = true;
    bool precision = true;
    bool kernels = true;  ///< only of a microbenchmark, whose suite may have several sets
    bool depth = true;
    bool size = true;
};

/// "batch 8 · 224x224 · fp32 · sgd", for where the suite is known.
std::string shortWorkDetails(const Result& result, NamedDetails named = {});

/// The same, with the variant and method unless they are the usual ones.
std::string workDetails(const Result& result, NamedDetails named = {});

/// "batch, 3, ?, width": a fixed axis by its size, and an open one by its name.
std::string axesText(const InputInfo& input);

std::string suiteTitle(const std::string& name);

/// The suite's name, or else the models'.
std::string workloadTitle(const RunInfo& run);

// A result's figures with their units; empty if it has none.
std::string speedText(const Result& result);        ///< "16.7 images/s"
std::string passTimeText(const Result& result);     ///< "479 ms ±0.4%"
std::string tailTimeText(const Result& result);     ///< "p90 481 · p99 497 ms"
std::string computeRateText(const Result& result);  ///< "137 GFLOP/s"

std::string shareOfPeakText(const Result& result);  ///< "62%"
std::string kernelText(const Result& result);       ///< of the first step

std::string transportText(const Result& result);  ///< "Open MPI v4.1.4 over RDMA (mlx5_0:1)"

std::string energyText(const Result& result);  ///< "1.25 J", per item; "~1.25 J" if it is rough

/// "verified", "imported" or "reported" by other software, with its qualifiers; or why there is no speed.
std::string statusText(const RunInfo& run, const Result& result);

/// What stands in the place of a speed.
std::string absenceText(const Result& result);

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
