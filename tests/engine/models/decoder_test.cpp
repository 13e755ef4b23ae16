#include "engine/models/decoder.h"

#include <gmock/gmock.h>

#include "engine/models/zoo.h"

namespace tensordyno {
namespace {

Test testOf(const std::string& model, const LanguageWork& work) {
    return {.model = model, .precision = Precision::int8, .batch = 1, .language = work};
}

struct Published {
    std::string model;
    std::string weights;
    Index parameters;  // by transformers
    Index bytes;       // of llama.cpp's tensors
};

TEST(LanguageModels, HaveThePublishedParametersAndBytes) {
    const std::vector<Published> table{{"llama-2-7b", "q4_0", 6'738'415'616, 3'825'065'984},
                                       {"llama-3.2-1b", "q4_k_m", 1'235'814'400, 799'862'784},
                                       {"llama-3.1-8b", "q4_k_m", 8'030'261'248, 4'912'898'048},
                                       {"qwen2.5-14b", "q4_k_m", 14'770'033'664, 8'982'142'976},
                                       {"qwen3-30b-a3b", "q4_k_m", 30'532'122'624, 18'550'716'416},
                                       {"smollm2-135m", "q4_k_m", 134'515'008, 103'668'480}};
    ASSERT_EQ(table.size(), chatModels().size());
    for (const auto& [name, weights, parameters, bytes] : table) {
        const Model model = buildModel(testOf(name, {.weights = weights, .generate = 1}));
        Index counted = 0;
        for (const LayerInfo& layer : model.layers) counted += layer.parameters;
        EXPECT_EQ(counted, parameters) << name;
        EXPECT_EQ(model.weightBytes, bytes) << name;
    }
}

TEST(LanguageModels, FallBackToTheTypesOfTheRealFileWhereRowsAreNoMultipleOf256) {
    std::map<std::string_view, int> tensors;
    for (const auto& [name, weight] : languageModelOf(testOf("smollm2-135m", {"q4_k_m", 1})).weights)
        tensors[infoOf(weight.type).name] += weight.shape.size() > 1 ? 1 : 0;
    std::erase_if(tensors, [](const auto& each) { return each.second == 0; });
    EXPECT_EQ(tensors, (decltype(tensors){{"q5_0", 166}, {"q4_k", 16}, {"q8_0", 15}, {"q6_k", 14}}));
}

TEST(LanguageModels, TakeALongPromptInStretchesOf512Rows) {
    std::vector<std::array<Index, 3>> routines;
    for (const auto& [tokens, repeats, position] : planOf({.prompt = 600, .generate = 7, .depth = 10}, 2).routines)
        routines.push_back({tokens, repeats, position});
    EXPECT_EQ(routines, (decltype(routines){{256, 2, 10}, {88, 1, 522}, {1, 7, 610}}));
}

}  // namespace
}  // namespace tensordyno
