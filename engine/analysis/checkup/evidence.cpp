#include "engine/analysis/checkup/evidence.h"

#include <algorithm>
#include <array>

#include "engine/planning/checkup_plan.h"

namespace tensordyno {

Evidence::Evidence(const RunRecord& record, const std::string& deviceId)
    : run(record), device(deviceOf(record.info, deviceId)) {
    const auto found = std::ranges::find(run.info.facts, deviceId, &DeviceFacts::device);
    if (found != run.info.facts.end()) facts = *found;
    match = matchCard(device, facts.inspection.pciId);
    for (const Result& result : run.results) {
        if (result.device == deviceId) results.push_back(&result);
    }
}

const Result* Evidence::verifiedFor(std::string_view purpose) const {
    std::vector<const Result*> rounds;
    for (const Result* result : results) {
        if (result->status == Status::ok && purposeOf(result->test) == purpose &&
            (rounds.empty() || rounds.front()->work == result->work))
            rounds.push_back(result);
    }
    std::ranges::sort(rounds, {}, [](const Result* result) { return result->measurement.throughput; });
    return rounds.empty() ? nullptr : rounds[(rounds.size() - 1) / 2];
}

const Result* Evidence::resultFor(std::string_view purpose) const {
    if (const Result* verified = verifiedFor(purpose)) return verified;
    const auto any = std::ranges::find(results, purpose, [](const Result* result) { return purposeOf(result->test); });
    return any == results.end() ? nullptr : *any;
}

bool Evidence::isPortable() const {
    if (device.kind != DeviceKind::discreteGpu) return true;
    if (match.rating) return match.rating->isPortable;
    const auto isInName = [this](const char* word) { return device.name.find(word) != std::string::npos; };
    return facts.inspection.hasBattery || std::ranges::any_of(std::array{"Laptop", "Mobile", "Max-Q"}, isInName);
}

}  // namespace tensordyno
