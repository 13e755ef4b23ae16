// The Benchmark page.
#include <QClipboard>
#include <QStatusBar>

#include "app/worker/device_claims.h"
#include "engine/analysis/verdict.h"
#include "tests/ui/window_fixture.h"
#include "ui/charts/live_chart.h"
#include "ui/theme.h"

namespace tensordyno {
namespace {

TEST_F(Window, GoesFromStartToExportedFiles) {
    openSuite("quick");
    EXPECT_TRUE(button("Made-up CPU")->isChecked());
    click("Details and APIs");
    EXPECT_FALSE(button("Made-up rasteriser")->isChecked());
    label("No GPU was found");
    runToTheEnd();
    label("results were verified");
    EXPECT_EQ(label("27.0")->property("role"), "figure");
    const RunRecord run = history().load("last");
    EXPECT_TRUE(succeeded(run));

    EXPECT_EQ(QImage::fromData(exportAs(Qt::Key_P, path("chart.png"))).width(), 1920);
    EXPECT_EQ(QImage::fromData(exportAs(Qt::Key_M, path("summary.png"))).width(), 1920);
    EXPECT_EQ(exportAs(Qt::Key_C, path("results.csv")).count(",ok,"), std::ssize(run.results));
    EXPECT_EQ(exportAs(Qt::Key_T, path("samples.csv"), 1).count(";ok;"), 3 * std::ssize(run.results));
    EXPECT_TRUE(exportAs(Qt::Key_H, path("report.html")).contains("<td>27.0 images/s</td>"));
    EXPECT_TRUE(exportAs(Qt::Key_J, path("run.json")).contains(run.info.id.c_str()));
    EXPECT_TRUE(
        QTest::qWaitFor([&] { return window().statusBar()->currentMessage().endsWith("run.json"); }, patienceMs));
    EXPECT_FALSE(pick("Export", {"Devices that worked together", "Scaling as CSV…"}));
    useContextMenu(named<QTableView>("Results"), Qt::Key_C);
    EXPECT_EQ(saveAs(path("table.csv")).count("✓ Verified"), std::ssize(run.results));
}

TEST_F(Window, SavesPicturesInTheChosenThemeAndSize) {
    openSuite("quick");
    runToTheEnd();
    for (const Qt::Key choice : {Qt::Key_D, Qt::Key_1}) {
        QTest::keyClick(&window(), Qt::Key_F, Qt::AltModifier);
        for (const Qt::Key key : {Qt::Key_P, choice}) QTest::keyClick(QApplication::activePopupWidget(), key);
    }
    useContextMenu(named<ChartView>("Chart: Speed"), Qt::Key_P);
    const QImage picture = QImage::fromData(saveAs(path("chart.png")));
    EXPECT_EQ(picture.size(), QSize(1920, 1080));
    EXPECT_EQ(picture.pixelColor(0, 0), darkTheme().surface);
    EXPECT_EQ(&currentTheme(), &lightTheme());
    useContextMenu(named<ChartView>("Chart: Speed"), Qt::Key_O);
    EXPECT_EQ(QApplication::clipboard()->image(), picture);
}

TEST_F(Window, ChartsSensorsLiveAndAfterwards) {
    qputenv("STAND_IN_SENSORS", "1");
    qputenv("STAND_IN_FAULT", "resnet-50:waits");
    openSuite("quick");
    click("Start");
    label("Test 2 of 6");
    for (const char* value : {"250 W", "63.0 °C", "1970 MHz"}) label(value);
    useContextMenu(named<LiveChart>("W, lower is better"), Qt::Key_P);
    EXPECT_EQ(QImage::fromData(saveAs(path("power.png"))).width(), 1920);
    click("Stop");
    EXPECT_TRUE(hoverTexts("Chart: Sensors").contains("63 °C"));
    EXPECT_EQ(named<QTableView>("Results")->model()->index(0, ResultsModel::energy).data().toString(), "6.94 J");
    EXPECT_EQ(exportAs(Qt::Key_S, path("sensors.csv")).count(",250,"), 3);
}

TEST_F(Window, RunsOnlyTheTickedTestsOfASuite) {
    openSuite("quick");
    click("Choose tests");
    click("VGG-16 inference");
    label("5 tests");
    runToTheEnd();
    EXPECT_EQ(std::ranges::count(history().load("last").results, "quick/vgg-16-inference", &Result::test), 0);
    click("New run");
    click("Choose tests");
    label("6 tests");
}

TEST_F(Window, TheStandardSuiteIsOneClickAwayAndGivesItsScore) {
    qputenv("STAND_IN_GPUS", "1");
    open();
    click("Standard score");
    label("48 tests");
    click("Options");
    QTest::keyClick(named<QComboBox>("Precision"), Qt::Key_Down);
    label("24 tests");
    runToTheEnd();
    label("Standard score, fp32");
    label("fp32 · best kernels · suite version 1");
}

TEST_F(Window, ShowsEachTestsUnitAndWhatTheAiScoreIs) {
    qputenv("STAND_IN_FAULT", "gnmt:waits");
    openSuite("ai-benchmark");
    click("Start");
    label("12.0 sentences/s");
    named<LiveChart>("sentences/s, higher is better");
    click("Skip this test");
    label("AI Score, fp32: training half");
    label("No inference score: it lacks 19.1 (cancelled).");
    label("on a different engine");
}

TEST_F(Window, RunsFromTheKeyboardAlone) {
    openSuite("quick");
    label("6 tests");
    ASSERT_EQ(QApplication::focusWidget(), button("Start"));
    QTest::keyClick(QApplication::focusWidget(), Qt::Key_Space);
    button("New run");
    QTest::keyClick(&window(), Qt::Key_3, Qt::ControlModifier);
    auto* runs = named<QTableView>("Runs");
    QTest::keyClick(runs, Qt::Key_Down);
    QTest::keyClick(runs, Qt::Key_Return);
    button("Back to the list");
    EXPECT_EQ(statusIn("Results", 0), "✓ Verified");
}

TEST_F(Window, ShowsLiveChartsAndSkipsAndStops) {
    qputenv("STAND_IN_FAULT", "mobilenet-v2:waits");
    openSuite("quick");
    click("Start");
    auto* speed = named<LiveChart>("images/s, higher is better");
    label("36.0 images/s");
    ASSERT_TRUE(QTest::qWaitFor([&] { return speed->pointCount() == 3; }, patienceMs));
    const QAbstractItemModelTester tester(named<QTableView>("Results so far")->model(),
                                          QAbstractItemModelTester::FailureReportingMode::Fatal);

    click("Skip this test");
    auto* loss = named<LiveChart>("loss, lower is better");
    ASSERT_TRUE(QTest::qWaitFor([&] { return loss->pointCount() == 3; }, patienceMs));
    EXPECT_EQ(statusIn("Results so far", 0), "Cancelled");
    EXPECT_EQ(statusIn("Results so far", 3), "✓ Verified");
    EXPECT_EQ(statusIn("Results so far", 5), "Waiting");

    click("Stop");
    label("3 of 6 tests gave a verified result. 3 cancelled.");
    EXPECT_EQ(history().list().at(0).state, RunState::stopped);

    qunsetenv("STAND_IN_FAULT");
    click("Resume");
    label("All 6 results were verified");
    EXPECT_EQ(history().list().size(), 1U);
}

TEST_F(Window, ShowsNoCurveOfTheLastTestUnderTheNextOnesHeading) {
    qputenv("STAND_IN_FAULT", "resnet-50:prepares");
    openSuite("quick");
    click("Start");
    label("Test 2 of 6");
    label("Waiting for the first timed pass");
    EXPECT_EQ(named<LiveChart>("images/s, higher is better")->pointCount(), 0);
    EXPECT_TRUE(named<QTableView>("Results so far")->model()->index(1, 0).data().toString().endsWith("fp32"));
}

TEST_F(Window, OptionsStayWithTheirSuiteAndSayWhatTheyCost) {
    openSuite("ai-benchmark");
    click("Options");
    QTest::keyClicks(named<QLineEdit>("Seconds per test"), "2");
    label("With them, it gives no score.");
    auto* precision = named<QComboBox>("Precision");
    QWheelEvent turn({5, 5}, {}, {}, {0, -120}, Qt::NoButton, Qt::NoModifier, Qt::NoScrollPhase, false);
    QApplication::sendEvent(precision, &turn);
    EXPECT_EQ(precision->currentIndex(), 0);

    QTest::keyClick(&window(), Qt::Key_Escape);
    click("Stability");
    label("1 test, about 10 min");
    QTest::keyClicks(named<QLineEdit>("Seconds per test"), "5");
    label("Changed options: Seconds per test: 5. Without them, it takes about 10 min.");
    click("Reset the options");
    label("1 test, about 10 min");

    openSuite("ai-benchmark");
    label("Changed options: Seconds per test: 2.");
}

TEST_F(Window, WarnsOfAnotherBenchmarkAndSharesItsHistoryWithIt) {
    qputenv("STAND_IN_FAULT", "mobilenet-v2:waits");
    const DeviceClaims other(path("cache"), {{.kind = DeviceKind::cpu}});
    openSuite("quick");
    click("Start");
    label("Another benchmark");
    History another(historyPath());
    const RunRecord copy = another.load("last");
    EXPECT_EQ(copy.info.state, RunState::running);
    another.endRun(another.beginRun(copy.info).id, RunState::stopped);
    click("Stop");
    button("New run");
    EXPECT_EQ(history().list().size(), 2U);
}

TEST_F(Window, ExplainsAFailureAndRetriesOnlyThat) {
    qputenv("STAND_IN_FAULT", "vgg-16:loses-device");
    openSuite("quick");
    runToTheEnd();
    label("The device was lost.");
    EXPECT_EQ(statusIn("Results", 3), "✕ Crashed");

    qunsetenv("STAND_IN_FAULT");
    click("Retry failed tests");
    label("results were verified");
    ASSERT_EQ(history().list().size(), 1U);
    EXPECT_EQ(history().list()[0].failed, 0);
    EXPECT_TRUE(statusIn("Results", 3).contains("failed before"));
}

TEST_F(Window, MarksWhatCannotFitAndRefusesWrongOptions) {
    openSuite("quick");
    click("Options");
    QTest::keyClicks(named<QLineEdit>("Memory limit"), "5MiB");
    label("3 cannot run as chosen");
    EXPECT_EQ(statusIn("Planned tests", 0), "⚠ Will not fit; batch 5 would");
    EXPECT_TRUE(button("Start")->isEnabled());

    QTest::keyClicks(named<QLineEdit>("Batch"), "0");
    label("Cannot start: a batch");
    EXPECT_FALSE(button("Start")->isEnabled());
}

TEST_F(Window, RemembersItsChoices) {
    qputenv("STAND_IN_GPUS", "1");
    open();
    EXPECT_EQ(label("<b>card</b>")->textFormat(), Qt::PlainText);
    click("Made-up <b>card</b>");
    click("Single models");
    click("VGG-16");
    click("Options");
    QTest::keyClicks(named<QLineEdit>("Batch"), "3");
    QTest::keyClick(&window(), Qt::Key_V, Qt::AltModifier);
    for (const Qt::Key key : {Qt::Key_T, Qt::Key_D}) QTest::keyClick(QApplication::activePopupWidget(), key);
    applyTheme(ThemeChoice::light);

    openSuite("single-models");
    EXPECT_EQ(&currentTheme(), &darkTheme());
    runToTheEnd();
    const std::vector<Result> results = history().load("last").results;
    ASSERT_EQ(results.size(), 2U);
    EXPECT_EQ(results[0].work.model, "vgg-16");
    EXPECT_EQ(results[0].device, "vulkan:2");
    EXPECT_EQ(results[0].work.batch, 3);
}

TEST_F(Window, PlansOneTestForDevicesThatWorkTogether) {
    qputenv("STAND_IN_GPUS", "eight");
    openSuite("single-models");
    label("8 tests");
    click("Options");
    choose("Devices together", "train one model");
    label("1 test,");
}

TEST_F(Window, TicksTheFastestApiUntilTheUserPicks) {
    qputenv("STAND_IN_GPUS", "two-apis");
    open();
    label("Runs through Vulkan");
    click("Details and APIs");
    label("Vulkan is the default");
    EXPECT_TRUE(button("Vulkan · vulkan:0")->isChecked());
    EXPECT_FALSE(button("CUDA · cuda:0")->isChecked());
    click("CUDA · cuda:0");

    openSuite("quick");
    label("Runs through CUDA and Vulkan");
    runToTheEnd();
    EXPECT_EQ(history().load("last").info.devices.size(), 2U);
}

TEST_F(Window, ARunOvertakesTheProbeWhichThenStartsAgain) {
    qputenv("STAND_IN_GPUS", "two-apis");
    qputenv("STAND_IN_FAULT", "probe:waits");
    openSuite("quick");
    click("Details and APIs");
    label("Finding the fastest API");
    runToTheEnd();
    EXPECT_EQ(history().load("last").results.at(0).device, "cuda:0");
    qunsetenv("STAND_IN_FAULT");
    click("New run");
    label("Vulkan is the default");
}

TEST_F(Window, SaysThatTheCpuStandsInForAGpuAndWhatToDo) {
    qputenv("STAND_IN_GPUS", "unreached");
    openSuite("quick");
    label("No API reaches the NVIDIA GPU");
    label("Install NVIDIA's driver.");
    for (const QLabel* each : window().findChildren<QLabel*>()) EXPECT_FALSE(each->text().contains("ROCm"));
    runToTheEnd();
    label("the CPU is measured in its place");
}

TEST_F(Window, ClosingItStopsTheRunAndKeepsWhatFinished) {
    qputenv("STAND_IN_FAULT", "resnet-50:waits");
    openSuite("quick");
    click("Start");
    label("Test 2 of 6");
    openSuite("quick");
    const RunSummary run = history().list().at(0);
    EXPECT_EQ(run.state, RunState::stopped);
    EXPECT_EQ(run.verified, 1);
}

TEST_F(Window, SaysWhyWhenThereIsNoRunner) {
    open(path("no-runner"));
    label("did not start");
    EXPECT_FALSE(button("Start")->isEnabled());
}

}  // namespace
}  // namespace tensordyno
