// Results lined up for bars. Only the very same work shares a row, so unlike work is never ranked.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "engine/results/scores.h"

namespace tensordyno {

/// A contender is named with this much of its run's id.
inline constexpr std::size_t shortIdLength = 6;

/// One device in one run.
struct Contender {
    std::string name;  ///< unlike that of any other contender
    DeviceInfo device;
    std::string engine;
    KernelSet kernels = KernelSet::best;
    std::vector<Score> scores;
};

/// Throughput over the repeats that succeeded.
struct SpeedRange {
    double median = 0;
    double lowest = 0;
    double highest = 0;
    bool noisy = false;
};

/// A contender that has neither a speed nor a status was never given this work.
struct ComparedCell {
    std::optional<SpeedRange> speed;
    std::optional<Status> status;  ///< why there is no speed
};

struct ComparedWork {
    std::string test;
    Mode mode = Mode::inference;
    std::string title;
    std::string details;
    std::string unit;
    std::vector<ComparedCell> cells;     ///< one per contender
    std::optional<double> flopsPerItem;  ///< turns a speed into FLOP/s; known if any cell has a speed
};

struct RunComparison {
    std::vector<Contender> contenders;
    std::vector<ComparedWork> rows;
    std::vector<std::string> caveats;  ///< what differs besides the devices, as sentences
};

RunComparison compareRuns(std::span<const RunRecord> runs);

/// Whether the rows' speeds have several units, and so cannot share an axis.
bool mixesUnits(const RunComparison& comparison);

/// A contender's figures for large type: per mode, the work that its suite names, or else the first with a speed.
std::vector<const ComparedWork*> headlinesOf(const RunComparison& comparison, std::size_t contender);

}  // namespace tensordyno
