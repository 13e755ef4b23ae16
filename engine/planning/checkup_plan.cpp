#include "engine/planning/checkup_plan.h"

#include <algorithm>

#include "engine/core/chat_models.h"
#include "engine/planning/suite.h"

namespace tensordyno {
namespace {

constexpr std::string_view smallerMark = "/smaller";

/// Drivers keep back a part of what a card is sold with.
bool hasMemoryOf(const DeviceInfo& device, double gib) {
    return static_cast<double>(device.memoryBytes) >= 0.92 * gib * 0x1p30;
}

bool isCard(const DeviceInfo& device) { return device.kind == DeviceKind::discreteGpu; }

Precision halvesOrFloats(const DeviceInfo& device) {
    return std::ranges::count(device.precisions, Precision::fp16) > 0 ? Precision::fp16 : Precision::fp32;
}

void shrinkChat(Test& test, const DeviceInfo& device, const TestSelection& selection) {
    const bool isSoftware = device.kind == DeviceKind::software;
    if (!isSoftware && hasMemoryOf(device, device.sharedMemory ? 12 : 5)) return;
    test.model = isSoftware ? "smollm2-135m" : "llama-3.2-1b";
    if (selection.language.weights.empty()) test.language.weights = "q4_k_m";
}

/// Returns Lambda's batch if it has one for such a card.
std::optional<std::int64_t> lambdaBatchOf(const DeviceInfo& device) {
    std::optional<std::int64_t> found;
    for (const auto& [gib, batch] : lambdaTrainingBatches) {
        if (isCard(device) && hasMemoryOf(device, gib)) found = batch;
    }
    return found;
}

std::int64_t smallerBatchOf(const DeviceInfo& device) {
    if (!isGpu(device)) return 8;
    return isCard(device) && hasMemoryOf(device, 6) ? 64 : hasMemoryOf(device, 3) ? 32 : 8;
}

const Test& testOfSuite(std::string_view suite, const std::string& id) {
    return *std::ranges::find(findSuite(suite).tests, std::string(suite) + "/" + id, &Test::id);
}

}  // namespace

bool isCheckup(const RunInfo& run) { return run.request.suite == checkupSuite; }

std::string purposeOf(const std::string& test) {
    if (test.substr(0, test.find('/')) != checkupSuite) return "";
    const std::string id = idWithinSuite(test);
    return id.substr(0, id.find('/'));
}

bool isSmallerWork(const std::string& test) { return test.ends_with(smallerMark); }

Test checkupTestFor(Test test, const DeviceInfo& device, const TestSelection& selection) {
    const std::string purpose = purposeOf(test.id);
    const bool sizesBatch = purpose == "training" && selection.batches.empty();
    if (purpose == "training" && selection.precisions.empty()) test.precision = halvesOrFloats(device);
    if (sizesBatch) test.batch = lambdaBatchOf(device).value_or(test.batch);

    const Test whole = test;
    if (purpose == "chat") shrinkChat(test, device, selection);
    if (purpose == "pictures" && selection.sizes.empty() && !(isGpu(device) && hasMemoryOf(device, 4)))
        test.size = Sizes{256, 256};
    if (purpose == "speech" && !isGpu(device)) test.model = "whisper-base";
    if (sizesBatch && !lambdaBatchOf(device)) test.batch = smallerBatchOf(device);
    if (test != whole) test.id += smallerMark;
    return test;
}

std::vector<ModelFit> modelsToFit(const DeviceInfo& device) {
    std::vector<ModelFit> models;
    for (const Test& test : findSuite("language").tests) {
        const auto model = std::ranges::find(chatModels(), test.model, &ChatModel::name);
        const bool isToy = test.model == "smollm2-135m";
        if (test.id.ends_with("/generation") && !isToy) models.push_back({std::string(model->title), test});
    }
    for (const auto& [title, id] : {std::pair("Stable Diffusion 1.5", "stable-diffusion-1.5-inference"),
                                    std::pair("Stable Diffusion XL", "sdxl-unet-inference")}) {
        models.push_back({title, testOfSuite("generative", id)});
        models.back().test.precision = halvesOrFloats(device);
    }
    return models;
}

}  // namespace tensordyno
