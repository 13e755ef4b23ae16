#pragma once

#include <QCoreApplication>
#include <QWidget>

#include "engine/core/inventory.h"
#include "engine/core/result.h"

class QLabel;
class QPushButton;
class QVBoxLayout;

namespace tensordyno {

class BenchmarkService;

/// Hardware, drivers and libraries, and each problem with its remedy.
class SystemPage : public QWidget {
    Q_DECLARE_TR_FUNCTIONS(SystemPage)

public:
    explicit SystemPage(BenchmarkService& service);

private:
    void addFolderRow(QVBoxLayout* page);
    void addSelfTestRow(QVBoxLayout* page);
    void startSelfTest(const QString& file);
    void finishSelfTest(const std::vector<Result>& results);
    void lookIn(const QString& folder);
    void showFolder();
    void showInventory(const Inventory& inventory);
    void showStatus(const QString& text);

    BenchmarkService& service_;
    Inventory inventory_;
    QPushButton* copy_;
    QLabel* folder_;
    QPushButton* forget_;
    QLabel* selfTestStatus_;
    QPushButton* selfTest_;
    QString reportFile_;  ///< while a self-test is under way
    QVBoxLayout* body_ = nullptr;
};

}  // namespace tensordyno
