#include "engine/analysis/contender_names.h"

#include <algorithm>
#include <array>

#include "engine/core/text.h"
#include "engine/planning/identity.h"

namespace tensordyno {

void giveShortNames(std::vector<Contender>& contenders) {
    using Detail = std::string (*)(const Contender&);
    constexpr std::array<Detail, 10> details{
        [](const Contender& each) { return std::string(each.precision ? nameOf(*each.precision) : ""); },
        [](const Contender& each) { return each.origin ? each.origin->software : apiTitle(each.device.api); },
        [](const Contender& each) { return std::string(nameOf(each.kernels)) + " kernels"; },
        [](const Contender& each) { return each.label; },
        [](const Contender& each) { return each.device.driver; },
        [](const Contender& each) { return placeOf(each.device); },
        [](const Contender& each) { return each.started.substr(0, 10); },
        [](const Contender& each) { return each.device.id; },
        [](const Contender& each) { return "run " + each.run.substr(0, shortIdLength); },
        [](const Contender& each) { return each.run; }};
    for (Contender& each : contenders) each.shortName = plainNameOf(each.device);
    for (const Detail detail : details) {
        std::vector<std::string> names(contenders.size());
        std::ranges::transform(contenders, names.begin(), [&](const Contender& own) {
            const auto isToldApart = [&](const Contender& other) {
                return other.shortName == own.shortName && detail(other) != detail(own);
            };
            return std::ranges::any_of(contenders, isToldApart) ? dotted({own.shortName, detail(own)}) : own.shortName;
        });
        for (std::size_t index = 0; index < names.size(); ++index) contenders[index].shortName = names[index];
    }
}

}  // namespace tensordyno
