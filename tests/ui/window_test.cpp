// The real window and worker, driven by clicks and keys, with the stand-in runner.
#include <QAbstractItemModelTester>
#include <QApplication>
#include <QComboBox>
#include <QFileDialog>
#include <QLineEdit>
#include <QListView>
#include <QMenu>
#include <QSettings>
#include <QTableView>
#include <QTest>
#include <QTimer>

#include "app/worker/worker.h"
#include "db/history.h"
#include "tests/db/sandbox.h"
#include "ui/charts/bar_chart.h"
#include "ui/charts/live_chart.h"
#include "ui/main_window.h"
#include "ui/models/results_model.h"
#include "ui/theme.h"
#include "ui/widgets/parts.h"

namespace tensordyno {
namespace {

constexpr int patienceMs = 120'000;  // only ends a test that has already failed

class Window : public SandboxTest {
protected:
    Window() {
        qunsetenv("STAND_IN_FAULT");
        qunsetenv("STAND_IN_GPUS");
    }

    void open(const QString& runner = STAND_IN_RUNNER) {
        if (window_) window_->close();
        window_.reset();
        worker_ =
            std::make_unique<Worker>(Locations{.history = historyPath(), .cache = path("cache"), .runner = runner});
        window_ = std::make_unique<MainWindow>(*worker_, history_, settings_);
        window_->show();
        ASSERT_TRUE(QTest::qWaitForWindowActive(window_.get(), patienceMs));
    }

    /// Waits until the user can see a widget of this kind that `matches`.
    template <class Widget>
    Widget* shown(const std::function<bool(Widget*)>& matches) {
        Widget* found = nullptr;
        const auto search = [&] {
            for (QWidget* child : window_->findChildren<QWidget*>()) {
                auto* widget = dynamic_cast<Widget*>(child);
                if (found == nullptr && widget != nullptr && widget->isVisible() && matches(widget)) found = widget;
            }
            return found != nullptr;
        };
        if (!QTest::qWaitFor(search, patienceMs)) throw std::runtime_error("a widget never appeared");
        return found;
    }

    template <class Widget>
    Widget* named(const QString& name) {
        return shown<Widget>([&](Widget* widget) { return widget->accessibleName() == name; });
    }

    QAbstractButton* button(const QString& name) {
        return shown<QAbstractButton>([&](QAbstractButton* candidate) {
            return candidate->accessibleName() == name || candidate->text().remove('&') == name;
        });
    }

    QLabel* label(const QString& part) {
        return shown<QLabel>([&](QLabel* candidate) { return candidate->text().contains(part); });
    }

    void click(const QString& name) {
        QAbstractButton* target = button(name);
        ASSERT_TRUE(QTest::qWaitFor([&] { return target->isEnabled(); }, patienceMs));
        QTest::mouseClick(target, Qt::LeftButton, {}, {10, target->height() / 2});
    }

    static void clickRow(QAbstractItemView* view, int row, Qt::KeyboardModifiers modifiers = {}) {
        QTest::mouseClick(view->viewport(), Qt::LeftButton, modifiers,
                          view->visualRect(view->model()->index(row, 0)).center());
    }

    QString statusIn(const QString& table, int row) {
        return named<QTableView>(table)->model()->index(row, ResultsModel::status).data().toString();
    }

    void runToTheEnd() {
        click("Start");
        button("New run");
    }

    void exportAs(Qt::Key format, const QString& file) {
        QMenu* menu = named<QPushButton>("Export")->menu();
        // Queued, since the click returns only when the menu has closed.
        QTimer::singleShot(0, menu, [menu, format] { QTest::keyClick(menu, format); });
        click("Export");
        auto* dialog = shown<QFileDialog>([](QFileDialog* /*unused*/) { return true; });
        auto* name = dialog->findChild<QLineEdit*>("fileNameEdit");
        name->setText(file);
        QTest::keyClick(name, Qt::Key_Return);
    }

    History& history() { return history_; }
    MainWindow& window() { return *window_; }

private:
    History history_{historyPath()};
    QSettings settings_{path("settings.ini"), QSettings::IniFormat};
    std::unique_ptr<Worker> worker_;
    std::unique_ptr<MainWindow> window_;
};

TEST_F(Window, GoesFromStartToExportedFiles) {
    open();
    EXPECT_TRUE(button("Made-up CPU")->isChecked());
    EXPECT_FALSE(button("Made-up rasteriser")->isChecked());
    label("No GPU was found");
    runToTheEnd();
    label("results were verified");
    EXPECT_EQ(label("27.0")->property("role"), "figure");
    const RunRecord run = history().load("last");
    EXPECT_TRUE(succeeded(run));

    exportAs(Qt::Key_P, path("chart"));
    EXPECT_EQ(QImage(path("chart.png")).width(), 1920);
    exportAs(Qt::Key_C, path("results.csv"));
    EXPECT_EQ(contentsOf(path("results.csv")).count(",ok,"), std::ssize(run.results));
}

TEST_F(Window, AGpuGetsTheStandardSuiteAndItsScore) {
    qputenv("STAND_IN_GPUS", "1");
    open();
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
    open();
    shown<QAbstractButton>([](QAbstractButton* card) { return card->objectName() == "ai-benchmark"; })->click();
    click("Start");
    label("12.0 sentences/s");
    named<LiveChart>("sentences/s, higher is better");
    click("Skip this test");
    label("AI Score, fp32: training half");
    label("No inference score: it lacks 19.1 (cancelled).");
    label("on a different engine");
}

TEST_F(Window, RunsFromTheKeyboardAlone) {
    open();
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
    open();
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
}

TEST_F(Window, ExplainsAFailureAndRetriesOnlyThat) {
    qputenv("STAND_IN_FAULT", "vgg-16:loses-device");
    open();
    runToTheEnd();
    label("The device was lost.");
    EXPECT_EQ(statusIn("Results", 3), "✕ Crashed");

    qunsetenv("STAND_IN_FAULT");
    click("Retry failed tests");
    label("The result was verified");
    EXPECT_EQ(history().load("last").results.at(0).model, "vgg-16");
}

TEST_F(Window, MarksWhatCannotFitAndRefusesWrongOptions) {
    open();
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

    open();
    EXPECT_EQ(&currentTheme(), &darkTheme());
    runToTheEnd();
    const std::vector<Result> results = history().load("last").results;
    ASSERT_EQ(results.size(), 2U);
    EXPECT_EQ(results[0].model, "vgg-16");
    EXPECT_EQ(results[0].device, "vulkan:2");
    EXPECT_EQ(results[0].batch, 3);
}

TEST_F(Window, TicksTheFastestApiUntilTheUserPicks) {
    qputenv("STAND_IN_GPUS", "two-apis");
    open();
    label("Vulkan is the default");
    EXPECT_TRUE(button("Vulkan · vulkan:0")->isChecked());
    EXPECT_FALSE(button("CUDA · cuda:0")->isChecked());
    click("CUDA · cuda:0");

    open();
    label("Vulkan is the default");
    runToTheEnd();
    EXPECT_EQ(history().load("last").info.devices.size(), 2U);
}

TEST_F(Window, ARunOvertakesTheProbeWhichThenStartsAgain) {
    qputenv("STAND_IN_GPUS", "two-apis");
    qputenv("STAND_IN_FAULT", "probe:waits");
    open();
    label("Finding the fastest API");
    runToTheEnd();
    EXPECT_EQ(history().load("last").results.at(0).device, "cuda:0");
    qunsetenv("STAND_IN_FAULT");
    click("New run");
    label("Vulkan is the default");
}

TEST_F(Window, SaysThatTheCpuStandsInForAGpuAndWhatToDo) {
    qputenv("STAND_IN_GPUS", "unreached");
    open();
    label("No API reaches the NVIDIA GPU");
    label("Install NVIDIA's driver.");
    for (const QLabel* each : window().findChildren<QLabel*>()) EXPECT_FALSE(each->text().contains("ROCm"));
    runToTheEnd();
    label("the CPU is measured in its place");
}

TEST_F(Window, ComparesRunsFromTheHistoryAndWarnsOfUnlikeWork) {
    open();
    click("History page");
    label("No runs yet");
    click("Benchmark page");
    runToTheEnd();
    click("New run");
    click("Options");
    QTest::keyClicks(named<QLineEdit>("Batch"), "4");
    runToTheEnd();

    click("History page");
    auto* runs = named<QTableView>("Runs");
    const QAbstractItemModelTester tester(runs->model(), QAbstractItemModelTester::FailureReportingMode::Fatal);
    clickRow(runs, 0);
    clickRow(runs, 1, Qt::ControlModifier);
    click("Compare");
    label("The work differs in 6 of 9 rows");
    const auto* chart = named<BarChart>("Chart of speeds");
    EXPECT_EQ(chart->bars().comparison.contenders.size(), 2U);
    QTest::keyClick(named<QComboBox>("Scale of the bars"), Qt::Key_Down);
    EXPECT_EQ(chart->bars().baseline, 0U);

    clickRow(named<QListView>("Runs to compare"), 1);
    EXPECT_EQ(chart->bars().comparison.contenders.size(), 1U);
    EXPECT_FALSE(chart->bars().baseline);
}

TEST_F(Window, ClosingItStopsTheRunAndKeepsWhatFinished) {
    qputenv("STAND_IN_FAULT", "resnet-50:waits");
    open();
    click("Start");
    label("Test 2 of 6");
    open();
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
