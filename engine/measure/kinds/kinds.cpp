#include "engine/measure/kinds/kinds.h"

#include <algorithm>

#include "engine/models/zoo.h"

namespace tensordyno {
namespace {

const std::vector<TestKind>& allKinds() {
    static const std::vector kinds{
        learningKind(), selfTestKind(), layerKind(),  largeProductKind(), arithmeticKind(), bandwidthKind(),
        latencyKind(),  transferKind(), burnInKind(), languageKind(),     generativeKind(),
        modelKind(),  // claims whatever is left
    };
    return kinds;
}

}  // namespace

const TestKind& kindOf(const Test& test) {
    return *std::ranges::find_if(allKinds(), [&](const TestKind& kind) { return kind.claims(test); });
}

std::vector<ModelInfo> offeredModels() {
    std::vector<ModelInfo> models = builtInModels();
    for (const TestKind& kind : allKinds()) models.insert(models.end(), kind.models.begin(), kind.models.end());
    return models;
}

}  // namespace tensordyno
