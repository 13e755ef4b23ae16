#pragma once

#include <QString>

#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <tuple>
#include <vector>

#include "db/run_summary.h"

class QLockFile;

namespace tensordyno {

class Sqlite;

/// A deleted run can be restored for at least this long.
inline constexpr int daysDeletedRunsAreKept = 30;

enum class Shelf : std::uint8_t { kept, deleted };

/// What became of an imported run. It is `extended` if the history had an earlier part of it.
enum class Arrival : std::uint8_t { added, known, extended, restored };

/// One run's speed in some work: the median of its repeats.
struct TrendPoint {
    std::string run;
    std::string started;
    std::string driver;
    double throughput = 0;
    std::string engine;  ///< its version and build
    bool imported = false;
    std::vector<std::string> qualifiers;  ///< only of the newest `mostQualifiedPoints`, since they need the documents
};

inline constexpr std::size_t mostQualifiedPoints = 100;

/// Every run and its results, in one SQLite file that several threads and programs may have open at once.
/// An object belongs to the thread that made it.
///
/// A `reference` is an id, a unique prefix of one, or "last": the run that entered the history last, whatever its
/// date. One that names no single run throws a UsageError.
class History {
public:
    /// Creates the file and its folder if they are missing. Throws a UsageError if it cannot be used as a history.
    explicit History(const QString& path);
    ~History();
    Q_DISABLE_COPY_MOVE(History)

    [[nodiscard]] const QString& path() const { return path_; }

    /// Returns the run with its id and time. If this object or its program ends before endRun, the run is interrupted.
    RunInfo beginRun(RunInfo run);

    /// Likewise for a run that was cut short, or has skipped tests. It loses the cancelled results at its end.
    RunRecord resumeRun(const std::string& runId);

    /// Makes the failures that can be made up pending, so that resuming the run does them again.
    void reopenFailures(const std::string& runId);
    void addResults(const std::string& runId, std::span<const Result> results);
    void addResult(const std::string& runId, const Result& result) { addResults(runId, {&result, 1}); }
    /// For a test that was cancelled, and has now been made up. `index` counts from 0, in the run's schedule.
    void replaceResult(const std::string& runId, std::size_t index, const Result& result);
    void endRun(const std::string& runId, RunState state);

    /// Stores all of these or none, under their own ids. A run that is here already keeps its label and notes.
    std::vector<Arrival> importRuns(std::span<const RunRecord> runs);

    void annotate(const std::string& reference, const std::string& label, const std::string& notes);

    /// Keeps the nickname and price of that run's device. Its card's other runs get them too, unless they have their
    /// own.
    void labelCard(const std::string& reference, const DeviceInfo& device);

    /// Gives the devices of a run that is about to begin their cards' nicknames, prices and colours.
    void recogniseCards(RunInfo& run);

    /// Replaces one of the same name.
    void saveComparison(const ComparisonChoices& comparison);
    void removeComparison(const std::string& name);
    ComparisonChoices comparisonNamed(const std::string& name);

    /// By name: all of them, or those that have this run.
    std::vector<ComparisonChoices> comparisons(const std::string& runId = "");

    /// Both do all or nothing, and return the ids. A run that is still going cannot be deleted.
    std::vector<std::string> remove(const std::vector<std::string>& references);
    std::vector<std::string> restore(const std::vector<std::string>& references);

    /// Newest first. It reads the file only if that has changed since the last time.
    std::vector<RunSummary> list(Shelf shelf = Shelf::kept);

    /// It also knows the published references.
    RunRecord load(const std::string& reference);

    /// What belongs in the run's `related`, which `load` has filled in already.
    std::vector<RelatedResult> resultsRelatedTo(const RunRecord& run);

    /// A run that is named twice comes once.
    std::vector<RunRecord> loadAll(const std::vector<std::string>& references);

    /// Oldest first: Tensordyno's speeds on this device in the very work of this result.
    std::vector<TrendPoint> trendOf(const DeviceInfo& device, const Work& work);

    /// A run with only its newest profile of that model and mode, in that precision if there is one.
    std::optional<RunRecord> latestProfile(const Test& work);

private:
    struct Row {
        qint64 number = 0;
        std::string id;
        RunState state = RunState::running;
    };

    std::unique_ptr<QLockFile> lockOf(const std::string& runId) const;
    void requireFitForRuns();
    void markInterruptedRuns();
    Row find(const std::string& reference, Shelf shelf = Shelf::kept);
    std::vector<Row> findAll(const std::vector<std::string>& references, Shelf shelf);
    std::vector<RunSummary> readList(Shelf shelf);
    void qualify(TrendPoint& point, const DeviceInfo& device, const Work& work);
    RunInfo readInfo(qint64 number);
    RunRecord read(qint64 number);
    void insertRun(const RunRecord& run);
    void insertResult(const std::string& runId, const Result& result, std::optional<qint64> number = {});
    void countResult(const std::string& runId, const Result& result);
    void overwriteResult(const std::string& runId, std::size_t index, const Result& result);
    void fillInScores();
    void insertLabel(qint64 run, const DeviceInfo& device, bool replaces);
    void insertLabels(qint64 run, const RunInfo& info);
    void readLabel(qint64 run, DeviceInfo& device);
    std::map<qint64, std::string> readNicknames();
    void insertComparison(const ComparisonChoices& comparison, bool replaces);
    Arrival importRun(const RunRecord& run);

    QString path_;
    std::unique_ptr<Sqlite> database_;
    bool isReadOnly_ = false;
    bool isSound_ = false;                                       ///< it has been checked
    std::optional<std::tuple<Shelf, qint64, qint64>> listedAt_;  ///< with the counts of others' changes and of its own
    std::vector<RunSummary> listed_;
    std::unique_ptr<QLockFile> runLock_;  ///< held during a run: others tell by it a live run from an interrupted one
};

}  // namespace tensordyno
