// The real window and worker, driven by clicks and keys, with the stand-in runner.
#pragma once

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
#include "ui/charts/drawing.h"
#include "ui/main_window.h"
#include "ui/models/results_model.h"
#include "ui/widgets/parts.h"

namespace tensordyno {

inline constexpr int patienceMs = 120'000;  // only ends a test that has already failed

class Window : public SandboxTest {
protected:
    Window() {
        qunsetenv("STAND_IN_CARD");
        qunsetenv("STAND_IN_FAULT");
        qunsetenv("STAND_IN_GPUS");
        qunsetenv("STAND_IN_SENSORS");
    }

    void open(const QString& runner = STAND_IN_RUNNER) {
        if (window_) window_->close();
        window_.reset();
        worker_ =
            std::make_unique<Worker>(Locations{.history = history_->path(), .cache = path("cache"), .runner = runner});
        window_ = std::make_unique<MainWindow>(*worker_, *history_, settings_);
        window_->show();
        ASSERT_TRUE(QTest::qWaitForWindowActive(window_.get(), patienceMs));
    }

    /// As on another machine.
    void openHistoryAt(const QString& file) {
        window_.reset();
        history_ = std::make_unique<History>(file);
        open();
    }

    void openSuite(const QString& suite) {
        open();
        chooseSuite(suite);
    }

    /// From the first screen.
    void chooseSuite(const QString& suite) {
        label("nothing is downloaded");
        button("More suites")->setChecked(true);
        shown<QAbstractButton>([&](QAbstractButton* tile) { return tile->objectName() == suite; })->click();
    }

    /// Layouts settle over several turns of the event loop.
    static void settle() {
        for (int turn = 0; turn < 8; ++turn) QTest::qWait(15);
    }

    /// In the folder that TENSORDYNO_SCREENSHOTS names, if any.
    void keepScreenshot(const QString& name, const QImage& instead = {}) {
        settle();
        if (const QString folder = qEnvironmentVariable("TENSORDYNO_SCREENSHOTS"); !folder.isEmpty())
            (instead.isNull() ? window().grab().toImage() : instead).save(folder + "/" + name + ".png");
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
        ASSERT_TRUE(QTest::qWaitFor([&] { return target->isEnabled() && !target->size().isEmpty(); }, patienceMs));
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

    /// Returns what was written.
    QByteArray exportAs(Qt::Key format, const QString& file, int fileType = 0) {
        QMenu* menu = named<QPushButton>("Export")->menu();
        // Queued, since the click returns only when the menu has closed.
        QTimer::singleShot(0, menu, [menu, format] { QTest::keyClick(menu, format); });
        click("Export");
        return saveAs(file, fileType);
    }

    /// `items` leads through the submenus. False if one is missing or disabled.
    bool pick(const QString& menuButton, const QStringList& items) {
        bool found = true;
        QTimer::singleShot(0, window_.get(), [&] {
            for (const QString& item : items) {
                auto* menu = qobject_cast<QMenu*>(QApplication::activePopupWidget());
                const QList<QAction*> actions = menu->actions();
                const auto action = std::ranges::find(actions, item, &QAction::iconText);
                found = action != actions.end() && (*action)->isEnabled();
                if (!found) break;
                menu->setActiveAction(*action);
                if ((*action)->menu() == nullptr || QApplication::activePopupWidget() == menu)
                    QTest::keyClick(menu, Qt::Key_Return);
            }
            while (!found && QApplication::activePopupWidget() != nullptr) QApplication::activePopupWidget()->close();
        });
        click(menuButton);
        return found;
    }

    QString chartText() { return named<ChartView>("Chart of the comparison")->accessibleDescription(); }

    static void useContextMenu(QWidget* widget, Qt::Key item) {
        QTimer::singleShot(0, widget, [item] { QTest::keyClick(QApplication::activePopupWidget(), item); });
        QContextMenuEvent event(QContextMenuEvent::Keyboard, {5, 5}, widget->mapToGlobal(QPoint(5, 5)));
        QApplication::sendEvent(widget, &event);
    }

    void chooseFile(const QString& file, int fileType = 0) {
        auto* dialog = shown<QFileDialog>([](QFileDialog* /*unused*/) { return true; });
        dialog->selectNameFilter(dialog->nameFilters().at(fileType));
        auto* name = dialog->findChild<QLineEdit*>("fileNameEdit");
        name->setText(file);
        QTest::keyClick(name, Qt::Key_Return);
    }

    QByteArray saveAs(const QString& file, int fileType = 0) {
        chooseFile(file, fileType);
        EXPECT_TRUE(QTest::qWaitFor([&] { return QFile::exists(file); }, patienceMs));
        return contentsOf(file);
    }

    void choose(const QString& box, const QString& item) {
        auto* choices = named<QComboBox>(box);
        QTest::keyClick(choices, Qt::Key_Home);
        for (int step = 0; step < choices->count() && !choices->currentText().contains(item); ++step)
            QTest::keyClick(choices, Qt::Key_Down);
        EXPECT_TRUE(choices->currentText().contains(item)) << item.toStdString();
    }

    /// Everything that hovering down the middle and the right of a chart tells.
    QString hoverTexts(const QString& name) {
        auto* chart = named<ChartView>(name);
        QStringList texts;
        for (const int x : {chart->width() / 2, chart->width() * 9 / 10})
            for (int y = 0; y < chart->height(); y += 8) texts.append(chart->describe({x, y}));
        texts.removeDuplicates();
        return texts.join('\n');
    }

    History& history() { return *history_; }
    Worker& worker() { return *worker_; }
    MainWindow& window() { return *window_; }

private:
    std::unique_ptr<History> history_ = std::make_unique<History>(historyPath());
    QSettings settings_{path("settings.ini"), QSettings::IniFormat};
    std::unique_ptr<Worker> worker_;
    std::unique_ptr<MainWindow> window_;
};

}  // namespace tensordyno
