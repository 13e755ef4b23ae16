// Results lined up for bars. Only the very same work shares a row, unless the comparison is asked to look across
// precisions, batches or models, and then it says so.
#pragma once

#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "engine/analysis/metrics.h"
#include "engine/analysis/scores.h"
#include "engine/analysis/sized_work.h"

namespace tensordyno {

/// A contender is named with this much of its run's id.
inline constexpr std::size_t shortIdLength = 6;

/// What may differ within a row.
struct Across {
    bool precisions = false;  ///< then each precision of a device is a contender
    bool batches = false;     ///< then each contender's fastest batch counts
    bool models = false;      ///< then each model on a device is a contender
    bool operator==(const Across&) const = default;
};

/// From a list of "precision", "batch" and "model", or "nothing". Throws a UsageError on anything else.
Across parseAcross(std::string_view list);

/// One device with one set of kernels, in one run or in several that are merged.
struct Contender {
    std::string name;  ///< unlike that of any other contender
    std::string run;
    DeviceInfo device;
    std::string engine;  ///< its version and build
    std::optional<Origin> origin;
    std::optional<Precision> precision;  ///< across precisions only
    KernelSet kernels = KernelSet::best;
    std::vector<Score> scores;
    SystemInfo system;
    bool imported = false;
    bool ranToItsEnd = true;
    std::string shortName;  ///< for charts and tables; unlike any other's too
    std::string label;
    std::string started;
    std::vector<std::pair<std::string, std::string>> parts;  ///< each run and device id that it stands for
    bool isHighlighted = false;
    std::string publishedNote;  ///< what its source says of the figures
    std::string model;          ///< across models only, as is its title
    std::string modelTitle;

    /// It stays the same when cards are renamed, or other runs join the comparison.
    std::string key() const;

    bool gave(const Result& result) const {
        return result.device == device.id && result.work.precision == precision.value_or(result.work.precision) &&
               result.work.kernels == kernels && (model.empty() || result.work.model == model);
    }
};

/// A quantity over the repeats that succeeded.
struct Spread {
    double median = 0;
    double lowest = 0;
    double highest = 0;
    std::vector<double> repeats;
};

/// A contender that has neither a speed nor a status was never given this work, or ended before it.
struct ComparedCell {
    std::optional<Spread> speed;
    std::map<std::string_view, Spread> otherMetrics;  ///< by name
    std::optional<Status> status;                     ///< why there is no speed
    std::int64_t batch = 0;
    double uncertainty = 0;  ///< the largest within any repeat
    bool roughEnergy = false;
    std::int64_t plannedRepeats = 0;
    std::int64_t failedRepeats = 0;
    std::int64_t failedBatches = 0;            ///< across batches: among the others
    std::map<std::int64_t, bool> fitsAtBatch;  ///< across batches
    std::vector<std::string> qualifiers;       ///< of any repeat
    std::string absence = "not run";           ///< what stands in the place of a speed
    std::optional<double> powerW;
    std::optional<double> peakC;

    /// Null if it has none.
    const Spread* valueOf(const Metric& metric) const;
};

struct ComparedWork {
    std::string test;
    Mode mode = Mode::inference;
    std::string title;
    std::string details;
    std::string detailsButBatch;
    std::string unit;
    std::vector<ComparedCell> cells;  ///< one per contender
    bool isMicrobenchmark = false;
    LanguageWork language;
    std::string detailsButDepth;
    std::string key;
    std::string model;
    Precision precision = Precision::fp32;
    SizedWork sized;
};

struct RunComparison {
    Across across;
    std::vector<Contender> contenders;
    std::vector<ComparedWork> rows;
    std::vector<std::string> caveats;  ///< what differs besides the devices, as sentences
};

/// Results share a row if this is equal.
std::string rowKeyOf(const RunInfo& run, const Result& result, const Across& across);

/// With `mergesRuns`, all runs of one card are one contender, and count as its repeats.
RunComparison compareRuns(std::span<const RunRecord> runs, Across across = {}, bool mergesRuns = false);

/// Looks across as little as gives two contenders a speed in one row; and across nothing if that does not help.
RunComparison compareWhatIsShared(std::span<const RunRecord> runs);

/// What a speed lacks, such as "2 of 3 repeats failed" or "1 of 3 repeats not run".
std::vector<std::string> gapsOf(const ComparedCell& cell);

/// Those, and its qualifiers.
std::vector<std::string> marksOf(const ComparedCell& cell);

/// What must stand behind a cell's figure, such as " (batch 64, noisy)"; often nothing.
std::string marksText(const ComparedCell& cell, const Across& across);

/// A contender's figures for large type: per mode, the work that its suite names, or else the first with a speed.
/// Of microbenchmarks and language models, all that their suite names.
std::vector<const ComparedWork*> headlinesOf(const RunComparison& comparison, std::size_t contender);

/// The sets of rows that differ only in their batch, or in whatever else those details leave out, where some contender
/// has a speed at several.
std::vector<std::vector<const ComparedWork*>> sweepsOf(
    const RunComparison& comparison, std::string ComparedWork::* details = &ComparedWork::detailsButBatch);

}  // namespace tensordyno
