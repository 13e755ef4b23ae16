#include "engine/models/zoo.h"

#include <fmt/format.h>

#include <algorithm>

#include "engine/core/protocol.h"
#include "engine/formats/model_file.h"
#include "engine/models/catalog.h"
#include "engine/models/decoder.h"

namespace tensordyno {
namespace {

void checkLimits(const ModelInfo& info, Index batch, const Sizes& size) {
    if (batch < 1 || batch > maxBatch) throw UsageError(fmt::format("the batch must be from 1 to {}", maxBatch));
    const auto isAllowed = [&](const Dimension& each) {
        return each.size >= info.smallestSide && each.size <= info.largestSide && each.size % info.sideMultiple == 0;
    };
    if (size.withEach(1) != info.size.withEach(1) || !std::ranges::all_of(size.dimensions(), isAllowed)) {
        throw UsageError(fmt::format("{} takes {} from {} to {}", info.name,
                                     info.size.isSequence() ? "sequences with lengths" : "images with sides",
                                     info.smallestSide, info.largestSide));
    }
    if (batch * size.positions() > maxPixelsPerBatch) {
        throw UsageError(fmt::format("a batch can have at most {} pixels", maxPixelsPerBatch));
    }
}

const CatalogEntry& entryNamed(const std::string& name) {
    for (const std::vector<CatalogEntry>* entries : {&catalogEntries(), &generativeEntries()}) {
        const auto entry = std::ranges::find(*entries, name, [](const CatalogEntry& each) { return each.info.name; });
        if (entry != entries->end()) return *entry;
    }
    throw UsageError(fmt::format("unknown model '{}'", name));
}

const CatalogEntry& entryFor(const Test& test) {
    const CatalogEntry* entry = &entryNamed(test.model);
    if (test.variant != Variant::usual && test.variant != entry->variant)
        throw UsageError(fmt::format("{} has no variant '{}'", test.model, nameOf(test.variant)));
    if (test.mode == Mode::training && !entry->info.trains)
        throw UsageError(fmt::format("{} only runs in inference", test.model));
    return *entry;
}

void buildFromCatalog(Model& model, const Test& test, const TrainingRecipe& recipe) {
    const CatalogEntry& entry = entryFor(test);
    model.size = test.size.value_or(entry.info.size);
    model.unit = entry.info.unit;
    checkLimits(entry.info, test.batch, model.size);
    model.items = test.batch * (entry.info.countsTokens ? model.size.length() : 1);
    if (entry.info.steps) model.steps = test.steps.value_or(*entry.info.steps);
    if (model.steps && (*model.steps < 1 || *model.steps > maxSteps))
        throw UsageError(fmt::format("the steps must be from 1 to {}", maxSteps));

    Net net(model.graph, test.mode, test.variant);
    net.recipe = recipe;
    if (test.variant == Variant::aiBenchmark) net.recipe.weightDecay = 0;
    const Value loss = entry.task(net, {test.batch, model.size, model.steps.value_or(0)});
    model.layers = net.table();
    if (test.mode == Mode::training) addTraining(loss, net.recipe);
}

}  // namespace

std::vector<ModelInfo> builtInModels() {
    std::vector<ModelInfo> models;
    for (const CatalogEntry& entry : catalogEntries()) {
        if (entry.info.name != probeModel) models.push_back(entry.info);
    }
    return models;
}

std::vector<ModelInfo> generativeModels() {
    std::vector<ModelInfo> models(generativeEntries().size());
    std::ranges::transform(generativeEntries(), models.begin(), &CatalogEntry::info);
    return models;
}

Model buildModel(const Test& test) {
    if (isMicrobenchmark(test.model)) return buildMicrobenchmark(test);
    if (test.language) return buildLanguageModel(test);
    Model model;
    model.graph.replica.sharesGradients = test.together && test.mode == Mode::training;
    const TrainingRecipe recipe{
        .optimizer = test.optimizer, .rate = test.learningRate, .scaleLoss = test.precision == Precision::fp16};
    (test.file ? buildFromFile : buildFromCatalog)(model, test, recipe);
    model.graph.scope = {.layer = "random numbers", .stage = Stage::update, .wide = true};
    countPasses(model.graph);
    return model;
}

}  // namespace tensordyno
