#pragma once

#include <QCoreApplication>
#include <QItemSelection>

#include <string>
#include <vector>

#include "db/run_summary.h"
#include "ui/models/table_model.h"

namespace tensordyno {

/// An ISO 8601 time, as the user's clock and locale show it.
QString localTimeText(const std::string& isoTime);

/// The runs that pass a filter, in the order that they came in unless they are sorted. Any change resets the model.
class HistoryModel : public TableModel {
    Q_DECLARE_TR_FUNCTIONS(HistoryModel)

public:
    enum Column : std::uint8_t { started, label, workload, devices, score, machine, outcome, id };

    HistoryModel();

    void setRuns(std::vector<RunSummary> runs);
    void setFilter(RunFilter filter);
    void sort(int column, Qt::SortOrder order) override;

    /// Also those that the filter hides.
    [[nodiscard]] const std::vector<RunSummary>& allRuns() const { return runs_; }
    [[nodiscard]] const RunSummary& runAt(int row) const { return runs_.at(shown_.at(static_cast<std::size_t>(row))); }

    /// From the bottom up.
    [[nodiscard]] std::vector<std::string> idsOf(const QItemSelection& selection) const;
    [[nodiscard]] QItemSelection selectionOf(const std::vector<std::string>& ids) const;

private:
    [[nodiscard]] std::size_t rows() const override { return shown_.size(); }
    [[nodiscard]] QVariant cell(std::size_t row, int column, int role) const override;
    [[nodiscard]] static QString textOf(const RunSummary& run, Column column);
    [[nodiscard]] static QString outcomeText(const RunSummary& run);
    void arrange();

    std::vector<RunSummary> runs_;
    std::vector<std::size_t> shown_;
    RunFilter filter_;
    int sortColumn_ = started;
    Qt::SortOrder sortOrder_ = Qt::DescendingOrder;
};

}  // namespace tensordyno
