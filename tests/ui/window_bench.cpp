// Times the window on a history of 10,000 made-up runs, and a real run with and without it. See ./dev bench --window.
#include <fmt/format.h>

#include <QElapsedTimer>
#include <QProcess>

#include "db/sqlite.h"
#include "engine/analysis/statistics.h"
#include "tests/made_up.h"
#include "tests/ui/window_fixture.h"

namespace tensordyno {
namespace {

constexpr int runCount = 10'000;
constexpr int rounds = 7;

/// With as many passes, readings and kernels as a real result has.
RunRecord fullSizedRun() {
    RunRecord run = made_up::runOnCards(1);
    for (Result& result : run.results) {
        result.measurement.samplesMs.resize(21, result.measurement.samplesMs.back() / 1.0123456789);
        result.measurement.deviceSamplesMs = result.measurement.samplesMs;
        result.sensors->readings.resize(20, made_up::reading(1.0 / 3));
        result.kernelsUsed.resize(
            12, {"portable", "tiles of 128x64 with a tail", std::vector<std::string>(12, "block3/unit2/conv1")});
    }
    return run;
}

void fill(History& history) {
    const RunRecord run = fullSizedRun();
    history.importRuns({&run, 1});
    Sqlite database(history.path());
    database.execute(
        "WITH RECURSIVE copies(n) AS (SELECT 2 UNION ALL SELECT n + 1 FROM copies WHERE n < ?) "
        "INSERT INTO runs (number, id, started, label, workload, devices, state, planned, verified, score) "
        "SELECT n, printf('%012x', n * 2654435761), strftime('%Y-%m-%dT%H:%M:%SZ', started, n || ' hours'), 'Made up ' "
        "|| n, "
        "workload, devices, state, planned, verified, score FROM copies, runs WHERE number = 1",
        {runCount});
    database.execute(
        "INSERT INTO run_setups SELECT runs.number, json_set(document, '$.id', id) FROM runs, run_setups WHERE run = 1 "
        "AND number > 1");
    database.execute(
        "INSERT INTO run_devices SELECT number, device, name, api, kind, driver || number / 500, pci_address, uuid "
        "FROM runs, run_devices WHERE run = 1 AND number > 1");
    database.execute(
        "INSERT INTO results (run, test, model, mode, device, precision, batch, status, median_ms, throughput, "
        "document, work) "
        "SELECT runs.number, test, model, mode, device, precision, batch, status, median_ms, throughput, document, "
        "work "
        "FROM runs CROSS JOIN results WHERE run = 1 AND runs.number > 1");
    database.execute("PRAGMA wal_checkpoint(TRUNCATE)");
}

void settle() {
    for (int turn = 0; turn < 3; ++turn) QApplication::processEvents();
}

/// Until it is painted.
double millisecondsOf(const std::function<void()>& action) {
    QElapsedTimer clock;
    clock.start();
    action();
    settle();
    return static_cast<double>(clock.nsecsElapsed()) / 1e6;
}

void report(std::string_view what, const std::function<void()>& action, const std::function<void()>& undo) {
    std::vector<double> times;
    for (int round = 0; round < rounds; ++round) {
        times.push_back(millisecondsOf(action));
        undo();
        settle();
    }
    fmt::print("{:<40} median {:.0f} ms, longest {:.0f} ms\n", what, median(times), std::ranges::max(times));
}

using Bench = Window;

TEST_F(Bench, OfALargeHistory) {
    fill(history());
    fmt::print("{} runs in {}\n", history().list().size(), formatBytes(QFileInfo(historyPath()).size()));
    fmt::print("Opening the window: {:.0f} ms\n", millisecondsOf([&] {
                   const History opened(historyPath());
                   open();
               }));
    label("nothing is downloaded");
    report("Showing the History page", [&] { click("History page"); }, [&] { click("Benchmark page"); });
    click("History page");
    auto* search = named<QLineEdit>("Search");
    report(
        "A search that keeps most runs", [&] { QTest::keyClick(search, Qt::Key_1); },
        [&] { QTest::keyClick(search, Qt::Key_Backspace); });
    auto* device = named<QComboBox>("Device");
    report(
        "A filter by device", [&] { QTest::keyClick(device, Qt::Key_Down); },
        [&] { QTest::keyClick(device, Qt::Key_Up); });
    auto* runs = named<QTableView>("Runs");
    clickRow(runs, 0);
    report("A trend over all runs", [&] { click("Trend"); }, [&] { click("Back to the list"); });
    clickRow(runs, 1, Qt::ControlModifier);
    report("Comparing two runs from the History", [&] { click("Compare"); }, [&] { click("History page"); });
    click("Compare");
    click("Choose runs");
    auto* list = named<QListView>("Runs to compare");
    report("Ticking a third run", [&] { clickRow(list, 2); }, [&] { clickRow(list, 2); });
    for (int row = 2; row < 15; ++row)
        list->selectionModel()->select(list->model()->index(row, 0),
                                       QItemSelectionModel::Select | QItemSelectionModel::Rows);
    const auto toggleLast = [&] {
        list->selectionModel()->select(list->model()->index(15, 0),
                                       QItemSelectionModel::Toggle | QItemSelectionModel::Rows);
    };
    report("Ticking a sixteenth run", toggleLast, toggleLast);
    toggleLast();
    EXPECT_EQ(named<QTableView>("Cards")->model()->rowCount(), 16);
    report("Sixteen cards, by test", [&] { click("By test"); }, [&] { click("Overall"); });
    report("Sixteen cards, overall", [&] { click("Overall"); }, [&] { click("By test"); });
    const QString status = contentsOf("/proc/self/status");
    fmt::print("Peak memory: {}\n", status.section("VmHWM:", 1).section('\n', 0, 0).trimmed().toStdString());
    EXPECT_EQ(runs->model()->rowCount(), runCount);
}

TEST_F(Bench, OfARunWithTheWindowOpen) {
    std::vector<double> inTerminal;
    std::vector<double> ratios;
    const auto lastSpeed = [&] { return history().load("last").results.at(0).measurement.throughput.value(); };
    open(siblingProgram("tensordyno-runner"));
    label("nothing is downloaded");
    for (int round = 0; round < rounds; ++round) {
        QProcess terminal;
        terminal.start(siblingProgram("tensordyno-cli"),
                       {"run", "--model", "resnet-50", "--batch", "8", "--duration", "6", "--db", historyPath()});
        ASSERT_TRUE(terminal.waitForFinished(-1));
        inTerminal.push_back(lastSpeed());
        click("History page");
        clickRow(named<QTableView>("Runs"), 0);
        QEventLoop loop;  // waiting by polling would itself disturb the run
        QObject::connect(&worker(), &Worker::runEnded, &loop, &QEventLoop::quit);
        click("Run again");
        loop.exec();
        ratios.push_back(lastSpeed() / inTerminal.back());
    }
    fmt::print("In the terminal: {:.2f} images/s\nWindow over terminal: {:.3f}, median {:.3f}\n",
               fmt::join(inTerminal, " "), fmt::join(ratios, " "), median(ratios));
}

}  // namespace
}  // namespace tensordyno
