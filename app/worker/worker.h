#pragma once

#include <QThread>

#include <atomic>
#include <cstddef>
#include <functional>

#include "db/files.h"
#include "ui/benchmark_service.h"

namespace tensordyno {

class History;
class Ranks;

/// Supervises runners on a thread of its own, and saves each result as it arrives.
/// The thread does one request at a time, in the order they were made. Destroying the worker stops its run.
class Worker : public BenchmarkService {
public:
    /// `launched` are an outside launcher's ranks, for one run. They must belong to no thread, and are left so.
    explicit Worker(Locations locations, Ranks* launched = nullptr);
    ~Worker() override;
    Q_DISABLE_COPY_MOVE(Worker)

    void discover() override;
    void offerModels(std::vector<ModelInfo> models) override;
    void probe(Inventory inventory) override;
    void checkFit(std::vector<Job> jobs) override;
    void describe(Test test) override;
    void openModel(ModelFile file) override;
    void selfTest(Inventory inventory) override;
    void start(RunInfo run) override;
    void skip(std::size_t index) override;
    void stop() override;

private:
    void post(std::function<void()> request);
    void checkFitNow(const Job& job, int generation);
    void runNow(RunInfo info);
    void runJobs(History& history, RunRecord& run);

    static constexpr std::size_t noTest = SIZE_MAX;

    const Locations locations_;
    Ranks* launched_;
    std::vector<ModelInfo> openedModels_;  ///< they stay in the catalog when devices are listed again
    std::atomic<bool> quitting_ = false;
    std::atomic<bool> stopping_ = false;
    std::atomic<std::size_t> skipped_ = noTest;
    std::atomic<int> fitGeneration_ = 0;       ///< a check that belongs to an earlier one is no longer wanted
    std::atomic<int> probeGeneration_ = 0;     ///< likewise
    std::atomic<int> describeGeneration_ = 0;  ///< likewise
    std::atomic<int> selfTestGeneration_ = 0;  ///< likewise
    QThread thread_;
    QObject inbox_;  ///< lives on the thread, so that calls queued to it run there
};

}  // namespace tensordyno
