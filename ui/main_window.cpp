#include "ui/main_window.h"

#include <QButtonGroup>
#include <QDropEvent>
#include <QFileInfo>
#include <QMenuBar>
#include <QMimeData>
#include <QSettings>
#include <QStatusBar>

#include "ui/benchmark_service.h"
#include "ui/help.h"
#include "ui/own_models.h"
#include "ui/pages/benchmark_page.h"
#include "ui/pages/compare_page.h"
#include "ui/pages/history_page.h"
#include "ui/pages/models_page.h"
#include "ui/pages/result_view.h"
#include "ui/pages/run_list.h"
#include "ui/pages/system_page.h"
#include "ui/report/saving.h"
#include "ui/theme.h"
#include "ui/widgets/dialogs.h"
#include "ui/widgets/parts.h"

namespace tensordyno {
namespace {

constexpr auto geometryKey = "window/geometry";
constexpr auto themeKey = "window/theme";

QStringList filesIn(const QMimeData& dragged) {
    QStringList paths;
    for (const QUrl& url : dragged.urls()) {
        if (url.isLocalFile()) paths.append(url.toLocalFile());
    }
    return paths;
}

}  // namespace

MainWindow::MainWindow(BenchmarkService& service, History& history, QSettings& settings)
    : service_(service), settings_(settings), pages_(new QStackedWidget), pageButtons_(new QButtonGroup(this)) {
    setWindowTitle("Tensordyno");
    setWindowIcon(applicationIcon());
    makeMenus();
    setCentralWidget(new QWidget);
    auto* columns = new QHBoxLayout(centralWidget());
    columns->setContentsMargins(0, 0, 0, 0);
    columns->setSpacing(0);
    columns->addWidget(makeSidebar());
    columns->addWidget(pages_, 1);

    service.offerModels(rememberedModels(settings));
    auto* benchmarkPage = new BenchmarkPage(service, history, settings);
    auto* comparePage = new ComparePage(history);
    historyPage_ = new HistoryPage(history);
    addPage(benchmarkPage, tr("Benchmark"), Glyph::gauge);
    addPage(comparePage, tr("Compare"), Glyph::bars);
    addPage(historyPage_, tr("History"), Glyph::clock);
    addPage(new ModelsPage(service, history), tr("Models"), Glyph::layers);
    addPage(new SystemPage(service), tr("System"), Glyph::chip);
    showPage(benchmarkPage);
    connectPages(service, benchmarkPage, comparePage);

    statusBar()->hide();
    connect(statusBar(), &QStatusBar::messageChanged, this,
            [this](const QString& text) { statusBar()->setHidden(text.isEmpty()); });
    setAcceptDrops(true);
    resize(1240, 700);
    restoreGeometry(settings.value(geometryKey).toByteArray());
}

void MainWindow::connectPages(BenchmarkService& service, BenchmarkPage* benchmarkPage, ComparePage* comparePage) {
    const auto compare = [this, comparePage](const std::vector<std::string>& runIds) {
        comparePage->compare(runIds);
        showPage(comparePage);
    };
    connect(&benchmarkPage->results(), &ResultView::compareRequested, this,
            [compare](const std::string& id) { compare({id}); });
    connect(historyPage_, &HistoryPage::compareRequested, this, compare);

    connect(benchmarkPage, &BenchmarkPage::modelWanted, this, &MainWindow::askForModel);
    connect(&service, &BenchmarkService::modelOpened, this, [this, benchmarkPage](const ModelInfo& model) {
        rememberModel(settings_, model);
        statusBar()->clearMessage();
        if (dynamic_cast<ModelsPage*>(pages_->currentWidget()) == nullptr) showPage(benchmarkPage);
    });
    connect(&service, &BenchmarkService::modelRefused, this, [this](const QString& reason) {
        statusBar()->clearMessage();
        reportingErrors(this, [&] { throw UsageError(reason.toStdString()); });
    });

    const auto startBy = [this, benchmarkPage](void (BenchmarkPage::*start)(const RunRecord&)) {
        return [this, benchmarkPage, start](const RunRecord& run) {
            reportingErrors(this, [&] {
                (benchmarkPage->*start)(run);
                showPage(benchmarkPage);
            });
        };
    };
    RunList* list = &historyPage_->list();
    connect(list, &RunList::runAgainRequested, this, startBy(&BenchmarkPage::runAgain));
    connect(list, &RunList::resumeRequested, this, startBy(&BenchmarkPage::resume));
    connect(list, &RunList::runOnFittedCardRequested, this, startBy(&BenchmarkPage::runOnChosenDevices));
    connect(comparePage, &ComparePage::runRequested, this, startBy(&BenchmarkPage::runOnChosenDevices));
    for (const ResultView* view : {&benchmarkPage->results(), &historyPage_->opened()}) {
        connect(view, &ResultView::measuringRequested, this, startBy(&BenchmarkPage::measureForCheckup));
        connect(view, &ResultView::resumeRequested, this, startBy(&BenchmarkPage::resume));
        connect(view, &ResultView::retryRequested, this, startBy(&BenchmarkPage::retryFailures));
    }
    connect(&service, &BenchmarkService::runEnded, this, [comparePage, list] {
        if (comparePage->isVisible()) comparePage->reload();
        if (list->isVisible()) list->reload();
    });
}

RunList& MainWindow::showRunList() {
    showPage(historyPage_);
    historyPage_->showList();
    return historyPage_->list();
}

void MainWindow::dragEnterEvent(QDragEnterEvent* event) {
    event->setDropAction(Qt::CopyAction);
    event->setAccepted(!filesIn(*event->mimeData()).isEmpty());
}

void MainWindow::dropEvent(QDropEvent* event) {
    event->setDropAction(Qt::CopyAction);  // after a move, a file manager would delete the file
    event->accept();
    QStringList others;
    for (const QString& path : filesIn(*event->mimeData())) {
        if (QStringList{"onnx", "gguf", "cfg"}.contains(path.section('.', -1), Qt::CaseInsensitive) ||
            path.endsWith(".cfg.txt", Qt::CaseInsensitive)) {
            openModel(path);
        } else {
            others.append(path);
        }
    }
    if (!others.isEmpty()) showRunList().importFiles(others);
}

void MainWindow::askForModel() {
    askForFile(this, tr("Open a model"), tr("ONNX, GGUF and Darknet (*.onnx *.gguf *.cfg *.cfg.txt)"),
               [this](const QString& path) { openModel(path); });
}

void MainWindow::openModel(const QString& path) {
    statusBar()->showMessage(
        tr("Reading %1… If a run is going, this waits for its end.").arg(QFileInfo(path).fileName()));
    service_.openModel({.path = path.toStdString()});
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
    QMenu* file = menuBar()->addMenu(tr("&File"));
    file->addAction(tr("Open &model…"), QKeySequence(Qt::CTRL | Qt::Key_M), this, &MainWindow::askForModel);
    file->addAction(tr("&Import…"), QKeySequence::Open, this, [this] { showRunList().askForFilesToImport(); });
    addPictureChoices(*file->addMenu(tr("Saved &pictures")), settings_);
    file->addSeparator();
    file->addAction(tr("&Quit"), QKeySequence(Qt::CTRL | Qt::Key_Q), this, &QWidget::close);

    viewMenu_ = menuBar()->addMenu(tr("&View"));
    const auto theme = [](ThemeChoice choice, const QString& title) {
        return MenuChoice{toQString(nameOf(choice)), title, [choice] { applyTheme(choice); }};
    };
    addRememberedChoice(*viewMenu_->addMenu(tr("&Theme")), settings_, themeKey,
                        {theme(ThemeChoice::system, tr("As the &system")), theme(ThemeChoice::light, tr("&Light")),
                         theme(ThemeChoice::dark, tr("&Dark"))});
    viewMenu_->addSeparator();
    addHelp(*menuBar()->addMenu(tr("He&lp")), this);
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
