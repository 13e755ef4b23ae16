#pragma once

#include <QObject>
#include <QString>

#include <cstddef>
#include <vector>

#include "engine/core/run.h"

namespace tensordyno {

/// All that a front end asks of devices. Every call returns at once, and its answers come as signals.
/// It needs no display library, so the command line uses it too.
class BenchmarkService : public QObject {
    Q_OBJECT

public:
    /// Answered by `discovered` or `discoveryFailed`.
    virtual void discover() = 0;

    /// The user's models from earlier. Every later catalog has them.
    virtual void offerModels(std::vector<ModelInfo> models) = 0;

    /// Finds the fastest route to each GPU that has several. Answered by `probed`, unless a run overtakes it.
    virtual void probe(Inventory inventory) = 0;

    /// Answered by `fitChecked` for each job, unless a later check or a run overtakes it.
    virtual void checkFit(std::vector<Job> jobs) = 0;

    /// Answered by `described` or `describeFailed`, unless a later one overtakes it. It waits for a run to end.
    virtual void describe(Test test) = 0;

    /// Reads a user's model. Answered by `modelOpened` or `modelRefused`. It waits for a run to end.
    virtual void openModel(ModelFile file) = 0;

    /// Tests every kernel, for at most three minutes. Answered by `selfTested`. It waits for a run to end, and a later
    /// run cuts it short.
    virtual void selfTest(Inventory inventory) = 0;

    /// A run that has an id is resumed. Answered in the end by `runEnded`. One run at a time.
    virtual void start(RunInfo run) = 0;

    /// Cancels the test at this place in the run's schedule, if it is still the current one.
    virtual void skip(std::size_t index) = 0;
    virtual void stop() = 0;

signals:
    void discovered(const tensordyno::Catalog& catalog, const tensordyno::Inventory& inventory);
    void discoveryFailed(const QString& reason);

    /// Each GPU's default route comes first, and says why.
    void probed(const tensordyno::Inventory& inventory);

    /// One fit for each test of the job.
    void fitChecked(const tensordyno::Job& job, const std::vector<tensordyno::Fit>& fits);

    void described(const tensordyno::Test& test, const tensordyno::Description& description);
    void describeFailed(const tensordyno::Test& test, const QString& reason);

    void modelOpened(const tensordyno::ModelInfo& model);
    void modelRefused(const QString& reason, const tensordyno::ModelFile& file);

    void selfTestProgressed(const QString& what);
    void selfTested(const std::vector<tensordyno::Result>& results);

    void testStarted(std::size_t index);
    void progressed(const tensordyno::Progress& progress);
    void sampled(const tensordyno::Sample& sample);
    void sensed(const tensordyno::Reading& reading);

    /// Something may spoil the run's speeds.
    void warned(const QString& warning);

    /// The result is already in the history, unless it was cancelled.
    void testEnded(const tensordyno::Result& result);

    /// `error` is empty unless the history could not be written, which ends the run.
    void runEnded(const tensordyno::RunRecord& run, const QString& error);
};

}  // namespace tensordyno
