#include "engine/core/work.h"

#include <nlohmann/json.hpp>

#include "engine/core/json.h"

namespace tensordyno {

Work workOf(const Test& test) {
    const bool updatesWeights = test.mode == Mode::training && !isMicrobenchmark(test.model);
    return {.model = test.model,
            .variant = test.variant,
            .mode = test.mode,
            .batch = test.batch,
            .size = test.size,
            .precision = test.precision,
            .kernels = test.kernels,
            .optimizer = updatesWeights ? std::optional(test.optimizer) : std::nullopt,
            .method = test.rule.method,
            .language = test.language,
            .steps = test.steps};
}

std::string keyOf(const Work& work) {
    Json key = Json::array({work.model, nameOf(work.variant), nameOf(work.mode), work.batch,
                            work.size ? toJson(*work.size) : Json(), nameOf(work.precision), nameOf(work.kernels),
                            work.optimizer ? Json(nameOf(*work.optimizer)) : Json(), nameOf(work.method)});
    if (const LanguageWork& own = work.language) key.push_back({own.weights, own.prompt, own.generate, own.depth});
    if (work.steps) key.push_back(*work.steps);
    return jsonText(key);
}

}  // namespace tensordyno
