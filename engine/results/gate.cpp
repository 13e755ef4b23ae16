#include "engine/results/gate.h"

#include <fmt/core.h>

#include <algorithm>

#include "engine/results/identity.h"
#include "engine/results/wording.h"

namespace tensordyno {
namespace {

std::size_t yardstickOf(const RunComparison& comparison, std::size_t contender, std::size_t baseline) {
    const std::vector<Contender>& all = comparison.contenders;
    const Contender& own = all[contender];
    const auto same = std::ranges::find_if(all, [&](const Contender& other) {
        return other.run == all[baseline].run && other.run != own.run && isSameDevice(other.device, own.device) &&
               other.precision == own.precision && other.kernels == own.kernels;
    });
    return same == all.end() ? baseline : static_cast<std::size_t>(same - all.begin());
}

void addShortfalls(std::vector<std::string>& shortfalls, const RunComparison& comparison, std::size_t contender,
                   std::size_t yardstick, double tolerated) {
    const std::string& name = comparison.contenders[contender].name;
    bool sharesWork = false;
    for (const ComparedWork& row : comparison.rows) {
        const ComparedCell& own = row.cells[contender];
        const std::optional<Spread>& wanted = row.cells[yardstick].speed;
        if (!wanted || (!own.speed && !own.status)) continue;
        sharesWork = true;
        const std::string work = dotted({row.title, row.details});
        if (!own.speed) {
            shortfalls.push_back(fmt::format("{}: {} ended as {}.", name, work, nameOf(*own.status)));
        } else if (const double loss = 1 - own.speed->median / wanted->median; loss > tolerated) {
            shortfalls.push_back(fmt::format("{}: {} is {:.1f}% slower.", name, work, 100 * loss));
        }
    }
    if (!sharesWork) shortfalls.push_back(fmt::format("{} shares no measured work with the baseline.", name));
}

}  // namespace

std::vector<std::string> shortfallsOf(const RunComparison& comparison, std::size_t baseline, double tolerated) {
    const std::vector<Contender>& all = comparison.contenders;
    const auto isOfBaselinesRun = [&](const Contender& each) { return each.run == all.at(baseline).run; };
    const bool isOneRun = std::ranges::all_of(all, isOfBaselinesRun);
    std::vector<std::string> shortfalls;
    for (std::size_t contender = 0; contender < all.size(); ++contender) {
        if (isOneRun ? contender == baseline : isOfBaselinesRun(all[contender])) continue;
        addShortfalls(shortfalls, comparison, contender, yardstickOf(comparison, contender, baseline), tolerated);
    }
    return shortfalls;
}

}  // namespace tensordyno
