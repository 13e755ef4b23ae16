#include "app/worker/vital_signs.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "app/worker/child_process.h"
#include "engine/planning/team_plan.h"

namespace tensordyno {

VitalSigns::VitalSigns(TeamPlan plan, std::optional<double> silenceLimitS)
    : plan_(std::move(plan)), silenceLimitS_(silenceLimitS), signs_(plan_.members.size()) {}

void VitalSigns::restart(TeamPlan plan) {
    plan_ = std::move(plan);
    for (Signs& own : signs_) own = {.hasStarted = true, .isConnected = true};
}

void VitalSigns::hear(int rank, const Event& event) {
    Signs& own = signs_.at(rank);
    own.hasStarted = true;
    own.pulselessS = 0;
    if (const auto* pulse = std::get_if<Pulse>(&event)) {
        own.doing = pulse->doing;
    } else if (!std::holds_alternative<Reading>(event)) {  // sensors go on answering when a device has hung
        own.isConnected = true;
        own.silentS = 0;
    }
    if (const auto* progress = std::get_if<Progress>(&event)) own.patienceS = progress->patienceS;
}

void VitalSigns::letPass(double seconds) {
    for (Signs& own : signs_) {
        own.pulselessS += seconds;
        own.silentS += seconds;
    }
}

std::string VitalSigns::namesOf(const auto& concerns) const {
    constexpr std::size_t mostNamed = 8;
    std::vector<std::string> names;
    for (int rank = 0; rank < std::ssize(signs_); ++rank) {
        if (concerns(signs_[rank])) names.push_back(nameOfMember(plan_, rank));
    }
    const std::string more = names.size() > mostNamed ? fmt::format(" and {} more", names.size() - mostNamed) : "";
    names.resize(std::min(names.size(), mostNamed));
    return fmt::format("{}{}", fmt::join(names, ", "), more);
}

std::optional<std::string> VitalSigns::stall() const {
    const double pulseLimit = std::min(pulseLimitS, silenceLimitS_.value_or(pulseLimitS));
    const double patienceS = silenceLimitS_.value_or(std::ranges::max(signs_, {}, &Signs::patienceS).patienceS);
    const bool isStill = std::ranges::min(signs_, {}, &Signs::silentS).silentS > patienceS;
    if (!std::ranges::all_of(signs_, &Signs::isConnected))
        return isStill ? std::optional(failedStart(patienceS)) : std::nullopt;
    if (std::ranges::max(signs_, {}, &Signs::pulselessS).pulselessS > pulseLimit) return lostPulse(pulseLimit);
    return isStill ? std::optional(standstill(patienceS)) : std::nullopt;
}

std::string VitalSigns::failedStart(double limitS) const {
    if (plan_.launcher == Launcher::none)
        return fmt::format("The runner of {} did not start in {:g} s.",
                           namesOf([](const Signs& own) { return !own.isConnected; }), limitS);
    if (const std::string absent = namesOf([](const Signs& own) { return !own.hasStarted; }); !absent.empty()) {
        return fmt::format(
            "Nothing was heard from {} in {:g} s. See that ssh reaches every host without asking anything, and that no "
            "firewall parts them.",
            absent, limitS);
    }
    return fmt::format(
        "MPI did not connect {} in {:g} s. Name the network that joins the hosts with --adapter, and see that no "
        "firewall parts them.",
        namesOf([](const Signs& own) { return !own.isConnected; }), limitS);
}

/// Under MPI the first rank speaks for all, so its silence explains theirs.
std::string VitalSigns::lostPulse(double limitS) const {
    const auto isLost = [&](const Signs& own) { return own.pulselessS > limitS / 2; };
    const bool blamesFirst = plan_.launcher != Launcher::none && isLost(signs_.front());
    return fmt::format("{} gave no sign of life for {:g} s: its runner is dead or frozen, or its host is cut off. {}",
                       blamesFirst ? nameOfMember(plan_, 0) : namesOf(isLost), limitS, retryAdvice);
}

std::string VitalSigns::standstill(double limitS) const {
    const Doing blamed = std::ranges::min(signs_, {}, &Signs::doing).doing;
    const std::string names = namesOf([&](const Signs& own) { return own.doing == blamed; });
    if (blamed == Doing::working)
        return fmt::format("{} made no progress for {:g} s; the device or its driver has hung. {}", names, limitS,
                           retryAdvice);
    return fmt::format(
        "The exchange between {} stood still for {:g} s. {}", names, limitS,
        plan_.transport == Transport::best
            ? "An IOMMU or PCIe ACS can block transfers from card to card; --transport host goes round them."
            : "Check the network between the hosts.");
}

}  // namespace tensordyno
