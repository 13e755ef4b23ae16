#include "ui/main_window.h"

#include <QActionGroup>
#include <QButtonGroup>
#include <QMenuBar>
#include <QSettings>

#include "ui/benchmark_service.h"
#include "ui/pages/benchmark_page.h"
#include "ui/pages/compare_page.h"
#include "ui/pages/history_page.h"
#include "ui/theme.h"
#include "ui/widgets/parts.h"

namespace tensordyno {
namespace {

constexpr auto geometryKey = "window/geometry";
constexpr auto themeKey = "window/theme";

}  // namespace

MainWindow::MainWindow(BenchmarkService& service, History& history, QSettings& settings)
    : settings_(settings), pages_(new QStackedWidget), pageButtons_(new QButtonGroup(this)) {
    setWindowTitle("Tensordyno");
    setWindowIcon(applicationIcon());
    makeMenus();
    setCentralWidget(new QWidget);
    auto* columns = new QHBoxLayout(centralWidget());
    columns->setContentsMargins(0, 0, 0, 0);
    columns->setSpacing(0);
    columns->addWidget(makeSidebar());
    columns->addWidget(pages_, 1);

    auto* benchmarkPage = new BenchmarkPage(service, settings);
    auto* comparePage = new ComparePage(history);
    auto* historyPage = new HistoryPage(history);
    addPage(benchmarkPage, tr("Benchmark"), Glyph::gauge);
    addPage(comparePage, tr("Compare"), Glyph::bars);
    addPage(historyPage, tr("History"), Glyph::clock);
    showPage(benchmarkPage);

    const auto compare = [this, comparePage](const std::vector<std::string>& runIds) {
        showPage(comparePage);
        comparePage->compare(runIds);
    };
    connect(benchmarkPage, &BenchmarkPage::compareRequested, this, [compare](const std::string& id) { compare({id}); });
    connect(historyPage, &HistoryPage::compareRequested, this, compare);
    connect(&service, &BenchmarkService::runEnded, this, [comparePage, historyPage] {
        if (comparePage->isVisible()) comparePage->reload();
        if (historyPage->isVisible()) historyPage->reload();
    });

    resize(1240, 700);
    restoreGeometry(settings.value(geometryKey).toByteArray());
}

void MainWindow::closeEvent(QCloseEvent* event) {
    settings_.setValue(geometryKey, saveGeometry());
    QMainWindow::closeEvent(event);
}

QWidget* MainWindow::makeSidebar() {
    auto* sidebar = new QFrame;
    sidebar->setObjectName("navigation");
    auto* layout = new QVBoxLayout(sidebar);
    layout->setContentsMargins(12, 20, 12, 16);

    auto* logo = new QLabel;
    logo->setPixmap(applicationIcon().pixmap(QSize(30, 30), devicePixelRatioF()));
    auto* brand = new QHBoxLayout;
    brand->setContentsMargins(6, 0, 18, 18);
    brand->setSpacing(10);
    brand->addWidget(logo);
    brand->addWidget(makeOneLineLabel("Tensordyno", "heading"), 1);
    layout->addLayout(brand);

    navigation_ = new QVBoxLayout;
    navigation_->setSpacing(4);
    layout->addLayout(navigation_);
    layout->addStretch();
    layout->addWidget(makeOneLineLabel(tr("Version %1").arg(toQString(engineVersion())), "muted"), 0, Qt::AlignHCenter);
    return sidebar;
}

void MainWindow::makeMenus() {
    menuBar()->addMenu(tr("&File"))->addAction(tr("&Quit"), QKeySequence(Qt::CTRL | Qt::Key_Q), this, &QWidget::close);
    viewMenu_ = menuBar()->addMenu(tr("&View"));
    addThemeMenu();
    viewMenu_->addSeparator();
}

void MainWindow::addThemeMenu() {
    QMenu* menu = viewMenu_->addMenu(tr("&Theme"));
    auto* group = new QActionGroup(menu);
    const std::initializer_list<std::pair<ThemeChoice, QString>> choices{{ThemeChoice::system, tr("As the &system")},
                                                                         {ThemeChoice::light, tr("&Light")},
                                                                         {ThemeChoice::dark, tr("&Dark")}};
    for (const auto& [choice, title] : choices) {
        QAction* action = menu->addAction(title, this, [this, chosen = choice] {
            settings_.setValue(themeKey, toQString(nameOf(chosen)));
            applyTheme(chosen);
        });
        action->setCheckable(true);
        action->setActionGroup(group);
        action->setChecked(choice == ThemeChoice::system ||
                           settings_.value(themeKey).toString() == toQString(nameOf(choice)));
    }
    group->checkedAction()->trigger();
}

void MainWindow::addPage(QWidget* page, const QString& title, Glyph glyph) {
    const int index = pages_->addWidget(page);
    QPushButton* button = makeButton("  " + title);  // a style sheet cannot space the text from the icon
    button->setAccessibleName(tr("%1 page").arg(title));
    button->setIcon(glyphIcon(glyph, darkTheme().accent));
    button->setIconSize({18, 18});
    button->setCheckable(true);
    pageButtons_->addButton(button, index);
    navigation_->addWidget(button);
    connect(button, &QPushButton::clicked, this, [this, page] { pages_->setCurrentWidget(page); });
    viewMenu_->addAction(title, QKeySequence(QString("Ctrl+%1").arg(index + 1)), this,
                         [this, page] { showPage(page); });
}

void MainWindow::showPage(QWidget* page) { pageButtons_->button(pages_->indexOf(page))->click(); }

}  // namespace tensordyno
