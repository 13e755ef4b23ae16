#include "engine/verify/step_check.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <set>

#include "engine/graph/fill.h"
#include "engine/graph/int8_blocks.h"
#include "engine/graph/language_operators.h"
#include "engine/verify/conditioning.h"
#include "engine/verify/part_check.h"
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

// Samples may miss a rare overflow, but half of the values that have wrapped around lie beyond this.
constexpr Index mostSafeInt32 = 1 << 30;

constexpr double costOfReducedTerm = 20;  // in multiply-accumulates; each evaluates a formula

/// For a step that leaves most rows as they were: some of those that it writes, the first and the last among them.
std::vector<Index> writtenRowsOf(const Step& step, const KnownValues& inputs) {
    if (!step.mainOp || !writesSomeRows(*step.mainOp)) return {};
    const Shape& shape = step.epilogue.shape;
    const double number = inputs.at(step.inputs[2].node).at(0, 0);
    if (step.mainOp == Op::writeRows) {
        const Index written = step.inputs[1].layout.rows();
        const Index first = positionNamedBy(number, rowsOf(shape) / written, 1) * written;
        return {first, first + written - 1};
    }
    constexpr Index samples = 8;
    const Index tokens = step.attributes.heads.tokens;
    std::vector<Index> rows(samples);
    for (Index i = 0; i < samples; ++i) {
        const auto along = [&](Index extent) { return i * (extent - 1) / (samples - 1); };
        rows[i] = along(shape[0] * shape[1]) * shape[2] + positionNamedBy(number, shape[2], tokens) + along(tokens);
    }
    return rows;
}

/// Corners, places that straddle the edges of likely tiles, and random places.
std::vector<Segment> chooseSamples(const Step& step, const KnownValues& inputs) {
    const Index rows = rowsOf(step.epilogue.shape);
    const Index channels = channelsOf(step.epilogue.shape);
    const bool isLongSum = step.mainOp == Op::sumRows;  // each sample evaluates the prologue on every row
    const Index count = std::min<Index>(channels, isLongSum ? 16 : 8);
    const Index wanted = divideUp(isLongSum ? 64 : 320, count);
    std::set<Segment> segments;
    const auto add = [&](Index row, Index channel) {
        segments.insert({std::min(row, rows - 1), std::clamp<Index>(channel, 0, channels - count), count});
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
    if (step.mainOp == Op::gatherGradient) {  // most of its rows are zero
        const HostTensor& numbers = inputs.at(step.inputs[1].node);
        const Layout& layout = numbers.layout();
        for (Index row = 0; row < layout.rows(); row += divideUp(layout.rows(), 8)) {
            for (const Index last : {0, 1})
                add(static_cast<Index>(numbers.at(row, last * (layout.channels() - 1))), last * channels);
        }
    }
    for (const Index row : writtenRowsOf(step, inputs)) {
        add(row, 0);
        add(row, channels);
    }
    // Long sums are too dear for chooseFromEachTile, so half of every strip of channels is sampled, each half in turn.
    for (Index strip = 0; isLongSum && 2 * count * strip < channels; ++strip)
        add(strip % rows, (2 * strip + strip % 2) * count);
    const std::uint64_t seed = stableHash(step.scope.layer);
    for (Index draw = 0; std::ssize(segments) < wanted && draw < 4 * wanted; ++draw) {
        const auto place = static_cast<Index>(randomBits(seed, 2 * draw + 1) % channels);
        add(static_cast<Index>(randomBits(seed, 2 * draw) % rows), place / count * count);
    }
    return {segments.begin(), segments.end()};
}

/// What a sample must compute of its whole row, in multiply-accumulates.
double costOfRow(const Step& step) {
    if (const Attention* a = step.attributes.attention.get()) {
        // A key's gradient needs the weights of every query.
        const double rounds = step.mainOp == Op::attention ? costOfReducedTerm : static_cast<double>(a->queries);
        return rounds * static_cast<double>(a->keys * a->width);
    }
    if (step.mainOp == Op::cachedAttention)
        return costOfReducedTerm * step.attributes.number * static_cast<double>(step.attributes.heads.width);
    if (step.kind() == OpKind::row || step.mainOp == Op::rmsNorm)
        return costOfReducedTerm * static_cast<double>(channelsOf(step.epilogue.shape));
    const bool spansRow = step.kind() == OpKind::reduce && step.mainOp != Op::sumRows;
    return spansRow
               ? costOfReducedTerm * static_cast<double>(channelsOf(step.prologue.shape) * std::ssize(step.reductions))
               : 0;
}

/// Beside outputs with whole rows, a step may have some with one value for each.
Segment segmentIn(const Operand& output, const Segment& segment) {
    return output.layout.channels() == 1 ? Segment{segment.row, 0, 1} : segment;
}

/// A segment from each square tile of the output. The tiles are as small as they can be for about the cost of a scan of
/// the step's tensors.
std::vector<Segment> chooseFromEachTile(const Step& step) {
    constexpr double overheadOfSegment = 1000;  // this and the budget are in multiply-accumulates
    constexpr double leastBudget = 2e6;
    const Index rows = rowsOf(step.epilogue.shape);
    const Index channels = channelsOf(step.epilogue.shape);
    const Index count = std::min<Index>(channels, 8);
    const auto elements = static_cast<double>(rows * channels);
    const double values = static_cast<double>(step.bytes()) / 2;  // as if all had 16 bits
    const double terms = std::max(static_cast<double>(step.macs), values) / elements *
                         (step.kind() == OpKind::reduce ? costOfReducedTerm : 1);
    const auto affordable = static_cast<Index>(
        std::max(leastBudget, values) / (overheadOfSegment + costOfRow(step) + static_cast<double>(count) * terms));
    if (affordable == 0 || count == 1) return {};  // one value is too few to judge a segment by
    Index side = 16;
    while (divideUp(rows, side) * divideUp(channels, side) > affordable) side *= 2;

    std::vector<Segment> segments;
    auto within = [&, seed = stableHash(step.scope.layer), draws = std::uint64_t{0}](Index first, Index end) mutable {
        return first + static_cast<Index>(randomBits(seed, draws++) % std::min(side, end - first));
    };
    for (Index top = 0; top < rows; top += side) {
        for (Index left = 0; left < channels; left += side)
            segments.push_back(
                {within(top, rows), std::min(within(left, channels) / count * count, channels - count), count});
    }
    return segments;
}

std::optional<Precision> sixteenBitsAmong(const std::vector<Operand>& operands) {
    for (const Operand& operand : operands) {
        if (isSixteenBits(operand.layout.type)) return infoOf(operand.layout.type).precision;
    }
    return std::nullopt;
}

/// An update in place is judged by its change, which can be far below the tolerance as a share of the value. A
/// variable's new value has no such tie to its old one.
struct Baseline {
    const HostTensor* values = nullptr;  ///< zeros if null
    double slack = 0;
};

Baseline baselineOf(const Graph& graph, const Step& step, const Operand& output, const KnownValues& inputs) {
    const std::optional<std::size_t> slot = step.inputUpdatedBy(output);
    if (!slot || output.layout.type != DataType::float32 || graph[output.node].op == Op::convert ||
        (step.mainOp && writesSomeRows(*step.mainOp)))
        return {};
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

    double oldValue(const Segment& segment, Index i) const {
        return baseline.values ? baseline.values->at(segment.row, segment.channel + i) : 0;
    }

    /// What a value's error is held against.
    double sizeOf(const HostTensor& tensor, const Segment& segment, const Exact& exact, Index i) const {
        const double old = oldValue(segment, i);
        const double uncancelled = exact.magnitudes[i] - std::abs(old);
        return std::max(
            {std::abs(exact.values[i] - old), cancellationShare * uncancelled, infoOf(tensor.layout().type).least});
    }

    void add(const HostTensor& tensor, const Segment& segment, const Exact& exact, const SegmentValues& leeway = {}) {
        for (Index i = 0; i < segment.count; ++i) {
            const double miss = std::fdim(std::abs(tensor.at(segment.row, segment.channel + i) - exact.values[i]),
                                          roundingAt(tensor, segment.row, segment.channel + i));
            if (isRightMask(tensor.layout().type, exact.values[i], miss)) continue;
            if (!std::isinf(leeway[i]))
                error += std::pow(std::fdim(miss, baseline.slack * std::abs(oldValue(segment, i)) + leeway[i]), 2);
            scale += std::pow(sizeOf(tensor, segment, exact, i), 2);
        }
        count += static_cast<double>(segment.count);
    }

    double relative() const { return error == 0 ? 0 : std::sqrt(error / scale); }
};

Exact valuesOf(const HostTensor& tensor, const Segment& segment) {
    Exact values{};
    for (Index i = 0; i < segment.count; ++i) values.values[i] = tensor.at(segment.row, segment.channel + i);
    return values;
}

/// The error of one segment, against its own size or a typical segment's.
double errorOfSegment(const HostTensor& tensor, const Segment& segment, const Exact& exact, const Errors& typical,
                      const SegmentValues& leeway = {}) {
    Errors own{typical.baseline};
    own.add(tensor, segment, exact, leeway);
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
    SegmentValues leewayOf(const Segment& segment, const Exact& exact) const {
        if (conditioning == nullptr) return {};
        SegmentValues leeway = conditioning->reachOf(operand, segment, exact);
        const double typicalSize = std::sqrt(typical.scale / typical.count);
        for (Index i = 0; i < segment.count; ++i) {
            if (leeway[i] <=
                illConditioned * tolerance * std::max(typical.sizeOf(values, segment, exact, i), typicalSize))
                leeway[i] = 0;
        }
        return leeway;
    }
};

/// Whether a small error on the way stays small: the formula has no jump and no pole.
bool isSteady(const Formula& formula) {
    constexpr std::array steady{Op::literal, Op::view, Op::convert, Op::add, Op::subtract, Op::multiply, Op::clamp};
    return std::ranges::all_of(formula.terms, [&](const Term& term) {
        if (term.op == Op::clampGradient) return formula.terms[term.arguments[1]].kind == Term::Kind::input;
        return std::ranges::count(steady, term.op) > 0;
    });
}

/// Among so many samples, a lone value may lie on a jump or beside a pole of its formula, where rounding decides all.
void excuseWorstValue(const HostTensor& tensor, const Segment& segment, Exact& exact) {
    const Exact found = valuesOf(tensor, segment);
    const auto errorAt = [&](Index i) { return std::abs(found.values[i] - exact.values[i]); };
    Index worst = 0;
    for (Index i = 1; i < segment.count; ++i) worst = errorAt(i) > errorAt(worst) ? i : worst;
    exact.values[worst] = found.values[worst];
}

std::string faultInRow(double error, Index row) {
    return fmt::format("has a relative error of {:.2g} in row {} of its output", error, row);
}

std::optional<std::string> checkEachTile(const Program& program, const Step& step, const KnownValues& inputs,
                                         const std::vector<Judged>& outputs) {
    const std::vector<Segment> segments = chooseFromEachTile(step);
    const Index count = std::ssize(segments);
    const bool excuses = !isSteady(step.prologue) || !isSteady(step.epilogue);
    const double allowed = worstSegmentAllowance * toleranceOf(step);
    const auto errorOf = [&](const Segment& segment, bool withLeeway) {
        Evaluator evaluator(program.graph, inputs);
        double worst = 0;
        for (const Judged& output : outputs) {
            if (segmentIn(output.operand, segment) != segment) continue;
            Exact exact{};
            evaluator.evaluate(output.operand.node, segment, exact);
            const SegmentValues leeway = withLeeway ? output.leewayOf(segment, exact) : SegmentValues();
            if (excuses && !withLeeway) excuseWorstValue(output.values, segment, exact);
            worst = std::max(worst, errorOfSegment(output.values, segment, exact, output.typical, leeway));
        }
        return worst;
    };
    std::vector<double> errors(segments.size());
#pragma omp parallel for if (count > 16)
    for (Index index = 0; index < count; ++index) errors[index] = errorOf(segments[index], false);
    for (Index index = 0; outputs.front().conditioning != nullptr && index < count; ++index) {
        if (errors[index] > allowed) errors[index] = errorOf(segments[index], true);
    }
    const auto worst = std::ranges::max_element(errors);
    if (worst == errors.end() || *worst <= allowed) return std::nullopt;
    return faultInRow(*worst, segments[worst - errors.begin()].row);
}

/// A row's statistics stay in 32 bits, whatever the row itself is stored in.
double toleranceOfOutput(const Step& step, std::size_t slot) {
    const Layout& layout = step.outputs[slot].layout;
    const bool isStatistic = layout.shape != step.epilogue.shape && !isSixteenBits(layout.type);
    return isStatistic ? std::min(toleranceOf(step), toleranceOf(Precision::tf32)) : toleranceOf(step);
}

std::string describeError(const HostTensor& output, double error, double tolerance) {
    if (summarise(output).norm == 0) return "gave only zeros";
    if (tolerance == 0) return "gave a wrong integer or index";
    return fmt::format("has a relative error of {:.2g}, where {:g} is allowed", error, tolerance);
}

}  // namespace

bool roundsWeights(const Step& step) { return step.mainOp == Op::linear && isSixteenBits(step.inputs[0].layout.type); }

double toleranceOf(const Step& step) {
    if (step.multipliesFloat8s() && step.kind() == OpKind::contraction) return toleranceOf(Precision::fp8);
    if (const std::optional<Precision> stored = sixteenBitsAmong(step.outputs)) return toleranceOf(*stored);
    const std::optional<Precision> read = sixteenBitsAmong(step.inputs);
    // oneDNN rounds a depthwise filter to the type of the activations, and matrix units a linear layer's weights.
    if (read && (step.mainOp == Op::depthwise || step.mainOp == Op::depthwiseDataGradient)) return toleranceOf(*read);
    if (roundsWeights(step)) return toleranceOf(*read);
    if (step.kind() == OpKind::language && !step.allowsTf32 && !isSixteenBits(step.inputs[0].layout.type))
        return toleranceOf(Precision::fp32);
    // Matrix units may truncate as they add, which builds up over a long sum, and subnormal inputs may count as zero.
    return toleranceOf(read || step.allowsTf32 ? Precision::tf32 : Precision::fp32);
}

std::optional<std::string> scanOutputs(std::span<const HostTensor> outputs) {
    for (const HostTensor& output : outputs) {
        if (const std::optional<Segment> segment = summarise(output).notFinite) {
            return fmt::format("gave a NaN or an infinity, or wrote nothing, in row {} of its output", segment->row);
        }
        if (!hasCleanGaps(output)) return "did not zero the padding of its output";
        if (!hasSoundBlocks(output)) return "gave a block of 8-bit values a wrong scale or sum";
    }
    return std::nullopt;
}

void StepChecker::recompute(const std::vector<Segment>& segments) {
    std::vector<decltype(exact_)::iterator> missing;
    for (const Segment& segment : segments) {
        if (const auto [place, isNew] = exact_.try_emplace(segment, step_.outputs.size()); isNew)
            missing.push_back(place);
    }
    const Index count = std::ssize(missing);
#pragma omp parallel for schedule(dynamic) if (count > 1)
    for (Index index = 0; index < count; ++index) {
        auto& [segment, exact] = *missing[index];
        Evaluator evaluator(program_.graph, inputs_);
        for (std::size_t slot = 0; slot < exact.size(); ++slot)
            evaluator.evaluate(step_.outputs[slot].node, segmentIn(step_.outputs[slot], segment), exact[slot]);
    }
}

bool StepChecker::mustBeExact(std::size_t slot) const {
    return kind_ == Inputs::actual && program_.graph[step_.outputs[slot].node].isWhole;
}

CheckOutcome StepChecker::judgeNotFinite(std::span<const HostTensor> outputs, std::string fault) const {
    // Of the built-in models, only training can overflow by itself.
    if (program_.graph.isBuiltIn && !step_.inTraining) return {.fault = std::move(fault)};
    Conditioning conditioning(program_.graph, step_, inputs_, toleranceOf(step_));
    std::optional<std::string> doubt;
    for (std::size_t slot = 0; slot < outputs.size(); ++slot) {
        const std::optional<Segment> segment = summarise(outputs[slot]).notFinite;
        if (segment) doubt = conditioning.explainNotFinite(step_.outputs[slot], outputs[slot], *segment);
        if (segment && !doubt) break;
    }
    return doubt ? CheckOutcome{.doubt = doubt} : CheckOutcome{.fault = std::move(fault)};
}

std::optional<std::string> StepChecker::doubtOfIntegers(std::span<const HostTensor> outputs) const {
    if (kind_ == Inputs::random || program_.graph.isBuiltIn) return std::nullopt;
    if (step_.kind() == OpKind::contraction && step_.isOfIntegers && program_.precision != Precision::fp32)
        return "multiplies matrices of integers, which is exact only in fp32";
    for (std::size_t slot = 0; slot < outputs.size(); ++slot) {
        if (!mustBeExact(slot)) continue;
        const bool isInt32 = outputs[slot].layout().type == DataType::int32;
        if (summarise(outputs[slot]).magnitude() >= (isInt32 ? mostSafeInt32 : mostExactInteger))
            return largeIntegersDoubt;
    }
    return std::nullopt;
}

/// Within a formula, the digits that a large integer loses would pass for a cancellation.
bool StepChecker::computesLargeIntegers() const {
    if (kind_ == Inputs::random || program_.graph.isBuiltIn || step_.macs > 0) return false;
    BoundsEvaluator evaluator(program_.graph, inputs_, {});
    for (const Segment& segment : chooseSamples(step_, inputs_)) {
        for (const Operand& output : step_.outputs) evaluator.evaluate(output.node, segmentIn(output, segment));
    }
    return evaluator.largestInFloats() >= mostExactInteger ||
           evaluator.largestInt32() >= infoOf(DataType::int32).largest;
}

CheckOutcome StepChecker::check(std::span<const HostTensor> outputs, std::span<const HostTensor> rival) {
    if (!step_.parts.empty()) return checkParts(program_, step_, inputs_, kind_, outputs, rival);
    if (std::optional<std::string> fault = scanOutputs(outputs)) return judgeNotFinite(outputs, std::move(*fault));
    if (std::optional<std::string> doubt = doubtOfIntegers(outputs)) return {.doubt = std::move(doubt)};
    if (computesLargeIntegers()) return {.doubt = largeIntegersDoubt};
    CheckOutcome checked = compare(outputs, rival, nullptr);
    if (program_.graph.isBuiltIn || (!checked.fault && !checked.rivalIsWrong)) return checked;
    const bool isExact = step_.isOfIntegers && kind_ == Inputs::actual;
    Conditioning conditioning(program_.graph, step_, inputs_, isExact ? 0 : toleranceOf(step_));
    CheckOutcome lenient = compare(outputs, rival, &conditioning);
    if (std::optional<std::string> doubt = conditioning.doubt(); doubt && checked.fault)
        return {.doubt = std::move(doubt)};
    return lenient;
}

CheckOutcome StepChecker::compare(std::span<const HostTensor> outputs, std::span<const HostTensor> rival,
                                  Conditioning* conditioning) {
    const std::vector<Segment> samples = chooseSamples(step_, inputs_);
    recompute(samples);
    const double tolerance = toleranceOf(step_);
    CheckOutcome checked;
    std::vector<Judged> all;
    for (std::size_t slot = 0; slot < outputs.size(); ++slot) {
        const Baseline baseline = baselineOf(program_.graph, step_, step_.outputs[slot], inputs_);
        all.push_back({step_.outputs[slot],
                       outputs[slot],
                       mustBeExact(slot) ? 0 : toleranceOfOutput(step_, slot),
                       conditioning,
                       {baseline}});
        Judged& output = all.back();
        for (const Segment& segment : samples)
            output.typical.add(output.values, segmentIn(output.operand, segment), exact_.at(segment)[slot]);
        Errors errors = conditioning == nullptr ? output.typical : Errors{baseline};
        for (const Segment& sample : conditioning == nullptr ? std::span<const Segment>() : samples) {
            const Segment segment = segmentIn(output.operand, sample);
            errors.add(output.values, segment, exact_.at(sample)[slot],
                       output.leewayOf(segment, exact_.at(sample)[slot]));
        }
        checked.error = std::max(checked.error, errors.relative());
        if (!(errors.relative() <= output.tolerance)) {
            checked.fault = describeError(output.values, errors.relative(), output.tolerance);
            return checked;
        }
        if (rival.empty()) continue;
        const Segment disputed = compareTensors(output.values, rival[slot]).worst;
        if (errorOfSegment(output.values, disputed, valuesOf(rival[slot], disputed), errors) <= tolerance) continue;
        recompute({disputed});
        const Exact& exact = exact_.at(disputed)[slot];
        const SegmentValues leeway = output.leewayOf(disputed, exact);
        const auto errorOf = [&](const HostTensor& tensor) {
            return errorOfSegment(tensor, disputed, exact, errors, leeway);
        };
        if (!(errorOf(output.values) <= worstSegmentAllowance * tolerance)) {
            checked.fault = faultInRow(errorOf(output.values), disputed.row);
            return checked;
        }
        if (!(errorOf(rival[slot]) <= worstSegmentAllowance * tolerance)) checked.rivalIsWrong = true;
    }
    if (kind_ == Inputs::actual) checked.fault = checkEachTile(program_, step_, inputs_, all);
    return checked;
}

bool agreesOnAFewSamples(const Program& program, const Step& step, const KnownValues& inputs,
                         std::span<const HostTensor> outputs) {
    const bool isLongSum = step.mainOp == Op::sumRows || (step.mainOp && isWeightGradient(*step.mainOp));
    const Index rows = rowsOf(step.epilogue.shape);
    const Index channels = channelsOf(step.epilogue.shape);
    const Index count = std::min<Index>(channels, 8);
    const std::uint64_t seed = stableHash(step.scope.layer) + step.outputs[0].node;
    Evaluator evaluator(program.graph, inputs);
    std::vector<Errors> errors(outputs.size());
    const std::vector<Index> written = writtenRowsOf(step, inputs);
    for (Index draw = 0; draw < (isLongSum ? 1 : 4); ++draw) {
        const std::uint64_t bits = randomBits(seed, 2 * draw);
        const Segment sample{written.empty() ? static_cast<Index>(bits % rows) : written[bits % written.size()],
                             static_cast<Index>(randomBits(seed, 2 * draw + 1) % (channels - count + 1)), count};
        for (std::size_t slot = 0; slot < outputs.size(); ++slot) {
            Exact exact{};
            evaluator.evaluate(step.outputs[slot].node, segmentIn(step.outputs[slot], sample), exact);
            errors[slot].add(outputs[slot], segmentIn(step.outputs[slot], sample), exact);
        }
    }
    return std::ranges::all_of(errors, [&](const Errors& each) { return each.relative() <= toleranceOf(step); });
}

}  // namespace tensordyno
