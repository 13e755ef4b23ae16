#include "engine/tune/autotuning.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <set>

#include "engine/graph/fill.h"
#include "engine/graph/language_operators.h"
#include "engine/runtime/trial.h"
#include "engine/tune/attempts.h"
#include "engine/tune/tuning_cache.h"
#include "engine/verify/step_check.h"

namespace tensordyno {
namespace {

constexpr int mostTimings = 10;
constexpr double timingSeconds = 0.03;
constexpr double longStepSeconds = 0.1;
constexpr double hopelessFactor = 2;
constexpr Index largeOutputBytes = 1 << 20;
constexpr double hopelessFamilyFactor = 1.5;  // the families' first tilings are alike, so theirs is a fair race

// What a candidate may be expected to take beside the leader. A longer estimate would cut it up for nothing.
constexpr double slowestFactor = 20;

std::string cacheKey(const Step& step, const std::vector<Candidate>& candidates) {
    std::string text = step.signature();
    for (const Candidate& candidate : candidates) text += "|" + candidate.name;
    return fmt::format("{:016x}", stableHash(text));
}

/// Empty if the names are not all among the candidates.
std::vector<Candidate> inOrder(const std::vector<Candidate>& candidates, const std::vector<std::string>& names) {
    std::vector<Candidate> ordered;
    for (const std::string& name : names) {
        const auto found = std::ranges::find(candidates, name, &Candidate::name);
        if (found == candidates.end()) return {};
        ordered.push_back(*found);
    }
    return ordered;
}

/// A step that uses each weight only a few times waits for memory, since the rest of the pass has pushed its filters
/// out of the caches. It is timed on this many copies in turn, so that they are as cold.
Index filterCopiesFor(const Device& device, const Step& step, Index weightBytes) {
    constexpr Index mostUses = 16;
    constexpr Index beyondAnyCache = 256 << 20;
    constexpr Index mostCopies = 64;
    if ((step.mainOp != Op::conv && step.mainOp != Op::linear) || device.info().kind == DeviceKind::software) return 1;
    const Layout& filters = step.inputs[filterSlot].layout;
    if (step.macs > mostUses * elementsOf(filters.shape)) return 1;
    const Index bytes = std::min({weightBytes / 2, beyondAnyCache, device.limits().budgetBytes / 4});
    return std::clamp<Index>(bytes / filters.bytes(), 1, mostCopies);
}

/// Positions and choices decide how much work there is, so they are typical ones.
Fill randomInputOfLanguageOperator(const Step& step, std::size_t slot) {
    const Layout& layout = step.inputs[slot].layout;
    if (slot == positionSlotOf(*step.mainOp))
        return {.mean = std::floor(step.attributes.number - static_cast<double>(step.attributes.heads.tokens + 1) / 2)};
    if (step.mainOp != Op::linear || slot == 0) return {.deviation = 1};
    if (slot == filterSlot) return {.deviation = 1 / std::sqrt(layout.channels())};
    return {.given = [experts = step.inputs[filterSlot].layout.shape[0], chosen = layout.channels()](Index token,
                                                                                                     Index place) {
        return static_cast<double>((randomBits(0, token) % experts + place * (experts / chosen)) % experts);
    }};
}

/// Levels use most of their range, and the scale of their sums keeps most results from saturating.
std::optional<Fill> randomInputBesideLevels(const Step& step, std::size_t slot) {
    constexpr double typicalFactor = 50;
    constexpr double typicalResult = 20;
    if (isLevels(step.inputs[slot].layout.type))
        return Fill{.deviation = slot < step.mainInputs ? typicalFactor : typicalResult};
    const std::vector<Term>& terms = step.epilogue.terms;
    const auto scalesSums = [&](const Term& term) {
        return term.op == Op::multiply && terms[term.arguments[0]].kind == Term::Kind::mainOp &&
               terms[term.arguments[1]].kind == Term::Kind::input && terms[term.arguments[1]].index == slot;
    };
    if (!step.multipliesLevels() || std::ranges::none_of(terms, scalesSums)) return std::nullopt;
    const double depth = static_cast<double>(step.macs) / static_cast<double>(elementsOf(step.epilogue.shape));
    const double scale = typicalResult / (typicalFactor * typicalFactor * std::sqrt(depth));
    return Fill{.mean = scale, .deviation = scale / 2};
}

/// One step's candidates, on random inputs of their own.
class Autotuning {
public:
    Autotuning(const Context& context, const Program& program, const Step& step, Index weightBytes)
        : context_(context),
          step_(step),
          filterCopies_(filterCopiesFor(context.device, step, weightBytes)),
          scratch_(context.device),
          launch_{.step = &step},
          checker_(program, step, inputs_) {
        for (const Operand& input : step.inputs) {
            const Fill fill = randomFill(input);
            const auto [value, isNew] =
                inputs_.try_emplace(input.node, fillTensor(input.layout, fill, std::to_string(input.node)));
            launch_.inputs.push_back(scratch_.upload(value->second.bytes()));
        }
        for (const Operand& output : step.outputs) launch_.outputs.push_back(scratch_.allocate(output.layout.bytes()));
        launch_.expectedSeconds = pessimisticSeconds(step);
    }

    void enter(const Candidate& candidate) {
        Scratch own(context_.device);
        Launch launch = withCandidate(context_.device, launch_, candidate, inputs_, own);
        launch.expectedSeconds = std::min(launch.expectedSeconds, slowestFactor * leadersTime());
        std::optional<double> seconds;
        if (checksOnlyLeaders()) {
            launch.expectedSeconds = timeUntilSettled(context_.device, launch);
            seconds = bestTime(launch);
            if (*seconds >= leadersTime()) {
                finishers_.emplace_back(*seconds, candidate);
                return;
            }
        }
        Outcome outcome = runAlone(context_.device, launch);
        if (!isSound(candidate, std::move(outcome.outputs))) return;
        launch.expectedSeconds = outcome.seconds;
        // A CPU has nothing to wake, so a long step's checked run is as good as another.
        if (context_.device.info().kind == DeviceKind::cpu && outcome.seconds > longStepSeconds)
            seconds = outcome.seconds;
        finishers_.emplace_back(seconds ? *seconds : bestTime(launch), candidate);
    }

    /// Whether one of its family has run, and is far behind.
    bool isHopeless(const Candidate& candidate) const {
        const auto first = std::ranges::find(finishers_, candidate.family,
                                             [](const Finisher& finisher) { return finisher.second.family; });
        return first != finishers_.end() && first->first > hopelessFamilyFactor * leadersTime();
    }

    void reject(const Candidate& candidate, std::string_view fault) {
        rejections_.push_back(describeFault(step_, candidate, fault));
    }

    std::vector<std::string> ranking() {
        std::ranges::sort(finishers_, {}, &Finisher::first);
        std::vector<std::string> names;
        names.reserve(finishers_.size());
        for (const Finisher& finisher : finishers_) names.push_back(finisher.second.name);
        return names;
    }

    const std::vector<std::string>& rejections() const { return rejections_; }

    /// The first rejection for wrong numbers.
    const std::optional<std::string>& fault() const { return fault_; }

private:
    using Finisher = std::pair<double, Candidate>;

    /// Fetching and scanning a large output takes a hundred times as long as a GPU takes to compute it. Two kernels
    /// are checked in any case, since only a second opinion covers the whole output.
    bool checksOnlyLeaders() const {
        return context_.device.info().kind != DeviceKind::cpu && finishers_.size() > 1 &&
               step_.outputs.front().layout.bytes() > largeOutputBytes;
    }

    /// Rejects the candidate if not, and the one that was checked before it if that proves wrong.
    bool isSound(const Candidate& candidate, std::vector<HostTensor> outputs) {
        // Random inputs that a user's formula cannot take prove nothing; the checked pass judges the winner anyway.
        const CheckOutcome checked = checker_.check(outputs, previousOutputs_);
        if (checked.fault) {
            reject(candidate, *checked.fault);
            if (!fault_) fault_ = rejections_.back();
            return false;
        }
        if (checked.rivalIsWrong) {
            reject(previous_, "is wrong in a part of its output");
            std::erase_if(finishers_, [&](const Finisher& each) { return each.second.name == previous_.name; });
        }
        previous_ = candidate;
        previousOutputs_ = std::move(outputs);
        return true;
    }

    /// The main operator's sums stay near 1, and what the epilogue reads is positive, as a divisor or a root may need.
    Fill randomFill(const Operand& input) const {
        const auto slot = static_cast<std::size_t>(&input - step_.inputs.data());
        if (const std::optional<Fill> fill = randomInputBesideLevels(step_, slot)) return *fill;
        if (slot >= step_.mainInputs) return {.mean = 1, .deviation = 0.5};
        if (step_.kind() == OpKind::language) return randomInputOfLanguageOperator(step_, slot);
        if (const Attention* attention = step_.attributes.attention.get()) {
            const Index middle = attention->keys / 2;
            if (slot == attentionNumberSlot) return {.mean = static_cast<double>(middle)};
            return {.deviation = 1};  // or all keys would weigh the same
        }
        const double terms = static_cast<double>(step_.macs) / static_cast<double>(elementsOf(step_.epilogue.shape));
        const auto needsPositive = [](const Term& term) {
            return term.op == Op::log || term.op == Op::sqrt || term.op == Op::rsqrt;
        };
        if (const double mean = std::pow(std::max(terms, 1.0), -0.5);
            std::ranges::any_of(step_.epilogue.terms, needsPositive))
            return {.mean = mean, .deviation = mean / 2};
        return {.deviation = std::pow(std::max(terms, 1.0), -0.25)};
    }

    double leadersTime() const {
        return finishers_.empty() ? unbounded : std::ranges::min(finishers_, {}, &Finisher::first).first;
    }

    std::vector<Launch> onEachCopy(const Launch& launch, Scratch& scratch) const {
        std::vector<Launch> launches(filterCopies_, launch);
        if (filterCopies_ == 1) return launches;
        std::vector<std::byte> filters(launch.inputs[filterSlot].bytes);
        context_.device.download(launch.inputs[filterSlot], filters);
        for (Launch& each : std::span(launches).subspan(1)) each.inputs[filterSlot] = scratch.upload(filters);
        return launches;
    }

    double bestTime(const Launch& launch) const {
        Scratch copies(context_.device);
        const std::vector<Launch> launches = onEachCopy(launch, copies);
        const std::unique_ptr<Pass> pass = context_.device.record(launches);
        const auto timeOne = [&] { return timePass(*pass) / static_cast<double>(filterCopies_); };
        const Stopwatch watch;
        double best = timeOne();
        // The first run also uploads the commands and wakes the device, so it alone proves nothing hopeless.
        for (int count = 1; count < mostTimings && (count == 1 || best < hopelessFactor * leadersTime()); ++count) {
            // A long step's time is steady enough the first time.
            if (watch.seconds() > (count == 1 ? longStepSeconds : timingSeconds)) break;
            best = std::min(best, timeOne());
        }
        return best;
    }

    static constexpr double unbounded = std::numeric_limits<double>::infinity();

    const Context& context_;
    const Step& step_;
    Index filterCopies_;
    Scratch scratch_;
    Launch launch_;
    KnownValues inputs_;
    StepChecker checker_;
    Candidate previous_;  // the last that passed its check
    std::vector<HostTensor> previousOutputs_;
    std::vector<Finisher> finishers_;
    std::vector<std::string> rejections_;
    std::optional<std::string> fault_;
};

/// The first of each family, with those that have none; and the rest.
std::pair<std::vector<Candidate>, std::vector<Candidate>> splitFamilies(const std::vector<Candidate>& candidates) {
    std::vector<Candidate> firsts;
    std::vector<Candidate> others;
    std::set<std::string> families;
    for (const Candidate& candidate : candidates)
        (candidate.family.empty() || families.insert(candidate.family).second ? firsts : others).push_back(candidate);
    return {firsts, others};
}

}  // namespace

std::vector<Candidate> knownRanking(const Context& context, const Step& step,
                                    const std::vector<Candidate>& candidates) {
    return inOrder(candidates, context.cache.ranking(cacheKey(step, candidates)).value_or(std::vector<std::string>()));
}

std::vector<Candidate> firstRound(const std::vector<Candidate>& candidates) { return splitFamilies(candidates).first; }

std::vector<Candidate> autotune(const Context& context, const Program& program, const Step& step,
                                const std::vector<Candidate>& candidates, Index weightBytes, double fraction,
                                Result& result) {
    const std::string key = cacheKey(step, candidates);
    Autotuning autotuning(context, program, step, weightBytes);
    std::exception_ptr obstacle;
    const auto holdRound = [&](const std::vector<Candidate>& entrants) {
        std::vector<Launch> launches;
        addLaunches(launches, step, entrants);
        compileSideBySide(context, launches, fraction);
        for (const Candidate& candidate : entrants) {
            try {
                attempt(context, nameKernel(step, candidate), {Phase::tuning, fraction, pessimisticSeconds(step)},
                        [&] { autotuning.enter(candidate); });
            } catch (const TestFailure& failure) {
                if (failure.status == Status::crashed) throw;
                obstacle = std::current_exception();
                autotuning.reject(candidate, fmt::format("could not run: {}", failure.what()));
            }
        }
    };
    const auto [firsts, others] = splitFamilies(candidates);
    holdRound(firsts);
    std::vector<Candidate> hopeless;
    std::vector<Candidate> hopeful;
    for (const Candidate& other : others) (autotuning.isHopeless(other) ? hopeless : hopeful).push_back(other);
    holdRound(hopeful);

    std::vector<std::string> names = autotuning.ranking();
    for (const Candidate& untried : hopeless) names.push_back(untried.name);  // one may need less memory
    if (names.empty()) {
        if (autotuning.fault()) throw TestFailure(Status::invalid, *autotuning.fault());
        std::rethrow_exception(obstacle);
    }
    // An autotuning round with a rejection is held again every time, so that the fault is never forgotten.
    if (autotuning.rejections().empty()) context.cache.storeRanking(key, names);
    result.rejected.insert(result.rejected.end(), autotuning.rejections().begin(), autotuning.rejections().end());
    return inOrder(candidates, names);
}

}  // namespace tensordyno
