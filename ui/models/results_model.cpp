#include "ui/models/results_model.h"

#include <algorithm>

#include "engine/analysis/metrics.h"
#include "engine/analysis/text/wording.h"
#include "engine/core/microbenchmark.h"
#include "ui/theme.h"
#include "ui/widgets/parts.h"

namespace tensordyno {

ResultsModel::ResultsModel()
    : TableModel({{tr("Test")},
                  {tr("Work")},
                  {tr("Device")},
                  {tr("Speed"), Qt::AlignRight},
                  {tr("Per pass"), Qt::AlignRight},
                  {tr("Slow passes"), Qt::AlignRight},
                  {tr("Compute"), Qt::AlignRight},
                  {tr("Of peak"), Qt::AlignRight},
                  {tr("Kernel")},
                  {tr("Workspace"), Qt::AlignRight},
                  {tr("Memory"), Qt::AlignRight},
                  {tr("Energy per item"), Qt::AlignRight},
                  {tr("Status")}}) {}

void ResultsModel::setRun(const RunRecord& run) {
    beginResetModel();
    run_ = run.info;
    rows_.clear();
    for (const ScheduledTest& scheduled : scheduleOf(run_.request)) {
        const bool ended = rows_.size() < run.results.size();
        rows_.push_back({.scheduled = scheduled,
                         .result = ended ? run.results[rows_.size()] : blankResult(scheduled.test, scheduled.device),
                         .ended = ended});
    }
    endResetModel();
}

void ResultsModel::setFits(const Job& job, const std::vector<Fit>& fits) {
    if (std::ranges::count(run_.request.jobs, job) == 0) return;  // an answer about earlier choices
    for (std::size_t row = 0; row < rows_.size(); ++row) {
        const auto asked = std::ranges::find(job.tests, rows_[row].scheduled.test);
        if (rows_[row].scheduled.device != job.device || asked == job.tests.end()) continue;
        rows_[row].fit = fits.at(static_cast<std::size_t>(asked - job.tests.begin()));
        announceChange(row);
    }
}

void ResultsModel::setRunning(std::size_t row) {
    rows_.at(row).running = true;
    announceChange(row);
}

void ResultsModel::setResult(std::size_t row, const Result& result) {
    rows_.at(row).result = result;
    rows_.at(row).ended = true;
    announceChange(row);
}

std::vector<ScheduledTest> ResultsModel::doomedTests() const {
    std::vector<ScheduledTest> doomed;
    for (const Row& row : rows_) {
        if (lacksPrecision(row) || (row.fit && !row.fit->fits)) doomed.push_back(row.scheduled);
    }
    return doomed;
}

void ResultsModel::announceChange(std::size_t row) {
    emit dataChanged(index(static_cast<int>(row), test), index(static_cast<int>(row), status));
}

bool ResultsModel::lacksPrecision(const Row& row) const {
    // Only the runner knows which instructions a device has.
    if (isOneOf<microbenchmark::Arithmetic>(microbenchmarkNamed(row.scheduled.test.model))) return false;
    if (row.scheduled.test.language)
        return !runsLanguageModelsIn(deviceOf(run_, row.scheduled.device), row.scheduled.test.precision);
    return std::ranges::count(deviceOf(run_, row.scheduled.device).precisions, row.scheduled.test.precision) == 0;
}

QVariant ResultsModel::cell(std::size_t row, int column, int role) const {
    const Row& shown = rows_.at(row);
    if (role == Qt::DisplayRole) return textOf(shown, static_cast<Column>(column));
    if (role == Qt::ForegroundRole && column == status) return standingOf(shown).color;
    if (role == Qt::ForegroundRole && column == work) return currentTheme().muted;
    if (role != Qt::ToolTipRole) return {};
    QStringList lines{toQString(deviceTitle(deviceOf(run_, shown.scheduled.device)))};
    if (shown.fit && shown.fit->reason) lines.append(toQString(*shown.fit->reason));
    for (const std::string& remark : remarksOn(shown.result)) lines.append(toQString(remark));
    return plainToolTip(lines.join('\n'));
}

QString ResultsModel::textOf(const Row& row, Column column) const {
    const Result& result = row.result;
    const std::optional<std::int64_t> bytes = row.fit ? row.fit->neededBytes : result.memoryBytes;
    switch (column) {
        case test:
            return toQString(workTitle(run_, result)) +
                   (run_.request.repeats > 1 ? QString(" #%1").arg(row.scheduled.repeat + 1) : "");
        case work: return toQString(run_.request.suite.empty() ? workDetails(result) : shortWorkDetails(result));
        case device: return toQString(result.device);
        case speed: return toQString(speedText(result));
        case passTime: return toQString(passTimeText(result));
        case tailTime: return hasLatency(result) ? toQString(tailTimeText(result)) : "";
        case compute: return toQString(computeRateText(result));
        case ofPeak: return toQString(shareOfPeakText(result));
        case kernel: return isMicrobenchmark(result.work.model) ? toQString(kernelText(result)) : "";
        case workspace: return result.workspaceBytes > 0 ? toQString(formatBytes(*result.workspaceBytes)) : "";
        case memory: return bytes > 0 ? toQString(formatBytes(*bytes)) : "";
        case energy: return toQString(energyText(result));
        case status: return standingOf(row).text;
    }
    return {};
}

ResultsModel::Standing ResultsModel::standingOf(const Row& row) const {
    const Theme& theme = currentTheme();
    if (row.ended) return standingOf(row.result);
    if (row.running) return {tr("▸ Running"), theme.accent};
    if (run_.state != RunState::running) return {tr("Not run"), theme.muted};
    if (lacksPrecision(row)) return {tr("⚠ The device lacks this precision"), theme.warning};
    if (!row.fit) return {tr("Waiting"), theme.muted};
    if (row.fit->fits) return {tr("✓ Fits"), theme.good};
    if (row.scheduled.test.language)
        return {tr("Left out: needs %1").arg(toQString(formatBytes(row.fit->neededBytes))), theme.warning};
    if (!row.fit->fittingBatch && row.fit->fittingSize)
        return {tr("⚠ Will not fit; %1 would").arg(toQString(formatSizes(*row.fit->fittingSize))), theme.warning};
    if (!row.fit->fittingBatch) return {tr("⚠ Will not fit"), theme.warning};
    return {tr("⚠ Will not fit; batch %1 would").arg(*row.fit->fittingBatch), theme.warning};
}

ResultsModel::Standing ResultsModel::standingOf(const Result& result) const {
    const Theme& theme = currentTheme();
    switch (result.status) {
        case Status::ok: {
            if (result.measuredBy) return {tr("Reported, not verified"), theme.muted};
            QStringList words{run_.imported ? tr("Imported") : tr("✓ Verified")};
            for (const std::string& word : qualifiersOf(result)) words.append(toQString(word));
            return {words.join(", "), words.size() > 1 ? theme.warning : run_.imported ? theme.muted : theme.good};
        }
        case Status::invalid: return {tr("✕ Wrong numbers"), theme.bad};
        case Status::outOfMemory: return {tr("✕ Out of memory"), theme.bad};
        case Status::crashed: return {tr("✕ Crashed"), theme.bad};
        case Status::timedOut: return {tr("✕ Timed out"), theme.bad};
        case Status::unsupported:
            return {result.fit ? tr("Left out: needs %1").arg(toQString(formatBytes(result.fit->neededBytes)))
                               : tr("Not supported"),
                    theme.muted};
        case Status::cancelled: return {tr("Cancelled"), theme.muted};
    }
    return {};
}

}  // namespace tensordyno
