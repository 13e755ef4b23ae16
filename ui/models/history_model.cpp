#include "ui/models/history_model.h"

#include <QDateTime>
#include <QItemSelectionModel>
#include <QLocale>

#include <algorithm>
#include <set>

#include "ui/theme.h"
#include "ui/widgets/parts.h"

namespace tensordyno {
namespace {

QColor outcomeColor(const RunSummary& run) {
    const Theme& theme = currentTheme();
    if (run.failed > 0) return theme.bad;
    if (run.state == RunState::running) return theme.accent;
    return run.verified == run.planned ? theme.good : theme.warning;
}

}  // namespace

QString localTimeText(const std::string& isoTime) {
    return QLocale().toString(QDateTime::fromString(toQString(isoTime), Qt::ISODate).toLocalTime(),
                              QLocale::ShortFormat);
}

HistoryModel::HistoryModel()
    : TableModel({{tr("Started")}, {tr("Label")}, {tr("Tests")}, {tr("Devices")}, {tr("Outcome")}, {tr("Run")}}) {}

void HistoryModel::setRuns(std::vector<RunSummary> runs, const std::vector<std::string>& selectedIds,
                           QItemSelectionModel& selection) {
    beginResetModel();
    runs_ = std::move(runs);
    endResetModel();
    const std::set<std::string> wanted(selectedIds.begin(), selectedIds.end());
    QItemSelection found;
    for (int row = 0; row < rowCount({}); ++row) {
        if (wanted.contains(runs_[static_cast<std::size_t>(row)].id)) found.select(index(row, started), index(row, id));
    }
    selection.select(found, QItemSelectionModel::ClearAndSelect);
}

std::vector<std::string> HistoryModel::selectedIds(const QItemSelectionModel& selection) const {
    std::set<int, std::greater<>> selectedRows;
    for (const QItemSelectionRange& range : selection.selection()) {
        for (int row = range.top(); row <= range.bottom(); ++row) selectedRows.insert(row);
    }
    std::vector<std::string> ids;
    ids.reserve(selectedRows.size());
    for (const int row : selectedRows) ids.push_back(runs_.at(static_cast<std::size_t>(row)).id);
    return ids;
}

QVariant HistoryModel::cell(std::size_t row, int column, int role) const {
    const RunSummary& run = runs_.at(row);
    if (role == Qt::DisplayRole) return textOf(run, static_cast<Column>(column));
    if (role == Qt::ToolTipRole) return plainToolTip(textOf(run, static_cast<Column>(column)));
    if (role == Qt::ForegroundRole && column == outcome) return outcomeColor(run);
    if (role == Qt::ForegroundRole && column == id) return currentTheme().muted;
    return {};
}

QString HistoryModel::textOf(const RunSummary& run, Column column) {
    switch (column) {
        case started: return localTimeText(run.started);
        case label: return toQString(run.label);
        case workload: return toQString(run.workload);
        case devices: return toQString(run.devices);
        case outcome: return outcomeText(run);
        case id: return toQString(run.id);
    }
    return {};
}

QString HistoryModel::outcomeText(const RunSummary& run) {
    QString counts = tr("%1 of %2 verified").arg(run.verified).arg(run.planned);
    if (run.failed > 0) counts = tr("%1, %2 failed").arg(counts).arg(run.failed);
    switch (run.state) {
        case RunState::running: return tr("Running: %1").arg(counts);
        case RunState::stopped: return tr("Stopped: %1").arg(counts);
        case RunState::interrupted: return tr("Interrupted: %1").arg(counts);
        case RunState::finished: break;
    }
    return counts;
}

}  // namespace tensordyno
