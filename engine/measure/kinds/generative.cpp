// Models that make a picture or a transcript. Each routine of the pass is a phase, and is timed by itself too.
#include <algorithm>

#include "engine/analysis/qualifiers.h"
#include "engine/analysis/statistics.h"
#include "engine/measure/kinds/kinds.h"
#include "engine/measure/prepare.h"
#include "engine/measure/profiler.h"
#include "engine/measure/sampling.h"
#include "engine/models/zoo.h"
#include "engine/runtime/fit.h"
#include "engine/runtime/trial.h"
#include "engine/verify/checked_pass.h"

namespace tensordyno {
namespace {

class PhasedPasses {
public:
    PhasedPasses(const Prepared& prepared, Result& result) : prepared_(prepared), result_(result) {
        const Executable& executable = *prepared.executable;
        for (const Routine& routine : executable.program().graph.routines) {
            const Index planned = routine.name == stepsPhase || routine.name == tokensPhase ? *result.work.steps : 1;
            phases_.push_back({{routine.name, 0, planned, routine.repeats}, executable.record(phases_.size())});
        }
    }

    Index runTimed() {
        double seconds = 0;
        std::optional<double> onDevice;
        for (Timed& phase : phases_) {
            const Stopwatch watch;
            for (Index done = 0; done < phase.time.timedRepeats; ++done) {
                if (const std::optional<double> own = phase.pass->run())
                    onDevice = onDevice.value_or(0) + *own * phase.factor();
            }
            phase.samplesMs.push_back(watch.seconds() * phase.factor() * msPerSecond);
            seconds += phase.samplesMs.back() / msPerSecond;
        }
        result_.measurement.samplesMs.push_back(seconds * msPerSecond);
        if (onDevice) result_.measurement.deviceSamplesMs.push_back(*onDevice * msPerSecond);
        requireSameResults(*prepared_.executable, prepared_.results, "of a timed pass");
        return 1;
    }

    void report() const {
        if (phases_.size() == 1) return;
        Measurement& measurement = result_.measurement;
        double wholeMs = 0;
        double timedMs = 0;
        for (const Timed& phase : phases_) {
            PhaseTime& time = measurement.phases.emplace_back(phase.time);
            time.medianMs = median(phase.samplesMs);
            wholeMs += time.medianMs;
            timedMs += time.medianMs / phase.factor();
            if (time.timedRepeats < time.repeats) result_.notes.push_back(fewerStepsNote(time));
        }
        if (measurement.joulesPerItem) *measurement.joulesPerItem *= wholeMs / timedMs;
    }

private:
    struct Timed {
        PhaseTime time;
        std::unique_ptr<Pass> pass;
        std::vector<double> samplesMs;

        double factor() const { return static_cast<double>(time.repeats) / static_cast<double>(time.timedRepeats); }
    };

    const Prepared& prepared_;
    Result& result_;
    std::vector<Timed> phases_;
};

void measureGenerativeModel(const Context& shared, const Test& test, Result& result) {
    constexpr double longestPhaseS = 30;
    Context context = shared;
    context.longestRoutineS = context.longestRoutineS.value_or(longestPhaseS);
    const Prepared prepared = prepareTest(context, test, result);
    Executable& executable = *prepared.executable;
    if (executable.expectedSeconds() > context.warmUpS) context.warmUpS = 0;  // the replay has done that
    PhasedPasses passes(prepared, result);
    const TimedLoop loop{static_cast<double>(prepared.itemsPerPass), executable.expectedSeconds(),
                         [&] { prepared.pass->run(); }, [&] { return passes.runTimed(); }};
    takeSamples(context, loop, test.rule, result);
    requireHealthyResults(executable, "after the timed passes");
    if (context.profiles) addProfile(context, executable, *prepared.pass, result);
    deriveFigures(loop, result);
    passes.report();
}

}  // namespace

TestKind generativeKind() {
    const auto claims = [](const Test& test) {
        return test.mode == Mode::inference && std::ranges::count(generativeModels(), test.model, &ModelInfo::name) > 0;
    };
    return {.claims = claims, .measure = measureGenerativeModel, .fit = fitOf, .models = generativeModels()};
}

}  // namespace tensordyno
