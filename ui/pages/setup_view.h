#pragma once

#include <QTimer>
#include <QWidget>

#include "engine/core/run.h"

class QCheckBox;
class QLabel;
class QPushButton;
class QSettings;
class QTableView;
class QVBoxLayout;

namespace tensordyno {

class BenchmarkService;
class DevicePicker;
class OptionsPanel;
class ResultsModel;
class TestPicker;

/// The Benchmark page before a run: what to measure, and on what.
class SetupView : public QWidget {
    Q_OBJECT

public:
    SetupView(BenchmarkService& service, QSettings& settings);

signals:
    void startRequested(const tensordyno::RunInfo& run);
    void modelWanted();

protected:
    void showEvent(QShowEvent* event) override;

private:
    void discover();
    void showDiscoveryFailure(const QString& reason);
    void showChoices(const Catalog& catalog, const Inventory& inventory);
    void showDefaults(const Inventory& probed);
    void pickModel(const ModelInfo& model);
    [[nodiscard]] RunRequest chosenRequest() const;
    void updatePlan();
    void updateSummary();

    BenchmarkService& service_;
    QSettings& settings_;
    Catalog catalog_;
    Inventory inventory_;
    bool awaitsProbe_ = false;
    bool probeWasOvertaken_ = false;  ///< by a run; it starts again when this view returns
    RunRequest request_;              ///< has no jobs while the choices are incomplete or wrong
    QTimer fitTimer_;                 ///< waits for typing to pause, since each check starts a runner

    QVBoxLayout* body_ = nullptr;
    QLabel* summary_;
    QPushButton* start_;
    // These exist once the devices are known.
    DevicePicker* devices_ = nullptr;
    QCheckBox* together_ = nullptr;
    TestPicker* tests_ = nullptr;
    OptionsPanel* options_ = nullptr;
    ResultsModel* plan_ = nullptr;
    QTableView* planTable_ = nullptr;
};

}  // namespace tensordyno
