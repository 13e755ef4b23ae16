#include "engine/measure/kinds/model.h"

#include <fmt/format.h>

#include <cmath>

#include "engine/measure/kinds/kinds.h"
#include "engine/measure/profiler.h"
#include "engine/measure/sampling.h"
#include "engine/runtime/fit.h"
#include "engine/runtime/transfers.h"
#include "engine/runtime/trial.h"
#include "engine/verify/checked_pass.h"

namespace tensordyno {
namespace {

// On one batch a model soon learns it by heart, and its gradients would dwindle into unrealistic values.
constexpr int passesPerRestore = 100;

class ModelPasses {
public:
    ModelPasses(const Prepared& prepared, const PassRule& rule, Result& result)
        : executable_(*prepared.executable),
          pass_(*prepared.pass),
          result_(result),
          trains_(result.work.mode == Mode::training),
          convertsInputs_(rule.method == Method::aiBenchmark) {
        if (convertsInputs_ || rule.method == Method::withTransfers) transfers_.emplace(executable_, result.work.mode);
    }

    void runUntimed() {
        if (needsRestoring()) {
            requireHealthyResults(executable_, "while training");
            executable_.restoreStartingState();
            passesSinceRestore_ = 0;
        }
        pass_.run();
        ++passesSinceRestore_;
    }

    Index runTimed() {
        // The pause of a restore may let the device's clocks drop, so the pass after it is not timed.
        const bool restores = needsRestoring();
        if (restores) runUntimed();
        const Stopwatch watch;
        if (convertsInputs_) transfers_->convert();
        if (transfers_) transfers_->upload();
        const std::optional<double> deviceSeconds = pass_.run();
        if (transfers_) transfers_->download();
        result_.measurement.samplesMs.push_back(watch.seconds() * msPerSecond);
        if (deviceSeconds) result_.measurement.deviceSamplesMs.push_back(*deviceSeconds * msPerSecond);
        ++passesSinceRestore_;
        if (trains_) noteLoss();
        return restores ? 2 : 1;
    }

private:
    bool needsRestoring() const { return trains_ && passesSinceRestore_ >= passesPerRestore; }

    void noteLoss() {
        const double loss = executable_.download(executable_.program().graph.output(Role::loss).node).at(0, 0);
        if (!std::isfinite(loss))
            requireHealthyResults(executable_, fmt::format("in timed pass {}", result_.measurement.samplesMs.size()));
        result_.loss.push_back(loss);
    }

    Executable& executable_;
    Pass& pass_;
    Result& result_;
    std::optional<Transfers> transfers_;
    bool trains_;
    bool convertsInputs_;
    int passesSinceRestore_ = 1;  // the replay
};

/// Built-in models do too, where a batch norm has only a few values. Replicas cannot repeat their passes alone, but
/// each has been timed alone before.
bool mayDiverge(const Program& program, Mode mode) { return mode == Mode::training && program.buckets.empty(); }

/// A race or an overclock spoils only some passes, so several are checked while the device is still hot.
void requireSameAnswer(const Context& context, const Prepared& prepared) {
    constexpr int mostChecks = 32;
    Executable& executable = *prepared.executable;
    const bool keepsState = !executable.program().graph.updates.empty();
    const Stopwatch watch;
    for (int checks = 0; checks == 0 || (checks < mostChecks && watch.seconds() < context.recheckS); ++checks) {
        if (keepsState) executable.restoreStartingState();  // the answer repeats only from there
        if (keepsState || checks > 0) prepared.pass->run();
        requireSameResults(executable, prepared.results, "after the timed passes");
    }
}

}  // namespace

void timeModel(const Context& context, const Prepared& prepared, const PassRule& rule, Result& result) {
    ModelPasses passes(prepared, rule, result);
    const TimedLoop loop{static_cast<double>(prepared.itemsPerPass), prepared.executable->expectedSeconds(),
                         [&] { passes.runUntimed(); }, [&] { return passes.runTimed(); }};
    try {
        takeSamples(context, loop, rule, result);
        requireHealthyResults(*prepared.executable, "after the timed passes");
    } catch (const TestFailure& failure) {
        if (failure.status == Status::invalid && mayDiverge(prepared.executable->program(), result.work.mode))
            checkPassThatOverflows(context, *prepared.executable, *prepared.pass, passesPerRestore + 1);
        throw;
    }
    if (result.work.optimizer) requireMovedWeights(*prepared.executable, *result.work.optimizer);
    // Replicas that share their gradients are held against each other instead.
    if (prepared.executable->program().buckets.empty()) requireSameAnswer(context, prepared);
    if (context.profiles) addProfile(context, *prepared.executable, *prepared.pass, result);
    deriveFigures(loop, result);
}

TestKind modelKind() {
    const auto measure = [](const Context& context, const Test& test, Result& result) {
        timeModel(context, prepareTest(context, test, result), test.rule, result);
    };
    return {.claims = [](const Test&) { return true; }, .measure = measure, .fit = fitOf};
}

}  // namespace tensordyno
