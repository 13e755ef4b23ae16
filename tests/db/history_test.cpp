#include "db/history.h"

#include <nlohmann/json.hpp>

#include <gmock/gmock.h>

#include <QLocale>

#include "db/exchange/csv.h"
#include "db/files.h"
#include "db/schema.h"
#include "db/sqlite.h"
#include "engine/core/json.h"
#include "tests/db/sandbox.h"
#include "tests/made_up.h"

namespace tensordyno {
namespace {

using made_up::work;

RunRecord mixedRun() {
    RunRecord run = made_up::finishedRun({work("vgg-16", 8, Mode::training), work("resnet-50")}, 12.5);
    run.results[1] = made_up::failed(work("resnet-50"), "cpu:0", Status::outOfMemory, "Needs \"more\", much more.");
    return run;
}

RunRecord store(History& history, RunRecord run) {
    run.info = history.beginRun(run.info);
    for (const Result& result : run.results) history.addResult(run.info.id, result);
    run.info.state = RunState::finished;
    history.endRun(run.info.id, run.info.state);
    return run;
}

using HistoryFile = SandboxTest;

TEST_F(HistoryFile, GivesBackEverythingItWasGiven) {
    History writer(historyPath());
    RunRecord run = mixedRun();
    run.info.label = "'); DROP TABLE runs; -- 田中";
    run = store(writer, run);

    History reader(historyPath());
    EXPECT_EQ(reader.load(run.info.id), run);
    const RunSummary summary = reader.list().at(0);
    EXPECT_EQ(summary.label, run.info.label);
    EXPECT_EQ(summary.planned, 2);
    EXPECT_EQ(summary.verified, 1);
    EXPECT_EQ(summary.failed, 1);

    Sqlite database(historyPath());
    EXPECT_EQ(database.integer("SELECT count(*) FROM results WHERE throughput IS NULL AND median_ms IS NULL"), 1);
}

TEST_F(HistoryFile, KeepsAResultWhoseDeviceNameIsNotUtf8) {
    History history(historyPath());
    RunRecord run = mixedRun();
    run.info.system.os = run.info.devices[0].name = "Windows \xD7\xA8\xD2";
    store(history, run);
    EXPECT_EQ(history.load("last").results, run.results);
    EXPECT_TRUE(history.load("last").info.system.os.ends_with("\uFFFD"));
}

TEST_F(HistoryFile, FindsARunByPrefixOrAsTheLast) {
    History history(historyPath());
    EXPECT_THROW(history.load("last"), UsageError);
    store(history, mixedRun());
    store(history, mixedRun());
    Sqlite(historyPath()).execute("UPDATE runs SET id = 'ab' || number, label = number");
    EXPECT_EQ(history.load("last").info.label, "2");
    EXPECT_EQ(history.load("ab1").info.label, "1");
    EXPECT_EQ(history.list().at(0).id, "ab2");
    for (const char* reference : {"ab", "", "%", "ab_", "zz"})
        EXPECT_THROW(history.load(reference), UsageError) << reference;
}

TEST_F(HistoryFile, TellsALiveRunFromAnInterruptedOne) {
    History reader(historyPath());
    {
        History writer(historyPath());
        const RunRecord run = mixedRun();
        writer.addResult(writer.beginRun(run.info).id, run.results[0]);
        EXPECT_EQ(reader.list().at(0).state, RunState::running);
    }
    EXPECT_EQ(reader.list().at(0).state, RunState::interrupted);
    EXPECT_EQ(reader.load("last").results.size(), 1U);
}

TEST_F(HistoryFile, ResumesARunOnceAndWithoutItsCancelledEnd) {
    History history(historyPath());
    const RunRecord run = mixedRun();
    const std::string id = history.beginRun(run.info).id;
    history.addResult(id, run.results[0]);
    history.addResult(id, made_up::failed(work("resnet-50"), "cpu:0", Status::cancelled, "Stopped."));
    history.endRun(id, RunState::stopped);

    EXPECT_EQ(history.resumeRun(id).results, std::vector{run.results[0]});
    History other(historyPath());
    EXPECT_THROW(other.resumeRun(id), UsageError);
    EXPECT_THROW(other.remove({id}), UsageError);
    history.addResult(id, run.results[1]);
    history.endRun(id, RunState::finished);
    EXPECT_EQ(other.load(id).results, run.results);
}

TEST_F(HistoryFile, KeepsADeletedRunWholeForAMonth) {
    History history(historyPath());
    const RunRecord first = store(history, mixedRun());
    const RunRecord second = store(history, mixedRun());
    EXPECT_THROW(history.remove({first.info.id, "zz"}), UsageError);
    EXPECT_EQ(history.remove({"last", second.info.id}), std::vector{second.info.id});
    EXPECT_EQ(history.load("last"), first);
    history.restore({"last"});
    EXPECT_EQ(history.load("last"), second);

    history.remove({second.info.id});
    Sqlite database(historyPath());
    database.execute("UPDATE runs SET deleted = '2020-01-01T00:00:00Z' WHERE deleted IS NOT NULL");
    history.remove({first.info.id});
    EXPECT_EQ(history.list(Shelf::deleted).at(0).id, first.info.id);
    EXPECT_EQ(database.integer("SELECT count(*) FROM results"), 2);
}

TEST_F(HistoryFile, HasATrendOfOneCardInOneWork) {
    History history(historyPath());
    const auto add = [&](double speed, const DeviceInfo& card, std::int64_t batch = 8) {
        RunRecord run = made_up::finishedRun({work("vgg-16", batch)}, speed, card.id);
        run.info.devices = {card};
        return store(history, run);
    };
    const DeviceInfo card = made_up::route("cuda:0", "0000:01:00.0", "a");
    const RunRecord first = add(10, card);
    add(99, card, 64);
    add(99, made_up::route("cuda:0", "0000:02:00.0", "b"));
    history.remove({add(99, card).info.id});
    add(12, made_up::route("cuda:1", "0000:01:00.0", "a"));
    const std::vector<TrendPoint> trend = history.trendOf(card, first.results[0].work);
    ASSERT_EQ(trend.size(), 2U);
    EXPECT_EQ(trend[1].throughput, 12);
    EXPECT_NE(trend[1].driver, trend[0].driver);
}

TEST_F(HistoryFile, HasATrendWhosePointsKeepTheirQualifiers) {
    History history(historyPath());
    RunRecord run = made_up::finishedRun({work("vgg-16")}, 10);
    run.info.devices.at(0).threads = 8;
    const RunRecord usual = store(history, run);
    run.info.devices[0].threads = 1;
    run.results[0].measurement.noisy = true;
    store(history, run);
    const std::vector<TrendPoint> trend = history.trendOf(usual.info.devices[0], usual.results[0].work);
    EXPECT_THAT(trend.at(0).qualifiers, ::testing::IsEmpty());
    EXPECT_THAT(trend.at(1).qualifiers, ::testing::ElementsAre("noisy", "threads: 1"));
}

TEST_F(HistoryFile, TakesAContradictionFromTheFirstReleaseForAnImport) {
    History history(historyPath());
    RunRecord run = made_up::finishedRun({work("vgg-16")}, 10);
    run.info.engineBuild.clear();
    EXPECT_FALSE(history.load(store(history, run).info.id).info.imported);
    run.results[0].measurement.throughput = 99999;
    EXPECT_TRUE(history.load(store(history, run).info.id).info.imported);
}

TEST_F(HistoryFile, OfTheFirstSchemaGainsFiltersAndTrends) {
    const RunRecord run = mixedRun();
    {
        Sqlite database(historyPath());
        migrateHistory(database, historyMigrations().first(1));
        database.execute(
            "INSERT INTO runs VALUES (1, '0123456789ab', '2026-01-02T03:04:05Z', '', '', '', 'finished', 2, 1, 1)");
        database.execute("INSERT INTO run_setups VALUES (1, ?)", {sqlText(jsonText(toJson(run.info)))});
        for (const Result& result : run.results)
            database.execute("INSERT INTO results VALUES (NULL, 1, '', '', '', 'cpu:0', '', 8, '', 1, 12.5, ?)",
                             {sqlText(jsonText(toJson(result)))});
    }
    History history(historyPath());
    EXPECT_EQ(history.load("last"), run);
    EXPECT_EQ(history.list().at(0).deviceNames, std::vector<std::string>{"Made-up CPU"});
    EXPECT_EQ(history.trendOf(run.info.devices[0], run.results[0].work).size(), 1U);
}

TEST_F(HistoryFile, OfTheFirstReleaseGainsScoresMachinesAndNames) {
    RunRecord run = made_up::finishedRunOf({.suite = "ai-benchmark"});
    run.info.system.cpu = "Made-up processor";
    {
        Sqlite database(historyPath());
        migrateHistory(database, historyMigrations().first(1));
        database.execute(
            "INSERT INTO runs VALUES (1, '0123456789ab', '2026-01-02T03:04:05Z', '', '', '', 'finished', 42, 42, 0)");
        database.execute("INSERT INTO run_setups VALUES (1, ?)", {sqlText(jsonText(toJson(run.info)))});
        for (const Result& result : run.results)
            database.execute("INSERT INTO results VALUES (NULL, 1, '', '', '', 'cpu:0', '', 8, '', 1, 12.5, ?)",
                             {sqlText(jsonText(toJson(result)))});
        migrateHistory(database, historyMigrations().first(3));
    }
    History history(historyPath());
    EXPECT_EQ(history.list().at(0).machine, "Made-up processor");
    EXPECT_TRUE(history.list().at(0).score.ends_with(" fp32"));
    EXPECT_EQ(history.load("last").info.devices[0].color.index, 0U);
    run.info.devices[0].nickname = "'; DROP TABLE runs; --";
    run.info.devices[0].price = 249.99;
    history.labelCard("last", run.info.devices[0]);
    EXPECT_EQ(history.load("last"), run);
    EXPECT_EQ(history.list().at(0).nicknames, run.info.devices[0].nickname);
}

TEST_F(HistoryFile, FindsAModelsNewestProfileAndPrefersItsPrecision) {
    History history(historyPath());
    const auto add = [&](char id, Precision precision, bool profiles) {
        tensordyno::Test test = made_up::work("vgg-16");
        test.precision = precision;
        RunRecord run = made_up::finishedRun({test}, 10);
        run.info.id = std::string(12, id);
        if (profiles) made_up::addProfile(run.results[0]);
        history.importRuns({&run, 1});
    };
    add('a', Precision::fp32, true);
    add('b', Precision::fp16, true);
    add('c', Precision::fp32, false);
    EXPECT_EQ(history.latestProfile({.model = "vgg-16"}).value().info.id[0], 'a');
    history.remove({"a"});
    EXPECT_EQ(history.latestProfile({.model = "vgg-16"}).value().info.id[0], 'b');
    EXPECT_EQ(history.latestProfile({.model = "vgg-16", .mode = Mode::training}), std::nullopt);
}

TEST(RunFilter, TakesWordsInAnyCaseAndAsText) {
    const std::vector<RunSummary> runs{
        {.started = "2026-03-15T12:00:00Z", .label = "ŽELJKO's 100%", .workload = "A", .deviceNames = {"RTX 4070 Ti"}},
        {.started = "2026-01-15T12:00:00Z", .notes = "New paste", .workload = "B", .deviceNames = {"CPU", "RTX 4070"}}};
    using Places = std::vector<std::size_t>;
    EXPECT_EQ(filterRuns(runs, {.words = " % željko "}), Places{0});
    EXPECT_EQ(filterRuns(runs, {.words = "paste new"}), Places{1});
    EXPECT_EQ(filterRuns(runs, {.device = "rtx 4070"}), (Places{0, 1}));
    EXPECT_EQ(filterRuns(runs, {.device = "RTX 4070", .wholeDeviceName = true}), Places{1});
    EXPECT_EQ(filterRuns(runs, {.workload = "A"}), Places{0});
    EXPECT_EQ(filterRuns(runs, {.since = QDate(2026, 2, 1)}), Places{0});
    EXPECT_EQ(filterRuns(runs, {.until = QDate(2026, 2, 1)}), Places{1});
}

TEST_F(HistoryFile, IsMigratedWhollyOrNotAtAll) {
    History history(historyPath());
    store(history, mixedRun());
    std::vector<Migration> migrations(historyMigrations().begin(), historyMigrations().end());
    migrations.push_back({"ALTER TABLE runs ADD COLUMN note TEXT", "nonsense"});
    Sqlite database(historyPath());
    EXPECT_THROW(migrateHistory(database, migrations), DatabaseError);
    EXPECT_EQ(database.integer("PRAGMA user_version"), std::ssize(historyMigrations()));

    migrations.back().removeLast();
    migrateHistory(database, migrations);
    EXPECT_EQ(database.integer("PRAGMA user_version"), std::ssize(migrations));
    EXPECT_EQ(database.integer("SELECT count(*) FROM runs WHERE note IS NULL"), 1);
}

TEST_F(HistoryFile, LeavesNewerAndForeignFilesUntouched) {
    EXPECT_TRUE(History(path("newer")).list().empty());
    Sqlite(path("newer")).execute("PRAGMA user_version = 1000");
    Sqlite(path("foreign")).execute("CREATE TABLE recipes (name TEXT)");
    writeExport(path("letter"), "Dear reader, this is no database at all.");
    for (const char* name : {"newer", "foreign", "letter"}) {
        const QByteArray before = contentsOf(path(name));
        EXPECT_THROW(History{path(name)}, UsageError) << name;
        EXPECT_EQ(contentsOf(path(name)), before) << name;
    }
}

TEST_F(HistoryFile, NeedsAPlaceToBeKept) {
    EXPECT_THROW(History{""}, UsageError);
    EXPECT_THROW(History{path("")}, UsageError);
}

TEST_F(HistoryFile, IsNeverOverwrittenByAnExport) {
    History history(historyPath());
    store(history, mixedRun());
    EXPECT_THROW(writeExport(historyPath(), "text"), UsageError);
    EXPECT_THROW(writeExport(path("missing/file.csv"), "text"), UsageError);
    EXPECT_EQ(History(historyPath()).list().size(), 1U);
}

TEST(Csv, LeavesWhatWasNotMeasuredEmptyAndKeepsTextAsText) {
    RunRecord run = mixedRun();
    run.info.label = "=1+1";
    const QStringList lines = QString::fromStdString(resultsCsv({&run, 1})).split("\r\n", Qt::SkipEmptyParts);
    ASSERT_EQ(lines.size(), 3);
    const auto cell = [&](int line, const QString& column) {
        return lines[line].split(',').at(lines[0].split(',').indexOf(column));
    };
    EXPECT_EQ(lines[1].count(','), lines[0].count(','));
    EXPECT_EQ(cell(1, "label"), "'=1+1");
    EXPECT_EQ(cell(1, "throughput"), "12.5");
    EXPECT_EQ(cell(2, "status"), "out-of-memory");
    EXPECT_EQ(cell(2, "throughput"), "");
    EXPECT_EQ(cell(2, "median_ms"), "");
    EXPECT_TRUE(lines[2].contains(R"("Needs ""more"", much more.")"));
}

TEST(Csv, HasDecimalCommasOnlyInNumbersAndOnlyWhenAsked) {
    RunRecord run = mixedRun();
    run.info.label = "v1.5; hot";
    const QString csv = QString::fromStdString(resultsCsv({&run, 1}, CsvTable::results, CsvStyle::semicolon));
    EXPECT_TRUE(csv.startsWith("run;started;label;"));
    EXPECT_TRUE(csv.contains(";\"v1.5; hot\";"));
    EXPECT_TRUE(csv.contains(";12,5;images/s;"));
}

TEST(Csv, HasALineForEachPassAndReading) {
    RunRecord run = mixedRun();
    made_up::addSensors(run.results[0]);
    const auto linesOf = [&](CsvTable table) {
        return QString::fromStdString(resultsCsv({&run, 1}, table)).split("\r\n", Qt::SkipEmptyParts);
    };
    ASSERT_EQ(linesOf(CsvTable::samples).size(), 4);
    EXPECT_TRUE(linesOf(CsvTable::samples)[0].endsWith(",pass,wall_ms,device_ms,loss,imported"));
    EXPECT_TRUE(linesOf(CsvTable::samples)[2].endsWith(",2,640,,6.8,false"));
    ASSERT_EQ(linesOf(CsvTable::sensors).size(), 4);
    EXPECT_TRUE(linesOf(CsvTable::sensors)[3].endsWith(",6,250,66,1940,,,,false"));
}

TEST(Csv, IsTheSameWhereNumbersHaveDecimalCommas) {
    struct DecimalComma : std::numpunct<char> {
        [[nodiscard]] char do_decimal_point() const override { return ','; }
    };
    const RunRecord run = mixedRun();
    const std::string plain = resultsCsv({&run, 1});
    QLocale::setDefault(QLocale::German);
    const std::locale previous = std::locale::global(std::locale(std::locale::classic(), new DecimalComma));
    EXPECT_EQ(resultsCsv({&run, 1}), plain);
    std::locale::global(previous);
    QLocale::setDefault(QLocale::c());
}

}  // namespace
}  // namespace tensordyno
