#pragma once

#include "engine/analysis/verdict.h"

namespace tensordyno {

/// Stands for a device in the verdict on all of them.
inline constexpr std::string_view wholeMachine = "this machine";

/// For a run of the acceptance suite on these devices.
DeviceCount countDevices(const Inventory& inventory, const std::vector<std::string>& chosen,
                         std::optional<std::int64_t> expected);

/// Of a run that has a DeviceCount, and the verdicts on its devices.
DeviceVerdict judgeAcceptance(const RunRecord& run, const std::vector<DeviceVerdict>& ofDevices);

/// As it was under load.
std::optional<PcieLink> linkOf(const RunRecord& run, const std::string& device);

}  // namespace tensordyno
