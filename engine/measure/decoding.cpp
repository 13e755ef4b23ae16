#include "engine/measure/decoding.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <utility>

#include "engine/graph/fill.h"
#include "engine/measure/prepare.h"
#include "engine/models/seeded_weights.h"
#include "engine/runtime/fit.h"
#include "engine/verify/checked_pass.h"
#include "engine/verify/summary.h"

namespace tensordyno {
namespace {

constexpr Index mostInPool = 2048;

std::vector<Index> drawPool(Index vocabulary, const DecoderPlan& plan) {
    std::vector<Index> tokens(std::min(mostInPool, plan.sequences * plan.capacity));
    for (std::size_t index = 0; index < tokens.size(); ++index)
        tokens[index] = static_cast<Index>(randomBits(stableHash("tokens"), index) % vocabulary);
    return tokens;
}

HostTensor embeddingsOf(const LanguageModel& model, const std::vector<Index>& tokens) {
    HostTensor rows(Layout::dense(DataType::float32, {std::ssize(tokens), model.shape.width}));
    std::vector<double> scratch(model.shape.width);
    for (Index index = 0; index < std::ssize(tokens); ++index) {
        const HostTensor row = rowsOfWeight(model, embeddingName, tokens[index], 1);
        rows.write({index, 0, model.shape.width}, row.read({0, 0, model.shape.width}, scratch.data()));
    }
    return rows;
}

/// The same model with seeded weights, cut down to what differs between a prompt and generation. A trained model
/// may magnify the roundings in which those differ, and a router may turn one into another expert.
LanguageModel probeOf(LanguageModel model) {
    constexpr Index vocabulary = 512;
    model.shape.layers = std::min<Index>(model.shape.layers, 2);
    model.shape.vocabulary = vocabulary;
    model.weights.at(embeddingName).shape[0] = vocabulary;
    if (!model.shape.isTied) model.weights.at("output.weight").shape[0] = vocabulary;
    return withSeededWeights(std::move(model));
}

/// Generates a stretch of tokens one by one, and then takes the same as a prompt. Returns the worst difference.
double differenceOverStretch(Decoding& decoding, const DecoderPlan& plan, Index first) {
    const Index tokens = plan.routines[0].tokens;
    std::vector<HostTensor> generated;
    decoding.moveTo({1, first});
    for (Index position = first; position < first + tokens; ++position) {
        const HostTensor& logits = decoding.run({1, position});
        generated.push_back(logits.convertedTo(logits.layout()));
    }
    decoding.moveTo({0, first});
    const HostTensor& prompted = decoding.run({0, first});
    double worst = 0;
    for (Index token = 0; token < tokens; ++token) {
        HostTensor expected(generated[token].layout());
        for (Index sequence = 0; sequence < plan.sequences; ++sequence)
            std::copy_n(prompted.rowAt(sequence * tokens + token), expected.layout().rowBytes(),
                        expected.rowAt(sequence));
        const double error = compareTensors(generated[token], expected).norm / summarise(expected).norm;
        worst = error <= worst ? worst : std::isnan(error) ? INFINITY : error;
    }
    return worst;
}

/// Rounding to 8 bits would hide a fault in its noise, so it is left out here; the checked passes cover it.
void holdGenerationAgainstPrompt(Context context, const LanguageModel& whole, const Test& test) {
    constexpr Index mostTokens = 12;  // enough for a prompt's own kernels
    const LanguageWork& work = test.language;
    const Index first = work.depth + work.prompt;
    const Index last = first + work.generate - 1;
    const Index tokens = std::min(mostTokens, work.generate);
    const DecoderPlan plan{std::min<Index>(test.batch, 2), last + 1, {{tokens, 1, first}, {1, tokens, first}}, true};
    const LanguageModel model = probeOf(whole);
    const Precision precision = test.precision == Precision::int8 ? Precision::fp16 : test.precision;
    context.tuningBudgetS = 0;
    Result unused{.work = {.kernels = test.kernels == KernelSet::vendor ? KernelSet::best : test.kernels}};
    Decoding decoding(context, model, plan, compileFor(context.device, buildDecoder(model, plan), precision), unused);
    for (const Index position : {last, edgeAmong(first, last), first}) {
        context.report(Phase::planning, 0, decoding.executable().expectedSeconds());
        const double error =
            differenceOverStretch(decoding, plan, std::clamp(position - tokens / 2, first, last + 1 - tokens));
        if (error <= toleranceOf(precision)) continue;
        throw TestFailure(Status::invalid,
                          fmt::format("around position {}, generation's logits differ from the prompt's by a relative "
                                      "error of {:.2g}, where {:g} is allowed",
                                      position, error, toleranceOf(precision)));
    }
}

Fit judgeLanguageProgram(const Context& context, const Program& program, const Test& test) {
    Fit fit = judgeProgram(context, program, test.kernels);
    if (fit.fits) return fit;
    // Far beyond the limit no workspace is counted, and the need that is named should not depend on the limit.
    const Rankings ours = listCandidates(context.device, program, KernelSet::portable, context.workspaceLimit);
    if (Fit whole = judgePlan(context, program, planFor(program, leanestFirst(ours), context.device.limits()));
        !whole.fits)
        fit = std::move(whole);
    fit.reason = "This model does not fit. " + *fit.reason;
    return fit;
}

}  // namespace

std::vector<Turn> turnsOf(const DecoderPlan& plan) {
    std::vector<Turn> turns;
    for (std::size_t index = 0; index < plan.routines.size(); ++index) {
        const auto [tokens, repeats, position] = plan.routines[index];
        for (Index repeat = 0; repeat < repeats; ++repeat) turns.push_back({index, position + repeat * tokens});
    }
    return turns;
}

Index edgeAmong(Index first, Index last) {
    if (first == last) return last;
    const auto step =
        static_cast<Index>(std::bit_floor(static_cast<std::size_t>(first) ^ static_cast<std::size_t>(last)));
    return last / step * step;
}

Decoding::Decoding(const Context& context, const LanguageModel& model, DecoderPlan plan, Program program,
                   Result& result)
    : context_(context),
      plan_(std::move(plan)),
      pool_(drawPool(model.shape.vocabulary, plan_)),
      embeddings_(embeddingsOf(model, pool_)),
      executable_(buildExecutable(context, std::move(program), result)) {
    const Graph& graph = executable_->program().graph;
    for (std::size_t index = 0; index < plan_.routines.size(); ++index) {
        const NodeId input = graph.findSource(embeddingsNameOf(index)).value();
        routines_.push_back({input, executable_->download(input), executable_->download(graph.outputs[index].node),
                             executable_->record(index)});
    }
}

Index Decoding::placeInPool(Index sequence, Index position) const {
    const Index index = sequence * plan_.capacity + position;
    return index < std::ssize(pool_) ? index : static_cast<Index>(randomBits(0, index) % pool_.size());
}

Index Decoding::tokenAt(Index sequence, Index position) const { return pool_[placeInPool(sequence, position)]; }

void Decoding::moveTo(const Turn& turn) {
    executable_->setScalar(executable_->program().graph.findSource(positionName).value(),
                           static_cast<double>(turn.position));
}

void Decoding::uploadEmbeddings(const Turn& turn) {
    Routine& routine = routines_[turn.routine];
    const Index tokens = plan_.routines[turn.routine].tokens;
    const Index rowBytes = embeddings_.layout().rowBytes();
    for (Index row = 0; row < plan_.sequences * tokens; ++row) {
        std::copy_n(embeddings_.rowAt(placeInPool(row / tokens, turn.position + row % tokens)), rowBytes,
                    routine.input.rowAt(row));
    }
    context_.device.upload(executable_->regionOf(routine.embeddings), routine.input.bytes());
}

const HostTensor& Decoding::run(const Turn& turn) {
    Routine& routine = routines_[turn.routine];
    uploadEmbeddings(turn);
    routine.pass->run();
    context_.device.download(executable_->regionOf(executable_->program().graph.outputs[turn.routine].node),
                             routine.logits.bytes());
    return routine.logits;
}

KnownValues Decoding::resultsOf(std::size_t routine) const {
    const NodeId logits = executable_->program().graph.outputs[routine].node;
    KnownValues results;
    results.emplace(logits, executable_->download(logits));
    return results;
}

void Decoding::check(const Turn& turn, Result& result) {
    Routine& routine = routines_[turn.routine];
    moveTo(turn);
    uploadEmbeddings(turn);
    runCheckedRoutine(context_, *executable_, turn.routine, routine.isChecked, result);
    const KnownValues checked = resultsOf(turn.routine);

    // Now that each step's time is known, a fast device gets the whole routine in one submission.
    if (!std::exchange(routine.isChecked, true)) routine.pass = executable_->record(turn.routine);
    context_.report(Phase::checking, 1, executable_->expectedSeconds());
    executable_->restoreStartingState();
    moveTo(turn);
    run(turn);
    requireSameResults(*executable_, checked, "in the replayed pass");
}

Index bytesOfPass(const Program& program) {
    Index bytes = 0;
    for (const Step& step : program.steps) bytes += step.bytes() * program.repeatsOf(step);
    return bytes;
}

Fit fitOfLanguageTest(const Context& context, const Test& test) {
    const Graph graph = buildDecoder(languageModelOf(test), planOf(test.language, test.batch));
    const Program program = compileFor(context.device, graph, test.precision);
    Fit fit = judgeLanguageProgram(context, program, test);
    if (test.language.prompt == 0) fit.tokenBytes = bytesOfPass(program) / test.language.generate;
    return fit;
}

Decoding prepareDecoding(const Context& context, const Test& test, Result& result) {
    if (!runsLanguageModelsIn(context.device.info(), test.precision))
        requirePrecision(context.device.info(), test.precision);
    result.notes = context.device.notes(test.kernels);
    const LanguageModel model = languageModelOf(test);
    const DecoderPlan plan = planOf(test.language, test.batch);
    Program program = compileFor(context.device, buildDecoder(model, plan), test.precision);
    result.flops = 2 * program.graph.totalMacs();
    if (const Fit fit = judgeLanguageProgram(context, program, test); !fit.fits) {
        result.fit = fit;
        throw TestFailure(Status::unsupported, *fit.reason);
    }
    if (test.language.generate > 0) holdGenerationAgainstPrompt(context, model, test);
    return {context, model, plan, std::move(program), result};
}

}  // namespace tensordyno
