#include "engine/tune/tuner.h"

#include <fmt/format.h>

#include <algorithm>
#include <functional>
#include <limits>
#include <map>

#include "engine/analysis/qualifiers.h"
#include "engine/runtime/trial.h"
#include "engine/tune/attempts.h"
#include "engine/tune/autotuning.h"
#include "engine/tune/proxy.h"

namespace tensordyno {
namespace {

void recordAlone(Device& device, const Step& step, const Candidate& candidate) {
    Scratch scratch(device);
    Launch launch{.step = &step, .candidate = candidate, .workspace = scratch.allocate(candidate.workspaceBytes)};
    for (const Operand& input : step.inputs) launch.inputs.push_back(scratch.allocate(input.layout.bytes()));
    for (const Operand& output : step.outputs) launch.outputs.push_back(scratch.allocate(output.layout.bytes()));
    if (candidate.packedBytes > 0) launch.inputs[filterSlot] = scratch.allocate(candidate.packedBytes);
    device.record({&launch, 1});
}

/// A library may offer a kernel and then refuse to run it. Recording it shows that, for far less than an autotuning
/// round costs.
std::vector<Candidate> fromFirstThatRecords(Device& device, const Step& step, std::vector<Candidate> candidates,
                                            Result& result) {
    while (!candidates.front().isOurs() && candidates.size() > 1) {
        try {
            recordAlone(device, step, candidates.front());
            break;
        } catch (const TestFailure& failure) {
            if (failure.status != Status::unsupported) throw;
            result.rejected.push_back(
                describeFault(step, candidates.front(), fmt::format("could not run: {}", failure.what())));
            candidates.erase(candidates.begin());
        }
    }
    return candidates;
}

/// The pass and its check use an untuned step's first two kernels of ours. A compiler that crashes on one of them must
/// do so where that is known.
void compileUntuned(const Context& context, const Program& program, std::span<const std::size_t> steps,
                    const Rankings& rankings) {
    if (context.device.info().kind == DeviceKind::cpu) return;
    std::vector<Launch> launches;
    for (const std::size_t index : steps) {
        const auto ours = std::ranges::find_if(rankings[index], &Candidate::isOurs);
        const std::ptrdiff_t used = ours == rankings[index].begin() ? 2 : 1;
        addLaunches(launches, program.steps[index], {ours, std::ranges::next(ours, used, rankings[index].end())});
    }
    compileSideBySide(context, launches, 1);
    for (const Launch& launch : launches) {
        attempt(context, nameKernel(*launch.step, launch.candidate), {.fraction = 1},
                [&] { context.device.anticipate({&launch, 1}); });
    }
}

/// For each of `wanted`, the same kernel among another step's candidates. Empty if one is missing.
std::vector<Candidate> counterparts(const std::vector<Candidate>& wanted, const std::vector<Candidate>& offered) {
    std::vector<Candidate> found;
    for (const Candidate& candidate : wanted) {
        const auto same = std::ranges::find_if(offered, [&](const Candidate& other) {
            return other.library == candidate.library && other.variant == candidate.variant;
        });
        if (same == offered.end()) return {};
        found.push_back(*same);
    }
    return found;
}

/// The distinct steps that have a choice, by the time that they and their likes may take, longest first.
std::vector<std::size_t> costliestFirst(const Program& program, const Rankings& candidates) {
    std::map<std::size_t, double> seconds;
    for (std::size_t index = 0; index < program.steps.size(); ++index) {
        if (candidates[program.firstAlike[index]].size() > 1)
            seconds[program.firstAlike[index]] += pessimisticSeconds(program.steps[index]);
    }
    std::vector<std::size_t> order;
    order.reserve(seconds.size());
    for (const auto& [index, total] : seconds) order.push_back(index);
    std::ranges::sort(order, {}, [&](std::size_t index) { return std::pair(-seconds.at(index), index); });
    return order;
}

Index weightBytesOf(const Program& program) {
    Index bytes = 0;
    for (const Tensor& tensor : program.tensors) bytes += tensor.isUploaded() ? tensor.layout.bytes() : 0;
    return bytes;
}

class Tuner {
public:
    Tuner(const Context& context, Index weightBytes, Result& result)
        : context_(context),
          result_(result),
          isCpu_(context.device.info().kind == DeviceKind::cpu),
          budgetS_(context.tuningBudgetS.value_or(usualTuningBudgetS(context.device.info()))),
          weightBytes_(weightBytes) {}

    /// One autotuning round has too few kernels to keep every core compiling.
    void compileAhead(const Program& program, std::span<const std::size_t> steps, const Rankings& candidates,
                      double fraction) const {
        if (isCpu_ || watch_.seconds() >= budgetS_) return;
        std::vector<Launch> launches;
        for (const std::size_t index : steps) {
            const Step& step = program.steps[index];
            if (knownRanking(context_, step, candidates[index]).empty())
                addLaunches(launches, step, firstRound(candidates[index]));
        }
        compileSideBySide(context_, launches, fraction);
    }

    /// Empty if the ranking is not known, and there is no time left to find it.
    std::vector<Candidate> rank(const Program& program, const Step& step, const std::vector<Candidate>& candidates,
                                double fraction) const {
        // A GPU's best tiling depends on how well the whole step fills it.
        std::optional<Program> proxy =
            isCpu_ ? proxyOf(step, program.precision, context_.device.info().threads.value_or(1)) : std::nullopt;
        if (proxy) {
            proxy->graph.isBuiltIn = program.graph.isBuiltIn;
            const Step& small = proxy->steps.front();
            const std::vector<Candidate> entrants =
                counterparts(candidates, context_.device.candidates(small, result_.work.kernels));
            if (!entrants.empty()) return counterparts(rankAsItIs(*proxy, small, entrants, fraction), candidates);
        }
        return rankAsItIs(program, step, candidates, fraction);
    }

private:
    std::vector<Candidate> rankAsItIs(const Program& program, const Step& step,
                                      const std::vector<Candidate>& candidates, double fraction) const {
        std::vector<Candidate> known = knownRanking(context_, step, candidates);
        if (!known.empty() || watch_.seconds() >= budgetS_) return known;
        return autotune(context_, program, step, candidates, weightBytes_, fraction, result_);
    }

    const Context& context_;
    Result& result_;
    bool isCpu_;
    double budgetS_;
    Index weightBytes_;
    Stopwatch watch_;
};

}  // namespace

double usualTuningBudgetS(const DeviceInfo& device) {
    constexpr double softwareBudgetS = 90;
    return device.kind == DeviceKind::software ? softwareBudgetS : std::numeric_limits<double>::infinity();
}

Rankings tune(const Context& context, const Program& program, Rankings candidates, Result& result) {
    constexpr std::size_t stepsAhead = 64;
    const Tuner tuner(context, weightBytesOf(program), result);
    for (std::size_t index = 0; index < program.steps.size(); ++index) {
        if (program.firstAlike[index] == index)
            dropFatalKernels(context, program.steps[index], candidates[index], result);
    }
    const std::vector<std::size_t> order = costliestFirst(program, candidates);
    std::vector<std::size_t> untuned;
    for (std::size_t done = 0; done < order.size(); ++done) {
        const double fraction = static_cast<double>(done) / static_cast<double>(order.size());
        if (done % stepsAhead == 0)
            tuner.compileAhead(program, std::span(order).subspan(done, std::min(stepsAhead, order.size() - done)),
                               candidates, fraction);
        const Step& step = program.steps[order[done]];
        std::vector<Candidate>& own = candidates[order[done]];
        std::vector<Candidate> ranking = tuner.rank(program, step, own, fraction);
        if (ranking.empty()) {
            ranking = fromFirstThatRecords(context.device, step, own, result);
            untuned.push_back(order[done]);
        }
        own = std::move(ranking);
    }
    for (std::size_t index = 0; index < program.steps.size(); ++index) {
        if (program.firstAlike[index] != index) candidates[index] = candidates[program.firstAlike[index]];
    }
    compileUntuned(context, program, untuned, candidates);
    if (!untuned.empty()) result.notes.push_back(untunedNote(static_cast<int>(untuned.size())));
    return candidates;
}

}  // namespace tensordyno
