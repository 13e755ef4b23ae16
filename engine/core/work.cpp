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
            .method = test.rule.method};
}

std::string keyOf(const Work& work) {
    return jsonText(Json::array({work.model, nameOf(work.variant), nameOf(work.mode), work.batch,
                                 work.size ? toJson(*work.size) : Json(), nameOf(work.precision), nameOf(work.kernels),
                                 work.optimizer ? Json(nameOf(*work.optimizer)) : Json(), nameOf(work.method)}));
}

}  // namespace tensordyno
