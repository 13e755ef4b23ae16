#include "engine/verify/step_check.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <set>

#include "engine/graph/fill.h"
#include "engine/verify/conditioning.h"
#include "engine/verify/summary.h"

namespace tensordyno {
namespace {

// What an update may be off by in any case, as a share of the old value. A weight is rounded as it is stored; a running
// statistic may hardly change, and yet takes on the error of a long sum.
constexpr double slackOfWeight = 2 * std::numeric_limits<float>::epsilon();
constexpr double slackOfStatistic = 1e-5;

// A value is ill-conditioned if rounding may move it by so many tolerances. Real errors stay far within what they may
// be, so all other values still meet the tolerance.
constexpr double illConditioned = 4;

constexpr double costOfReducedTerm = 20;  // in multiply-accumulates; each evaluates a formula

/// Corners, places that straddle the edges of likely tiles, and random places.
std::vector<Run> chooseSamples(const Step& step, const KnownValues& inputs) {
    const Index rows = rowsOf(step.tail.shape);
    const Index channels = channelsOf(step.tail.shape);
    const bool isLongSum = step.head == Op::sumRows;  // each sample evaluates the prologue on every row
    const Index count = std::min<Index>(channels, isLongSum ? 16 : 8);
    const Index wanted = divideUp(isLongSum ? 64 : 320, count);
    std::set<Run> runs;
    const auto add = [&](Index row, Index channel) {
        runs.insert({std::min(row, rows - 1), std::clamp<Index>(channel, 0, channels - count), count});
    };
    for (const Index row : {Index{0}, rows - 1}) {
        add(row, 0);
        add(row, channels);
    }
    for (Index edge = 16; edge <= 256 && !isLongSum; edge *= 2) {
        add(edge - 1, edge - count / 2);
        add(edge, edge - count / 2);
        add((rows - 1) / edge * edge, (channels - 1) / edge * edge - count / 2);
    }
    if (step.head == Op::gatherGradient) {  // most of its rows are zero
        const HostTensor& numbers = inputs.at(step.inputs[1].node);
        const Layout& layout = numbers.layout();
        for (Index row = 0; row < layout.rows(); row += divideUp(layout.rows(), 8)) {
            for (const Index last : {0, 1})
                add(static_cast<Index>(numbers.at(row, last * (layout.channels() - 1))), last * channels);
        }
    }
    // Long sums are too dear for chooseFromEachTile, so half of every strip of channels is sampled, each half in turn.
    for (Index strip = 0; isLongSum && 2 * count * strip < channels; ++strip)
        add(strip % rows, (2 * strip + strip % 2) * count);
    const std::uint64_t seed = stableHash(step.scope.layer);
    for (Index draw = 0; std::ssize(runs) < wanted && draw < 4 * wanted; ++draw) {
        const auto place = static_cast<Index>(randomBits(seed, 2 * draw + 1) % channels);
        add(static_cast<Index>(randomBits(seed, 2 * draw) % rows), place / count * count);
    }
    return {runs.begin(), runs.end()};
}

/// What a sample must compute of its whole row, in multiply-accumulates.
double costOfRow(const Step& step) {
    if (step.attention) return costOfReducedTerm * static_cast<double>(step.attention->keys * step.attention->width);
    const bool spansRow = step.kind() == OpKind::reduce && step.head != Op::sumRows;
    return spansRow
               ? costOfReducedTerm * static_cast<double>(channelsOf(step.prologue.shape) * std::ssize(step.reductions))
               : 0;
}

/// Beside outputs with whole rows, a step may have some with one value for each.
Run runIn(const Operand& output, const Run& run) { return output.layout.channels() == 1 ? Run{run.row, 0, 1} : run; }

/// A run from each square tile of the output. The tiles are as small as they can be for about the cost of a scan of
/// the step's tensors.
std::vector<Run> chooseFromEachTile(const Step& step) {
    constexpr double overheadOfRun = 1000;  // this and the budget are in multiply-accumulates
    constexpr double leastBudget = 2e6;
    const Index rows = rowsOf(step.tail.shape);
    const Index channels = channelsOf(step.tail.shape);
    const Index count = std::min<Index>(channels, 8);
    const auto elements = static_cast<double>(rows * channels);
    const double values = static_cast<double>(step.bytes()) / 2;  // as if all had 16 bits
    const double terms = std::max(static_cast<double>(step.macs), values) / elements *
                         (step.kind() == OpKind::reduce ? costOfReducedTerm : 1);
    const auto affordable = static_cast<Index>(std::max(leastBudget, values) /
                                               (overheadOfRun + costOfRow(step) + static_cast<double>(count) * terms));
    if (affordable == 0 || count == 1) return {};  // one value is too few to judge a run by
    Index side = 16;
    while (divideUp(rows, side) * divideUp(channels, side) > affordable) side *= 2;

    std::vector<Run> runs;
    auto within = [&, seed = stableHash(step.scope.layer), draws = std::uint64_t{0}](Index first, Index end) mutable {
        return first + static_cast<Index>(randomBits(seed, draws++) % std::min(side, end - first));
    };
    for (Index top = 0; top < rows; top += side) {
        for (Index left = 0; left < channels; left += side)
            runs.push_back(
                {within(top, rows), std::min(within(left, channels) / count * count, channels - count), count});
    }
    return runs;
}

std::optional<Precision> sixteenBitsAmong(const std::vector<Operand>& operands) {
    for (const Operand& operand : operands) {
        if (operand.layout.type == DataType::float16) return Precision::fp16;
        if (operand.layout.type == DataType::bfloat16) return Precision::bf16;
    }
    return std::nullopt;
}

/// An update in place is judged by its change, which can be far below the tolerance as a share of the value.
struct Baseline {
    const HostTensor* values = nullptr;  ///< zeros if null
    double slack = 0;
};

Baseline baselineOf(const Graph& graph, const Step& step, const Operand& output, const KnownValues& inputs) {
    const std::optional<std::size_t> slot = step.inputUpdatedBy(output);
    if (!slot || isSixteenBits(output.layout.type)) return {};
    const NodeId state = step.inputs[*slot].node;
    return {&inputs.at(state), graph[state].op == Op::parameter ? slackOfWeight : slackOfStatistic};
}

/// Beside an attention mask's value, no error in any other would count.
bool isRightMask(DataType type, double exact, double miss) {
    constexpr double mildestMask = -5e8;
    return exact < mildestMask && miss <= -exact * (type == DataType::bfloat16 ? 0x1p-7 : 0x1p-22);
}

/// Sums of squares over some samples of one output.
struct Errors {
    Baseline baseline;
    double error = 0;
    double scale = 0;
    double count = 0;

    double oldValue(const Run& run, Index i) const {
        return baseline.values ? baseline.values->at(run.row, run.channel + i) : 0;
    }

    /// What a value's error is held against.
    double sizeOf(const HostTensor& tensor, const Run& run, const Exact& exact, Index i) const {
        const double old = oldValue(run, i);
        const double uncancelled = exact.magnitudes[i] - std::abs(old);
        return std::max(
            {std::abs(exact.values[i] - old), cancellationShare * uncancelled, leastValueOf(tensor.layout().type)});
    }

    void add(const HostTensor& tensor, const Run& run, const Exact& exact, const RunValues& leeway = {}) {
        for (Index i = 0; i < run.count; ++i) {
            const double miss = std::abs(tensor.at(run.row, run.channel + i) - exact.values[i]);
            if (isRightMask(tensor.layout().type, exact.values[i], miss)) continue;
            if (!std::isinf(leeway[i]))
                error += std::pow(std::fdim(miss, baseline.slack * std::abs(oldValue(run, i)) + leeway[i]), 2);
            scale += std::pow(sizeOf(tensor, run, exact, i), 2);
        }
        count += static_cast<double>(run.count);
    }

    double relative() const { return error == 0 ? 0 : std::sqrt(error / scale); }
};

Exact valuesOf(const HostTensor& tensor, const Run& run) {
    Exact values{};
    for (Index i = 0; i < run.count; ++i) values.values[i] = tensor.at(run.row, run.channel + i);
    return values;
}

/// The error of one run, against its own size or a typical run's.
double errorOfRun(const HostTensor& tensor, const Run& run, const Exact& exact, const Errors& typical,
                  const RunValues& leeway = {}) {
    Errors own{typical.baseline};
    own.add(tensor, run, exact, leeway);
    own.scale = std::max(own.scale, typical.scale / typical.count * own.count);
    return own.relative();
}

/// One of a step's outputs, and what it is held to.
struct Judged {
    const Operand& operand;
    const HostTensor& values;
    double tolerance = 0;
    Conditioning* conditioning = nullptr;
    Errors typical;

    /// The ill-conditioned values get what rounding may do to them, and the others nothing.
    RunValues leewayOf(const Run& run, const Exact& exact) const {
        if (conditioning == nullptr) return {};
        RunValues leeway = conditioning->reachOf(operand, run, exact);
        const double typicalSize = std::sqrt(typical.scale / typical.count);
        for (Index i = 0; i < run.count; ++i) {
            if (leeway[i] <= illConditioned * tolerance * std::max(typical.sizeOf(values, run, exact, i), typicalSize))
                leeway[i] = 0;
        }
        return leeway;
    }
};

/// Whether a small error on the way stays small: the formula has no jump and no pole.
bool isSteady(const Formula& formula) {
    constexpr std::array steady{Op::literal, Op::view, Op::add, Op::subtract, Op::multiply, Op::clamp};
    return std::ranges::all_of(formula.terms, [&](const Term& term) {
        if (term.op == Op::clampGradient) return formula.terms[term.arguments[1]].kind == Term::Kind::input;
        return std::ranges::count(steady, term.op) > 0;
    });
}

/// Among so many samples, a lone value may lie on a jump or beside a pole of its formula, where rounding decides all.
void excuseWorstValue(const HostTensor& tensor, const Run& run, Exact& exact) {
    const Exact found = valuesOf(tensor, run);
    const auto errorAt = [&](Index i) { return std::abs(found.values[i] - exact.values[i]); };
    Index worst = 0;
    for (Index i = 1; i < run.count; ++i) worst = errorAt(i) > errorAt(worst) ? i : worst;
    exact.values[worst] = found.values[worst];
}

std::string faultInRow(double error, Index row) {
    return fmt::format("has a relative error of {:.2g} in row {} of its output", error, row);
}

std::optional<std::string> checkEachTile(const Program& program, const Step& step, const KnownValues& inputs,
                                         const std::vector<Judged>& outputs) {
    const std::vector<Run> runs = chooseFromEachTile(step);
    const Index count = std::ssize(runs);
    const bool excuses = !isSteady(step.prologue) || !isSteady(step.tail);
    const double allowed = worstRunAllowance * toleranceOf(step);
    const auto errorOf = [&](const Run& run, bool withLeeway) {
        Sampler sampler(program.graph, inputs);
        double worst = 0;
        for (const Judged& output : outputs) {
            if (runIn(output.operand, run) != run) continue;
            Exact exact{};
            sampler.evaluate(output.operand.node, run, exact);
            const RunValues leeway = withLeeway ? output.leewayOf(run, exact) : RunValues();
            if (excuses && !withLeeway) excuseWorstValue(output.values, run, exact);
            worst = std::max(worst, errorOfRun(output.values, run, exact, output.typical, leeway));
        }
        return worst;
    };
    std::vector<double> errors(runs.size());
#pragma omp parallel for if (count > 16)
    for (Index index = 0; index < count; ++index) errors[index] = errorOf(runs[index], false);
    for (Index index = 0; outputs.front().conditioning != nullptr && index < count; ++index) {
        if (errors[index] > allowed) errors[index] = errorOf(runs[index], true);
    }
    const auto worst = std::ranges::max_element(errors);
    if (worst == errors.end() || *worst <= allowed) return std::nullopt;
    return faultInRow(*worst, runs[worst - errors.begin()].row);
}

/// A row's statistics stay in 32 bits, whatever the row itself is stored in.
double toleranceOfOutput(const Step& step, std::size_t slot) {
    const Layout& layout = step.outputs[slot].layout;
    const bool isStatistic = layout.shape != step.tail.shape && !isSixteenBits(layout.type);
    return isStatistic ? std::min(toleranceOf(step), toleranceOf(Precision::tf32)) : toleranceOf(step);
}

std::string describeError(const HostTensor& output, double error, double tolerance) {
    if (summarise(output).norm == 0) return "gave only zeros";
    if (tolerance == 0) return "gave a wrong integer or index";
    return fmt::format("has a relative error of {:.2g}, where {:g} is allowed", error, tolerance);
}

}  // namespace

double toleranceOf(const Step& step) {
    if (const std::optional<Precision> stored = sixteenBitsAmong(step.outputs)) return toleranceOf(*stored);
    const std::optional<Precision> read = sixteenBitsAmong(step.inputs);
    // oneDNN rounds a depthwise filter to the type of the activations.
    if (read && (step.head == Op::depthwise || step.head == Op::depthwiseDataGradient)) return toleranceOf(*read);
    // Matrix units may truncate as they add, which builds up over a long sum, and subnormal inputs may count as zero.
    return toleranceOf(read || step.allowsTf32 ? Precision::tf32 : Precision::fp32);
}

std::optional<std::string> scanOutputs(std::span<const HostTensor> outputs) {
    for (const HostTensor& output : outputs) {
        if (const std::optional<Run> run = summarise(output).notFinite) {
            return fmt::format("gave a NaN or an infinity, or wrote nothing, in row {} of its output", run->row);
        }
        if (!hasCleanGaps(output)) return "did not zero the padding of its output";
    }
    return std::nullopt;
}

void StepChecker::recompute(const std::vector<Run>& runs) {
    std::vector<decltype(exact_)::iterator> missing;
    for (const Run& run : runs) {
        if (const auto [place, isNew] = exact_.try_emplace(run, step_.outputs.size()); isNew) missing.push_back(place);
    }
    const Index count = std::ssize(missing);
#pragma omp parallel for schedule(dynamic) if (count > 1)
    for (Index index = 0; index < count; ++index) {
        auto& [run, exact] = *missing[index];
        Sampler sampler(program_.graph, inputs_);
        for (std::size_t slot = 0; slot < exact.size(); ++slot)
            sampler.evaluate(step_.outputs[slot].node, runIn(step_.outputs[slot], run), exact[slot]);
    }
}

bool StepChecker::mustBeExact(std::size_t slot) const {
    return kind_ == Inputs::actual && program_.graph[step_.outputs[slot].node].isWhole;
}

Verdict StepChecker::judgeNotFinite(std::span<const HostTensor> outputs, std::string fault) const {
    // Of the built-in models, only training in fp16 can overflow by itself.
    const bool trainsInHalves = program_.precision == Precision::fp16 && step_.inTraining;
    if (program_.graph.isBuiltIn && !trainsInHalves) return {.fault = std::move(fault)};
    Conditioning conditioning(program_.graph, step_, inputs_, toleranceOf(step_));
    std::optional<std::string> doubt;
    for (std::size_t slot = 0; slot < outputs.size(); ++slot) {
        const std::optional<Run> run = summarise(outputs[slot]).notFinite;
        if (run) doubt = conditioning.explainNotFinite(step_.outputs[slot], outputs[slot], *run);
        if (run && !doubt) break;
    }
    return doubt ? Verdict{.doubt = doubt} : Verdict{.fault = std::move(fault)};
}

std::optional<std::string> StepChecker::doubtOfIntegers(std::span<const HostTensor> outputs) const {
    if (kind_ == Inputs::random || program_.graph.isBuiltIn) return std::nullopt;
    if (step_.kind() == OpKind::contraction && step_.isOfIntegers && program_.precision != Precision::fp32)
        return "multiplies matrices of integers, which is exact only in fp32";
    for (std::size_t slot = 0; slot < outputs.size(); ++slot) {
        if (!mustBeExact(slot)) continue;
        if (summarise(outputs[slot]).magnitude() >= mostExactInteger) return largeIntegersDoubt;
    }
    return std::nullopt;
}

/// Within a formula, the digits that a large integer loses would pass for a cancellation.
bool StepChecker::computesLargeIntegers() const {
    if (kind_ == Inputs::random || program_.graph.isBuiltIn || step_.macs > 0) return false;
    BoundsSampler sampler(program_.graph, inputs_, {});
    for (const Run& run : chooseSamples(step_, inputs_)) {
        for (const Operand& output : step_.outputs) sampler.evaluate(output.node, runIn(output, run));
    }
    return sampler.largestInteger() >= mostExactInteger;
}

Verdict StepChecker::check(std::span<const HostTensor> outputs, std::span<const HostTensor> rival) {
    if (std::optional<std::string> fault = scanOutputs(outputs)) return judgeNotFinite(outputs, std::move(*fault));
    if (std::optional<std::string> doubt = doubtOfIntegers(outputs)) return {.doubt = std::move(doubt)};
    if (computesLargeIntegers()) return {.doubt = largeIntegersDoubt};
    Verdict verdict = compare(outputs, rival, nullptr);
    if (program_.graph.isBuiltIn || (!verdict.fault && !verdict.rivalIsWrong)) return verdict;
    const bool isExact = step_.isOfIntegers && kind_ == Inputs::actual;
    Conditioning conditioning(program_.graph, step_, inputs_, isExact ? 0 : toleranceOf(step_));
    Verdict lenient = compare(outputs, rival, &conditioning);
    if (std::optional<std::string> doubt = conditioning.doubt(); doubt && verdict.fault)
        return {.doubt = std::move(doubt)};
    return lenient;
}

Verdict StepChecker::compare(std::span<const HostTensor> outputs, std::span<const HostTensor> rival,
                             Conditioning* conditioning) {
    const std::vector<Run> samples = chooseSamples(step_, inputs_);
    recompute(samples);
    const double tolerance = toleranceOf(step_);
    Verdict verdict;
    std::vector<Judged> all;
    for (std::size_t slot = 0; slot < outputs.size(); ++slot) {
        const Baseline baseline = baselineOf(program_.graph, step_, step_.outputs[slot], inputs_);
        all.push_back({step_.outputs[slot],
                       outputs[slot],
                       mustBeExact(slot) ? 0 : toleranceOfOutput(step_, slot),
                       conditioning,
                       {baseline}});
        Judged& output = all.back();
        for (const Run& run : samples)
            output.typical.add(output.values, runIn(output.operand, run), exact_.at(run)[slot]);
        Errors errors = conditioning == nullptr ? output.typical : Errors{baseline};
        for (const Run& sample : conditioning == nullptr ? std::span<const Run>() : samples) {
            const Run run = runIn(output.operand, sample);
            errors.add(output.values, run, exact_.at(sample)[slot], output.leewayOf(run, exact_.at(sample)[slot]));
        }
        verdict.error = std::max(verdict.error, errors.relative());
        if (!(errors.relative() <= output.tolerance)) {
            verdict.fault = describeError(output.values, errors.relative(), output.tolerance);
            return verdict;
        }
        if (rival.empty()) continue;
        const Run disputed = compareTensors(output.values, rival[slot]).worst;
        if (errorOfRun(output.values, disputed, valuesOf(rival[slot], disputed), errors) <= tolerance) continue;
        recompute({disputed});
        const Exact& exact = exact_.at(disputed)[slot];
        const RunValues leeway = output.leewayOf(disputed, exact);
        const auto errorOf = [&](const HostTensor& tensor) {
            return errorOfRun(tensor, disputed, exact, errors, leeway);
        };
        if (!(errorOf(output.values) <= worstRunAllowance * tolerance)) {
            verdict.fault = faultInRow(errorOf(output.values), disputed.row);
            return verdict;
        }
        if (!(errorOf(rival[slot]) <= worstRunAllowance * tolerance)) verdict.rivalIsWrong = true;
    }
    if (kind_ == Inputs::actual) verdict.fault = checkEachTile(program_, step_, inputs_, all);
    return verdict;
}

}  // namespace tensordyno
