// The Compare, History, Models and System pages.
#include <QClipboard>
#include <QHeaderView>
#include <QMimeData>
#include <QPlainTextEdit>

#include "db/files.h"
#include "db/library_folder.h"
#include "engine/analysis/ranking.h"
#include "tests/db/made_up_log.h"
#include "tests/made_up_team.h"
#include "tests/ui/window_fixture.h"
#include "ui/models/history_model.h"
#include "ui/models/layers_model.h"

namespace tensordyno {
namespace {

using made_up::work;
using Tester = QAbstractItemModelTester;

class Pages : public Window {
protected:
    /// Each is a day later than the last.
    void store(const std::string& label, RunRecord run) {
        run.info.label = label;
        run.info.id = std::string(12, static_cast<char>('0' + ++stored_));
        run.info.started = "2026-01-0" + std::to_string(stored_) + "T12:00:00Z";
        history().importRuns({&run, 1});
    }

    QTableView* openHistory() {
        open();
        label("nothing is downloaded");
        click("History page");
        return named<QTableView>("Runs");
    }

    static QStringList labelsIn(const QAbstractItemView* view) {
        QStringList labels;
        for (int row = 0; row < view->model()->rowCount(); ++row)
            labels.append(view->model()->index(row, HistoryModel::label).data().toString());
        return labels;
    }

    static bool comesToShow(const QAbstractItemView* view, const QStringList& labels) {
        return QTest::qWaitFor([&] { return labelsIn(view) == labels; }, patienceMs);
    }

    void drop(const QString& file) {
        QMimeData dragged;
        dragged.setUrls({QUrl::fromLocalFile(file)});
        QDragEnterEvent enter({400, 300}, Qt::CopyAction | Qt::MoveAction, &dragged, Qt::LeftButton, Qt::ShiftModifier);
        QDropEvent release({400, 300}, Qt::CopyAction | Qt::MoveAction, &dragged, Qt::LeftButton, Qt::ShiftModifier);
        QApplication::sendEvent(window().windowHandle(), &enter);
        QApplication::sendEvent(window().windowHandle(), &release);
        EXPECT_EQ(release.dropAction(), Qt::CopyAction);
    }

private:
    int stored_ = 0;
};

RunRecord sweepAt(double speed, const std::string& device = "vulkan:0") {
    RunRecord run = made_up::finishedRun({work("vgg-16", 1), work("vgg-16", 8)}, speed, device);
    for (Result& result : run.results) made_up::addSensors(result);
    return run;
}

TEST_F(Pages, SayWhatToDoWhenEmpty) {
    open();
    click("History page");
    label("No runs yet");
    EXPECT_FALSE(button("Delete")->isEnabled());
    click("Compare page");
    label("No runs of yours yet");
    EXPECT_FALSE(button("Export")->isEnabled());
}

TEST_F(Pages, CompareJudgesAgainstTheChosenBaselineInEachChart) {
    store("old", sweepAt(100));
    store("<b>new", sweepAt(150));
    QTableView* runs = openHistory();
    clickRow(runs, 0);
    clickRow(runs, 1, Qt::ControlModifier);
    click("Compare");
    EXPECT_TRUE(chartText().contains("<b>new: 150 % · ▲ 50 % faster")) << chartText().toStdString();
    click("Caveats and noise");
    EXPECT_EQ(label("Faster: 1.50× the baseline's speed over 2 tests")->textFormat(), Qt::PlainText);

    ASSERT_TRUE(pick("Baseline", {"Made-up <b>card</b> · <b>new"}));
    EXPECT_TRUE(chartText().contains("old: 67 % · ▼ 33 % slower")) << chartText().toStdString();
    for (const auto& [chart, text] :
         {std::pair("Speed", "150 images/s"), std::pair("Speed per watt", "0.6 images/s per watt"),
          std::pair("Memory needed", "8388608 bytes"), std::pair("Speed by batch", "150 images/s\nbatch")}) {
        ASSERT_TRUE(pick("More", {chart}));
        EXPECT_TRUE(hoverTexts("Chart of the comparison").contains(text)) << chart;
    }
    EXPECT_FALSE(pick("More", {"Loss curves"}));
    EXPECT_FALSE(pick("Export", {"Profiled steps as CSV…"}));
    EXPECT_EQ(exportAs(Qt::Key_C, path("both.csv")).count(",ok,"), 4);
}

TEST_F(Pages, CompareJoinsALoneRunWithAPublishedOneAndChartsTheirScores) {
    store("mine", made_up::runOnCards(1));
    clickRow(openHistory(), 0);
    click("Compare");
    ASSERT_TRUE(pick("More", {"Scores"}));
    click("Caveats and noise");
    label("on a different engine");
    const QString texts = hoverTexts("Chart of the comparison");
    EXPECT_TRUE(texts.contains("11739 points"));
    EXPECT_TRUE(texts.contains("AI Score, training\nMade-up Accelerator 0"));
}

TEST_F(Pages, CompareKeepsTicksWhileSearchingAndNeverRanksUnlikeWorkSilently) {
    store("mine",
          made_up::finishedRunOf({.tests = {"throughput/resnet-50-training"}, .precisions = {Precision::fp32}}, 1136));
    open();
    label("nothing is downloaded");  // a run can start only once the devices are known
    click("Compare page");
    auto* list = named<QListView>("Runs to compare");
    const Tester tester(list->model(), Tester::FailureReportingMode::Fatal);
    QTest::keyClicks(named<QLineEdit>("Search"), "3090");
    clickRow(list, 0);
    QTest::keyClick(named<QLineEdit>("Search"), Qt::Key_A, Qt::ControlModifier);
    QTest::keyClicks(named<QLineEdit>("Search"), "mine");
    clickRow(list, 0);
    click("Caveats and noise");
    label("Faster: 2.00×");
    label("Measured by other software");
    label("Batches may differ within a row");
    ASSERT_TRUE(pick("Options", {"Across batches: each card's fastest"}));
    label("To be ranked, Made-up CPU would need a speed in ");
    click("Caveats and noise");
    label("The work differs in 7 of 7 rows");

    shown<QAbstractButton>([](QAbstractButton* each) {
        return each->text().endsWith("3090 on the fitted card");
    })->click();
    button("New run");
    const RunRecord again = history().load("last");
    EXPECT_EQ(commonWorkOf(compareRuns(std::vector{history().load("ref-rtx-3090"), again})).rows.size(), 6U);
}

TEST_F(Pages, CompareTakesABaselineThatSharesWorkWithTheRest) {
    store("odd", made_up::finishedRun({work("resnet-50")}, 10, "cpu:0"));
    store("slow", sweepAt(100));
    store("fast", sweepAt(200, "vulkan:2"));
    openHistory()->selectAll();
    click("Compare");
    EXPECT_TRUE(chartText().contains("Made-up <b>card</b> = 100 %")) << chartText().toStdString();
    EXPECT_TRUE(chartText().endsWith("Made-up CPU: not ranked: it lacks these tests"));
}

TEST_F(Pages, EscLeadsBackToTheListOfRuns) {
    store("only", sweepAt(1));
    QTableView* runs = openHistory();
    clickRow(runs, 0);
    click("Open");
    QTest::keyClick(&window(), Qt::Key_Escape);
    EXPECT_TRUE(runs->isVisible());
}

TEST_F(Pages, HistoryIsSearchedFilteredAndSorted) {
    store("beta", sweepAt(1));
    store("Gamma", sweepAt(1, "cpu:0"));
    store("alpha", sweepAt(1));
    QTableView* runs = openHistory();
    const Tester tester(runs->model(), Tester::FailureReportingMode::Fatal);
    EXPECT_EQ(labelsIn(runs), (QStringList{"alpha", "Gamma", "beta"}));
    clickRow(runs, 2);
    const QHeaderView* header = runs->horizontalHeader();
    QTest::mouseClick(header->viewport(), Qt::LeftButton, {}, {header->sectionPosition(HistoryModel::label) + 20, 10});
    EXPECT_EQ(labelsIn(runs), (QStringList{"alpha", "beta", "Gamma"}));
    EXPECT_TRUE(runs->selectionModel()->isRowSelected(1));
    choose("Device", "<b>card</b>");
    EXPECT_EQ(labelsIn(runs), (QStringList{"alpha", "beta"}));
    QTest::keyClick(&window(), Qt::Key_F, Qt::ControlModifier);
    QTest::keyClicks(QApplication::focusWidget(), "ALP");
    EXPECT_EQ(labelsIn(runs), QStringList{"alpha"});
    EXPECT_FALSE(button("Delete")->isEnabled()) << "what is hidden is not selected";
    choose("Date", "Today");
    label("No run matches");
}

TEST_F(Pages, HistoryKeepsLabelsAndNotesAndUndoesDeletions) {
    store("first", sweepAt(1));
    store("", sweepAt(1));
    QTableView* runs = openHistory();
    clickRow(runs, 0);
    click("Label and notes…");
    QTest::keyClicks(named<QLineEdit>("Label"), "=1+1");
    QTest::keyClicks(named<QPlainTextEdit>("Notes"), "<b>hot");
    click("Save");
    EXPECT_EQ(history().load("last").info.notes, "<b>hot");
    EXPECT_TRUE(runs->model()->index(0, HistoryModel::label).data(Qt::ToolTipRole).toString().contains("&lt;b&gt;hot"));
    useContextMenu(runs, Qt::Key_C);
    EXPECT_TRUE(saveAs(path("runs.csv")).contains("2026-01-02T12:00:00Z,'=1+1 · <b>hot,"));

    click("Delete");
    ASSERT_TRUE(comesToShow(runs, {"first"}));
    clickRow(runs, 0);
    click("Delete");
    label("No runs yet");
    click("Undo");
    ASSERT_TRUE(comesToShow(runs, {"first"}));
    click("Undo");
    EXPECT_TRUE(comesToShow(runs, {"=1+1 · <b>hot", "first"}));
}

TEST_F(Pages, HistoryResumesARunAndRunsItAgain) {
    RunRecord run = sweepAt(1, "cpu:0");
    run.results.pop_back();
    run.info.state = RunState::interrupted;
    store("cut short", run);
    QTableView* runs = openHistory();
    EXPECT_EQ(runs->model()->index(0, HistoryModel::outcome).data().toString(), "Interrupted: 1 of 2 verified");
    clickRow(runs, 0);
    click("Resume");
    label("All 2 results were verified");
    EXPECT_EQ(history().load("last").results.at(0), run.results[0]);

    click("History page");
    EXPECT_FALSE(button("Resume")->isEnabled());
    click("Run again");
    button("New run");
    EXPECT_EQ(history().list().size(), 2U);
    EXPECT_EQ(history().load("last").info.request, run.info.request);
}

TEST_F(Pages, HistorySaysWhyARunOfAnotherMachineCannotRunAgain) {
    store("elsewhere", sweepAt(1));
    clickRow(openHistory(), 0);
    click("Run again");
    EXPECT_EQ(label("which this machine does not have")->textFormat(), Qt::PlainText);
}

TEST_F(Pages, HistoryShowsATrendWithItsDrivers) {
    store("before", sweepAt(100));
    RunRecord after = sweepAt(300);
    after.info.devices[0].driver = "Newer";
    store("after", after);
    clickRow(openHistory(), 0);
    click("Trend");
    auto* chart = named<ChartView>("Chart of the trend");
    EXPECT_TRUE(chart->describe({0, chart->height() - 1}).contains("100 images/s"));
    EXPECT_TRUE(chart->describe({chart->width(), 0}).contains("300 images/s\n2026-01-02T12:00:00Z · Newer"));
    click("Save as PNG…");
    EXPECT_EQ(QImage::fromData(saveAs(path("trend.png"))).width(), 1920);
}

TEST_F(Pages, ALogIsImportedOnceByDropOrDialog) {
    writeExport(path("log.txt"), made_up::logStart().toUtf8());
    writeExport(path("letter.txt"), "Dear reader");
    open();
    drop(path("log.txt"));
    label("Imported: 1 new, 0 already here.");
    click("Import…");
    chooseFile(path("log.txt"));
    label("Imported: 0 new, 1 already here.");
    EXPECT_FALSE(button("Run again")->isEnabled());
    click("Open");
    label("Measured by other software");
    EXPECT_EQ(statusIn("Results", 0), "Reported, not verified");
    drop(path("letter.txt"));
    label("cannot import");
    EXPECT_EQ(history().list().size(), 1U);
}

TEST_F(Pages, AModelFileIsDroppedOrOpenedAndThenRun) {
    writeExport(path("net.onnx"), "made up");
    open();
    click("History page");
    drop(path("net.onnx"));
    const QString title = "R&D <b>net</b>.onnx (0123)";
    EXPECT_TRUE(
        shown<QAbstractButton>([](QAbstractButton* box) { return box->objectName() == "onnx-0123"; })->isChecked());
    click("Open model");
    chooseFile(path("net.onnx"));
    label("1 test, about");
    runToTheEnd();
    const RunInfo run = history().loadAll({"last"}).front().info;
    EXPECT_EQ(run.models.at(0).title, title.toStdString());
    EXPECT_EQ(run.request.jobs.at(0).tests.at(0).file->path, path("net.onnx").toStdString());

    click("Models page");
    label("--model " + path("net.onnx"));
    EXPECT_EQ(named<QTableView>("Layers")->model()->index(0, LayersModel::shape).data().toString(), "2×8×8×3");
    drop(path("net.cfg"));
    label("it is no ONNX file");
}

TEST_F(Pages, ARefusedFileIsCutAndShapedInTheWindow) {
    writeExport(path("boxes.onnx"), "made up");
    open();
    label("nothing is downloaded");
    drop(path("boxes.onnx"));
    click("OK");
    label("give --output scores");
    const auto enter = [this](const QString& field, const QString& text) {
        named<QLineEdit>(field)->selectAll();
        QTest::keyClicks(named<QLineEdit>(field), text);
        QTest::keyClick(named<QLineEdit>(field), Qt::Key_Return);
    };
    const auto textAt = [this](int column) { return named<QTableView>("Inputs")->model()->index(0, column).data(); };
    enter("Cut at", "scores");
    EXPECT_EQ(textAt(3), "2, 3, h, ?");
    enter("Shapes", "2x3x4x5");
    label("a shape is set as NAME=");
    enter("Shapes", "x=2x3x4x5");
    EXPECT_TRUE(QTest::qWaitFor([&] { return textAt(2) == "2x3x4x5"; }));
    runToTheEnd();
    const FileSettings ran = history().loadAll({"last"}).front().info.request.jobs.at(0).tests.at(0).file->settings;
    EXPECT_EQ(ran, (FileSettings{.shapes = {{"x", {2, 3, 4, 5}}}, .outputs = {"scores"}}));
}

TEST_F(Pages, SweepsOfSizesAndBatchesHaveTheirCharts) {
    openSuite("single-models");
    click("Options");
    QTest::keyClicks(named<QLineEdit>("Size"), "64x64, 96x128");
    QTest::keyClicks(named<QLineEdit>("Batch"), "1, 4");
    label("4 tests, about");
    runToTheEnd();
    EXPECT_TRUE(hoverTexts("Chart: Speed by size").contains("96x128"));
    EXPECT_TRUE(hoverTexts("Chart: Speed against latency").contains("batch 4 in"));
}

TEST_F(Pages, AnOpenedModelStaysWhenDevicesAreListedAgainAndAfterARestart) {
    QSettings::setPath(QSettings::IniFormat, QSettings::UserScope, path("settings"));
    writeExport(path("net.onnx"), "made up");
    open();
    drop(path("net.onnx"));
    label("1 test, about");
    click("System page");
    qputenv("STAND_IN_GPUS", "two-apis");
    click("Choose a library folder…");
    chooseFile(path(""));
    label("CUDA: 1 device");
    click("Benchmark page");
    runToTheEnd();
    EXPECT_EQ(history().load("last").results.at(0).work.model, "onnx-0123");

    openSuite("single-models");
    label("The inputs of net.onnx");
    runToTheEnd();
    EXPECT_EQ(history().load("last").results.at(0).work.model, "onnx-0123");
    QFile::remove(path("net.onnx"));
    openSuite("single-models");
    EXPECT_EQ(window().findChild<QAbstractButton*>("onnx-0123"), nullptr);
}

TEST_F(Pages, ModelsShowTheirLayersAtTheChosenBatch) {
    open();
    click("Models page");
    const QAbstractItemModel* layers = named<QTableView>("Layers")->model();
    const Tester tester(named<QTableView>("Layers")->model(), Tester::FailureReportingMode::Fatal);
    clickRow(named<QListView>("Models"), 1);
    label("--model resnet-50");
    QTest::keyClicks(named<QLineEdit>("Batch"), "6");
    EXPECT_EQ(label("352")->property("role"), "figure");
    EXPECT_EQ(layers->index(0, LayersModel::shape).data().toString(), "16×8×8×3");
    QTest::keyClicks(named<QLineEdit>("Batch"), "x");
    label("✕ a batch");
}

TEST_F(Pages, AProfiledRunGivesItsModelARoofline) {
    openSuite("quick");
    click("Models page");
    choose("View", "Profile");
    label("No run has a profile");
    click("Benchmark page");
    click("Options");
    choose("Profile", "every layer");
    runToTheEnd();
    named<QTableView>("Time per layer");
    click("Models page");
    EXPECT_TRUE(hoverTexts("Chart: Roofline").contains("conv1\n5.25 ms · 1.52 TFLOP/s"));
    EXPECT_EQ(named<QTableView>("Time per layer")->model()->index(1, 0).data(), "pool1");
}

TEST_F(Pages, PeakHasAChartForEachUnitAndForTransfers) {
    openSuite("peak");
    runToTheEnd();
    const QString bars = hoverTexts("Chart: Speed");
    for (const char* unit : {"TFLOP/s", "GB/s", "launches/s"}) EXPECT_TRUE(bars.contains(unit)) << unit;
    EXPECT_TRUE(hoverTexts("Chart: Transfers by size").contains("1.00 KiB in 11.0 µs"));
}

TEST_F(Pages, AnAcceptanceShowsItsVerdictItsCardsAndTheirScaling) {
    store("server", made_up::acceptanceOf(4, 8));
    clickRow(openHistory(), 0);
    click("Open");
    label("It has 4 devices, and not the 8 expected.");
    EXPECT_EQ(named<QTableView>("Devices")->model()->index(3, 3).data(), "uuid-3");
    const auto* scaling =
        shown<QTableView>([](QTableView* table) { return table->accessibleName().startsWith("Scaling"); });
    EXPECT_EQ(scaling->model()->index(2, 3).data(), "90%");
    ASSERT_TRUE(pick("Export", {"Devices that worked together", "Scaling as CSV…"}));
    EXPECT_TRUE(saveAs(path("scaling.csv")).contains(",efficiency"));
}

TEST_F(Pages, SystemGivesEachProblemItsRemedyAndIsCopied) {
    qputenv("STAND_IN_GPUS", "unreached");
    open();
    QTest::keyClick(&window(), Qt::Key_5, Qt::ControlModifier);
    label("NVIDIA GPU at 0000:01:00.0");
    label("Install NVIDIA's driver.");
    click("Copy as text");
    EXPECT_TRUE(QApplication::clipboard()->text().contains("Remedy:  Install NVIDIA's driver."));
}

TEST_F(Pages, SystemRunsASelfTestAndWritesItsReport) {
    qputenv("STAND_IN_GPUS", "two-apis");
    qputenv("STAND_IN_FAULT", "operators@vulkan:0:dies");
    open();
    click("System page");
    label("CUDA: 1 device");
    click("Run a self-test…");
    chooseFile(path("report.txt"));
    label("vulkan:0 in fp32: FAILED (crashed).");
    qunsetenv("STAND_IN_FAULT");
    QFile report(path("report.txt"));
    ASSERT_TRUE(report.open(QIODevice::ReadOnly));
    EXPECT_TRUE(report.readAll().contains("cuda:0 in fp32: no fault was found"));
}

TEST_F(Pages, SystemTakesAFolderOfLibrariesAndLooksAgain) {
    QSettings::setPath(QSettings::IniFormat, QSettings::UserScope, path("settings"));
    QDir().mkpath(path("my CUDA"));
    qputenv("STAND_IN_GPUS", "unreached");
    open();
    click("System page");
    label("Install NVIDIA's driver.");
    qputenv("STAND_IN_GPUS", "two-apis");
    click("Choose a library folder…");
    chooseFile(path("my CUDA"));
    label("CUDA: 1 device");
    label("first looked for in " + path("my CUDA"));
    EXPECT_EQ(libraryFolder(), path("my CUDA"));

    qputenv("STAND_IN_GPUS", "unreached");
    click("Forget it");
    label("Install NVIDIA's driver.");
    EXPECT_EQ(libraryFolder(), "");
}

}  // namespace
}  // namespace tensordyno
