#pragma once

#include <QString>

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "engine/results/run.h"

class QLockFile;

namespace tensordyno {

class Sqlite;

/// One line in a list of runs.
struct RunSummary {
    std::string id;
    std::string started;
    std::string label;
    std::string workload;
    std::string devices;
    RunState state = RunState::running;
    std::int64_t planned = 0;
    std::int64_t verified = 0;
    std::int64_t failed = 0;  ///< without the cancelled and the unsupported
};

/// Every run and its results, in one SQLite file that several threads and programs may have open at once.
/// An object belongs to the thread that made it.
class History {
public:
    /// Creates the file and its folder if they are missing. Throws a UsageError if it cannot be used as a history.
    explicit History(const QString& path);
    ~History();
    Q_DISABLE_COPY_MOVE(History)

    /// Returns the run with its id and time. If this object or its program ends before endRun, the run is interrupted.
    RunInfo beginRun(RunInfo run);
    void addResult(const std::string& runId, const Result& result);
    void endRun(const std::string& runId, RunState state);

    /// Newest first.
    std::vector<RunSummary> list();

    /// `reference` is an id, a unique prefix of one, or "last". Throws a UsageError if it names no single run.
    RunRecord load(const std::string& reference);

    /// A run that is named twice comes once.
    std::vector<RunRecord> loadAll(const std::vector<std::string>& references);

private:
    std::unique_ptr<QLockFile> lockOf(const std::string& runId) const;
    void markInterruptedRuns();
    qint64 numberOf(const std::string& reference);

    QString path_;
    std::unique_ptr<Sqlite> database_;
    std::unique_ptr<QLockFile> runLock_;  ///< held during a run: others tell by it a live run from an interrupted one
};

}  // namespace tensordyno
