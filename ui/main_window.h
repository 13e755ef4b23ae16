#pragma once

#include <QCoreApplication>
#include <QMainWindow>

class QButtonGroup;
class QMenu;
class QSettings;
class QStackedWidget;
class QVBoxLayout;

namespace tensordyno {

class BenchmarkPage;
class BenchmarkService;
class ComparePage;
class History;
class HistoryPage;
class RunList;
enum class Glyph : std::uint8_t;

/// The sidebar, the menus, and the pages, which own their behaviour.
class MainWindow : public QMainWindow {
    Q_DECLARE_TR_FUNCTIONS(MainWindow)

public:
    /// All three must outlive the window.
    MainWindow(BenchmarkService& service, History& history, QSettings& settings);

protected:
    void closeEvent(QCloseEvent* event) override;
    void dragEnterEvent(QDragEnterEvent* event) override;
    void dropEvent(QDropEvent* event) override;

private:
    QWidget* makeSidebar();
    void makeMenus();
    void addPage(QWidget* page, const QString& title, Glyph glyph);
    void connectPages(BenchmarkService& service, BenchmarkPage* benchmarkPage, ComparePage* comparePage);
    RunList& showRunList();
    void showPage(QWidget* page);
    void askForModel();
    void openModel(const QString& path);

    BenchmarkService& service_;
    QSettings& settings_;
    QStackedWidget* pages_;
    QButtonGroup* pageButtons_;
    QVBoxLayout* navigation_ = nullptr;
    QMenu* viewMenu_ = nullptr;
    HistoryPage* historyPage_ = nullptr;
};

}  // namespace tensordyno
