// What a reader must know of a speed. These words stand beside it in tables, comparisons, scores and pictures.
#pragma once

#include "engine/core/result.h"

namespace tensordyno {

// A result keeps some of those facts as notes, so stored results are known by these very words.
inline constexpr auto sharedDeviceNote =
    "Another benchmark was using the same hardware, so the speed may be too low. Run one at a time.";
inline constexpr auto tightMemoryNote =
    "Memory is tight, so the kernels that need the least of it ran, and not the fastest.";
inline constexpr auto littleMemoryLead = "With so little memory";
inline constexpr auto mostlyFloatsLead = "Most of its multiplications ran in floating point";
inline constexpr auto farFromFp32Lead = "This precision does not suit the model as it is";
std::string untunedNote(int steps);
std::string fewerRepeatsNote(std::size_t repeats);
std::string fewerStepsNote(const PhaseTime& phase);

/// By heat or by the board. Running at the power limit is what a loaded GPU should do, and gets only a remark.
bool wasThrottled(const Result& result);

/// Any of "noisy", "throttled", "slowed down", "shared its device", "not fully tuned", "short of memory",
/// "failed before", "extrapolated", "mostly floating point" and "far from fp32".
std::vector<std::string> qualifiersOf(const Result& result);

/// Adds those of the result's that the list lacks.
void addQualifiers(std::vector<std::string>& qualifiers, const Result& result);

}  // namespace tensordyno
