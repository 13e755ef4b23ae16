#include "engine/core/language.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cctype>

#include "engine/core/inventory.h"

namespace tensordyno {

Vocabulary builtInWeights() {
    static constexpr std::array<std::string_view, 5> words{"q4_0", "q4_k_m", "q8_0", "f16", "bf16"};
    return {"weights", words};
}

bool areQuantised(std::string_view weights) {
    return !weights.starts_with("f16") && !weights.starts_with("bf16") && !weights.starts_with("f32");
}

Precision usualPrecisionOf(std::string_view weights) {
    return areQuantised(weights) ? Precision::int8 : Precision::fp16;
}

bool runsLanguageModelsIn(const DeviceInfo& device, Precision precision) {
    if (device.kind == DeviceKind::cpu) return precision != Precision::tf32;
    return std::ranges::count(device.precisions, precision == Precision::int8 ? Precision::fp16 : precision) > 0;
}

std::string weightsTitle(std::string weights) {
    const auto end = std::ranges::find(weights, ',');  // other software's may go on to name the cache's type
    std::transform(weights.begin(), end, weights.begin(),
                   [](unsigned char letter) { return static_cast<char>(std::toupper(letter)); });
    return weights;
}

std::string llamaBenchName(const LanguageWork& work) {
    std::string name = work.prompt > 0 ? fmt::format("pp{}", work.prompt) : "";
    if (work.generate > 0) name += fmt::format("{}tg{}", name.empty() ? "" : "+", work.generate);
    return work.depth > 0 ? fmt::format("{} @ d{}", name, work.depth) : name;
}

}  // namespace tensordyno
