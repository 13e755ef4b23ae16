// The check of a step whose like has been checked in full. It fetches little from the device.
#pragma once

#include "engine/runtime/executable.h"

namespace tensordyno {

/// After the step has run, and if it has not overwritten an input. Scans its outputs on the device, and recomputes a
/// few samples of them. False proves nothing: zeros may be right, and a few samples may be ill-conditioned.
bool passesSpotCheck(const Executable& executable, std::size_t step);

/// Whether a tensor of floats is finite and not all zeros, with zeros in its gaps.
bool scansAsSound(Device& device, const Region& region, const Layout& layout);

}  // namespace tensordyno
