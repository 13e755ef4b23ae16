// The work that the suite `checkup` gives each device.
#pragma once

#include <array>

#include "engine/core/run.h"
#include "engine/planning/selection.h"

namespace tensordyno {

/// Lambda's batch for ResNet-50 in fp16 on cards with so much memory.
struct BatchForMemory {
    double gib;
    std::int64_t batch;
};

inline constexpr auto lambdaTrainingBatches = std::to_array<BatchForMemory>(
    {{8, 112}, {10, 136}, {11, 160}, {16, 288}, {24, 448}, {32, 608}, {40, 720}, {48, 928}, {80, 1280}});

bool isCheckup(const RunInfo& run);

/// "chat" for "checkup/chat" and "checkup/chat/smaller". Empty for a test of any other suite.
std::string purposeOf(const std::string& test);

/// Whether it took the place of work that the device is too small or too slow for.
bool isSmallerWork(const std::string& test);

/// Any other test stays as it is, and so does whatever the user chose.
Test checkupTestFor(Test test, const DeviceInfo& device, const TestSelection& selection);

/// The chat and picture models, of which a checkup tells whether they fit. Their `fit` is still to be asked for.
std::vector<ModelFit> modelsToFit(const DeviceInfo& device);

}  // namespace tensordyno
