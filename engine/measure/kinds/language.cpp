// Language models, by llama-bench's method.
#include <fmt/format.h>

#include <algorithm>

#include "engine/analysis/metrics.h"
#include "engine/analysis/qualifiers.h"
#include "engine/measure/decoding.h"
#include "engine/measure/kinds/kinds.h"
#include "engine/measure/profiler.h"
#include "engine/measure/sampling.h"
#include "engine/runtime/trial.h"
#include "engine/verify/checked_pass.h"

namespace tensordyno {
namespace {

class LanguagePasses {
public:
    LanguagePasses(const Context& context, Decoding& decoding, const DecoderPlan& plan, Result& result)
        : context_(context), decoding_(decoding), plan_(plan), turns_(turnsOf(plan)), result_(result) {}

    /// Each routine's first turn, and generation's at an edge. The cache is seeded, so a turn needs none before it.
    void checkBefore() {
        for (std::size_t index = 0; index < plan_.routines.size(); ++index) {
            const auto [tokens, repeats, first] = plan_.routines[index];
            decoding_.check({index, first}, result_);
            if (tokens == 1 && repeats > 1) decoding_.check({index, edgeAmong(first, first + repeats - 1)}, result_);
        }
        if (turns_.size() == 1) lastLogits_ = decoding_.resultsOf(0);
    }

    /// The last turn, on the cache that the timed passes have left.
    void checkAfter() {
        if (turns_.size() == 1) return;
        decoding_.check(turns_.back(), result_);
        requireSameResults(decoding_.executable(), lastLogits_, "of the timed passes");
    }

    void warmUp() {
        decoding_.moveTo(turns_.front());
        decoding_.run(turns_.front());
    }

    Index runTimed() {
        decoding_.moveTo(turns_.front());
        double seconds = 0;
        for (const Turn& turn : turns_) {
            const Stopwatch watch;
            decoding_.run(turn);
            const double own = watch.seconds();
            seconds += own;
            if (&turn != &turns_.back()) showSpeed(plan_.routines[turn.routine].tokens * plan_.sequences, own);
        }
        recentSeconds_ = recentTokens_ = 0;
        result_.measurement.samplesMs.push_back(seconds * msPerSecond);
        if (lastLogits_.empty()) lastLogits_ = decoding_.resultsOf(turns_.back().routine);
        requireSameResults(decoding_.executable(), lastLogits_, "of a timed pass");
        return 1;
    }

private:
    /// A pass may take a minute, which the live chart should not wait for.
    void showSpeed(Index tokens, double seconds) {
        constexpr double secondsPerPoint = 0.5;
        recentTokens_ += static_cast<double>(tokens);
        recentSeconds_ += seconds;
        if (recentSeconds_ < secondsPerPoint) return;
        context_.listener(Sample{std::ssize(result_.measurement.samplesMs), recentTokens_ / recentSeconds_});
        recentSeconds_ = recentTokens_ = 0;
    }

    const Context& context_;
    Decoding& decoding_;
    const DecoderPlan& plan_;
    std::vector<Turn> turns_;
    Result& result_;
    KnownValues lastLogits_;
    double recentTokens_ = 0;
    double recentSeconds_ = 0;
};

/// Every routine once, at the middle of its positions.
class TypicalTurns final : public Pass {
public:
    TypicalTurns(Decoding& decoding, const DecoderPlan& plan) : decoding_(decoding), plan_(plan) {}

    std::optional<double> run() override {
        double seconds = 0;
        for (std::size_t index = 0; index < plan_.routines.size(); ++index) {
            const auto [tokens, repeats, first] = plan_.routines[index];
            decoding_.moveTo({index, first + (repeats - 1) / 2 * tokens});
            seconds += timePass(decoding_.passOf(index)) * static_cast<double>(repeats);
        }
        return seconds;
    }

private:
    Decoding& decoding_;
    const DecoderPlan& plan_;
};

void measureLanguageModel(const Context& shared, const Test& test, Result& result) {
    const Stopwatch preparing;
    Context context = shared;
    const DecoderPlan plan = planOf(test.language, test.batch);
    Decoding decoding = prepareDecoding(context, test, result);
    LanguagePasses passes(context, decoding, plan, result);
    const Stopwatch checking;
    passes.checkBefore();
    result.checkS = checking.seconds();
    result.prepareS = preparing.seconds();

    Executable& executable = decoding.executable();
    if (executable.expectedSeconds() / static_cast<double>(plan.routines[0].repeats) > context.warmUpS)
        context.warmUpS = 0;  // the replay has done that
    const TimedLoop loop{static_cast<double>(test.batch * test.language.tokens()), executable.expectedSeconds(),
                         [&] { passes.warmUp(); }, [&] { return passes.runTimed(); }};
    takeSamples(context, loop, test.rule, result);
    passes.checkAfter();
    if (TypicalTurns typical(decoding, plan); context.profiles) addProfile(context, executable, typical, result);
    deriveFigures(loop, result);
    if (test.language.prompt == 0)
        result.measurement.values.emplace(bytesPerPassName, static_cast<double>(bytesOfPass(executable.program())));
    if (result.measurement.stopReason == StopReason::timeLimit)
        result.notes.push_back(fewerRepeatsNote(result.measurement.samplesMs.size()));
}

}  // namespace

TestKind languageKind() {
    TestKind kind{.claims = [](const Test& test) { return static_cast<bool>(test.language); },
                  .measure = measureLanguageModel,
                  .fit = fitOfLanguageTest};
    for (const ChatModel& model : chatModels()) kind.models.push_back(model.info());
    return kind;
}

}  // namespace tensordyno
