// tensordyno-runner: the only process that loads drivers. See engine/results/protocol.h.
#include <cstdlib>
#include <iostream>
#include <mutex>
#include <thread>

#include "engine/measure/benchmark.h"
#include "engine/measure/dump.h"
#include "engine/measure/fit.h"
#include "engine/measure/trial.h"
#include "engine/system/backends.h"
#include "engine/system/files.h"
#include "engine/system/platform.h"
#include "engine/system/sensors/monitor.h"
#include "engine/zoo/zoo.h"

namespace tensordyno {
namespace {

class Channel {
public:
    void send(const Event& event) {
        const std::scoped_lock lock(mutex_);  // the sensors have their own thread
        if (const auto* progress = std::get_if<Progress>(&event); progress != nullptr && !isNews(*progress)) return;
        const std::string line = toLine(event) + "\n";
        if (std::fputs(line.c_str(), stream_) == EOF || std::fflush(stream_) != 0) std::_Exit(EXIT_FAILURE);
    }

private:
    /// Thins out the progress of many short steps.
    bool isNews(const Progress& progress) {
        constexpr double intervalS = 0.1;
        const bool isSimilar =
            progress.fraction > 0 && progress.phase == last_.phase && progress.patienceS < 2 * last_.patienceS;
        if (isSimilar && sinceLast_.seconds() < intervalS) return false;
        last_ = progress;
        sinceLast_ = {};
        return true;
    }

    std::mutex mutex_;
    std::FILE* stream_ = detachFromConsole();
    Progress last_;
    Stopwatch sinceLast_;
};

/// Ends the process when its input closes, whatever the main thread is stuck in.
class Leash {
public:
    Leash() {
        std::thread([held = held_] {
            while (std::cin.get() != std::char_traits<char>::eof()) {
            }
            const std::scoped_lock lock(held->mutex);
            if (held->cache) held->cache->endTrial();
            std::_Exit(EXIT_SUCCESS);
        }).detach();
    }

    TuningCache& openCache(const std::filesystem::path& directory, const DeviceInfo& device) {
        const std::scoped_lock lock(held_->mutex);
        return held_->cache.emplace(directory, device);
    }

private:
    struct Held {
        std::mutex mutex;
        std::optional<TuningCache> cache;
    };
    std::shared_ptr<Held> held_ = std::make_shared<Held>();
};

void runOnDevice(const Job& job, Channel& channel, Leash& leash) {
    const std::filesystem::path cacheDirectory = pathFromUtf8(job.cacheDirectory);
    const std::unique_ptr<Device> device = openDevice(job.device, cacheDirectory);
    std::optional<SensorMonitor> monitor;
    if (auto sensors = job.kind == JobKind::run ? findSensors(device->info()) : std::nullopt)
        monitor.emplace(std::move(*sensors), [&](const Reading& reading) { channel.send(reading); });
    const Context context{.device = *device,
                          .cache = leash.openCache(cacheDirectory, device->info()),
                          .memoryLimit = job.memoryLimit,
                          .workspaceLimit = job.workspaceLimit,
                          .tuningBudgetS = job.tuningBudgetS,
                          .listener = [&](const Event& event) { channel.send(event); },
                          .sensors = monitor ? &*monitor : nullptr,
                          .findsPeak = true,
                          .profiles = job.profiles};
    for (const Test& test : job.tests) {
        if (job.kind == JobKind::fit) {
            channel.send(fitOf(context, test));
            continue;
        }
        const Result result = job.kind == JobKind::dump
                                  ? dumpFromDevice(context, test, pathFromUtf8(job.outputDirectory))
                                  : runBenchmark(context, test);
        channel.send(result);
        if (result.status == Status::crashed) std::_Exit(EXIT_SUCCESS);  // a lost device may hang in its clean-up
    }
}

void runJob(const Job& job, Channel& channel, Leash& leash) {
    if (job.kind == JobKind::models) {
        channel.send(Catalog{builtInModels()});
    } else if (job.kind == JobKind::devices) {
        constexpr double patienceS = 60;  // waking many idle GPUs takes seconds for each
        channel.send(Progress{.patienceS = patienceS});
        channel.send(surveyApi(job.device));
    } else if (job.kind == JobKind::describe) {
        for (const Test& test : job.tests) channel.send(describeTest(test));
    } else if (job.kind == JobKind::dump && job.device == referenceDevice) {
        channel.send(dumpFromReference(job.tests.at(0), pathFromUtf8(job.outputDirectory),
                                       [&](const Event& event) { channel.send(event); }));
    } else {
        runOnDevice(job, channel, leash);
    }
}

int serve() {
    Channel channel;
    try {
        std::string line;
        std::getline(std::cin, line);
        const Job job = parseJob(line);
        Leash leash;
        runJob(job, channel, leash);
    } catch (const UsageError& error) {
        channel.send(Refusal{error.what()});
    } catch (const std::exception& error) {
        std::cerr << error.what() << '\n';
        return EXIT_FAILURE;
    }
    return EXIT_SUCCESS;
}

}  // namespace
}  // namespace tensordyno

// A normal exit would wait for the lock on standard input, which the leash holds.
int main() { std::_Exit(tensordyno::serve()); }
