#include "ui/models/history_model.h"

#include <QDateTime>

#include <QLocale>

#include <algorithm>
#include <set>

#include "engine/analysis/comparison.h"
#include "engine/analysis/text/wording.h"
#include "ui/theme.h"
#include "ui/widgets/parts.h"

namespace tensordyno {
namespace {

QColor outcomeColor(const RunSummary& run) {
    const Theme& theme = currentTheme();
    if (!run.software.empty() || run.imported) return theme.muted;
    if (run.failed > 0) return theme.bad;
    if (run.state == RunState::running) return theme.accent;
    return run.verified == run.planned ? theme.good : theme.warning;
}

QString sortKeyOf(const QString& text, bool isScore) {
    const double figure = isScore ? text.section(' ', 0, 0).remove(',').toDouble() : 0;
    return figure > 0 ? QString::asprintf("~%020.3f", figure) : text.toCaseFolded();
}

}  // namespace

QString localTimeText(const std::string& isoTime) {
    return QLocale().toString(QDateTime::fromString(toQString(isoTime), Qt::ISODate).toLocalTime(),
                              QLocale::ShortFormat);
}

HistoryModel::HistoryModel()
    : TableModel({{tr("Started")},
                  {tr("Label")},
                  {tr("Tests")},
                  {tr("Devices")},
                  {tr("Score")},
                  {tr("Machine")},
                  {tr("Outcome")},
                  {tr("Run")}}) {}

void HistoryModel::setRuns(std::vector<RunSummary> runs) {
    beginResetModel();
    runs_ = std::move(runs);
    arrange();
    endResetModel();
}

void HistoryModel::setFilter(RunFilter filter) {
    beginResetModel();
    filter_ = std::move(filter);
    arrange();
    endResetModel();
}

void HistoryModel::sort(int column, Qt::SortOrder order) {
    beginResetModel();
    sortColumn_ = column;
    sortOrder_ = order;
    arrange();
    endResetModel();
}

void HistoryModel::arrange() {
    shown_ = filterRuns(runs_, filter_);
    if (sortColumn_ != started) {
        std::vector<std::pair<QString, std::size_t>> keyed;
        keyed.reserve(shown_.size());
        for (const std::size_t place : shown_)
            keyed.emplace_back(sortKeyOf(textOf(runs_[place], static_cast<Column>(sortColumn_)), sortColumn_ == score),
                               place);
        std::ranges::sort(keyed);
        std::ranges::transform(keyed, shown_.begin(), [](const auto& each) { return each.second; });
    }
    // Runs come newest first.
    if ((sortColumn_ == started) == (sortOrder_ == Qt::AscendingOrder)) std::ranges::reverse(shown_);
}

std::vector<std::string> HistoryModel::idsOf(const QItemSelection& selection) const {
    std::set<int, std::greater<>> selectedRows;
    for (const QItemSelectionRange& range : selection) {
        for (int row = range.top(); row <= range.bottom(); ++row) selectedRows.insert(row);
    }
    std::vector<std::string> ids;
    ids.reserve(selectedRows.size());
    for (const int row : selectedRows) ids.push_back(runAt(row).id);
    return ids;
}

QItemSelection HistoryModel::selectionOf(const std::vector<std::string>& ids) const {
    const std::set<std::string> wanted(ids.begin(), ids.end());
    QItemSelection found;
    for (int row = 0; row < rowCount({}); ++row) {
        const int first = row;  // views are slow with many ranges, so neighbours share one
        while (row < rowCount({}) && wanted.contains(runAt(row).id)) ++row;
        if (row > first) found.select(index(first, started), index(row - 1, id));
    }
    return found;
}

QVariant HistoryModel::cell(std::size_t row, int column, int role) const {
    const RunSummary& run = runAt(static_cast<int>(row));
    if (role == Qt::DisplayRole && column == id) return toQString(run.id.substr(0, shortIdLength));
    if (role == exportRole && column == id) return toQString(run.id);
    if (role == Qt::DisplayRole) return textOf(run, static_cast<Column>(column));
    if (role == exportRole && column == started) return toQString(run.started);
    if (role == Qt::ToolTipRole) return plainToolTip(textOf(run, static_cast<Column>(column)));
    if (role == Qt::ForegroundRole && column == outcome) return outcomeColor(run);
    if (role == Qt::ForegroundRole && column == id) return currentTheme().muted;
    return {};
}

QString HistoryModel::textOf(const RunSummary& run, Column column) {
    switch (column) {
        case started: return localTimeText(run.started);
        case label: return toQString(dotted({run.label, run.notes})).simplified();
        case workload: return toQString(run.workload);
        case devices: return toQString(dotted({run.nicknames, run.devices}));
        case score: return toQString(run.score);
        case machine: return toQString(run.machine);
        case outcome: return outcomeText(run);
        case id: return toQString(run.id);
    }
    return {};
}

QString HistoryModel::outcomeText(const RunSummary& run) {
    if (!run.software.empty()) return tr("Other software");
    QString counts =
        (run.imported ? tr("Imported, %1 of %2 results") : tr("%1 of %2 verified")).arg(run.verified).arg(run.planned);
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
