#include "db/run_summary.h"

#include <QDateTime>
#include <QStringList>

#include <algorithm>

#include "engine/analysis/ranking.h"
#include "engine/analysis/text/checkup_text.h"
#include "engine/analysis/text/wording.h"
#include "engine/planning/identity.h"

namespace tensordyno {
namespace {

std::string deviceList(const RunInfo& run) {
    std::string list;
    for (DeviceInfo device : run.devices) {
        device.nickname.clear();  // it may change, and this text is stored
        const std::string place = placeOf(device);
        list += (list.empty() ? "" : ", ") + deviceTitle(device) + (place.empty() ? "" : " " + place);
    }
    return list;
}

std::string scoreText(const RunRecord& run) {
    std::vector<std::string> parts;
    for (const Checkup& checkup : checkupsOf(run)) parts.emplace_back(conditionTitle(checkup.condition));
    if (!parts.empty()) return dotted(parts);
    for (const Score& score : scoresOf(run)) {
        if (score.figures.total && score.device == run.info.request.jobs.front().device)
            parts.push_back(formatTableFigure(*score.figures.total) + " " + std::string(nameOf(score.precision)));
    }
    return dotted(parts) + (!parts.empty() && run.info.devices.size() > 1 ? " (first card)" : "");
}

/// Times in this form sort as text.
std::string startOf(const QDate& day) { return day.startOfDay().toUTC().toString(Qt::ISODate).toStdString(); }

bool hasWords(const RunSummary& run, const QStringList& words) {
    if (words.isEmpty()) return true;
    const QString text =
        QString::fromStdString(run.id + ' ' + run.label + ' ' + run.notes + ' ' + run.workload + ' ' + run.devices +
                               ' ' + run.software + ' ' + run.nicknames + ' ' + run.machine)
            .toCaseFolded();
    return std::ranges::all_of(words, [&](const QString& word) { return text.contains(word); });
}

bool hasDevice(const RunSummary& run, const RunFilter& filter) {
    return filter.device.isEmpty() || std::ranges::any_of(run.deviceNames, [&](const std::string& utf8) {
               const QString name = QString::fromStdString(utf8);
               return filter.wholeDeviceName ? name == filter.device
                                             : name.contains(filter.device, Qt::CaseInsensitive);
           });
}

}  // namespace

RunSummary summaryOf(const RunRecord& run) {
    const RunInfo& info = run.info;
    RunSummary summary{.id = info.id,
                       .started = info.started,
                       .label = info.label,
                       .notes = info.notes,
                       .workload = workloadTitle(info),
                       .devices = deviceList(info),
                       .software = info.origin ? info.origin->software : "",
                       .state = info.state,
                       .planned = std::ssize(scheduleOf(info.request)),
                       .verified = info.origin ? 0 : std::ranges::count(run.results, Status::ok, &Result::status),
                       .failed = std::ranges::count_if(run.results, wentWrong, &Result::status),
                       .imported = info.imported,
                       .machine = info.system.cpu,
                       .score = scoreText(run)};
    for (const DeviceInfo& device : info.devices) {
        summary.deviceNames.push_back(device.name);
        summary.nicknames = dotted({summary.nicknames, device.nickname});
    }
    return summary;
}

std::vector<std::size_t> filterRuns(const std::vector<RunSummary>& runs, const RunFilter& filter) {
    const QStringList words = filter.words.toCaseFolded().simplified().split(' ', Qt::SkipEmptyParts);
    const std::string workload = filter.workload.toStdString();
    const std::string from = filter.since.isValid() ? startOf(filter.since) : "";
    const std::string before = filter.until.isValid() ? startOf(filter.until.addDays(1)) : "";
    std::vector<std::size_t> places;
    for (std::size_t place = 0; place < runs.size(); ++place) {
        const RunSummary& run = runs[place];
        if (run.started >= from && (before.empty() || run.started < before) &&
            (workload.empty() || run.workload == workload) && hasDevice(run, filter) && hasWords(run, words))
            places.push_back(place);
    }
    return places;
}

}  // namespace tensordyno
