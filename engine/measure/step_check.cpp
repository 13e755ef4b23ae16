#include "engine/measure/step_check.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <set>

#include "engine/graph/fill.h"
#include "engine/measure/summary.h"

namespace tensordyno {
namespace {

// Where a sum cancels, its rounding error is held against this share of what it would have been otherwise.
constexpr double cancellationShare = 0.01;
constexpr double smallestNormalHalf = 0x1p-14;
constexpr double clearOfFlushing = 0x1p-110;  // devices may turn float32's subnormal numbers into zero

// What an update may be off by in any case, as a share of the old value. A weight is rounded as it is stored; a running
// statistic may hardly change, and yet takes on the error of a long sum.
constexpr double slackOfWeight = 2 * std::numeric_limits<float>::epsilon();
constexpr double slackOfStatistic = 1e-5;

// The worst of millions of runs is allowed this many times the error of a typical one.
constexpr double worstRunAllowance = 10;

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

/// A run from each square tile of the output. The tiles are as small as they can be for about the cost of a scan of
/// the step's tensors.
std::vector<Run> chooseFromEachTile(const Step& step) {
    constexpr double overheadOfRun = 1000;  // this and the budget are in multiply-accumulates
    constexpr double leastBudget = 2e6;
    constexpr double costOfReducedTerm = 20;  // each evaluates a formula
    const Index rows = rowsOf(step.tail.shape);
    const Index channels = channelsOf(step.tail.shape);
    const Index count = std::min<Index>(channels, 8);
    const auto elements = static_cast<double>(rows * channels);
    const double values = static_cast<double>(step.bytes()) / 2;  // as if all had 16 bits
    const double terms = std::max(static_cast<double>(step.macs), values) / elements *
                         (step.kind() == OpKind::reduce ? costOfReducedTerm : 1);
    const auto affordable =
        static_cast<Index>(std::max(leastBudget, values) / (overheadOfRun + static_cast<double>(count) * terms));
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

/// Sums of squares over some samples of one output.
struct Errors {
    Baseline baseline;
    double error = 0;
    double scale = 0;
    double count = 0;

    void add(const HostTensor& tensor, const Run& run, const Exact& exact) {
        const double least = tensor.layout().type == DataType::float16 ? smallestNormalHalf : clearOfFlushing;
        for (Index i = 0; i < run.count; ++i) {
            const double old = baseline.values ? baseline.values->at(run.row, run.channel + i) : 0;
            const double miss = std::abs(tensor.at(run.row, run.channel + i) - exact.values[i]);
            const double uncancelled = exact.magnitudes[i] - std::abs(old);
            error += std::pow(std::fdim(miss, baseline.slack * std::abs(old)), 2);
            scale += std::pow(std::max({std::abs(exact.values[i] - old), cancellationShare * uncancelled, least}), 2);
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
double errorOfRun(const HostTensor& tensor, const Run& run, const Exact& exact, const Errors& typical) {
    Errors own{typical.baseline};
    own.add(tensor, run, exact);
    own.scale = std::max(own.scale, typical.scale / typical.count * own.count);
    return own.relative();
}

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
                                         std::span<const HostTensor> outputs, const std::vector<Errors>& typical) {
    const std::vector<Run> runs = chooseFromEachTile(step);
    const Index count = std::ssize(runs);
    const bool excuses = !isSteady(step.prologue) || !isSteady(step.tail);
    std::vector<double> errors(runs.size());
#pragma omp parallel for if (count > 16)
    for (Index index = 0; index < count; ++index) {
        Sampler sampler(program.graph, inputs);
        for (std::size_t slot = 0; slot < outputs.size(); ++slot) {
            Exact exact{};
            sampler.evaluate(step.outputs[slot].node, runs[index], exact);
            if (excuses) excuseWorstValue(outputs[slot], runs[index], exact);
            errors[index] = std::max(errors[index], errorOfRun(outputs[slot], runs[index], exact, typical[slot]));
        }
    }
    const auto worst = std::ranges::max_element(errors);
    if (worst == errors.end() || *worst <= worstRunAllowance * toleranceOf(step)) return std::nullopt;
    return faultInRow(*worst, runs[worst - errors.begin()].row);
}

}  // namespace

double toleranceOf(Precision precision) {
    constexpr std::array tolerances{5e-5, 2e-3, 5e-3, 2e-2};  // fp32, tf32, fp16, bf16
    return tolerances.at(static_cast<std::size_t>(precision));
}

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
            sampler.evaluate(step_.outputs[slot].node, run, exact[slot]);
    }
}

Verdict StepChecker::check(std::span<const HostTensor> outputs, std::span<const HostTensor> rival) {
    Verdict verdict{.fault = scanOutputs(outputs)};
    if (verdict.fault) return verdict;

    const std::vector<Run> samples = chooseSamples(step_, inputs_);
    recompute(samples);
    const double tolerance = toleranceOf(step_);
    std::vector<Errors> typical(outputs.size());
    for (std::size_t slot = 0; slot < outputs.size(); ++slot) {
        Errors& errors = typical[slot];
        errors.baseline = baselineOf(program_.graph, step_, step_.outputs[slot], inputs_);
        for (const Run& run : samples) errors.add(outputs[slot], run, exact_.at(run)[slot]);
        verdict.error = std::max(verdict.error, errors.relative());
        if (!(errors.relative() <= tolerance)) {
            verdict.fault = summarise(outputs[slot]).norm == 0
                                ? "gave only zeros"
                                : fmt::format("has a relative error of {:.2g}, where {:g} is allowed",
                                              errors.relative(), tolerance);
            return verdict;
        }
        if (rival.empty()) continue;
        const Run disputed = compareTensors(outputs[slot], rival[slot]).worst;
        if (errorOfRun(outputs[slot], disputed, valuesOf(rival[slot], disputed), errors) <= tolerance) continue;
        recompute({disputed});
        const auto errorOf = [&](const HostTensor& tensor) {
            return errorOfRun(tensor, disputed, exact_.at(disputed)[slot], errors);
        };
        if (!(errorOf(outputs[slot]) <= worstRunAllowance * tolerance)) {
            verdict.fault = faultInRow(errorOf(outputs[slot]), disputed.row);
            return verdict;
        }
        if (!(errorOf(rival[slot]) <= worstRunAllowance * tolerance)) verdict.rivalIsWrong = true;
    }
    if (coverage_ == Coverage::eachTile) verdict.fault = checkEachTile(program_, step_, inputs_, outputs, typical);
    return verdict;
}

}  // namespace tensordyno
