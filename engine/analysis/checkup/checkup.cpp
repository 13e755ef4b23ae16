#include "engine/analysis/checkup/checkup.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "engine/analysis/qualifiers.h"
#include "engine/core/text.h"
#include "engine/planning/checkup_plan.h"
#include "engine/planning/suite.h"

namespace tensordyno {
namespace {

constexpr double shortestLoadS = 30;

/// Null unless it was long enough to show heat.
const Result* loadOf(const Evidence& evidence) {
    const Result* load = evidence.verifiedFor("load");
    return load != nullptr && load->measurement.timedS >= shortestLoadS ? load : nullptr;
}

/// What does not fit, or what the device lacks, has had its answer.
bool isComplete(const Evidence& evidence) {
    const auto hasRun = [&](const Test& test) {
        const Result* result = evidence.resultFor(purposeOf(test.id));
        return result != nullptr && result->status != Status::cancelled;
    };
    return std::ranges::all_of(findSuite(checkupSuite).tests, hasRun) && loadOf(evidence) != nullptr &&
           evidence.verifiedFor("arithmetic") != nullptr && evidence.verifiedFor("memory") != nullptr;
}

bool holdsForAPeak(const Evidence& evidence, bool (RatedPeak::*holds)() const) {
    return std::ranges::any_of(std::array{arithmeticOf(evidence), bandwidthOf(evidence)},
                               [&](const std::optional<RatedPeak>& peak) { return peak && std::invoke(holds, *peak); });
}

/// Empty if it is judged.
std::string whyNotJudged(const Evidence& evidence) {
    if (evidence.device.kind == DeviceKind::software) return "This is a software driver on the processor, and no card.";
    if (!isGpu(evidence.device)) return "Only graphics cards have a rating to be held to.";
    if (evidence.device.kind == DeviceKind::integratedGpu)
        return "Built-in graphics depend on the machine's memory and cooling.";
    if (evidence.isPortable()) return "Each laptop sets its own limits on power and heat.";
    if (evidence.match.isAmbiguous) return "Several cards with different ratings look alike to the system.";
    if (holdsForAPeak(evidence, &RatedPeak::isImplausible))
        return "It is far faster than the rating that Tensordyno has for it, so that must be another card's.";
    return evidence.match.rating ? "" : "Tensordyno has no rating for this card.";
}

void judge(Checkup& checkup, const Evidence& evidence) {
    const auto conclude = [&](Condition condition, std::string headline, std::string advice) {
        checkup.condition = condition;
        checkup.headline = std::move(headline);
        checkup.advice = std::move(advice);
    };
    checkup.findings = findingsOf(evidence);
    if (!checkup.findings.empty()) {
        const Finding& first = checkup.findings.front();
        conclude(first.condition, first.cause, first.advice);
    } else if (!isComplete(evidence)) {
        conclude(Condition::notJudged, "The check is not complete",
                 canResume(evidence.run)
                     ? "No fault was found so far. Run the rest to get an answer."
                     : "No fault was found, but an answer needs the whole check, with its full load.");
    } else if (const std::string reason = whyNotJudged(evidence); !reason.empty()) {
        conclude(Condition::notJudged, "No fault was found, but its speed is not judged", reason);
    } else if (!checkup.bandwidth.value().nominal) {
        conclude(Condition::notJudged, "No fault was found, but its memory is not judged",
                 "Its memory's speed could not be held to a rating.");
    } else if (holdsForAPeak(evidence, &RatedPeak::isLowerThanUsual)) {
        conclude(Condition::good, "No fault was found",
                 "It is somewhat slower than most of its kind. Close other programs, and check again.");
    } else {
        conclude(Condition::good, "This card is healthy", "It is as fast as it should be. There is nothing to do.");
    }
}

std::vector<std::string> passedChecksOf(const Evidence& evidence) {
    std::vector<std::string> passed;
    const bool hasVerified = std::ranges::count(evidence.results, Status::ok, &Result::status) > 0;
    if (hasVerified && !canResume(evidence.run) && !arithmeticFinding(evidence))
        passed.emplace_back("Computes correctly");
    if (const Result* load = loadOf(evidence);
        load != nullptr && !evidence.isPortable() && !heatFinding(evidence) && !wasThrottled(*load)) {
        const std::optional<double> peakC = load->sensors ? load->sensors->peakTemperatureC : std::nullopt;
        passed.push_back("Holds its speed" + (peakC ? fmt::format(", at {:.0f} °C", *peakC) : " under load"));
    }
    if (const std::optional<PcieLink> link = slotLinkOf(evidence); link && !linkFinding(evidence)) {
        const bool hasFewer = evidence.match.rating && link->width > 4 && link->width < link->cardWidth;
        passed.push_back(fmt::format("PCIe{} ×{}{}", link->generation > 0 ? fmt::format(" {}.0", link->generation) : "",
                                     link->width,
                                     hasFewer ? fmt::format(" of {}, which is enough", link->cardWidth) : ""));
    }
    return passed;
}

std::string ratingTextOf(const Checkup& checkup, const Evidence& evidence) {
    if (const std::string reason = whyNotJudged(evidence); !reason.empty()) return "Not judged. " + reason;
    if (!checkup.arithmetic || !checkup.bandwidth) return "Not judged, since a test is missing.";
    const bool isLow = checkup.arithmetic->isLow() || checkup.bandwidth->isLow();
    if (!isLow && !checkup.bandwidth->nominal) return "Its memory is not judged; its arithmetic is sound.";
    if (!isLow && holdsForAPeak(evidence, &RatedPeak::isLowerThanUsual))
        return fmt::format("Nearly: that is lower than usual for the {}.", *checkup.card);
    const bool showsHalf = evidence.match.rating->countsPairs && checkup.arithmetic->share() < 0.75;
    return fmt::format("{} for the {}.{}", isLow ? "No: that is too slow" : "Yes: that is normal", *checkup.card,
                       showsHalf && !isLow ? " It seldom reaches more than half of its rated arithmetic." : "");
}

std::string absenceOf(const Result* result) {
    if (result == nullptr || result->status == Status::cancelled) return "not run";
    if (result->fit) return "does not fit: needs " + formatGigabytes(result->fit->neededBytes);
    return result->status == Status::invalid ? "wrong numbers" : std::string(nameOf(result->status));
}

PurposeSpeed speedFor(const Evidence& evidence, std::string_view purpose, std::string title) {
    const Result* result = evidence.resultFor(purpose);
    PurposeSpeed speed{.purpose = std::move(title), .unit = absenceOf(result)};
    if (result == nullptr) return speed;
    speed.work = shortWorkTitle(evidence.run.info, result->work);
    if (isSmallerWork(result->test)) speed.marks.emplace_back("smaller work");
    if (result->status != Status::ok) return speed;
    const double throughput = result->measurement.throughput.value();
    speed.number =
        formatPlainFigure(purpose == "pictures" ? 1 / throughput : throughput) + (purpose == "speech" ? "×" : "");
    speed.unit = purpose == "pictures" ? "s a picture" : purpose == "speech" ? "real time" : result->unit;
    addQualifiers(speed.marks, *result);
    return speed;
}

Checkup checkupOf(const Evidence& evidence) {
    const DeviceInfo& device = evidence.device;
    const RunInfo& run = evidence.run.info;
    const std::optional<Rating>& rating = evidence.match.rating;
    const std::int64_t soldBytes =
        rating && rating->memoryGib ? static_cast<std::int64_t>(*rating->memoryGib * 0x1p30) : device.memoryBytes;
    Checkup checkup{
        .device = device,
        .card = rating ? std::optional(rating->name) : std::nullopt,
        .title = plainNameOf(device),
        .subtitle = dotted({formatGigabytes(soldBytes) + (device.sharedMemory ? " of main memory" : ""),
                            isGpu(device) ? "through " + apiTitle(device.api) : "", device.driver,
                            run.started.substr(0, 10), run.imported ? "imported, and not verified here" : ""}),
        .passed = passedChecksOf(evidence),
        .arithmetic = arithmeticOf(evidence),
        .bandwidth = bandwidthOf(evidence),
        .speeds = {speedFor(evidence, "chat", "Chat"), speedFor(evidence, "pictures", "Pictures"),
                   speedFor(evidence, "speech", "Speech"), speedFor(evidence, "training", "Training")},
        .chatLadder = chatLadderOf(evidence),
        .trainingLadder = trainingLadderOf(evidence),
        .outlooks = outlooksOf(evidence)};
    judge(checkup, evidence);
    checkup.ratingText = ratingTextOf(checkup, evidence);
    return checkup;
}

}  // namespace

std::vector<Checkup> checkupsOf(const RunRecord& run) {
    std::vector<Checkup> checkups;
    if (!isCheckup(run.info)) return checkups;
    for (const DeviceInfo& device : run.info.devices) checkups.push_back(checkupOf(Evidence(run, device.id)));
    return checkups;
}

std::vector<Work> worksRelatedTo(const RunRecord& run) {
    std::vector<Work> works;
    if (!isCheckup(run.info)) return works;
    const auto add = [&](const Work& work) {
        if (std::ranges::count(works, work) == 0) works.push_back(work);
    };
    for (const Result& result : run.results) {
        const std::string purpose = purposeOf(result.test);
        if (purpose == "chat" || purpose == "training") std::ranges::for_each(worksRankedWith(result.work), add);
    }
    for (const DeviceFacts& facts : run.info.facts) {
        for (const ModelFit& model : facts.fits) add(workOf(model.test));
    }
    return works;
}

}  // namespace tensordyno
