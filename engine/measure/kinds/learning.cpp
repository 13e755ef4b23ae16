#include "engine/measure/kinds/learning.h"

#include <fmt/core.h>

#include <cmath>

#include "engine/analysis/loss_curve.h"
#include "engine/analysis/methods.h"
#include "engine/analysis/statistics.h"
#include "engine/graph/training.h"
#include "engine/measure/kinds/kinds.h"
#include "engine/measure/prepare.h"
#include "engine/measure/synthetic_data.h"
#include "engine/planning/recorded_curve.h"
#include "engine/runtime/fit.h"
#include "engine/runtime/trial.h"
#include "engine/verify/diagnosis.h"

namespace tensordyno {
namespace {

constexpr double msPerSecond = 1000;
constexpr double secondsPerReport = 0.05;

// The loss scale was chosen for the first step. Gradients grow later, and their overflow is no fault of the device.
constexpr double lossScaleHeadroom = 16;

/// Preparation checks the first step, and starts its complaint with "layer NAME".
std::optional<std::string> layerNamedIn(std::string_view complaint) {
    constexpr std::string_view prefix = "layer ";
    if (!complaint.starts_with(prefix)) return std::nullopt;
    complaint.remove_prefix(prefix.size());
    return std::string(complaint.substr(0, complaint.find_first_of(" :")));
}

[[noreturn]] void fail(Result& result, Index step, const Finding& finding) {
    result.failedStep = step;
    result.failedLayer = finding.layer;
    throw TestFailure(Status::invalid, fmt::format("in training step {}, {}", step, finding.text));
}

Prepared prepareToLearn(const Context& context, const Test& test, Result& result) {
    try {
        Prepared prepared = prepareTest(context, test, result);
        Executable& executable = *prepared.executable;
        prepared.results.clear();
        executable.restoreStartingState();
        if (result.lossScale) {
            *result.lossScale /= lossScaleHeadroom;
            executable.setScalar(executable.program().graph.findSource(lossScaleName).value(), *result.lossScale);
        }
        return prepared;
    } catch (const TestFailure& failure) {
        if (failure.status != Status::invalid) throw;
        fail(result, 1, {layerNamedIn(failure.what()), failure.what()});
    }
}

class Course {
public:
    Course(const Context& context, const Prepared& prepared, Result& result)
        : context_(context),
          executable_(*prepared.executable),
          pass_(*prepared.pass),
          result_(result),
          state_(downloadState(executable_)) {}

    /// The state is kept after every step, so that a fault is found in the step where it first shows.
    void takeStep(Index step) {
        uploadValues(executable_, syntheticBatch(executable_.program(), step));
        const Stopwatch watch;
        const std::optional<double> deviceSeconds = pass_.run();
        result_.measurement.samplesMs.push_back(watch.seconds() * msPerSecond);
        if (deviceSeconds) result_.measurement.deviceSamplesMs.push_back(*deviceSeconds * msPerSecond);
        result_.loss.push_back(executable_.download(executable_.program().graph.output(Role::loss).node).at(0, 0));

        KnownValues after = downloadState(executable_);
        std::optional<Finding> symptom = findSymptom(executable_, state_, after);
        if (!symptom) symptom = findStraying();
        if (symptom) fail(result_, step, explain(*symptom));
        state_ = std::move(after);
    }

private:
    std::optional<Finding> findStraying() const {
        if (result_.cpuLoss.empty()) return std::nullopt;
        const double own = smoothed(result_.loss).back();
        const double cpu = smoothed(result_.cpuLoss).at(result_.loss.size() - 1);
        const double allowed = allowedDistance(result_.cpuLoss);
        if (std::abs(own - cpu) <= allowed) return std::nullopt;
        return Finding{.text =
                           fmt::format("the mean loss of the last steps was {:.3f}, where the CPU's is {:.3f} ± {:.3f}",
                                       own, cpu, allowed)};
    }

    std::string remarkOnGuessing() const {
        constexpr double nearness = 0.02;
        const Index classes = classesOf(executable_.program().graph);
        const double guess = std::log(static_cast<double>(classes));
        if (result_.loss.size() == 1 || !(std::abs(result_.loss.back() - guess) <= nearness * guess)) return {};
        return fmt::format("; the loss is stuck near ln {} = {:.3f}, that of a blind guess", classes, guess);
    }

    Finding explain(const Finding& symptom) const {
        const std::string seen = symptom.text + remarkOnGuessing();
        if (const std::optional<Finding> cause = findCause(context_, executable_, state_))
            return {cause->layer, fmt::format("{}. What showed first: {}", cause->text, seen)};
        return {symptom.layer, seen + ". Run one by one, that step's kernels were right, so the fault comes and goes"};
    }

    const Context& context_;
    const Executable& executable_;
    Pass& pass_;
    Result& result_;
    KnownValues state_;
};

}  // namespace

void learn(const Context& context, const Test& test, const std::vector<double>& cpuLoss, Result& result) {
    result.cpuLoss = cpuLoss;
    const Prepared prepared = prepareToLearn(context, test, result);
    const Index steps = test.rule.iterations.value();
    const auto itemsPerPass = static_cast<double>(prepared.itemsPerPass);
    Course course(context, prepared, result);
    context.report(Phase::measuring, 0, prepared.executable->expectedSeconds());
    Stopwatch sinceReport;
    for (Index step = 1; step <= steps; ++step) {
        course.takeStep(step);
        if (sinceReport.seconds() < secondsPerReport && step < steps) continue;
        context.listener(Sample{step, itemsPerPass * msPerSecond / result.measurement.samplesMs.back(),
                                result.loss.back(), static_cast<double>(step) / static_cast<double>(steps)});
        sinceReport = {};
    }
    if (median(result.measurement.samplesMs) <= 0)
        throw TestFailure(Status::invalid, "the clock did not advance during a pass");
    result.measurement.stopReason = StopReason::iterations;
    summariseSamples(result, itemsPerPass);
    result.measurement.noisy = false;  // the device idles between these passes, and nobody ranks their speed
}

TestKind learningKind() {
    const auto measure = [](const Context& context, const Test& test, Result& result) {
        learn(context, test, recordedCpuLoss(test), result);
    };
    return {.claims = [](const Test& test) { return test.rule.method == Method::learning; },
            .measure = measure,
            .fit = fitOf,
            .hasCeilings = false};
}

}  // namespace tensordyno
