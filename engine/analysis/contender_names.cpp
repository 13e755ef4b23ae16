#include "engine/analysis/contender_names.h"

#include <algorithm>
#include <array>

#include "engine/core/text.h"
#include "engine/planning/identity.h"

namespace tensordyno {
namespace {

/// What stands in brackets behind its name.
std::string settingsIn(const std::string& software) {
    const std::size_t bracket = software.find(" (");
    return bracket == std::string::npos ? "" : software.substr(bracket + 2, software.size() - bracket - 3);
}

}  // namespace

void giveShortNames(std::vector<Contender>& contenders) {
    using Detail = std::string (*)(const Contender&);
    constexpr std::array<Detail, 11> details{
        [](const Contender& each) {
            return each.origin ? each.origin->software.substr(0, each.origin->software.find(" ("))
                               : apiTitle(each.device.api);
        },
        [](const Contender& each) { return std::string(nameOf(each.kernels)) + " kernels"; },
        [](const Contender& each) { return each.label; },
        [](const Contender& each) { return each.origin ? settingsIn(each.origin->software) : ""; },
        [](const Contender& each) { return each.device.driver; },
        [](const Contender& each) { return placeOf(each.device); },
        [](const Contender& each) { return each.started.substr(0, 10); },
        [](const Contender& each) { return each.device.id; },
        [](const Contender& each) {
            return each.started.size() > 16 && !each.origin ? each.started.substr(11, 5) + " UTC" : "";
        },
        [](const Contender& each) { return "run " + each.run.substr(0, shortIdLength); },
        [](const Contender& each) { return each.run; }};
    for (Contender& each : contenders)
        each.shortName = dotted(
            {each.modelTitle, plainNameOf(each.device), std::string(each.precision ? nameOf(*each.precision) : "")});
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
