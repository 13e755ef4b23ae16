#include "app/worker/discovery.h"

#include <fmt/format.h>

#include <QCryptographicHash>
#include <QDateTime>
#include <QDir>
#include <QSaveFile>
#include <QThread>

#include <future>
#include <memory>

#include "app/worker/supervisor.h"
#include "engine/analysis/sharing.h"
#include "engine/planning/default_route.h"
#include "engine/planning/survey.h"

namespace tensordyno {
namespace {

/// A failure may have been chance, but trying again can cost the minutes of a hang.
constexpr qint64 failureKeptS = qint64{24} * 60 * 60;

std::optional<std::string> environmentValue(const char* name) {
    return qEnvironmentVariableIsSet(name) ? std::optional(qEnvironmentVariable(name).toStdString()) : std::nullopt;
}

Problem problemOfLostSurvey(std::string_view api, const RunnerLost& lost) {
    return {.api = std::string(api),
            .cause = fmt::format(
                "its driver {} while listing devices{}", lost.status() == Status::timedOut ? "hung" : "crashed",
                lost.lastOutput().empty() ? "" : fmt::format(".{}{}", lastOutputLead, lost.lastOutput())),
            .remedy = "Restart the machine; if it recurs, install the driver again, or another version of it."};
}

Inventory askForDevices(const Locations& locations, std::string_view api, const CancelCheck& cancelled) {
    return askRunnerFor<Inventory>(locations, Job{.kind = JobKind::devices, .device = std::string(api)}, cancelled)
        .front();
}

/// Some drivers crash when they are asked for cooperative matrices. If that is the cause, all later runners do without
/// them, on as few devices as will do.
std::optional<Inventory> surveyVulkanWithoutMatrices(const Locations& locations, bool hung,
                                                     const CancelCheck& cancelled) {
    std::vector<std::string_view> settings(gpuVendorIds.begin(), hung ? gpuVendorIds.begin() : gpuVendorIds.end());
    settings.emplace_back("all");
    for (const std::string_view setting : settings) {
        setRunnerVariable(noMatricesVariable, QString::fromStdString(std::string(setting)));
        try {
            Inventory inventory = askForDevices(locations, "vulkan", cancelled);
            inventory.problems.push_back(
                {.api = "vulkan",
                 .cause = fmt::format("a driver {} when it was asked for matrix units, so its devices run without them",
                                      hung ? "hung" : "crashed"),
                 .remedy = "Install a newer graphics driver."});
            return inventory;
        } catch (const RunnerLost& lost) {
            setRunnerVariable(noMatricesVariable, std::nullopt);
            if (lost.status() == Status::cancelled) throw;
        }
    }
    return std::nullopt;
}

Inventory surveyOneApi(const Locations& locations, std::string_view api, const CancelCheck& cancelled) {
    if (api != "vulkan") return askForDevices(locations, api, cancelled);
    setRunnerVariable(noMatricesVariable, std::nullopt);
    try {
        return askForDevices(locations, api, cancelled);
    } catch (const RunnerLost& lost) {
        if (lost.status() == Status::cancelled) throw;
        if (auto rest = surveyVulkanWithoutMatrices(locations, lost.status() == Status::timedOut, cancelled))
            return *rest;
        throw;
    }
}

/// Named by the hardware and the software, and not by the id, which may be another card's next time.
QString probeFile(const Locations& locations, const DeviceInfo& route) {
    const std::string key = fmt::format("{}|{}|{}|{}|{}|{}|{}|{}", route.api, route.name, route.pciAddress.value_or(""),
                                        route.uuid.value_or(""), route.driver, route.library,
                                        fmt::join(route.overrides, " "), engineBuild());
    const QByteArray hash = QCryptographicHash::hash(QByteArray::fromStdString(key), QCryptographicHash::Sha256);
    return locations.cache + "/probes/" + hash.toHex().left(16) + ".json";
}

std::optional<Result> loadProbe(const Locations& locations, const DeviceInfo& route) {
    QFile file(probeFile(locations, route));
    if (!file.open(QIODevice::ReadOnly)) return std::nullopt;
    try {
        Result probe = std::get<Result>(parseEvent(file.readAll().toStdString()));
        const qint64 ageS = file.fileTime(QFile::FileModificationTime).secsTo(QDateTime::currentDateTimeUtc());
        if (probe.status != Status::ok && ageS > failureKeptS) return std::nullopt;
        probe.device = route.id;
        return probe;
    } catch (const std::exception&) {
        return std::nullopt;  // a damaged file is measured again
    }
}

void storeProbe(const Locations& locations, const DeviceInfo& route, const Result& probe) {
    if (probe.status == Status::outOfMemory) return;  // that is about the moment, and not about the route
    QSaveFile file(probeFile(locations, route));
    QDir().mkpath(QFileInfo(file.fileName()).path());
    if (file.open(QIODevice::WriteOnly) && file.write(QByteArray::fromStdString(toLine(probe))) > 0) file.commit();
}

Result runProbe(const Locations& locations, const Job& job, const CancelCheck& cancelled) {
    Result probe;
    superviseJob(locations, job,
                 {.testStarted = [] {},
                  .progressed = [](const Event& /*unused*/) {},
                  .testEnded = [&](Result result) { probe = std::move(result); },
                  .cancelled = cancelled});
    return probe;
}

}  // namespace

Inventory surveyMachine(const Locations& locations, const CancelCheck& cancelled) {
    std::array<std::future<Inventory>, apiNames.size()> answers;
    std::array<std::unique_ptr<QThread>, apiNames.size()> threads;
    for (std::size_t index = 0; index < apiNames.size(); ++index) {
        std::packaged_task<Inventory()> ask(
            [&, index] { return surveyOneApi(locations, apiNames.at(index), cancelled); });
        answers.at(index) = ask.get_future();
        threads.at(index).reset(QThread::create(std::move(ask)));
        threads.at(index)->start();
    }
    for (const auto& thread : threads) thread->wait();

    std::vector<Inventory> surveys(apiNames.size());
    std::size_t losses = 0;
    for (std::size_t index = 0; index < apiNames.size(); ++index) {
        try {
            surveys[index] = answers.at(index).get();
        } catch (const RunnerLost& lost) {
            if (lost.status() == Status::cancelled || ++losses == apiNames.size()) throw;
            surveys[index].problems = {problemOfLostSurvey(apiNames.at(index), lost)};
        }
    }
    return mergeSurveys(surveys, environmentValue);
}

std::vector<Result> cachedProbes(const Locations& locations, const Inventory& inventory) {
    std::vector<Result> probes;
    for (const DeviceInfo& route : routesToProbe(inventory)) {
        if (std::optional<Result> probe = loadProbe(locations, route)) probes.push_back(std::move(*probe));
    }
    return probes;
}

std::vector<Result> probeRoutes(const Locations& locations, const Inventory& inventory, Job job,
                                const ProbeWatcher& watcher) {
    job.kind = JobKind::run;
    job.tests = {probeTest()};
    job.tuningBudgetS.reset();  // the result is kept for other runs
    std::vector<Result> probes = cachedProbes(locations, inventory);
    for (const DeviceInfo& route : routesToProbe(inventory)) {
        if (std::ranges::count(probes, route.id, &Result::device) > 0) continue;
        watcher.started(route);
        job.device = route.id;
        Result probe = runProbe(locations, job, watcher.cancelled);
        if (probe.status == Status::cancelled) break;
        storeProbe(locations, route, probe);
        probes.push_back(std::move(probe));
    }
    return probes;
}

}  // namespace tensordyno
