#pragma once

#include <QCoreApplication>

#include <string>
#include <vector>

#include "db/history.h"
#include "ui/models/table_model.h"

class QItemSelectionModel;

namespace tensordyno {

/// An ISO 8601 time, as the user's clock and locale show it.
QString localTimeText(const std::string& isoTime);

/// The list of runs, newest first.
class HistoryModel : public TableModel {
    Q_DECLARE_TR_FUNCTIONS(HistoryModel)

public:
    enum Column : std::uint8_t { started, label, workload, devices, outcome, id };

    HistoryModel();

    /// Replaces the runs, and selects those with these ids.
    void setRuns(std::vector<RunSummary> runs, const std::vector<std::string>& selectedIds,
                 QItemSelectionModel& selection);

    /// Oldest first.
    [[nodiscard]] std::vector<std::string> selectedIds(const QItemSelectionModel& selection) const;

private:
    [[nodiscard]] std::size_t rows() const override { return runs_.size(); }
    [[nodiscard]] QVariant cell(std::size_t row, int column, int role) const override;
    [[nodiscard]] static QString textOf(const RunSummary& run, Column column);
    [[nodiscard]] static QString outcomeText(const RunSummary& run);

    std::vector<RunSummary> runs_;
};

}  // namespace tensordyno
