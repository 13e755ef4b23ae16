#include "app/worker/run_keeper.h"

#include <QCoreApplication>

#include <QFile>
#include <algorithm>
#include <utility>

#include "db/exchange/document.h"
#include "db/files.h"
#include "db/history.h"
#include "engine/analysis/qualifiers.h"

namespace tensordyno {
namespace {

/// A team across hosts is left to the cluster's scheduler.
std::vector<DeviceInfo> localDevicesOf(const RunInfo& run, std::span<const Job> jobs) {
    std::vector<DeviceInfo> devices;
    for (const Job& job : jobs) {
        const DeviceInfo device = deviceOf(run, job.device);
        if (!job.team) {
            devices.push_back(device);
        } else if (job.team->launcher == Launcher::none) {
            devices.insert(devices.end(), device.members.begin(), device.members.end());
        }
    }
    return devices;
}

}  // namespace

RunKeeper::RunKeeper(History& history, RunRecord& run, QString cacheFolder)
    : history_(history),
      run_(run),
      cacheFolder_(std::move(cacheFolder)),
      pending_(pendingTestsOf(run)),
      saved_(run.results.size()) {}

void RunKeeper::beginJobs(std::span<const Job> jobs, std::int64_t repeat) {
    repeat_ = repeat;
    hasWarned_ = false;
    if (!isHurried_) claims_.emplace(cacheFolder_, localDevicesOf(run_.info, jobs));
}

bool RunKeeper::beginTest() {
    beganShared_ = !isHurried_ && claims_->areShared();
    return beganShared_ && !std::exchange(hasWarned_, true);
}

const Result& RunKeeper::endTest(Result result) {
    result.repeat = repeat_;
    result.unit =
        unitOf(run_.info, result.work.model, result.work.precision);  // a test that failed early does not know it
    if (result.status == Status::ok && (beganShared_ || (claims_ && claims_->areShared())))
        result.notes.emplace_back(sharedDeviceNote);
    const bool canWait = isHurried_ && result.status == Status::cancelled;
    const std::size_t place = pending_.at(ended_++);
    const bool isMadeUp = place < run_.results.size();
    if (isMadeUp) std::ranges::move(earlierFailuresOf(run_.results[place]), std::back_inserter(result.notes));
    (isMadeUp ? run_.results[place] : run_.results.emplace_back()) = std::move(result);
    if (!canWait) isMadeUp ? history_.replaceResult(run_.info.id, place, run_.results[place]) : save();
    return run_.results[place];
}

void RunKeeper::save() {
    if (saved_ < run_.results.size()) history_.addResults(run_.info.id, std::span(run_.results).subspan(saved_));
    saved_ = run_.results.size();
}

void RunKeeper::finish() {
    save();
    const bool cutShort =
        isHurried_ && !pending_.empty() && run_.results.at(pending_.back()).status == Status::cancelled;
    run_.info.state = cutShort ? RunState::stopped : RunState::finished;
    history_.endRun(run_.info.id, run_.info.state);
}

QString rescueResults(const RunRecord& run) {
    const auto tr = [](const char* text) { return QCoreApplication::translate("RunKeeper", text); };
    const QString path = QDir::temp().filePath(QString::fromStdString("tensordyno-" + run.info.id + ".json"));
    try {
        writeExport(path, resultsDocument({&run, 1}));
        QFile::setPermissions(path, QFile::ReadOwner | QFile::WriteOwner);  // it keeps its paths, in a shared folder
        return tr("Its results are in '%1', which can be imported later.").arg(QDir::toNativeSeparators(path));
    } catch (const UsageError&) {
        return tr("Its results are only here, so copy or export them to another disk now.");
    }
}

}  // namespace tensordyno
