// What is wrong with a device, in its owner's words. A false alarm sends a sound card back to the shop, so every limit
// here is wide. docs/reference/checkup.md has their reasons.
#pragma once

#include "engine/analysis/checkup/evidence.h"

namespace tensordyno {

enum class Condition : std::uint8_t { good, attention, faulty, notJudged };

Vocabulary vocabularyOf(Condition /*unused*/);

struct Finding {
    Condition condition = Condition::attention;
    std::string cause;  ///< a sentence without its full stop
    std::string advice;

    std::string text() const { return cause + ". " + advice; }
};

/// A measured peak beside the card's nominal figure.
struct RatedPeak {
    std::string title;  ///< "Arithmetic"
    std::string unit;
    double measured = 0;
    std::optional<double> nominal;
    std::optional<double> leastSoundShare;  ///< absent if it is not judged

    std::optional<double> share() const { return nominal ? std::optional(measured / *nominal) : std::nullopt; }
    bool isLow() const { return leastSoundShare && share() < leastSoundShare; }
    bool isLowerThanUsual() const;
    bool isImplausible() const;
};

std::optional<RatedPeak> arithmeticOf(const Evidence& evidence);
std::optional<RatedPeak> bandwidthOf(const Evidence& evidence);

/// The slot's link, with the card's best as its rating has that. What a measured transfer disproves is 0.
std::optional<PcieLink> slotLinkOf(const Evidence& evidence);

// Each gives nothing if all is well, or nothing is known.
std::optional<Finding> arithmeticFinding(const Evidence& evidence);
std::optional<Finding> heatFinding(const Evidence& evidence);
std::optional<Finding> linkFinding(const Evidence& evidence);

/// What holds its speed down. Any run can have these.
std::vector<Finding> hindrancesOf(const Evidence& evidence);

/// All of a checkup's: faults first, and causes before their symptoms.
std::vector<Finding> findingsOf(const Evidence& evidence);

}  // namespace tensordyno
