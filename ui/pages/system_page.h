#pragma once

#include <QCoreApplication>
#include <QWidget>

#include "engine/results/inventory.h"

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
    void showInventory(const Inventory& inventory);
    void showStatus(const QString& text);

    Inventory inventory_;
    QPushButton* copy_;
    QVBoxLayout* body_ = nullptr;
};

}  // namespace tensordyno
