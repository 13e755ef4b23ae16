#pragma once

#include <span>
#include <string>

#include "engine/core/telemetry.h"

namespace tensordyno {

/// `readings` are in order, the first at the window's start and the last at its end.
Telemetry summariseReadings(std::string source, std::span<const Reading> readings);

}  // namespace tensordyno
