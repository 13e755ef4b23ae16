#include "engine/analysis/qualifiers.h"

#include <fmt/format.h>

#include <algorithm>

#include "engine/analysis/methods.h"
#include "engine/core/run.h"

namespace tensordyno {
namespace {

constexpr std::string_view untunedStart = "Tuning ran out of time";

bool hasNote(const Result& result, std::string_view start) {
    return std::ranges::any_of(result.notes, [&](const std::string& note) { return note.starts_with(start); });
}

}  // namespace

std::string untunedNote(int steps) {
    return fmt::format("{} with {} step{} left. The next run goes on tuning, and may be faster.", untunedStart, steps,
                       steps == 1 ? "" : "s");
}

std::string fewerRepeatsNote(std::size_t repeats) {
    return fmt::format("On this device it is slow, so it was timed {} time{} instead of {}.", repeats,
                       repeats == 1 ? "" : "s", llamaBenchRepeats);
}

std::string fewerStepsNote(const PhaseTime& phase) {
    return fmt::format("On this device it is slow, so {} of its {} {} {} timed, and the whole is extrapolated.",
                       phase.timedRepeats, phase.repeats, phase.name, phase.timedRepeats == 1 ? "was" : "were");
}

bool wasThrottled(const Result& result) {
    const auto isFault = [](Throttle throttle) { return throttle != Throttle::power; };
    return (result.sensors && result.sensors->throttles && std::ranges::any_of(*result.sensors->throttles, isFault)) ||
           std::ranges::any_of(result.members, wasThrottled);
}

std::vector<std::string> qualifiersOf(const Result& result) {
    std::vector<std::string> words;
    if (result.status != Status::ok) return words;
    if (result.measurement.noisy) words.emplace_back("noisy");
    if (wasThrottled(result)) {
        words.emplace_back("throttled");
    } else if (slowedDown(result)) {
        words.emplace_back("slowed down");
    }
    if (hasNote(result, sharedDeviceNote)) words.emplace_back("shared its device");
    if (hasNote(result, untunedStart)) words.emplace_back("not fully tuned");
    if (hasNote(result, tightMemoryNote) || hasNote(result, littleMemoryLead)) words.emplace_back("short of memory");
    if (hasNote(result, earlierFailureLead)) words.emplace_back("failed before");
    const auto isShortened = [](const PhaseTime& phase) { return phase.timedRepeats < phase.repeats; };
    if (std::ranges::any_of(result.measurement.phases, isShortened)) words.emplace_back("extrapolated");
    if (hasNote(result, mostlyFloatsLead)) words.emplace_back("mostly floating point");
    if (hasNote(result, farFromFp32Lead)) words.emplace_back("far from fp32");
    return words;
}

void addQualifiers(std::vector<std::string>& qualifiers, const Result& result) {
    for (std::string& word : qualifiersOf(result)) {
        if (std::ranges::count(qualifiers, word) == 0) qualifiers.push_back(std::move(word));
    }
}

}  // namespace tensordyno
