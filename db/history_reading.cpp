#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <map>
#include <set>

#include "db/exchange/consistency.h"
#include "db/exchange/published.h"
#include "db/history.h"
#include "db/schema.h"
#include "db/sqlite.h"
#include "engine/analysis/checkup/checkup.h"
#include "engine/analysis/qualifiers.h"
#include "engine/analysis/statistics.h"
#include "engine/core/json.h"
#include "engine/core/stable_sort.h"
#include "engine/planning/identity.h"

namespace tensordyno {
namespace {

QString runsOn(Shelf shelf) {
    return shelf == Shelf::kept ? " FROM runs WHERE deleted IS NULL" : " FROM runs WHERE deleted IS NOT NULL";
}

/// The last deleted run is the one that was deleted last.
QString newestFirst(Shelf shelf) {
    return shelf == Shelf::kept ? " ORDER BY started DESC, number DESC" : " ORDER BY deleted DESC, number DESC";
}

template <class T>
T documentAt(const QSqlQuery& row, int column) {
    const QByteArray text = row.value(column).toByteArray();
    return fromJson<T>(Json::parse(text.begin(), text.end()));
}

std::optional<std::string> optionalTextAt(const QSqlQuery& row, int column) {
    return row.isNull(column) ? std::nullopt : std::optional(textAt(row, column));
}

}  // namespace

std::vector<RunSummary> History::list(Shelf shelf) {
    markInterruptedRuns();
    fillInScores();
    const std::tuple now(shelf, database_->integer("PRAGMA data_version"),
                         database_->integer("SELECT total_changes()"));
    if (listedAt_ != now) listed_ = readList(shelf);
    listedAt_ = now;
    return listed_;
}

/// Of the runs that have just ended, and a few at a time of those from before the column was there.
void History::fillInScores() {
    if (isReadOnly_) return;
    std::vector<qint64> numbers;
    QSqlQuery row = database_->execute(
        "SELECT number FROM runs WHERE score IS NULL AND state <> 'running' ORDER BY number DESC LIMIT 50");
    while (nextRow(row)) numbers.push_back(row.value(0).toLongLong());
    try {
        for (const qint64 number : numbers)
            database_->execute("UPDATE runs SET score = ? WHERE number = ?",
                               {sqlText(summaryOf(read(number)).score), number});
    } catch (const std::exception&) {
        return;  // a full disk or a damaged run must not cost the list
    }
}

std::vector<RunSummary> History::readList(Shelf shelf) {
    std::map<qint64, std::string> nicknames = readNicknames();
    std::map<qint64, std::vector<std::string>> deviceNames;
    for (QSqlQuery row = database_->execute("SELECT run, name FROM run_devices"); nextRow(row);)
        deviceNames[row.value(0).toLongLong()].push_back(textAt(row, 1));
    std::vector<RunSummary> runs;
    QSqlQuery row = database_->execute(
        "SELECT id, started, label, notes, workload, devices, number, software, state, planned, verified, failed, "
        "imported, machine, score" +
        runsOn(shelf) + newestFirst(shelf));
    while (nextRow(row)) {
        runs.push_back({.id = textAt(row, 0),
                        .started = textAt(row, 1),
                        .label = textAt(row, 2),
                        .notes = textAt(row, 3),
                        .workload = textAt(row, 4),
                        .devices = textAt(row, 5),
                        .deviceNames = std::move(deviceNames[row.value(6).toLongLong()]),
                        .software = textAt(row, 7),
                        .state = parseName<RunState>(textAt(row, 8)),
                        .planned = row.value(9).toLongLong(),
                        .verified = row.value(10).toLongLong(),
                        .failed = row.value(11).toLongLong(),
                        .imported = row.value(12).toBool(),
                        .nicknames = std::move(nicknames[row.value(6).toLongLong()]),
                        .machine = textAt(row, 13),
                        .score = textAt(row, 14)});
    }
    return runs;
}

History::Row History::find(const std::string& reference, Shelf shelf) {
    if (findPublished(reference) != nullptr)
        throw UsageError(fmt::format("'{}' is a published reference, which cannot be changed", reference));
    const QString select = "SELECT number, id, state" + runsOn(shelf);
    const QString prefix = sqlText(reference);
    QSqlQuery row =
        reference == "last"
            ? database_->execute(select + (shelf == Shelf::kept ? " ORDER BY number DESC" : newestFirst(shelf)) +
                                 " LIMIT 1")
            : database_->execute(select + " AND id BETWEEN ? AND ?", {prefix, prefix + '~'});
    if (reference.empty() || !nextRow(row)) {
        throw UsageError(
            fmt::format("no {}run in the history matches '{}'", shelf == Shelf::kept ? "" : "deleted ", reference));
    }
    Row found{.number = row.value(0).toLongLong(), .id = textAt(row, 1), .state = parseName<RunState>(textAt(row, 2))};
    if (nextRow(row)) throw UsageError(fmt::format("several runs start with '{}'; give more of the id", reference));
    return found;
}

std::vector<History::Row> History::findAll(const std::vector<std::string>& references, Shelf shelf) {
    std::vector<Row> rows;
    std::set<qint64> numbers;
    for (const std::string& reference : references) {
        if (Row row = find(reference, shelf); numbers.insert(row.number).second) rows.push_back(std::move(row));
    }
    return rows;
}

RunInfo History::readInfo(qint64 number) {
    QSqlQuery setup = database_->execute(
        "SELECT CAST(document AS BLOB), label, notes, state, imported FROM runs JOIN run_setups ON run = number "
        "WHERE number = ?",
        {number});
    if (!nextRow(setup)) throw DatabaseError("the history has lost the set-up of a run");
    auto info = documentAt<RunInfo>(setup, 0);
    info.label = textAt(setup, 1);
    info.notes = textAt(setup, 2);
    info.state = parseName<RunState>(textAt(setup, 3));
    info.imported = setup.value(4).toBool();
    for (DeviceInfo& device : info.devices) readLabel(number, device);
    return info;
}

RunRecord History::read(qint64 number) {
    RunRecord run{.info = readInfo(number)};
    QSqlQuery row =
        database_->execute("SELECT CAST(document AS BLOB) FROM results WHERE run = ? ORDER BY number", {number});
    while (nextRow(row)) run.results.push_back(documentAt<Result>(row, 0));
    // Version 0.1.0 neither checked nor marked what it imported, but it cannot have measured a contradiction.
    if (run.info.engineBuild.empty() && !run.info.imported) run.info.imported = !isConsistent(run);
    return run;
}

RunRecord History::load(const std::string& reference) {
    if (const RunRecord* published = findPublished(reference)) return *published;
    markInterruptedRuns();
    RunRecord run = read(find(reference).number);
    run.related = resultsRelatedTo(run);
    run.comparisons = comparisons(run.info.id);
    return run;
}

std::vector<RelatedResult> History::resultsRelatedTo(const RunRecord& run) {
    std::vector<RelatedResult> related;
    for (const Work& work : worksRelatedTo(run)) {
        // With max(), SQLite takes the other columns from that very row: the newest of each device.
        QSqlQuery row = database_->execute(
            "SELECT run, CAST(document AS BLOB), max(started || printf('%020d', results.number)) FROM results "
            "JOIN run_devices USING (run, device) JOIN runs ON run = runs.number "
            "WHERE work = ? AND throughput IS NOT NULL AND deleted IS NULL "
            "GROUP BY name, api, pci_address, uuid, imported",
            {sqlText(keyOf(work))});
        while (nextRow(row)) {
            const RunInfo other = readInfo(row.value(0).toLongLong());
            const auto result = documentAt<Result>(row, 1);
            related.push_back({deviceOf(other, result.device), other.started, result, other.imported});
        }
        std::ranges::move(measuredReferencesIn(work), std::back_inserter(related));
    }
    stableSort(related, std::greater(), &RelatedResult::started);
    return related;
}

std::vector<RunRecord> History::loadAll(const std::vector<std::string>& references) {
    std::vector<RunRecord> runs;
    std::set<std::string> ids;
    for (const std::string& reference : references) {
        RunRecord run = load(reference);
        if (ids.insert(run.info.id).second) runs.push_back(std::move(run));
    }
    return runs;
}

std::optional<RunRecord> History::latestProfile(const Test& work) {
    QSqlQuery row = database_->execute(
        QString("SELECT run, CAST(document AS BLOB) FROM results JOIN runs ON run = runs.number WHERE model = ? AND "
                "mode = ? AND %1 AND deleted IS NULL ORDER BY precision = ? DESC, started DESC, results.number DESC "
                "LIMIT 1")
            .arg(hasProfile),
        {sqlText(work.model), sqlText(nameOf(work.mode)), sqlText(nameOf(work.precision))});
    if (!nextRow(row)) return std::nullopt;
    return RunRecord{.info = readInfo(row.value(0).toLongLong()), .results = {documentAt<Result>(row, 1)}};
}

std::vector<TrendPoint> History::trendOf(const DeviceInfo& device, const Work& work) {
    QSqlQuery row = database_->execute(
        "SELECT id, started, throughput, driver, kind, pci_address, uuid, engine, imported FROM results "
        "JOIN run_devices USING (run, device) JOIN runs ON run = runs.number "
        "WHERE work = ? AND throughput IS NOT NULL AND name = ? AND api = ? AND software = '' "
        "AND deleted IS NULL ORDER BY started, run",
        {sqlText(keyOf(work)), sqlText(device.name), sqlText(device.api)});
    std::vector<TrendPoint> points;
    std::vector<double> repeats;
    while (nextRow(row)) {
        const DeviceInfo then{.api = device.api,
                              .name = device.name,
                              .kind = parseName<DeviceKind>(textAt(row, 4)),
                              .driver = textAt(row, 3),
                              .pciAddress = optionalTextAt(row, 5),
                              .uuid = optionalTextAt(row, 6)};
        if (!isSameDevice(device, then)) continue;
        if (const std::string run = textAt(row, 0); points.empty() || points.back().run != run) {
            points.push_back({.run = run,
                              .started = textAt(row, 1),
                              .driver = then.driver,
                              .engine = textAt(row, 7),
                              .imported = row.value(8).toBool()});
            repeats.clear();
        }
        repeats.push_back(row.value(2).toDouble());
        points.back().throughput = median(repeats);
    }
    for (TrendPoint& point : std::span(points).last(std::min(points.size(), mostQualifiedPoints)))
        qualify(point, device, work);
    return points;
}

void History::qualify(TrendPoint& point, const DeviceInfo& device, const Work& work) {
    const qint64 number = find(point.run, Shelf::kept).number;
    const RunInfo run = readInfo(number);
    QSqlQuery row = database_->execute("SELECT CAST(document AS BLOB) FROM results WHERE run = ? AND work = ?",
                                       {number, sqlText(keyOf(work))});
    std::set<std::string> words;
    while (nextRow(row)) {
        const auto result = documentAt<Result>(row, 0);
        const DeviceInfo then = deviceOf(run, result.device);
        if (then.api != device.api || !isSameDevice(device, then)) continue;
        for (const std::string& word : qualifiersOf(result)) words.insert(word);
        if (wentWrong(result.status)) words.insert("failed repeats");
        if (then.threads && then.threads != device.threads) words.insert(fmt::format("threads: {}", *then.threads));
        if (then.overrides != device.overrides) words.insert("other overrides");
    }
    point.qualifiers.assign(words.begin(), words.end());
}

}  // namespace tensordyno
