#include "engine/analysis/checkup/findings.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <regex>

#include "engine/analysis/acceptance.h"
#include "engine/analysis/metrics.h"
#include "engine/analysis/text/wording.h"
#include "engine/core/microbenchmark.h"
#include "engine/planning/checkup_plan.h"

namespace tensordyno {
namespace {

using Found = std::optional<Finding>;
using Rule = Found (*)(const Evidence&);

// Four fifths of the least that healthy cards are known to measure.
constexpr double leeway = 0.8;
constexpr double leastArithmeticShare = leeway * 0.66;
constexpr double leastPairedArithmeticShare = leeway * 0.5;
constexpr double leastBandwidthShare = leeway * 0.74;
constexpr double mostPlausibleShare = 2;  // an MI250X packs two floats, and its rating counts one

constexpr double leastChatShare = 0.15;
constexpr double fastChat = 100;  ///< in tokens/s; beyond it, launches limit even a sound card
constexpr double mostTemperatureC = 100;

constexpr double leastSustainedShare = 0.9;
constexpr double leastPowerLimitShare = 0.85;
constexpr double leastBusyShare = 0.3;

Finding attention(std::string cause, std::string advice) {
    return {Condition::attention, std::move(cause), std::move(advice)};
}

template <class Predicate>
const Result* firstResult(const Evidence& evidence, Predicate holds) {
    const auto found = std::ranges::find_if(evidence.results, [&](const Result* result) { return holds(*result); });
    return found == evidence.results.end() ? nullptr : *found;
}

bool hasNote(const Result& result, std::string_view start) {
    return std::ranges::any_of(result.notes, [&](const std::string& note) { return note.starts_with(start); });
}

/// A flag may flash up while the clock changes, so it must be there for a quarter of some test.
const Result* heldDownBy(const Evidence& evidence, Throttle throttle) {
    const auto hasIt = [&](const Reading& reading) {
        return reading.throttles && std::ranges::count(*reading.throttles, throttle) > 0;
    };
    return firstResult(evidence, [&](const Result& result) {
        const auto count = result.sensors ? std::ranges::count_if(result.sensors->readings, hasIt) : 0;
        return count > 1 && 4 * count >= std::ssize(result.sensors->readings);
    });
}

/// Payload, in GB/s.
double capacityOf(std::int64_t generation, std::int64_t width) {
    return static_cast<double>(width) * std::exp2(static_cast<double>(generation) - 3);
}

Found memoryErrorFinding(const Evidence& evidence) {
    const Result* load = firstResult(
        evidence, [](const Result& result) { return result.newEccErrors.value_or(EccErrors()) != EccErrors(); });
    if (load == nullptr) return std::nullopt;
    if (load->newEccErrors->uncorrected > 0)
        return Finding{Condition::faulty, "Its memory had errors that it could not correct", "Have the card replaced."};
    return attention("Its memory had errors, which it corrected", "Run the stability test, and see if they go on.");
}

Found crashFinding(const Evidence& evidence) {
    const Result* lost = firstResult(evidence, [](const Result& result) {
        return result.status == Status::crashed || result.status == Status::timedOut;
    });
    if (lost == nullptr) return std::nullopt;
    return attention(fmt::format("The test “{}” {}", workTitle(evidence.run.info, *lost),
                                 lost->status == Status::crashed ? "crashed" : "hung"),
                     "Update the driver, remove any overclock, and check again.");
}

Found rejectionFinding(const Evidence& evidence) {
    if (firstResult(evidence, [](const Result& result) { return !result.rejected.empty(); }) == nullptr)
        return std::nullopt;
    return attention("Some ways of computing failed on it, and others were used",
                     "That is usually the driver's fault. Update it, remove any overclock, and check again.");
}

Found unreachedCardFinding(const Evidence& evidence) {
    if (evidence.device.kind != DeviceKind::cpu || !evidence.device.chosenBecause) return std::nullopt;
    return attention("The graphics card could not be used, so these are the processor's figures",
                     "The System page, or the command 'doctor', says what is missing.");
}

/// Only of NVIDIA's cards, since AMD sells one chip under several numbers.
Found nameFinding(const Evidence& evidence) {
    static const std::regex model(R"((?:RTX|GTX) (\d{3,4})\b)");
    std::smatch chip;
    const std::optional<Rating>& rating = evidence.match.rating;
    const std::string& name = evidence.device.name;
    if (!rating || !std::regex_search(rating->name, chip, model) || !std::regex_search(name, model) ||
        name.find(chip.str(1)) != std::string::npos)
        return std::nullopt;
    return attention(fmt::format("It calls itself {}, but its chip is that of the {}", name, rating->name),
                     "Unless you changed its firmware, show this to the seller.");
}

Found batteryFinding(const Evidence& evidence) {
    if (!evidence.facts.inspection.onBattery) return std::nullopt;
    return attention("It is running on battery", "Laptops slow down to save power. Plug it in, and check again.");
}

Found otherProgramFinding(const Evidence& evidence) {
    constexpr std::int64_t ofAnyDesktop = std::int64_t{3} << 30;
    constexpr auto advice = "Close games, chat servers and other benchmarks, and check again.";
    const Inspection& idle = evidence.facts.inspection;
    if (idle.busyShare >= leastBusyShare)
        return attention(fmt::format("Another program keeps it {:.0f} % busy", 100 * *idle.busyShare), advice);
    if (!evidence.device.sharedMemory && idle.memoryUsedBytes > std::max(ofAnyDesktop, evidence.device.memoryBytes / 2))
        return attention(fmt::format("Other programs hold {} of its memory", formatGigabytes(*idle.memoryUsedBytes)),
                         advice);
    if (firstResult(evidence, [](const Result& result) { return hasNote(result, sharedDeviceNote); }) != nullptr)
        return attention("Another benchmark was using it", "Run one at a time.");
    return std::nullopt;
}

Found powerFinding(const Evidence& evidence) {
    if (evidence.isPortable()) return std::nullopt;
    const Inspection& idle = evidence.facts.inspection;
    if (idle.powerLimitW && idle.powerLimitW < leastPowerLimitShare * idle.defaultPowerLimitW.value_or(0)) {
        return attention(fmt::format("Its power limit is set to {:.0f} W, of the usual {:.0f} W", *idle.powerLimitW,
                                     *idle.defaultPowerLimitW),
                         "Unless you chose that, reset it in the driver's settings or in your tuning tool.");
    }
    if (heldDownBy(evidence, Throttle::hardware) == nullptr || heldDownBy(evidence, Throttle::thermal) != nullptr)
        return std::nullopt;
    return attention("Its board slows it down, as it does when power runs short",
                     "Check the power supply, and that every power cable is pushed home.");
}

Found lowPeakFinding(const std::optional<RatedPeak>& peak, std::string_view subject) {
    if (!peak || !peak->isLow()) return std::nullopt;
    return attention(fmt::format("Its {} reaches only {:.0f} % of its rating", subject, 100 * *peak->share()),
                     "Close other programs, reset any tuning tool, update the driver, and check again. If it stays so "
                     "low, ask the seller.");
}

Found slowChatFinding(const Evidence& evidence) {
    const Result* chat = evidence.verifiedFor("chat");
    const Result* memory = evidence.verifiedFor("memory");
    if (chat == nullptr || memory == nullptr || evidence.isPortable() || isSmallerWork(chat->test)) return std::nullopt;
    const auto passBytes = chat->measurement.values.find(bytesPerPassName);
    const double speed = chat->measurement.throughput.value();
    if (passBytes == chat->measurement.values.end() || speed >= fastChat) return std::nullopt;
    const double bytesPerS = speed * passBytes->second / static_cast<double>(chat->work.language.tokens());
    if (bytesPerS >= leastChatShare * memory->measurement.throughput.value() * bytesPerGb) return std::nullopt;
    return attention("Chat runs far slower than its memory allows",
                     "That is seldom the card's fault. Close other programs, update the driver, and check again.");
}

std::vector<Finding> apply(std::initializer_list<Rule> rules, const Evidence& evidence) {
    std::vector<Finding> findings;
    for (const Rule rule : rules) {
        if (Found found = rule(evidence)) findings.push_back(std::move(*found));
    }
    return findings;
}

std::optional<RatedPeak> peakOf(const Evidence& evidence, std::string_view purpose, std::string title) {
    const Result* result = evidence.verifiedFor(purpose);
    if (result == nullptr) return std::nullopt;
    return RatedPeak{std::move(title), result->unit, result->measurement.throughput.value()};
}

}  // namespace

Vocabulary vocabularyOf(Condition /*unused*/) {
    static constexpr std::array<std::string_view, 4> words{"good", "attention", "faulty", "not-judged"};
    return {.subject = "condition", .words = words};
}

bool RatedPeak::isLowerThanUsual() const { return leastSoundShare && share() < *leastSoundShare / leeway; }

bool RatedPeak::isImplausible() const { return share() > mostPlausibleShare; }

std::optional<RatedPeak> arithmeticOf(const Evidence& evidence) {
    std::optional<RatedPeak> peak = peakOf(evidence, "arithmetic", "Arithmetic");
    const std::optional<Rating>& rating = evidence.match.rating;
    if (!peak || !rating || evidence.verifiedFor("arithmetic")->work.precision != Precision::fp32) return peak;
    peak->nominal = rating->tflops;
    if (!evidence.isPortable())
        peak->leastSoundShare = rating->countsPairs ? leastPairedArithmeticShare : leastArithmeticShare;
    return peak;
}

std::optional<RatedPeak> bandwidthOf(const Evidence& evidence) {
    std::optional<RatedPeak> peak = peakOf(evidence, "memory", "Memory");
    if (!peak || !evidence.match.rating || hasNote(*evidence.verifiedFor("memory"), littleMemoryLead)) return peak;
    peak->nominal = evidence.match.rating->gbPerS;
    if (peak->nominal && !evidence.isPortable()) peak->leastSoundShare = leastBandwidthShare;
    return peak;
}

std::optional<PcieLink> slotLinkOf(const Evidence& evidence) {
    std::optional<PcieLink> link = linkOf(evidence.run, evidence.device.id);
    if (!link || evidence.isPortable()) return std::nullopt;
    if (const std::optional<Rating>& rating = evidence.match.rating; rating && rating->pcieLanes > 0) {
        link->cardWidth = rating->pcieLanes;
        link->cardGeneration = rating->pcieGeneration;
    }
    // Virtual machines and the bridges on some cards report a link that is not the slot's.
    const Result* upload = evidence.verifiedFor("bus");
    const double measured = upload != nullptr ? upload->measurement.throughput.value() : 0;
    if (measured > 2 * capacityOf(link->cardGeneration, link->width)) return std::nullopt;
    if (upload == nullptr || measured > capacityOf(link->generation, link->width)) link->generation = 0;
    return link;
}

Found arithmeticFinding(const Evidence& evidence) {
    const Result* wrong = firstResult(evidence, [](const Result& result) { return result.status == Status::invalid; });
    if (wrong == nullptr) return std::nullopt;
    return Finding{Condition::faulty,
                   fmt::format("It computed wrong numbers in the test “{}”", workTitle(evidence.run.info, *wrong)),
                   "Remove any overclock, update the driver, and check again. If it happens again, the hardware may "
                   "be defective."};
}

Found heatFinding(const Evidence& evidence) {
    if (evidence.isPortable()) return std::nullopt;
    constexpr auto advice = "Check that its fans turn and are clean, and that air can flow through the case.";
    if (const Result* hot = heldDownBy(evidence, Throttle::thermal)) {
        const std::optional<double> peakC = hot->sensors->peakTemperatureC;
        return attention("It gets too hot, and slows down" + (peakC ? fmt::format(" at {:.0f} °C", *peakC) : ""),
                         advice);
    }
    if (const Result* hot = firstResult(evidence, [](const Result& result) {
            return result.sensors && result.sensors->peakTemperatureC >= mostTemperatureC;
        }))
        return attention(fmt::format("It gets too hot: {:.0f} °C", hot->sensors.value().peakTemperatureC.value()),
                         advice);
    const Result* load = evidence.verifiedFor("load");
    if (load == nullptr || !load->measurement.burstThroughput) return std::nullopt;
    const double kept = load->measurement.sustainedThroughput.value_or(0) / *load->measurement.burstThroughput;
    if (kept >= leastSustainedShare) return std::nullopt;
    return attention(fmt::format("It slows down by {:.0f} % under load, most likely from heat", 100 * (1 - kept)),
                     advice);
}

Found linkFinding(const Evidence& evidence) {
    const std::optional<PcieLink> link = slotLinkOf(evidence);
    if (!link || evidence.facts.inspection.hasBattery) return std::nullopt;  // a laptop's external card has 4 lanes
    // AMD's and Intel's bridges claim 16 lanes for cards that have 8, or 4. Half of 16 costs little, and many boards
    // give no more.
    const bool knowsLanes = evidence.match.rating || evidence.device.maker == Maker::nvidia;
    if (link->width <= 4 && (knowsLanes ? link->width < link->cardWidth : 8 * link->width <= link->cardWidth)) {
        return attention(fmt::format("It has only {} of its {} PCIe lanes", link->width, link->cardWidth),
                         "Models load more slowly. Move it to the slot nearest the processor, and check any riser.");
    }
    if (link->generation == 0 || link->generation > 2 || link->generation >= link->cardGeneration) return std::nullopt;
    return attention(
        fmt::format("Its slot runs at PCIe {}.0, and the card can do {}.0", link->generation, link->cardGeneration),
        "Models load more slowly. Unless the board is that old, check its settings and any riser.");
}

std::vector<Finding> hindrancesOf(const Evidence& evidence) {
    return apply({batteryFinding, otherProgramFinding, heatFinding, powerFinding, linkFinding}, evidence);
}

std::vector<Finding> findingsOf(const Evidence& evidence) {
    std::vector<Finding> findings = apply(
        {arithmeticFinding, memoryErrorFinding, crashFinding, nameFinding, rejectionFinding, unreachedCardFinding},
        evidence);
    std::ranges::move(hindrancesOf(evidence), std::back_inserter(findings));
    for (const Found& low : {lowPeakFinding(arithmeticOf(evidence), "arithmetic"),
                             lowPeakFinding(bandwidthOf(evidence), "memory"), slowChatFinding(evidence)}) {
        if (low) findings.push_back(*low);
    }
    return findings;
}

}  // namespace tensordyno
