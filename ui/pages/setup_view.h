#pragma once

#include <QTimer>
#include <QWidget>
#include <set>

#include "engine/core/run.h"
#include "engine/planning/selection.h"

class QLabel;
class QPushButton;
class QSettings;
class QTableView;
class QVBoxLayout;

namespace tensordyno {

class BenchmarkService;
class DevicePicker;
class InputsPanel;
class ListPanel;
class OptionsPanel;
class ResultsModel;
class SuitePicker;
class TestPicker;

/// The Benchmark page before a run. It opens with the checkup and the other choices; one of those takes the checkup's
/// place, and shows its tests and options.
class SetupView : public QWidget {
    Q_OBJECT

public:
    SetupView(BenchmarkService& service, QSettings& settings, const QString& historyPath);

    [[nodiscard]] std::vector<std::string> chosenDevices() const;

signals:
    void startRequested(const tensordyno::RunInfo& run);
    void modelWanted();

protected:
    void showEvent(QShowEvent* event) override;

private:
    enum class Options : std::uint8_t { usual, chosen };

    void addStartPanel(QVBoxLayout* body);
    void discover();
    void showDiscoveryFailure(const QString& reason);
    void showChoices(const Catalog& catalog, const Inventory& inventory);
    void showDefaults(const Inventory& probed);
    void showSuite(const std::string& suite);
    void showList(const QString& path);
    void readModelsOfList();
    void pickModel(const ModelInfo& model);
    void showInputsOfTickedFile();
    void offerSettings(const QString& refusal, const ModelFile& file);
    [[nodiscard]] TestSelection chosenWork() const;
    [[nodiscard]] RunRequest requestWith(Options options) const;
    void updatePlan();
    void updateChanges(const RunInfo& planned);
    void updateSummary();

    BenchmarkService& service_;
    QSettings& settings_;
    Catalog catalog_;
    Inventory inventory_;
    std::string suite_;
    std::string tickedFile_;               ///< the name of the model whose inputs are shown
    std::set<std::string> awaitedModels_;  ///< the entries whose files were asked for
    bool awaitsProbe_ = false;
    bool probeWasOvertaken_ = false;  ///< by a run; it starts again when this view returns
    RunRequest request_;              ///< has no jobs while the choices are incomplete or wrong
    QTimer fitTimer_;                 ///< waits for typing to pause, since each check starts a runner

    QPushButton* back_;
    QLabel* suiteTitle_;
    QLabel* suiteSummary_;
    QLabel* summary_;
    QLabel* changes_;
    QPushButton* reset_;
    QPushButton* start_;
    SuitePicker* suites_;
    ListPanel* list_;
    QWidget* details_;  ///< of any suite but the checkup
    QVBoxLayout* deviceSection_;

    // These exist once the devices are known.
    DevicePicker* devices_ = nullptr;
    TestPicker* tests_ = nullptr;
    InputsPanel* inputs_ = nullptr;
    OptionsPanel* options_ = nullptr;
    ResultsModel* plan_ = nullptr;
    QTableView* planTable_ = nullptr;
};

}  // namespace tensordyno
