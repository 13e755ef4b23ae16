#include "engine/analysis/text/checkup_text.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "engine/core/text.h"

namespace tensordyno {
namespace {

using Lines = std::vector<std::string>;

void addHealth(Lines& lines, const Checkup& checkup) {
    lines.push_back(fmt::format("{}: {}. {}", conditionTitle(checkup.condition), checkup.headline, checkup.advice));
    for (std::size_t index = 1; index < checkup.findings.size(); ++index)
        lines.push_back("  Also: " + checkup.findings[index].text());
    if (!checkup.passed.empty()) lines.push_back("  Passed: " + dotted(checkup.passed));
    lines.push_back("As fast as it should be? " + checkup.ratingText);
    for (const auto& peak : {checkup.arithmetic, checkup.bandwidth}) {
        if (peak) lines.push_back(fmt::format("  {}: {}", peak->title, peakText(*peak)));
    }
}

std::string placeText(const Ladder& ladder) {
    const auto place = std::ranges::find(ladder.rungs, Owner::self, &Rung::owner) - ladder.rungs.begin() + 1;
    return fmt::format("Number {} of {} with {}, in {}.", place, ladder.rungs.size(), ladder.work, ladder.unit);
}

void addLadder(Lines& lines, const Ladder& ladder) {
    constexpr std::size_t mostRungs = 5;
    if (ladder.rungs.size() < 2) return;
    lines.push_back(fmt::format("{} beside other cards: {}", ladder.purpose, placeText(ladder)));
    for (const Rung& rung : ladder.neighbours(mostRungs)) {
        lines.push_back(fmt::format("{} {:>2}. {:>6}  {} ({})", rung.owner == Owner::self ? '>' : ' ', rung.place,
                                    formatPlainFigure(rung.throughput), rungTitle(rung), rungDetails(rung)));
    }
}

}  // namespace

std::string_view conditionTitle(Condition condition) {
    constexpr std::array titles{"Healthy", "Needs attention", "Faulty", "Not judged"};
    return titles.at(static_cast<std::size_t>(condition));
}

std::string peakText(const RatedPeak& peak) {
    const std::optional<double> share = peak.share();
    return dotted({share ? fmt::format("{:.0f} % of its rating", 100 * *share) : "",
                   formatPlainFigure(peak.measured) + " " + peak.unit});
}

std::string rungTitle(const Rung& rung) {
    const bool isOthers = rung.owner == Owner::published || std::ranges::count(rung.marks, "imported") > 0;
    return (isOthers ? "" : "Your ") + rung.name;
}

std::string rungDetails(const Rung& rung) {
    return rung.marks.empty() ? rung.measuredBy : rung.measuredBy + ", " + listed(rung.marks);
}

std::string ladderCaption(const Ladder& ladder) {
    if (ladder.rungs.empty()) return "There is no speed to rank.";
    if (ladder.rungs.size() == 1)
        return fmt::format("{}. No other card has done this same work, so there is nothing to rank.", ladder.work);
    return placeText(ladder) + " Longer is better.";
}

std::string estimatesNote(const Checkup& checkup) {
    return std::ranges::any_of(checkup.outlooks, &Outlook::isEstimated)
               ? "“About” is estimated from the memory's speed."
               : "";
}

std::vector<std::string> checkupLines(const Checkup& checkup) {
    Lines lines{dotted({checkup.title, checkup.subtitle})};
    addHealth(lines, checkup);
    for (const PurposeSpeed& speed : checkup.speeds) {
        lines.push_back(fmt::format("{}: {}{}", speed.purpose,
                                    dotted({speed.number + (speed.number.empty() ? "" : " ") + speed.unit, speed.work}),
                                    bracketed(speed.marks)));
    }
    addLadder(lines, checkup.chatLadder);
    addLadder(lines, checkup.trainingLadder);
    if (!checkup.outlooks.empty()) lines.push_back(dotted({"What it can run", estimatesNote(checkup)}));
    for (const Outlook& outlook : checkup.outlooks) {
        lines.push_back(
            fmt::format("  {}: {}{}", outlook.model.title, outlook.model.fit.fits ? "" : "no, it ", outlook.text()));
    }
    return lines;
}

}  // namespace tensordyno
