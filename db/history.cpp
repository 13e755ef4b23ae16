// Writing to the history. history_reading.cpp has the rest.
#include "db/history.h"

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include <QDateTime>
#include <QFileInfo>
#include <QLockFile>
#include <QRandomGenerator>

#include <algorithm>

#include "db/history_file.h"
#include "db/schema.h"
#include "db/sqlite.h"
#include "engine/analysis/sharing.h"
#include "engine/core/json.h"

namespace tensordyno {
namespace {

QVariant sqlReal(const std::optional<double>& value) { return value ? QVariant(*value) : QVariant(); }

QString timeText(int daysAgo = 0) { return QDateTime::currentDateTimeUtc().addDays(-daysAgo).toString(Qt::ISODate); }

std::string newRunId() { return fmt::format("{:012x}", QRandomGenerator::system()->generate64() >> 16U); }

/// Whether `later` is `earlier` after it went on.
bool continues(const RunRecord& later, const RunRecord& earlier) {
    const std::size_t kept = resultsKeptOnResuming(earlier);
    const auto stays = [](const Result& before, const Result& after) {
        const bool wasMadeUp = canBeMadeUp(before) && !earlierFailuresOf(after).empty() && after.status == Status::ok;
        return before.status == Status::cancelled || wasMadeUp || toJson(before).dump() == toJson(after).dump();
    };
    const auto openTestsOf = [](const RunRecord& run) {
        return std::ssize(pendingTestsOf(run)) + std::ranges::count_if(run.results, canBeMadeUp);
    };
    const bool hasGoneOn =
        pendingTestsOf(later).size() < pendingTestsOf(earlier).size() || openTestsOf(later) < openTestsOf(earlier);
    return earlier.info.state != RunState::running && !earlier.info.origin && hasGoneOn &&
           later.results.size() >= kept &&
           std::ranges::equal(std::span(earlier.results).first(kept), std::span(later.results).first(kept), stays);
}

}  // namespace

History::History(const QString& path) {
    if (path.isEmpty()) throw UsageError("the history needs a file name");  // SQLite would make a temporary one
    const QFileInfo file(path);
    try {
        HistoryConnection connection = connectToHistory(file);
        database_ = std::move(connection.database);
        isReadOnly_ = connection.isReadOnly;
    } catch (const DatabaseError& error) {
        throw UsageError(fmt::format("cannot use '{}' as the history: {}", path.toStdString(), error.what()));
    }
    path_ = file.canonicalFilePath();
}

History::~History() = default;

std::unique_ptr<QLockFile> History::lockOf(const std::string& runId) const {
    auto lock = std::make_unique<QLockFile>(path_ + "-" + sqlText(runId) + ".lock");
    lock->setStaleLockTime(0);  // stale once its owner is dead, and never by age
    return lock;
}

void History::requireFitForRuns() {
    if (isReadOnly_) throw DatabaseError("it or its folder is read-only; make it writable, or choose another");
    // Writing to a damaged file could spoil what can still be saved from it.
    if (isSound_) return;
    QSqlQuery verdict = database_->execute("PRAGMA quick_check(1)");
    isSound_ = nextRow(verdict) && textAt(verdict, 0) == "ok";
    if (!isSound_) throw DatabaseError("it is damaged; restore a backup, or move it away to start a new one");
}

RunInfo History::beginRun(RunInfo run) {
    requireFitForRuns();
    run.id = newRunId();
    run.started = timeText().toStdString();
    run.state = RunState::running;
    runLock_ = lockOf(run.id);
    if (!runLock_->tryLock()) throw DatabaseError("no file can be made beside it; the disk may be full");
    database_->transaction([&] { insertRun({.info = run}); });
    return run;
}

RunRecord History::resumeRun(const std::string& runId) {
    requireFitForRuns();
    markInterruptedRuns();
    std::unique_ptr<QLockFile> lock = lockOf(runId);
    RunRecord run;
    database_->transaction([&] {
        const qint64 number = find(runId).number;
        run = read(number);
        if (!canResume(run) || !lock->tryLock()) throw UsageError("the run has already been resumed");
        run.results.resize(resultsKeptOnResuming(run));
        run.info.state = RunState::running;
        database_->execute(
            "DELETE FROM results WHERE number IN "
            "(SELECT number FROM results WHERE run = ? ORDER BY number LIMIT -1 OFFSET ?)",
            {number, static_cast<qint64>(run.results.size())});
        database_->execute("UPDATE runs SET state = 'running', score = NULL WHERE number = ?", {number});
    });
    runLock_ = std::move(lock);
    return run;
}

void History::insertRun(const RunRecord& run) {
    const RunSummary summary = summaryOf(run);
    const QVariant number =
        database_
            ->execute(
                "INSERT INTO runs (id, started, label, notes, workload, devices, software, state, planned, verified, "
                "failed, imported, engine, machine, score) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
                {sqlText(summary.id), sqlText(summary.started), sqlText(summary.label), sqlText(summary.notes),
                 sqlText(summary.workload), sqlText(summary.devices), sqlText(summary.software),
                 sqlText(nameOf(summary.state)), static_cast<qint64>(summary.planned),
                 static_cast<qint64>(summary.verified), static_cast<qint64>(summary.failed), summary.imported ? 1 : 0,
                 sqlText(engineTitle(run.info.engine, run.info.engineBuild)), sqlText(summary.machine),
                 run.info.state == RunState::running ? QVariant() : sqlText(summary.score)})
            .lastInsertId();
    database_->execute("INSERT INTO run_setups (run, document) VALUES (?, ?)",
                       {number, sqlText(jsonText(toJson(run.info)))});
    database_->execute(QString("INSERT INTO run_devices %1 WHERE run = ?").arg(devicesOfSetups), {number});
    database_->execute("INSERT OR IGNORE INTO card_colors (name) SELECT name FROM run_devices WHERE run = ?", {number});
    insertLabels(number.toLongLong(), run.info);
    for (const Result& result : run.results) insertResult(run.info.id, result);
}

void History::insertResult(const std::string& runId, const Result& result, std::optional<qint64> number) {
    const QString document = sqlText(jsonText(toJson(result)));
    database_->execute(
        "INSERT OR REPLACE INTO results (number, run, test, model, mode, device, precision, batch, status, median_ms, "
        "throughput, "
        "document, work) VALUES (?, (SELECT number FROM runs WHERE id = ?), ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
        {number ? QVariant(*number) : QVariant(), sqlText(runId), sqlText(result.test), sqlText(result.work.model),
         sqlText(nameOf(result.work.mode)), sqlText(result.device), sqlText(nameOf(result.work.precision)),
         static_cast<qint64>(result.work.batch), sqlText(nameOf(result.status)), sqlReal(result.measurement.medianMs),
         sqlReal(result.measurement.throughput), document, sqlText(keyOf(result.work))});
}

void History::addResults(const std::string& runId, std::span<const Result> results) {
    database_->transaction([&] {
        for (const Result& result : results) {
            insertResult(runId, result);
            countResult(runId, result);
        }
    });
}

void History::overwriteResult(const std::string& runId, std::size_t index, const Result& result) {
    QSqlQuery row = database_->execute("SELECT number FROM results WHERE run = ? ORDER BY number LIMIT 1 OFFSET ?",
                                       {find(runId).number, static_cast<qint64>(index)});
    if (!nextRow(row)) throw DatabaseError("the history has lost a result of the run");
    const qint64 number = row.value(0).toLongLong();
    row.finish();
    insertResult(runId, result, number);
}

void History::replaceResult(const std::string& runId, std::size_t index, const Result& result) {
    database_->transaction([&] {
        overwriteResult(runId, index, result);
        countResult(runId, result);
    });
}

void History::reopenFailures(const std::string& runId) {
    requireFitForRuns();
    database_->transaction([&] {
        const RunRecord run = read(find(runId).number);
        for (std::size_t index = 0; run.info.state != RunState::running && index < run.results.size(); ++index) {
            if (!canBeMadeUp(run.results[index])) continue;
            overwriteResult(runId, index, reopened(run.results[index]));
            database_->execute("UPDATE runs SET failed = failed - 1 WHERE id = ?", {sqlText(runId)});
        }
    });
}

void History::countResult(const std::string& runId, const Result& result) {
    database_->execute("UPDATE runs SET verified = verified + ?, failed = failed + ? WHERE id = ?",
                       {result.status == Status::ok ? 1 : 0, wentWrong(result.status) ? 1 : 0, sqlText(runId)});
}

void History::endRun(const std::string& runId, RunState state) {
    database_->execute("UPDATE runs SET state = ? WHERE id = ?", {sqlText(nameOf(state)), sqlText(runId)});
    runLock_.reset();
}

void History::markInterruptedRuns() {
    if (isReadOnly_) return;
    std::vector<std::string> running;
    for (QSqlQuery row = database_->execute("SELECT id FROM runs WHERE state = 'running'"); nextRow(row);) {
        running.push_back(textAt(row, 0));
    }
    for (const std::string& id : running) {
        if (!lockOf(id)->tryLock()) continue;
        // The lock is also free if the run has ended since the query above.
        database_->execute("UPDATE runs SET state = 'interrupted' WHERE id = ? AND state = 'running'", {sqlText(id)});
    }
}

std::vector<Arrival> History::importRuns(std::span<const RunRecord> runs) {
    requireFitForRuns();
    markInterruptedRuns();
    std::vector<Arrival> arrivals;
    database_->transaction([&] {
        for (const RunRecord& run : runs) {
            arrivals.push_back(importRun(run));
            for (const ComparisonChoices& comparison : run.comparisons) insertComparison(comparison, false);
        }
    });
    return arrivals;
}

Arrival History::importRun(const RunRecord& run) {
    QSqlQuery row =
        database_->execute("SELECT number, deleted IS NOT NULL FROM runs WHERE id = ?", {sqlText(run.info.id)});
    if (!nextRow(row)) {
        insertRun(run);
        return Arrival::added;
    }
    const qint64 number = row.value(0).toLongLong();
    const bool wasDeleted = row.value(1).toBool();
    row.finish();
    insertLabels(number, run.info);
    // Either may be an export, so they are compared as exports, and what the history has keeps its identifiers.
    if (RunRecord longer = read(number); continues(forSharing(run), forSharing(longer))) {
        const std::size_t had = longer.results.size();
        longer.results.resize(run.results.size());
        for (std::size_t index = 0; index < run.results.size(); ++index) {
            if (index >= had || isFailure(longer.results[index].status)) longer.results[index] = run.results[index];
        }
        longer.info.state = run.info.state;
        longer.info.imported = longer.info.imported || run.info.imported;
        database_->execute("DELETE FROM runs WHERE number = ?", {number});
        insertRun(longer);
        return Arrival::extended;
    }
    database_->execute("UPDATE runs SET deleted = NULL WHERE number = ?", {number});
    return wasDeleted ? Arrival::restored : Arrival::known;
}

void History::annotate(const std::string& reference, const std::string& label, const std::string& notes) {
    database_->execute("UPDATE runs SET label = ?, notes = ? WHERE number = ?",
                       {sqlText(label), sqlText(notes), find(reference).number});
}

std::vector<std::string> History::remove(const std::vector<std::string>& references) {
    markInterruptedRuns();
    std::vector<std::string> ids;
    database_->transaction([&] {
        for (const Row& row : findAll(references, Shelf::kept)) {
            if (row.state == RunState::running)
                throw UsageError(fmt::format("run {} is still going; stop it first", row.id));
            database_->execute("UPDATE runs SET deleted = ? WHERE number = ?", {timeText(), row.number});
            ids.push_back(row.id);
        }
        database_->execute("DELETE FROM runs WHERE deleted < ?", {timeText(daysDeletedRunsAreKept)});
    });
    return ids;
}

std::vector<std::string> History::restore(const std::vector<std::string>& references) {
    std::vector<std::string> ids;
    database_->transaction([&] {
        for (const Row& row : findAll(references, Shelf::deleted)) {
            database_->execute("UPDATE runs SET deleted = NULL WHERE number = ?", {row.number});
            ids.push_back(row.id);
        }
    });
    return ids;
}

}  // namespace tensordyno
