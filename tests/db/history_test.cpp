#include "db/history.h"

#include <QLocale>

#include "db/exchange/csv.h"
#include "db/files.h"
#include "db/schema.h"
#include "db/sqlite.h"
#include "tests/db/sandbox.h"
#include "tests/results/made_up.h"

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
    EXPECT_EQ(database.integer("SELECT journal_mode = 'wal' FROM pragma_journal_mode"), 1);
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
