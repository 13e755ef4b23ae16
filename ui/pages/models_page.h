#pragma once

#include <QCoreApplication>
#include <QWidget>

#include "engine/core/protocol.h"

class QComboBox;
class QHBoxLayout;
class QLabel;
class QLineEdit;
class QListWidget;
class QTableView;
class QVBoxLayout;

namespace tensordyno {

class BenchmarkService;
class History;
class LayersModel;

/// Each model's layers, shapes, FLOPs and memory, and its latest profile.
class ModelsPage : public QWidget {
    Q_DECLARE_TR_FUNCTIONS(ModelsPage)

public:
    ModelsPage(BenchmarkService& service, History& history);

protected:
    void showEvent(QShowEvent* event) override;

private:
    void showCatalog(const Catalog& catalog);
    void showOwnModel(const ModelInfo& model);
    void askForDescription();
    void showDescription(const Test& test, const Description& description);
    void showProfile();
    void showStatus(const QString& text);

    BenchmarkService& service_;
    History& history_;
    Catalog catalog_;
    Test asked_;  ///< answers about any other are out of date
    QListWidget* list_;
    QComboBox* view_;
    QComboBox* mode_;
    QComboBox* precision_;
    QLineEdit* batch_;
    QLabel* about_;
    QLabel* status_;
    QHBoxLayout* figures_;
    LayersModel* layers_;
    QTableView* table_;
    QWidget* profilePane_;
    QVBoxLayout* profile_;
};

}  // namespace tensordyno
